//! How an instruction touches memory. LLVM's names spell out the direction and the width, so those are read from the
//! name.

use crate::{Fields, Format};

/// A kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Memory that all workgroups share, also by way of a buffer or an image.
    Global,
    /// The workgroup's local data share.
    Lds,
    /// Either of those or scratch, by each lane's address.
    Flat,
    /// A lane's private memory.
    Scratch,
}

/// Which way an access moves data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    /// A load.
    Read,
    /// A store.
    Write,
    /// Both at once.
    Atomic,
}

/// How an instruction touches memory. On gfx90a a buffer may turn out to be scratch, and is `Global` here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// The memory that it addresses.
    pub space: Space,
    /// Whether it reads, writes or does both.
    pub kind: AccessKind,
    /// For each lane. An image or a formatted buffer converts its elements, and this is their size in registers.
    pub bytes: u32,
    /// It happens twice, at two offsets, as in `ds_read2`.
    pub paired: bool,
    /// It also writes LDS: a dword for each lane, or `bytes` if that is more.
    pub fills_lds: bool,
}

/// `flags_fill_lds` says whether bit 13 of a global or scratch load sends its data to LDS.
pub(crate) fn describe(format: Format, mnemonic: &str, fields: Fields, flags_fill_lds: bool) -> Option<Access> {
    let space = match format {
        Format::Ds => return describe_lds(mnemonic, fields),
        Format::Smem if mnemonic.starts_with("s_scratch_") => Space::Scratch,
        Format::Smem | Format::Global | Format::Mubuf | Format::Mtbuf | Format::Mimg => Space::Global,
        Format::Flat => Space::Flat,
        Format::Scratch => Space::Scratch,
        _ => return None,
    };
    let kind = mnemonic.split('_').find_map(|word| match word {
        "load" | "sample" | "gather4" | "gather4h" => Some(AccessKind::Read),
        "store" => Some(AccessKind::Write),
        "atomic" => Some(AccessKind::Atomic),
        _ => None,
    })?;
    let bytes = match (format, kind) {
        (Format::Mimg, _) => 4 * fields.field(8, 4).count_ones().max(1),
        (_, AccessKind::Atomic) if mnemonic.ends_with("_x2") || mnemonic.ends_with("_f64") => 8,
        (_, AccessKind::Atomic) => 4,
        _ => transfer_bytes(mnemonic)?,
    };
    let names_lds = match format {
        Format::Mubuf => fields.flag(16),
        Format::Global | Format::Scratch if flags_fill_lds => fields.flag(13),
        _ => mnemonic.contains("_lds_"),
    };
    Some(Access { space, kind, bytes, paired: false, fills_lds: names_lds && kind == AccessKind::Read })
}

fn transfer_bytes(mnemonic: &str) -> Option<u32> {
    mnemonic.split('_').find_map(|word| match word {
        "byte" | "ubyte" | "sbyte" => Some(1),
        "short" | "ushort" | "sshort" => Some(2),
        "dword" => Some(4),
        "x" | "xy" | "xyz" | "xyzw" => Some(word.len() as u32 * if mnemonic.contains("_d16") { 2 } else { 4 }),
        _ => Some(4 * word.strip_prefix("dwordx")?.parse::<u32>().ok()?),
    })
}

fn describe_lds(mnemonic: &str, fields: Fields) -> Option<Access> {
    let is_global_data_share = fields.flag(16);
    let mut words = mnemonic.split('_').skip(1);
    let verb = words.next()?;
    let kind = match verb {
        _ if is_global_data_share => return None,
        // These use the LDS's wiring, but not its memory.
        "nop" | "swizzle" | "permute" | "bpermute" | "gws" | "ordered" => return None,
        _ if verb.starts_with("read") => AccessKind::Read,
        _ if verb.starts_with("write") => AccessKind::Write,
        _ => AccessKind::Atomic,
    };
    let bytes = match verb {
        "pk" | "append" | "consume" => 4,
        _ => words.find_map(|word| word.strip_prefix(['b', 'i', 'u', 'f'])?.parse::<u32>().ok())? / 8,
    };
    let paired = matches!(verb.trim_end_matches("st64"), "read2" | "write2" | "wrxchg2");
    Some(Access { space: Space::Lds, kind, bytes, paired, fills_lds: false })
}
