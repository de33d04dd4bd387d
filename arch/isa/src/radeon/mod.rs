//! The decoder of RDNA3 and RDNA4. They share their scalar, vector and LDS formats, and differ in those of memory.

mod graphics;
mod memory;
mod scalar;
mod vector;

use std::sync::LazyLock;

use omniprobe_arch::{Architecture, Encoding};

use crate::format::{LITERAL, carries_constant};
use crate::identity::{Identity, Route};
use crate::opcodes::Opcodes;
use crate::{Fields, Format};

/// The codes of a first source that the dword after the instruction describes: two kinds of DPP8, and DPP16.
const DPP: [u32; 3] = [233, 234, 250];
const ONLY_SHORT: &[&str] = &[
    "v_dot2acc_f32_f16",
    "v_pk_fmac_f16",
    "v_readfirstlane_b32",
    "v_swap_b32",
    "v_swap_b16",
    "v_swaprel_b32",
    "v_permlane64_b32",
];

static OPCODES: LazyLock<Opcodes> = LazyLock::new(|| {
    Opcodes::new(&[scalar::GROUPS, vector::GROUPS, memory::GROUPS, graphics::GROUPS], 0x180, ONLY_SHORT)
});

pub(crate) fn identify(architecture: &Architecture, fields: Fields) -> Option<Identity> {
    let is_gfx12 = architecture.encoding == Encoding::Gfx12;
    let format = format(is_gfx12, fields)?;
    let mnemonic = OPCODES.mnemonic(architecture, format, opcode(is_gfx12, format, fields))?;
    let is_literal = |first_bit| fields.field(first_bit, 9) == LITERAL;
    let is_dpp = |first_bit| DPP.contains(&fields.field(first_bit, 9));
    let (dwords, has_another) = match format {
        Format::Sopp | Format::LdsDirect => (1, false),
        Format::Sopk | Format::Sop1 | Format::Sop2 | Format::Sopc => (1, format.has_scalar_literal(mnemonic, fields)),
        Format::Vop1 if matches!(mnemonic, "v_nop" | "v_pipeflush") => (1, false),
        Format::Vop1 | Format::Vop2 | Format::Vopc => (1, is_literal(0) || is_dpp(0) || carries_constant(mnemonic)),
        Format::Vop3 | Format::Vop3p => (2, [32, 41, 50].into_iter().any(is_literal) || is_dpp(32)),
        Format::Vopd => {
            let halves = [mnemonic, second_mnemonic(architecture, fields)?];
            (2, is_literal(0) || is_literal(32) || halves.into_iter().any(carries_constant))
        }
        Format::Flat | Format::Scratch | Format::Global | Format::Mubuf => (2, is_gfx12),
        // On gfx11 the flag says that the addresses are in scattered registers.
        Format::Mimg => (2, is_gfx12 || fields.flag(0)),
        _ => (2, false),
    };
    let route = match format {
        Format::Ds if !is_gfx12 && fields.flag(17) => Route::GlobalDataShare,
        Format::Mimg => Route::Image { components: fields.field(if is_gfx12 { 22 } else { 8 }, 4) as u8 },
        _ => Route::Plain,
    };
    Some(Identity { mnemonic, fields, format, bytes: 4 * (dwords + u8::from(has_another)), route })
}

/// The name of the second half, if `fields` are those of a dual instruction.
pub(crate) fn second_mnemonic(architecture: &Architecture, fields: Fields) -> Option<&'static str> {
    OPCODES.mnemonic(architecture, Format::Vopd, fields.field(17, 5))
}

fn format(is_gfx12: bool, fields: Fields) -> Option<Format> {
    let segment = |first_bit| [Format::Flat, Format::Scratch, Format::Global].get(fields.field(first_bit, 2) as usize);
    Some(match (fields.field(24, 8), is_gfx12) {
        (0xc8..=0xcb, _) => Format::Vopd,
        (0xcc, _) => Format::Vop3p,
        (0xcd, _) => Format::Vintrp,
        (0xce, _) => Format::LdsDirect,
        (0xd4..=0xd7, _) => Format::Vop3,
        (0xd8..=0xdb, _) => Format::Ds,
        (0xf4..=0xf7, _) => Format::Smem,
        (0xf8..=0xfb, _) => Format::Exp,
        (0xdc..=0xdf, false) => *segment(16)?,
        (0xec..=0xef, true) => *segment(24)?,
        (0xe0..=0xe3, false) | (0xc4..=0xc7, true) => Format::Mubuf,
        (0xe8..=0xeb, false) => Format::Mtbuf,
        (0xf0..=0xf3, false) | (0xd0..=0xd3 | 0xe4..=0xe7, true) => Format::Mimg,
        _ => return Format::of_common(fields),
    })
}

fn opcode(is_gfx12: bool, format: Format, fields: Fields) -> u32 {
    match format {
        Format::Smem if is_gfx12 => fields.field(13, 6),
        Format::Flat | Format::Scratch | Format::Global | Format::Mubuf | Format::Mimg if is_gfx12 => {
            fields.field(14, 8)
        }
        Format::Flat | Format::Scratch | Format::Global => fields.field(18, 7),
        Format::Smem | Format::Ds | Format::Mubuf | Format::Mimg => fields.field(18, 8),
        Format::Mtbuf => fields.field(15, 4),
        Format::Vopd => fields.field(22, 4),
        Format::Vintrp => fields.field(16, 7),
        Format::LdsDirect => fields.field(20, 2),
        _ => format.alu_opcode(fields),
    }
}
