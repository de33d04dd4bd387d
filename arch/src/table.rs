//! The rows, and the ways to look one up.

use crate::architecture::{Architecture, Cache, Emulation, Encoding, Vendor};
use crate::feature::Feature::*;
use crate::memory::{ConflictRule, LaneGroups, Memory};

/// Every architecture. The first row that matches a name counts, so the row of a family follows those of its members.
pub static ARCHITECTURES: &[Architecture] =
    &[GFX906, GFX908, GFX90A, GFX942, GFX950, OTHER_GFX9, RDNA2, GFX1100, RDNA3_5, RDNA3, GFX1201, RDNA4, NVIDIA];

impl Architecture {
    /// The row for a name such as `gfx942`, `gfx90a:xnack-` or `sm_90`.
    pub fn find(name: &str) -> Option<&'static Self> {
        ARCHITECTURES.iter().find(|row| row.prefixes.iter().any(|prefix| name.starts_with(prefix)))
    }

    /// The row for an AMD code object, given the low byte of its `e_flags`.
    pub fn of_elf_machine(machine: u8) -> Option<&'static Self> {
        ARCHITECTURES.iter().find(|row| row.elf_machines.contains(&machine))
    }

    /// The rows that the software GPU can emulate. `--emulate` takes their names.
    pub fn emulated() -> impl Iterator<Item = &'static Self> + Clone {
        ARCHITECTURES.iter().filter(|row| row.emulation.is_some())
    }
}

const CONSECUTIVE: [LaneGroups; 4] =
    [LaneGroups::RUNS_OF_32, LaneGroups::RUNS_OF_16, LaneGroups::RUNS_OF_8, LaneGroups::RUNS_OF_8];
/// libdrm's `AMDGPU_FAMILY_AI`.
const VEGA_FAMILY: u32 = 141;
/// libdrm's `AMDGPU_FAMILY_GC_11_0_0` and `AMDGPU_FAMILY_GC_12_0_0`.
const RDNA3_FAMILY: u32 = 145;
const RDNA4_FAMILY: u32 = 152;

/// The lines and banks of gfx90a. Most AMD GPUs share them, so they also serve for a GPU whose own are not known.
pub const DEFAULT_MEMORY: Memory = Memory {
    read_line_bytes: 128,
    write_line_bytes: 128,
    read_groups: [LaneGroups::RUNS_OF_32, LaneGroups::RUNS_OF_16, LaneGroups::INTERLEAVED_8, LaneGroups::INTERLEAVED_8],
    write_groups: CONSECUTIVE,
    conflict_rule: ConflictRule::PerGroup,
};

/// A gfx9 GPU without a row of its own. Its probes cannot count, so they send every access.
const OTHER_GFX9: Architecture = Architecture {
    name: "gfx9",
    prefixes: &["gfx9"],
    vendor: Vendor::Amd,
    elf_machines: &[0x2c, 0x2d, 0x2e, 0x31, 0x32, 0x51],
    lanes: 64,
    lds_bytes: 64 << 10,
    memory: None,
    encoding: Encoding::Gfx9,
    features: &[UnfusedMultiplyAdd, Images],
    has_probes: true,
    emulation: None,
};

/// MI50, MI60 and Radeon VII.
const GFX906: Architecture = Architecture {
    name: "gfx906",
    prefixes: &["gfx906"],
    elf_machines: &[0x2f],
    features: &[UnfusedMultiplyAdd, Images, DotProducts],
    memory: Some(Memory { read_line_bytes: 64, write_line_bytes: 64, ..DEFAULT_MEMORY }),
    ..OTHER_GFX9
};

/// MI100.
const GFX908: Architecture = Architecture {
    name: "gfx908",
    prefixes: &["gfx908"],
    elf_machines: &[0x30],
    features: &[UnfusedMultiplyAdd, Images, DotProducts, Cdna1Instructions, Cdna1Matrices],
    ..GFX906
};

/// The MI200 series.
pub const GFX90A: Architecture = Architecture {
    name: "gfx90a",
    prefixes: &["gfx90a"],
    elf_machines: &[0x3f],
    features: &[
        SramEcc,
        Xnack,
        UnfusedMultiplyAdd,
        Images,
        DotProducts,
        Cdna1Instructions,
        Cdna2Instructions,
        Cdna1Matrices,
    ],
    memory: Some(DEFAULT_MEMORY),
    emulation: Some(Emulation {
        target_version: 90010,
        device_id: 0x740f,
        generic_target: None,
        first_rocm: 4,
        family_id: VEGA_FAMILY,
        caches: [Cache { kilobytes: 16, line_bytes: 64 }, Cache { kilobytes: 8192, line_bytes: 128 }],
    }),
    ..GFX908
};

/// The MI300 series.
pub const GFX942: Architecture = Architecture {
    name: "gfx942",
    prefixes: &["gfx940", "gfx941", "gfx942"],
    elf_machines: &[0x40, 0x4b, 0x4c],
    features: &[
        SramEcc,
        Xnack,
        SeveralDies,
        ArchitectedScratch,
        LoadToLdsOpcodes,
        ScopedCacheControl,
        PackedFloatAtomics,
        DotProducts,
        Cdna1Instructions,
        Cdna2Instructions,
        Vector64BitIntegers,
        Fp8Conversions,
        Cdna3Matrices,
        Xf32Matrices,
    ],
    emulation: Some(Emulation {
        target_version: 90402,
        device_id: 0x74a1,
        generic_target: Some("gfx9-4-generic"),
        first_rocm: 6,
        family_id: VEGA_FAMILY,
        caches: [Cache { kilobytes: 32, line_bytes: 128 }, Cache { kilobytes: 4096, line_bytes: 128 }],
    }),
    ..GFX90A
};

