//! How an instruction touches memory. LLVM's names spell out the direction and the width, so those are read from the
//! name.

use crate::Format;
use crate::identity::{Identity, Route};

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

pub(crate) fn describe(&Identity { format, mnemonic, route, .. }: &Identity) -> Option<Access> {
    let space = match format {
        Format::Ds if route == Route::GlobalDataShare => return None,
        Format::Ds => return describe_lds(mnemonic),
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
    let bytes = match (route, kind) {
        (Route::Image { components }, _) => 4 * components.count_ones().max(1),
        (_, AccessKind::Atomic) if mnemonic.ends_with("_x2") || mnemonic.ends_with("64") => 8,
        (_, AccessKind::Atomic) => 4,
        _ => transfer_bytes(mnemonic)?,
    };
    Some(Access { space, kind, bytes, paired: false, fills_lds: route == Route::IntoLds && kind == AccessKind::Read })
}

fn transfer_bytes(mnemonic: &str) -> Option<u32> {
    mnemonic.split('_').find_map(|word| match word {
        "byte" | "ubyte" | "sbyte" => Some(1),
        "short" | "ushort" | "sshort" => Some(2),
        "dword" => Some(4),
        // At most 32 registers, of which `M0` chooses some.
        "block" => Some(128),
        "x" | "xy" | "xyz" | "xyzw" => Some(word.len() as u32 * if mnemonic.contains("_d16") { 2 } else { 4 }),
        _ => type_bytes(word).or_else(|| Some(4 * word.strip_prefix("dwordx")?.parse::<u32>().ok()?)),
    })
}

/// The size of a type such as `b128` or `u8`.
fn type_bytes(word: &str) -> Option<u32> {
    Some(word.strip_prefix(['b', 'i', 'u', 'f'])?.parse::<u32>().ok()? / 8)
}

fn describe_lds(mnemonic: &str) -> Option<Access> {
    let mut words = mnemonic.split('_').skip(1);
    let verb = words.next()?;
    let kind = match verb {
        // These use the LDS's wiring, but not its memory.
        "nop" | "swizzle" | "permute" | "bpermute" | "gws" | "ordered" => return None,
        "load" => AccessKind::Read,
        "store" => AccessKind::Write,
        _ if verb.starts_with("read") => AccessKind::Read,
        _ if verb.starts_with("write") => AccessKind::Write,
        _ => AccessKind::Atomic,
    };
    let bytes = match verb {
        "pk" | "append" | "consume" => 4,
        _ => words.find_map(type_bytes)?,
    };
    let paired =
        matches!(verb.trim_end_matches("st64"), "read2" | "write2" | "wrxchg2") || mnemonic.contains("_2addr_");
    Some(Access { space: Space::Lds, kind, bytes, paired, fills_lds: false })
}
