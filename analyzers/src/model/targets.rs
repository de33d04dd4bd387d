//! The table of GPUs. docs/figures.md gives the sources.

use omniprobe_transport::AccessKind;

/// Sets of lanes that LDS serves together, and the number of 4-byte banks that they see.
#[derive(Clone, Copy, Debug)]
pub(super) struct Groups {
    pub masks: &'static [u64],
    pub banks: u32,
}

const fn runs<const COUNT: usize>() -> [u64; COUNT] {
    let mut masks = [0; COUNT];
    let mut group = 0;
    while group < COUNT {
        masks[group] = (u64::MAX >> (64 - 64 / COUNT)) << (group * (64 / COUNT));
        group += 1;
    }
    masks
}

pub(super) const S32: Groups = Groups { masks: &runs::<2>(), banks: 32 };
pub(super) const S16: Groups = Groups { masks: &runs::<4>(), banks: 32 };
const S8: Groups = Groups { masks: &runs::<8>(), banks: 32 };
const X8: Groups = Groups {
    masks: &[
        0x00f0_000f,
        0x000f_00f0,
        0xf000_0f00,
        0x0f00_f000,
        0x00f0_000f << 32,
        0x000f_00f0 << 32,
        0xf000_0f00 << 32,
        0x0f00_f000 << 32,
    ],
    banks: 32,
};
const S32_ON_64_BANKS: Groups = Groups { banks: 64, ..S32 };
const X16_ON_64_BANKS: Groups =
    Groups { masks: &[0x0ff0_f00f, 0xf00f_0ff0, 0x0ff0_f00f << 32, 0xf00f_0ff0 << 32], banks: 64 };

/// Groups for accesses of up to 4, 8, 12 and 16 bytes.
type ByWidth = [Groups; 4];
const CONSECUTIVE: ByWidth = [S32, S16, S8, S8];

/// Where a family of GPUs departs from the common rule for conflicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quirk {
    None,
    /// A misaligned wide access shows no conflicts on the counter.
    MisalignedIsFree,
    /// Wide loads merge groups when lanes agree in pairs, and conflicts are passes beyond the ideal for the bytes.
    Nvidia,
}

/// One family of GPUs.
#[derive(Clone, Copy, Debug)]
pub struct Model {
    pub name: &'static str,
    /// Prefixes of architecture names.
    architectures: &'static [&'static str],
    read_line: u32,
    write_line: u32,
    reads: ByWidth,
    pub(super) quirk: Quirk,
}

const GFX90A: Model = Model {
    name: "gfx90a",
    architectures: &["gfx90a"],
    read_line: 128,
    write_line: 128,
    reads: [S32, S16, X8, X8],
    quirk: Quirk::None,
};

pub(super) static MODELS: [Model; 9] = [
    Model { name: "gfx906", architectures: &["gfx906"], read_line: 64, write_line: 64, ..GFX90A },
    Model { name: "gfx908", architectures: &["gfx908"], read_line: 64, write_line: 64, ..GFX90A },
    GFX90A,
    Model { name: "gfx942", architectures: &["gfx940", "gfx941", "gfx942"], ..GFX90A },
    Model {
        name: "gfx950",
        architectures: &["gfx950"],
        write_line: 64,
        reads: [S32, S32_ON_64_BANKS, X8, X16_ON_64_BANKS],
        ..GFX90A
    },
    Model { name: "RDNA2", architectures: &["gfx103"], quirk: Quirk::MisalignedIsFree, ..GFX90A },
    Model { name: "RDNA3", architectures: &["gfx11"], ..GFX90A },
    Model { name: "RDNA4", architectures: &["gfx120"], read_line: 256, write_line: 256, reads: CONSECUTIVE, ..GFX90A },
    Model {
        name: "NVIDIA",
        architectures: &["sm_"],
        read_line: 32,
        write_line: 32,
        reads: CONSECUTIVE,
        quirk: Quirk::Nvidia,
    },
];

impl Model {
    /// The model for an architecture such as `gfx942` or `sm_90`, if there is one.
    pub fn find(architecture: &str) -> Option<&'static Self> {
        MODELS.iter().find(|model| model.architectures.iter().any(|prefix| architecture.starts_with(prefix)))
    }

    /// Like [`Model::find`], with gfx90a's model for the rest. Reports say when it stands in.
    pub fn of(architecture: &str) -> &'static Self {
        Self::find(architecture).unwrap_or(&GFX90A)
    }

    /// The L2 line on AMD, and the sector on NVIDIA. It is a power of two.
    pub fn line_bytes(&self, kind: AccessKind) -> u32 {
        if writes(kind) { self.write_line } else { self.read_line }
    }

    /// The sets of lanes that can conflict with each other in an LDS access of `bytes`, and the number of banks.
    pub fn lane_groups(&self, kind: AccessKind, bytes: u32) -> (&'static [u64], u32) {
        let by_width = if writes(kind) { &CONSECUTIVE } else { &self.reads };
        let groups = by_width[(bytes.clamp(1, 16) as usize - 1) / 4];
        (groups.masks, groups.banks)
    }
}

fn writes(kind: AccessKind) -> bool {
    matches!(kind, AccessKind::Write | AccessKind::ReadWrite)
}