/// The MI350 series.
const GFX950: Architecture = Architecture {
    name: "gfx950",
    prefixes: &["gfx950"],
    elf_machines: &[0x4f],
    lds_bytes: 160 << 10,
    memory: Some(Memory {
        write_line_bytes: 64,
        read_groups: [
            LaneGroups::RUNS_OF_32,
            LaneGroups::RUNS_OF_32.on_64_banks(),
            LaneGroups::INTERLEAVED_8,
            LaneGroups::INTERLEAVED_16.on_64_banks(),
        ],
        ..DEFAULT_MEMORY
    }),
    features: &[
        SramEcc,
        Xnack,
        SeveralDies,
        ArchitectedScratch,
        LoadToLdsOpcodes,
        WideLoadsToLds,
        ScopedCacheControl,
        PackedFloatAtomics,
        DotProducts,
        Cdna1Instructions,
        Cdna2Instructions,
        Vector64BitIntegers,
        Fp8Conversions,
        OcpFp8,
        Cdna3Matrices,
        Cdna4Instructions,
    ],
    emulation: Some(Emulation {
        target_version: 90500,
        device_id: 0x75a3,
        generic_target: Some("gfx9-4-generic"),
        first_rocm: 7,
        family_id: VEGA_FAMILY,
        caches: [Cache { kilobytes: 32, line_bytes: 128 }, Cache { kilobytes: 4096, line_bytes: 128 }],
    }),
    ..GFX942
};

/// The Radeon RX 6000 series.
const RDNA2: Architecture = Architecture {
    name: "RDNA2",
    prefixes: &["gfx103", "gfx10-3-generic"],
    vendor: Vendor::Amd,
    elf_machines: &[0x36, 0x37, 0x38, 0x39, 0x3d, 0x3e, 0x45, 0x53],
    lanes: 32,
    lds_bytes: 64 << 10,
    memory: Some(Memory { conflict_rule: ConflictRule::PerGroupUnlessMisaligned, ..DEFAULT_MEMORY }),
    encoding: Encoding::Gfx10,
    features: &[TwoWaveSizes, WorkgroupProcessors, HalfWavePermutes, ShortCycleCounter],
    has_probes: true,
    emulation: None,
};

/// The Radeon RX 7000 series.
const RDNA3: Architecture = Architecture {
    name: "RDNA3",
    prefixes: &["gfx11"],
    elf_machines: &[0x44, 0x46, 0x47, 0x54],
    memory: Some(DEFAULT_MEMORY),
    encoding: Encoding::Gfx11,
    features: &[TwoWaveSizes, WorkgroupProcessors, HalfWavePermutes, ShortCycleCounter, ArchitectedScratch],
    ..RDNA2
};

/// The Radeon RX 7900.
const GFX1100: Architecture = Architecture {
    name: "gfx1100",
    prefixes: &["gfx1100"],
    elf_machines: &[0x41],
    emulation: Some(Emulation {
        target_version: 110000,
        device_id: 0x744c,
        generic_target: Some("gfx11-generic"),
        first_rocm: 5,
        family_id: RDNA3_FAMILY,
        caches: [Cache { kilobytes: 32, line_bytes: 128 }, Cache { kilobytes: 6144, line_bytes: 128 }],
    }),
    ..RDNA3
};

/// The GPUs of Ryzen AI.
const RDNA3_5: Architecture = Architecture {
    name: "RDNA3.5",
    prefixes: &["gfx115"],
    elf_machines: &[0x43, 0x4a, 0x55, 0x58],
    features: &[
        TwoWaveSizes,
        WorkgroupProcessors,
        HalfWavePermutes,
        ShortCycleCounter,
        ArchitectedScratch,
        ScalarFloats,
    ],
    ..RDNA3
};

/// The Radeon RX 9000 series.
const RDNA4: Architecture = Architecture {
    name: "RDNA4",
    prefixes: &["gfx120", "gfx12-generic"],
    elf_machines: &[0x48, 0x59],
    memory: Some(Memory { read_line_bytes: 256, write_line_bytes: 256, read_groups: CONSECUTIVE, ..DEFAULT_MEMORY }),
    encoding: Encoding::Gfx12,
    features: &[
        TwoWaveSizes,
        WorkgroupProcessors,
        ArchitectedScratch,
        ArchitectedWorkgroupIds,
        ScalarFloats,
        OcpFp8,
        Rdna4Instructions,
    ],
    ..RDNA3
};

/// The Radeon RX 9070.
const GFX1201: Architecture = Architecture {
    name: "gfx1201",
    prefixes: &["gfx1201"],
    elf_machines: &[0x4e],
    emulation: Some(Emulation {
        target_version: 120001,
        device_id: 0x7550,
        generic_target: Some("gfx12-generic"),
        first_rocm: 6,
        family_id: RDNA4_FAMILY,
        caches: [Cache { kilobytes: 32, line_bytes: 128 }, Cache { kilobytes: 8192, line_bytes: 256 }],
    }),
    ..RDNA4
};

/// Every NVIDIA GPU. The probes are PTX, which is the same for all from sm_70 on.
pub const NVIDIA: Architecture = Architecture {
    name: "NVIDIA",
    prefixes: &["sm_"],
    vendor: Vendor::Nvidia,
    elf_machines: &[],
    lanes: 32,
    lds_bytes: 48 << 10,
    memory: Some(Memory {
        read_line_bytes: 32,
        write_line_bytes: 32,
        read_groups: CONSECUTIVE,
        write_groups: CONSECUTIVE,
        conflict_rule: ConflictRule::BeyondIdeal,
    }),
    encoding: Encoding::Sass,
    features: &[],
    has_probes: true,
    emulation: None,
};
