//! What the probe must know of a GPU. Its figures must equal those of the analyzers' memory models.

use omniprobe_transport::{AccessKind, Space};

/// A GPU with waves of 64 lanes and the gfx9 instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Target {
    /// gfx906 and gfx908.
    Cdna1,
    Cdna2,
    Cdna3,
    Cdna4,
    /// With no known memory model: its accesses are always sent.
    OtherGfx9,
}

/// How the probe counts an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    /// Bytes per lane (bits 0-7); log2 of the line, or of the unit that banks are counted in, 0 if it cannot be counted
    /// (8-11); [`Shape::LDS`] and [`Shape::ATOMIC`]; units across all banks, less one (16-20); alignment, less one (24-27).
    pub word: u32,
    /// The lanes that can conflict with lane 0. Another lane's group is this one with the lane's number XORed in.
    pub group: u32,
}

impl Shape {
    /// Where a record's header has it too.
    pub const LDS: u32 = (Space::Lds as u32) << 12;
    pub const ATOMIC: u32 = 1 << 13;
}

impl Target {
    /// `name` may have features, as in `gfx90a:xnack-`.
    pub fn named(name: &str) -> Result<Self, String> {
        match name.split(':').next().unwrap_or(name) {
            "gfx906" | "gfx908" => Ok(Self::Cdna1),
            "gfx90a" => Ok(Self::Cdna2),
            "gfx940" | "gfx941" | "gfx942" => Ok(Self::Cdna3),
            "gfx950" => Ok(Self::Cdna4),
            other if other.starts_with("gfx9") => Ok(Self::OtherGfx9),
            "" => {
                Err("the IR names no GPU; name one with --offload-arch, or with --target for `omniprobe rewrite`"
                    .into())
            }
            other => Err(format!("there are probes for gfx9 GPUs (gfx906 to gfx950) only, and none for {other}")),
        }
    }

    /// Whether the GPU has several dies, and a register that names the wave's.
    pub fn has_xcc(self) -> bool {
        matches!(self, Self::Cdna3 | Self::Cdna4)
    }

    /// `bytes` is 1, 2, 4, 8, 12 or 16.
    pub fn shape(self, space: Space, kind: AccessKind, bytes: u32) -> Shape {
        let read = kind == AccessKind::Read;
        let counted = |shift: u32| if self == Self::OtherGfx9 { bytes } else { bytes | shift << 8 };
        if space != Space::Lds {
            let short_lines = self == Self::Cdna1 || self == Self::Cdna4 && !read;
            return Shape { word: counted(if short_lines { 6 } else { 7 }), group: 0 };
        }
        let (group, banks): (u32, u32) = match bytes {
            8 if read && self == Self::Cdna4 => (0xffff_ffff, 64),
            16 if read && self == Self::Cdna4 => (0x0ff0_f00f, 64),
            ..=4 => (0xffff_ffff, 32),
            8 => (0x0000_ffff, 32),
            _ if read => (0x00f0_000f, 32),
            _ => (0x0000_00ff, 32),
        };
        let alignment = bytes.next_power_of_two();
        let unit = alignment.max(4);
        let atomic = if kind == AccessKind::ReadWrite { Shape::ATOMIC } else { 0 };
        let word = counted(unit.ilog2()) | Shape::LDS | atomic | (banks * 4 / unit - 1) << 16 | (alignment - 1) << 24;
        Shape { word, group }
    }
}
