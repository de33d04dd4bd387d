//! The decoder of RDNA2, RDNA3 and RDNA4. They share their scalar, vector and LDS formats, and differ in those of memory.

mod graphics;
mod memory;
mod rdna2;
mod scalar;
mod vector;

use std::sync::LazyLock;

use omniprobe_arch::Architecture;
use omniprobe_arch::Encoding::{self, Gfx10, Gfx11, Gfx12};

use crate::format::{LITERAL, carries_constant};
use crate::identity::{Identity, Route};
use crate::opcodes::Opcodes;
use crate::{Fields, Format};

/// The codes of a first source that the dword after the instruction describes: two kinds of DPP8, and DPP16.
const DPP: [u32; 3] = [233, 234, 250];
/// RDNA2 has this one too.
const SDWA: u32 = 249;
const VOP1_IN_VOP3: u32 = 0x180;
const ONLY_SHORT: &[&str] = &[
    "v_dot2acc_f32_f16",
    "v_dot2c_f32_f16",
    "v_dot4c_i32_i8",
    "v_pk_fmac_f16",
    "v_readfirstlane_b32",
    "v_swap_b32",
    "v_swap_b16",
    "v_swaprel_b32",
    "v_permlane64_b32",
];

static OPCODES: LazyLock<Opcodes> = LazyLock::new(|| {
    Opcodes::new(&[scalar::GROUPS, vector::GROUPS, memory::GROUPS, graphics::GROUPS], VOP1_IN_VOP3, ONLY_SHORT)
});
static RDNA2_OPCODES: LazyLock<Opcodes> = LazyLock::new(|| Opcodes::new(&[rdna2::GROUPS], VOP1_IN_VOP3, ONLY_SHORT));

pub(crate) fn identify(architecture: &Architecture, fields: Fields) -> Option<Identity> {
    let family = architecture.encoding;
    let (format, opcodes) = (format(family, fields)?, if family == Gfx10 { &RDNA2_OPCODES } else { &OPCODES });
    let mnemonic = opcodes.mnemonic(architecture, format, opcode(family, format, fields))?;
    let route = match (format, family) {
        (Format::Ds, Gfx10 | Gfx11) if fields.flag(17) => Route::GlobalDataShare,
        (Format::Mubuf, Gfx10) if fields.flag(16) => Route::IntoLds,
        (Format::Global | Format::Scratch, Gfx10) if fields.flag(13) => Route::IntoLds,
        (Format::Mimg, _) => Route::Image { components: fields.field(if family == Gfx12 { 22 } else { 8 }, 4) as u8 },
        _ => Route::Plain,
    };
    Some(Identity { mnemonic, fields, format, bytes: 4 * dwords(architecture, format, mnemonic, fields)?, route })
}

/// The name of the second half, if `fields` are those of a dual instruction.
pub(crate) fn second_mnemonic(architecture: &Architecture, fields: Fields) -> Option<&'static str> {
    OPCODES.mnemonic(architecture, Format::Vopd, fields.field(17, 5))
}

fn format(family: Encoding, fields: Fields) -> Option<Format> {
    let segment = |first_bit| [Format::Flat, Format::Scratch, Format::Global].get(fields.field(first_bit, 2) as usize);
    Some(match (fields.field(24, 8), family) {
        (0xc8..=0xcb, Gfx10) | (0xcd, Gfx11 | Gfx12) => Format::Vintrp,
        (0xc8..=0xcb, _) => Format::Vopd,
        (0xcc, _) => Format::Vop3p,
        (0xce, _) => Format::LdsDirect,
        (0xd4..=0xd7, _) => Format::Vop3,
        (0xd8..=0xdb, _) => Format::Ds,
        (0xf4..=0xf7, _) => Format::Smem,
        (0xf8..=0xfb, _) => Format::Exp,
        (0xdc..=0xdf, Gfx10) => *segment(14)?,
        (0xdc..=0xdf, Gfx11) => *segment(16)?,
        (0xec..=0xef, Gfx12) => *segment(24)?,
        (0xe0..=0xe3, Gfx10 | Gfx11) | (0xc4..=0xc7, Gfx12) => Format::Mubuf,
        (0xe8..=0xeb, Gfx10 | Gfx11) => Format::Mtbuf,
        (0xf0..=0xf3, Gfx10 | Gfx11) | (0xd0..=0xd3 | 0xe4..=0xe7, Gfx12) => Format::Mimg,
        _ => return Format::of_common(fields),
    })
}

fn opcode(family: Encoding, format: Format, fields: Fields) -> u32 {
    match (format, family) {
        (Format::Smem, Gfx12) => fields.field(13, 6),
        (Format::Flat | Format::Scratch | Format::Global | Format::Mubuf | Format::Mimg, Gfx12) => fields.field(14, 8),
        (Format::Flat | Format::Scratch | Format::Global, _) => fields.field(18, 7),
        (Format::Mimg, Gfx10) => fields.field(18, 7) | fields.field(0, 1) << 7,
        (Format::Smem | Format::Ds | Format::Mubuf | Format::Mimg, _) => fields.field(18, 8),
        (Format::Mtbuf, Gfx10) => fields.field(16, 3) | fields.field(53, 1) << 3,
        (Format::Mtbuf, _) => fields.field(15, 4),
        (Format::Vopd, _) => fields.field(22, 4),
        (Format::Vintrp, Gfx10) => fields.field(16, 2),
        (Format::Vintrp, _) => fields.field(16, 7),
        (Format::LdsDirect, _) => fields.field(20, 2),
        _ => format.alu_opcode(fields),
    }
}

fn dwords(architecture: &Architecture, format: Format, mnemonic: &str, fields: Fields) -> Option<u8> {
    let family = architecture.encoding;
    let is_literal = |first_bit| fields.field(first_bit, 9) == LITERAL;
    let is_dpp = |first_bit| DPP.contains(&fields.field(first_bit, 9));
    let is_sdwa = family == Gfx10 && fields.field(0, 9) == SDWA;
    let (fewest, has_another) = match format {
        Format::Sopp | Format::LdsDirect => (1, false),
        Format::Sopk | Format::Sop1 | Format::Sop2 | Format::Sopc => (1, format.has_scalar_literal(mnemonic, fields)),
        // These have no source, but on gfx10 the first has a DPP form.
        Format::Vop1 if mnemonic == "v_nop" => (1, family == Gfx10 && is_dpp(0)),
        Format::Vop1 if matches!(mnemonic, "v_pipeflush" | "v_clrexcp") => (1, false),
        Format::Vop3 if mnemonic.starts_with("v_interp_") => (2, false),
        Format::Vop1 | Format::Vop2 | Format::Vopc => {
            (1, is_literal(0) || is_dpp(0) || is_sdwa || carries_constant(mnemonic))
        }
        Format::Vop3 | Format::Vop3p => (2, [32, 41, 50].into_iter().any(is_literal) || family != Gfx10 && is_dpp(32)),
        Format::Vopd => {
            let halves = [mnemonic, second_mnemonic(architecture, fields)?];
            (2, is_literal(0) || is_literal(32) || halves.into_iter().any(carries_constant))
        }
        Format::Vintrp => (1, family != Gfx10),
        Format::Flat | Format::Scratch | Format::Global | Format::Mubuf => (2, family == Gfx12),
        // Further dwords name scattered registers that hold the addresses.
        Format::Mimg if family == Gfx10 => (2 + fields.field(1, 2) as u8, false),
        Format::Mimg => (2, family == Gfx12 || fields.flag(0)),
        _ => (2, false),
    };
    Some(fewest + u8::from(has_another))
}
