//! Bits that make every opcode of every format, with operands that LLVM accepts.

use omniprobe_arch::Encoding;

/// A format's fixed bits, where its opcode starts, how many opcodes there are, and some fillings of its operands.
type Format = (u128, u32, u128, &'static [u128]);

/// Stands second in the short formats, as a literal or as the next instruction.
const NOP: u128 = 0xbf80_0000 << 32;

/// Each filling of each opcode.
pub fn every_opcode(encoding: Encoding) -> impl Iterator<Item = u128> {
    let families: &[&[Format]] = match encoding {
        Encoding::Gfx9 => &[SCALAR, GFX9],
        Encoding::Gfx10 => &[SCALAR, RADEON, GFX10],
        Encoding::Gfx11 => &[SCALAR, RADEON, FROM_GFX11, GFX11],
        Encoding::Gfx12 => &[SCALAR, RADEON, FROM_GFX11, GFX12],
        _ => &[],
    };
    families.iter().copied().flatten().flat_map(|&(fixed, shift, count, fillings)| {
        (0..count).flat_map(move |opcode| fillings.iter().map(move |filling| fixed | opcode << shift | filling))
    })
}

const SCALAR: &[Format] = &[
    (0x8000_0000 | NOP, 23, 0x60, &[0x04_08_0c, 0x04_08_ff, 0x04_ff_0c]),
    (0xb000_0000 | NOP, 23, 0x1d, &[0x04_0001]),
    (0xbe80_0000 | NOP, 8, 0x100, &[0x04_00_08, 0x04_00_ff]),
    (0xbf00_0000 | NOP, 16, 0x80, &[0x04_08, 0x04_ff]),
    (0xbf80_0000 | NOP, 16, 0x80, &[0, 1]),
];

const GFX9: &[Format] = &[
    (0xc000_0000, 18, 0x100, &[0, 0x10_0002_0000]),
    // VOP2, VOPC and VOP1: plain, with a literal, with SDWA and with DPP.
    (0, 25, 0x3e, &[NOP | 0x100, NOP | 0xff, 0x0606_0600_0000_00f9, 0xff00_e400_0000_00fa]),
    (0x7c00_0000, 17, 0x100, &[NOP | 0x100, NOP | 0xff, 0x0606_0000_0000_00f9]),
    (0x7e00_0000, 9, 0x100, &[NOP | 0x100, 0x0006_0600_0000_00f9, 0xff00_e400_0000_00fa]),
    // llvm-mc crashes on v_swap_b32 with a literal.
    (0x7e00_0000, 9, 0x51, &[NOP, NOP | 0xff]),
    (0xd000_0000, 16, 0x380, &[0, 0x100 << 32, 0x2_0100 << 32, 0x0402_0100 << 32]),
    (0xd380_0000, 16, 0x80, &[0x1800_0100_0000_4000, 0x1802_0100_0000_4000, 0x1c02_0100_0000_4000, 0x0402_0100 << 32]),
    // LDS, and the global data share.
    (0xd800_0000, 17, 0x100, &[0, 1 << 16]),
    (0xdc00_0000, 18, 0x80, &[0, 1 << 16]),
    (0xdc00_4000, 18, 0x80, &[0, 0x7f << 48]),
    (0xdc00_8000, 18, 0x80, &[0, 0x7f << 48, 1 << 16]),
    (0xe000_0000, 18, 0x80, &[0, 1 << 12, 1 << 16]),
    // Typed buffers, images of one and of two components, interpolation and exports.
    (0xe800_0000, 15, 0x10, &[0]),
    (0xf000_0000, 18, 0x80, &[0x100, 0x1100, 0x1300]),
    (0xd400_0000 | NOP, 16, 4, &[0]),
    (0xc400_0000, 0, 1, &[0]),
];

/// The dwords that follow an instruction with DPP16 and with DPP8.
const DPP16: u128 = 0xff00_e400;
const DPP8: u128 = 0xfa_c688 << 8;
/// Three sources in vector registers.
const VECTORS: u128 = 0x0402_0100 << 32;
const SHORT_FILLINGS: &[u128] = &[NOP | 0x100, NOP | 0xff, DPP16 << 32 | 0xfa, DPP8 << 32 | 0xe9];

const RADEON: &[Format] = &[
    // Barriers and waits, whose operands are not ordinary registers.
    (0xbe80_0000 | NOP, 8, 0x100, &[0xc1, 0x04_00_7d, 0x04_00_83]),
    (0xb000_0000 | NOP, 23, 0x1d, &[0x7c_0000]),
    (0xbf80_0000 | NOP, 16, 0x80, &[0xffff]),
    (0, 25, 0x3e, SHORT_FILLINGS),
    (0x7c00_0000, 17, 0x100, SHORT_FILLINGS),
    (0x7e00_0000, 9, 0x100, &[NOP | 0x100]),
    // llvm-mc crashes on the swaps with a literal.
    (0x7e00_0000, 9, 0x65, &[NOP, NOP | 0xff, DPP16 << 32 | 0xfa, DPP8 << 32 | 0xe9]),
    (0xd400_0000, 16, 0x400, &[0, 0x100 << 32, 0x2_0100 << 32, 0x2_0100 << 32 | 0x7e, VECTORS]),
    // VOP3 with a literal in each place, and with DPP.
    (0xd400_0000 | NOP << 32, 16, 0x400, &[0x2_00ff << 32, 0x1_ff00 << 32, 0x03fe_0100 << 32]),
    (0xd400_0000, 16, 0x400, &[DPP16 << 64 | 0x2_00fa << 32, DPP8 << 64 | 0x0402_00e9 << 32]),
    (
        0xcc00_4000,
        16,
        0x80,
        &[0x1802_0100 << 32, 0x1c02_0100 << 32, 0x1802_00ff << 32, DPP16 << 64 | 0x1c02_00fa << 32],
    ),
    (0xd800_0000, 18, 0x100, &[0, 1 << 17]),
    (0xf800_0000, 0, 1, &[0]),
];

const GFX10: &[Format] = &[
    // SDWA.
    (0, 25, 0x3e, &[0x0606_0600_0000_00f9]),
    (0x7e00_0000, 9, 0x65, &[0x0006_0600_0000_00f9]),
    (0xc800_0000 | NOP, 16, 4, &[0]),
    (0xf400_0000, 18, 0x100, &[0, 0xfa << 56]),
    (0xdc00_0000 | 0x7d << 48, 18, 0x80, &[0, 1 << 16]),
    (0xdc00_4000, 18, 0x80, &[0, 0x7d << 48]),
    (0xdc00_8000, 18, 0x80, &[0, 0x7d << 48, 1 << 16, 1 << 13]),
    (0xe000_0000, 18, 0x100, &[0, 1 << 14, 1 << 16]),
    (0xe800_0000, 16, 8, &[0, 1 << 53]),
    (0xf000_0000, 18, 0x80, &[0x100, 0x101, 0x10a, 0x300, 0x301, 0x9f00, 0x9f01]),
];

const FROM_GFX11: &[Format] = &[
    // Each first and each second half of a dual instruction, beside a move, plain and with a literal.
    (0xc810_0100 | NOP << 32, 22, 0x10, &[0x101 << 32, 0xff << 32]),
    (0xca00_0100 | NOP << 32, 17, 0x20, &[0x101 << 32, 0xff << 32]),
    // Interpolation, and its parameters.
    (0xcd00_0000, 16, 0x20, &[VECTORS]),
    (0xce00_0000 | NOP, 20, 4, &[0]),
];

const GFX11: &[Format] = &[
    (0xf400_0000, 18, 0x100, &[0, 0xf8 << 56]),
    (0xdc00_0000 | 0x7c << 48, 18, 0x80, &[0, 1 << 14]),
    (0xdc01_0000, 18, 0x80, &[0, 0x7c << 48]),
    (0xdc02_0000, 18, 0x80, &[0, 0x7c << 48, 1 << 14]),
    (0xe000_0000, 18, 0x100, &[0, 1 << 14]),
    (0xe800_0000, 15, 0x10, &[0]),
    (0xf000_0000, 18, 0x100, &[0x100, 0x105, 0x300, 0x8f80, 0x1_8f80]),
];

const GFX12: &[Format] = &[
    (0xf400_0000, 13, 0x40, &[0, 0xf8 << 56]),
    (0xec00_007c, 14, 0x100, &[0, 1 << 52]),
    (0xed00_0000, 14, 0x100, &[0, 0x7c]),
    (0xee00_0000, 14, 0x100, &[0, 0x7c, 1 << 52]),
    (0xc400_007c | 1 << 55, 14, 0x100, &[0, 1 << 52]),
    (0xd000_0000, 14, 0x100, &[1 << 22, 3 << 22, 15 << 22 | 1 << 4]),
    (0xe400_0000, 14, 0x100, &[1 << 22, 15 << 22, 1 << 22 | 1 << 13]),
];
