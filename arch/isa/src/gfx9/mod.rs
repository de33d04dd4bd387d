//! The decoder of Vega and CDNA.

mod graphics;
mod matrix;
mod memory;
mod scalar;
mod vector;

use std::sync::LazyLock;

use omniprobe_arch::{Architecture, Feature};

use crate::format::{LITERAL, carries_constant};
use crate::identity::{Identity, Route};
use crate::opcodes::Opcodes;
use crate::{Fields, Format};

/// The codes of a vector source that the dword after the instruction describes.
const SDWA: u32 = 249;
const DPP: u32 = 250;
/// This goes before a matrix product, and the two make one scaled product of 16 bytes.
const SCALE_PREFIX: &str = "v_mfma_ld_scale_b32";

static OPCODES: LazyLock<Opcodes> = LazyLock::new(|| {
    let groups = [scalar::GROUPS, vector::GROUPS, matrix::GROUPS, memory::GROUPS, graphics::GROUPS];
    Opcodes::new(&groups, 0x140, &["v_readfirstlane_b32", "v_swap_b32", "v_accvgpr_mov_b32"])
});

pub(crate) fn identify(architecture: &Architecture, fields: Fields) -> Option<Identity> {
    let first = identify_without_prefix(architecture, fields)?;
    let product =
        (first.mnemonic == SCALE_PREFIX).then(|| identify_without_prefix(architecture, Fields(fields.0 >> 64)));
    let mnemonic = match product.flatten().map(|product| product.mnemonic) {
        Some("v_mfma_f32_16x16x128_f8f6f4") => "v_mfma_scale_f32_16x16x128_f8f6f4",
        Some("v_mfma_f32_32x32x64_f8f6f4") => "v_mfma_scale_f32_32x32x64_f8f6f4",
        _ => return Some(first),
    };
    Some(Identity { mnemonic, fields: Fields(fields.0.rotate_right(64)), bytes: 16, ..first })
}

fn identify_without_prefix(architecture: &Architecture, fields: Fields) -> Option<Identity> {
    let format = format(fields)?;
    let mnemonic = OPCODES.mnemonic(architecture, format, opcode(format, fields))?;
    let bytes = if has_second_dword(format, mnemonic, fields) { 8 } else { 4 };
    let route = match format {
        Format::Ds if fields.flag(16) => Route::GlobalDataShare,
        Format::Mubuf if fields.flag(16) => Route::IntoLds,
        Format::Global | Format::Scratch if mnemonic.contains("_lds_") => Route::IntoLds,
        Format::Global | Format::Scratch if fields.flag(13) && !architecture.has(Feature::LoadToLdsOpcodes) => {
            Route::IntoLds
        }
        Format::Mimg => Route::Image { components: fields.field(8, 4) as u8 },
        _ => Route::Plain,
    };
    Some(Identity { mnemonic, fields, format, bytes, route })
}

fn format(fields: Fields) -> Option<Format> {
    Some(match fields.field(23, 9) {
        0x180..=0x187 => Format::Smem,
        0x188..=0x18f => Format::Exp,
        0x1a0..=0x1a6 => Format::Vop3,
        0x1a7 => Format::Vop3p,
        0x1a8..=0x1af => Format::Vintrp,
        0x1b0..=0x1b7 => Format::Ds,
        0x1b8..=0x1bf => *[Format::Flat, Format::Scratch, Format::Global].get(fields.field(14, 2) as usize)?,
        0x1c0..=0x1c7 => Format::Mubuf,
        0x1d0..=0x1d7 => Format::Mtbuf,
        0x1e0..=0x1e7 => Format::Mimg,
        _ => return Format::of_common(fields),
    })
}

fn opcode(format: Format, fields: Fields) -> u32 {
    match format {
        Format::Smem => fields.field(18, 8),
        Format::Ds => fields.field(17, 8),
        Format::Vintrp => fields.field(16, 2),
        Format::Flat | Format::Scratch | Format::Global | Format::Mubuf | Format::Mimg => fields.field(18, 7),
        Format::Mtbuf => fields.field(15, 4),
        _ => format.alu_opcode(fields),
    }
}

/// Whether the instruction `mnemonic` has a second dword, either always or because of its sources.
fn has_second_dword(format: Format, mnemonic: &str, fields: Fields) -> bool {
    match format {
        Format::Sopp | Format::Vintrp => false,
        Format::Sopk | Format::Sop1 | Format::Sop2 | Format::Sopc => format.has_scalar_literal(mnemonic, fields),
        // These two have no source, but the first has a DPP form.
        Format::Vop1 if mnemonic == "v_nop" => fields.field(0, 9) == DPP,
        Format::Vop1 if mnemonic == "v_clrexcp" => false,
        Format::Vop1 | Format::Vop2 | Format::Vopc => {
            matches!(fields.field(0, 9), LITERAL | SDWA | DPP) || carries_constant(mnemonic)
        }
        _ => true,
    }
}
