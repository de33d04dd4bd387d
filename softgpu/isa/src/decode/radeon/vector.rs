//! Radeon's vector formats. Any of them can have a literal or DPP, and a 16-bit operand is either half of a register.

use crate::cross_lane::{CrossLane, RowPermutation};
use crate::decode::packed;
use crate::decode::vector::{self as shared, Field, build, build_onto};
use crate::instruction::Operation;
use crate::operand::{Encoding, FIRST_VGPR, Indexing, Operand, Type};
use crate::vector::compare::Comparison;
use crate::vector::dpp::Dpp;
use crate::vector::opcode::Opcode;
use crate::vector::{Part, Placement, VectorAlu};
use crate::wave::EXEC;

/// The codes of a first source that the dword after the instruction describes.
const DPP8: u32 = 233;
const DPP8_READING_INACTIVE: u32 = 234;
const DPP16: u32 = 250;
/// In the short formats, this bit of a 16-bit operand's register chooses the high half.
const HIGH_HALF: u32 = 0x80;

/// The code of the first source, which is at `bit`, and the DPP that the dword from bit `extension` on may give it.
fn first_source(encoding: &Encoding, bit: u32, extension: u32) -> Option<(u32, Option<Box<Dpp>>)> {
    let dpp = match encoding.field(bit, 9) {
        DPP16 => Dpp::decode(encoding, extension)?,
        code @ (DPP8 | DPP8_READING_INACTIVE) => Dpp::decode_by_eights(encoding, extension, code != DPP8),
        code => return Some((code, None)),
    };
    Some((FIRST_VGPR + encoding.field(extension, 8), Some(Box::new(dpp))))
}

/// The row of the tables that gives the types of the operands.
fn row(encoding: &Encoding) -> Option<&'static Opcode> {
    Comparison::named(encoding.name).map(|comparison| comparison.opcode).or_else(|| Opcode::named(encoding.name))
}

fn source_type(opcode: &Opcode, index: usize) -> Type {
    opcode.sources.get(index).copied().unwrap_or(Type::None)
}

/// An operand of a short format.
fn short_field(code: u32, kind: Type) -> Field {
    if kind.is_half() && code >= FIRST_VGPR + HIGH_HALF { high_half(code - HIGH_HALF) } else { Field::plain(code) }
}

fn high_half(code: u32) -> Field {
    Field { part: Part::half(true), ..Field::plain(code) }
}

/// A 16-bit result leaves the other half of its register alone, and a comparison that writes `EXEC` writes only that.
fn build_for_radeon(fields: &[Field], destination: Field, encoding: &Encoding) -> Option<VectorAlu> {
    let mut alu = build_onto(fields, destination, encoding)?;
    if alu.opcode.result.is_half() {
        alu.placement = Placement::Merged(Part::half(destination.part != Part::WHOLE));
    }
    if std::mem::take(&mut alu.writes_exec) {
        alu.mask_destination = EXEC;
    }
    Some(alu)
}

fn move_relative(indexing: Indexing, source: u32, destination: u32, encoding: &Encoding) -> Option<Operation> {
    let (source, swaps) = (Operand::decode(source, Type::I32, encoding)?, encoding.name == "v_swaprel_b32");
    Some(Operation::CrossLane(CrossLane::MoveRelative { source, destination: destination as u16, indexing, swaps }))
}

pub(super) fn decode_short(encoding: &Encoding) -> Option<Operation> {
    let (first, destination) = (encoding.field(0, 9), encoding.field(17, 8));
    Some(match encoding.name {
        "v_pipeflush" => Operation::Nothing,
        "v_nop" | "v_readfirstlane_b32" | "v_swap_b32" => shared::decode_short(encoding)?,
        "v_permlane64_b32" => {
            let source = first.checked_sub(FIRST_VGPR)? as u16;
            Operation::CrossLane(CrossLane::SwapHalves { source, destination: destination as u16 })
        }
        "v_swap_b16" if first >= FIRST_VGPR => {
            let [a, b] = [first, FIRST_VGPR + destination].map(|code| short_field(code, Type::I16));
            let copy = |from, to| build_for_radeon(&[from], to, &encoding.renamed("v_mov_b16"));
            Operation::Packed(Box::new([copy(a, b)?, copy(b, a)?]))
        }
        name if let Some(indexing) = Indexing::named(name) => move_relative(indexing, first, destination, encoding)?,
        _ => Operation::Vector(decode_short_alu(encoding)?),
    })
}

fn decode_short_alu(encoding: &Encoding) -> Option<VectorAlu> {
    let (opcode, (first, dpp)) = (row(encoding)?, first_source(encoding, 0, 32)?);
    let has_modifiers = encoding.field(0, 9) == DPP16;
    let field = |index: u32, code| Field {
        negate: has_modifiers && encoding.flag(52 + 2 * index),
        abs: has_modifiers && encoding.flag(53 + 2 * index),
        ..short_field(code, source_type(opcode, index as usize))
    };
    let fields = [field(0, first), field(1, FIRST_VGPR + encoding.field(9, 8))];
    let destination = short_field(FIRST_VGPR + encoding.field(17, 8), opcode.result);
    Some(VectorAlu { dpp, ..build_for_radeon(&fields, destination, encoding)? })
}

