//! The operands of Radeon's instructions. `names` finds each under gfx9's name, and gfx9's code reads those whose fields
//! have not moved.

mod memory;
mod names;
mod scalar;
mod vector;
mod wave_product;

use omniprobe_decoder::{Format, Instruction};

use super::lds;
use crate::instruction::Operation;
use crate::operand::Encoding;
use names::name_in_tables;

pub(super) fn decode(decoded: &Instruction, encoding: &Encoding) -> Option<Operation> {
    let name = name_in_tables(decoded.mnemonic());
    let encoding = &encoding.renamed(&name);
    match decoded.format() {
        Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk | Format::Sopp => scalar::decode(encoding),
        Format::Vop1 | Format::Vop2 | Format::Vopc => vector::decode_short(encoding),
        Format::Vop3 => vector::decode_vop3(encoding),
        Format::Vop3p if name.contains("wmma") => wave_product::decode(encoding),
        Format::Vop3p => vector::decode_vop3p(encoding),
        Format::Vopd => {
            let second = name_in_tables(decoded.second_mnemonic(encoding.architecture)?);
            vector::decode_dual(encoding, &encoding.renamed(&second))
        }
        Format::Smem => memory::decode_smem(decoded.access(), encoding),
        Format::Ds => lds::decode_ds(decoded.access(), encoding),
        Format::Flat | Format::Scratch | Format::Global => memory::decode_flat(decoded.access(), encoding),
        Format::Mubuf => memory::decode_buffer(decoded.access(), encoding),
        _ => None,
    }
}
