//! Turns an access site into what the models need.

use omniprobe_events::{AccessKind, AccessSite, IsaAccess};

/// What the models need to know about an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    /// Whether it reads, writes or is an atomic.
    pub kind: AccessKind,
    /// Bytes per lane, at least 1.
    pub bytes: u32,
    /// In LDS, a wider access runs as several of this width, whose conflicts add.
    pub piece_bytes: u32,
}

impl Operation {
    /// A plain access of `bytes` for each lane.
    pub fn new(kind: AccessKind, bytes: u32) -> Self {
        Self { kind, bytes: bytes.max(1), piece_bytes: 16 }
    }

    /// The operation of a site, which depends on its machine instruction if that is known.
    pub fn of(site: &AccessSite) -> Self {
        const PAIRED: [&str; 4] = ["ds_read2", "ds_write2", "ds_load_2addr", "ds_store_2addr"];
        let plain = Self::new(site.kind, site.bytes);
        match &site.isa {
            Some(isa) if PAIRED.iter().any(|name| isa.mnemonic.starts_with(name)) => {
                Self { piece_bytes: if isa.mnemonic.ends_with("b64") { 8 } else { 4 }, ..plain }
            }
            // This atomic serves all lanes on one word together, as a store does.
            Some(isa) if isa.mnemonic == IsaAccess::INCREMENT => Self { kind: AccessKind::Write, ..plain },
            _ => plain,
        }
    }
}