pub(super) fn decode_vop3(encoding: &Encoding) -> Option<Operation> {
    let (first, destination) = (encoding.field(32, 9), encoding.field(0, 8));
    Some(match encoding.name {
        "v_pipeflush" => Operation::Nothing,
        "v_nop" | "v_readlane_b32" | "v_writelane_b32" => shared::decode_vop3(encoding)?,
        name if name.starts_with("v_permlane") => Operation::CrossLane(CrossLane::PermuteRows(permutation(encoding)?)),
        name if let Some(indexing) = Indexing::named(name) => move_relative(indexing, first, destination, encoding)?,
        name if let Some(function) = name.strip_prefix("v_s_") => {
            let alu = decode_vop3_alu(&encoding.renamed(&format!("v_{function}")))?;
            Operation::Uniform(VectorAlu { destination: encoding.scalar_register(destination).into(), ..alu })
        }
        _ => Operation::Vector(decode_vop3_alu(encoding)?),
    })
}

fn permutation(encoding: &Encoding) -> Option<RowPermutation> {
    let choice = |bit| Operand::decode(encoding.field(bit, 9), Type::I32, encoding);
    Some(RowPermutation {
        source: encoding.field(32, 9).checked_sub(FIRST_VGPR)? as u16,
        destination: encoding.field(0, 8) as u16,
        choices: [choice(41)?, choice(if encoding.name.contains("_var_") { 41 } else { 50 })?],
        crosses: encoding.name.starts_with("v_permlanex"),
        reads_inactive: encoding.flag(11),
        zero_if_missing: encoding.flag(12),
    })
}

fn decode_vop3_alu(encoding: &Encoding) -> Option<VectorAlu> {
    let (opcode, (first, dpp)) = (row(encoding)?, first_source(encoding, 32, 64)?);
    let is_comparison = opcode.result == Type::None;
    // A carry's destination takes the place of the abs and op_sel bits.
    let carries = opcode.gives_mask && !is_comparison;
    let chosen =
        |code, kind: Type, bit| if kind.is_half() && encoding.flag(bit) { high_half(code) } else { Field::plain(code) };
    let mut fields = [0, 1, 2].map(|index| {
        let code = if index == 0 { first } else { encoding.field(32 + 9 * index, 9) };
        let (abs, negate) = (!carries && encoding.flag(8 + index), encoding.flag(61 + index));
        Field { abs, negate, ..chosen(code, source_type(opcode, index as usize), 11 + index) }
    });
    if matches!(encoding.name, "v_cvt_f32_fp8" | "v_cvt_f32_bf8") {
        // The number of the byte has its high bit first.
        fields[0].part = Part::byte(encoding.field(11, 1) << 1 | encoding.field(12, 1));
    }
    let destination = encoding.field(0, 8);
    let mut alu = build_for_radeon(&fields, chosen(FIRST_VGPR + destination, opcode.result, 14), encoding)?;
    if alu.mask_destination != EXEC {
        alu.mask_destination = encoding.scalar_register(if carries { encoding.field(8, 7) } else { destination });
    }
    if !is_comparison {
        alu.set_output(encoding.field(59, 2), encoding.flag(15))?;
    }
    if encoding.name.starts_with("v_cvt_sr_") {
        alu.placement = Placement::Merged(Part::byte(encoding.field(13, 2)));
    }
    Some(VectorAlu { dpp, ..alu })
}

pub(super) fn decode_vop3p(encoding: &Encoding) -> Option<Operation> {
    let (first, dpp) = first_source(encoding, 32, 64)?;
    match packed::decode_vop3p(first, encoding)? {
        Operation::Vector(alu) => Some(Operation::Vector(VectorAlu { dpp, ..alu })),
        // Packed arithmetic has no DPP.
        halves => dpp.is_none().then_some(halves),
    }
}

/// `first` and `second` are the same bits, under the names of the two halves.
pub(super) fn decode_dual(first: &Encoding, second: &Encoding) -> Option<Operation> {
    let half = |encoding: &Encoding, bit: u32, destination| {
        let fields = [encoding.field(bit, 9), FIRST_VGPR + encoding.field(bit + 9, 8)].map(Field::plain);
        build(&fields, destination, encoding)
    };
    // One destination is even and the other odd, so the second has no lowest bit of its own.
    let destination = first.field(56, 8);
    let other_destination = second.field(49, 7) << 1 | !destination & 1;
    Some(Operation::Packed(Box::new([half(first, 0, destination)?, half(second, 32, other_destination)?])))
}
