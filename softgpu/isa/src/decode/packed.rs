//! The VOP3P encoding. A packed instruction is an ordinary opcode run once for each half.

use super::vector::{Field, MOV, moved};
use crate::instruction::Operation;
use crate::operand::{Encoding, FIRST_VGPR, Operand, Scalar, Type};
use crate::vector::opcode::Opcode;
use crate::vector::{Modifier, Part, Placement, VectorAlu};
use crate::wave::FIRST_AGPR;

const FIRST_CONSTANT: u32 = 128;

/// One source, with its selection and negation bits for the low and the high half.
#[derive(Clone, Copy)]
struct PackedField {
    code: u32,
    select: [bool; 2],
    negate: [bool; 2],
}

/// The code of the first source is given, because DPP moves it elsewhere.
pub(super) fn decode_vop3p(first: u32, encoding: &Encoding) -> Option<Operation> {
    let destination = encoding.field(0, 8);
    let fields = [0, 1, 2].map(|index| PackedField {
        code: if index == 0 { first } else { encoding.field(32 + 9 * index, 9) },
        select: [encoding.flag(11 + index), encoding.flag(if index == 2 { 14 } else { 59 + index })],
        negate: [encoding.flag(61 + index), encoding.flag(8 + index)],
    });
    let agprs = u32::from(FIRST_AGPR);
    match encoding.name {
        "v_accvgpr_read_b32" if fields[0].code >= FIRST_VGPR => moved(agprs + fields[0].code, destination, encoding),
        "v_accvgpr_write_b32" => moved(fields[0].code, agprs + destination, encoding),
        name if name.starts_with("v_fma_mix") => decode_mixed(fields, destination, encoding).map(Operation::Vector),
        name if name.starts_with("v_dot") => decode_dot(fields, destination, encoding).map(Operation::Vector),
        name if name.starts_with("v_pk_") => {
            let opcode = Opcode::named(&name.replace("v_pk_", "v_"))?;
            let half = |high| decode_half(opcode, high, fields, destination, encoding);
            Some(Operation::Packed(Box::new([half(false)?, half(true)?])))
        }
        _ => super::matrix::decode(encoding),
    }
}

fn decode_half(
    opcode: &'static Opcode,
    high: bool,
    fields: [PackedField; 3],
    destination: u32,
    encoding: &Encoding,
) -> Option<VectorAlu> {
    let is_half = opcode.result.is_half();
    // v_pk_mov_b32 takes its low half from the first source and its high half from the second.
    let (fields, side) = if opcode.name == MOV { ([fields[usize::from(high)]; 3], 0) } else { (fields, high.into()) };
    let fields = fields.map(|PackedField { code, select, negate }| {
        let field = Field { negate: negate[side], ..Field::plain(code) };
        match select[side] {
            true if is_half => Field { part: Part::half(true), ..field },
            true if !(FIRST_CONSTANT..FIRST_VGPR).contains(&code) => Field { code: code + 1, ..field },
            _ => field,
        }
    });
    let mut alu = VectorAlu::new(opcode, &fields, destination + u32::from(high && !is_half), encoding)?;
    alu.set_output(0, encoding.flag(15))?;
    if is_half {
        alu.placement = Placement::Merged(Part::half(high));
    }
    Some(alu)
}

/// Each source of these is a float or either half, and the bit that would negate the high half means abs.
fn decode_mixed(fields: [PackedField; 3], destination: u32, encoding: &Encoding) -> Option<VectorAlu> {
    let mut alu = VectorAlu::new(Opcode::named(encoding.name)?, &[], destination, encoding)?;
    for (source, field) in alu.sources.iter_mut().zip(fields) {
        let ([upper, is_half], [negate, abs]) = (field.select, field.negate);
        let (kind, part) = if is_half { (Type::F16, Part::half(upper)) } else { (Type::F32, Part::WHOLE) };
        *source = Field { part, abs, negate, ..Field::plain(field.code) }.source(kind, encoding)?;
        source.modifier = source.modifier.map(|modifier| Modifier { half_to_float: is_half, ..modifier });
    }
    alu.set_output(0, encoding.flag(15))?;
    if alu.opcode.result.is_half() {
        alu.placement = Placement::Merged(Part::half(encoding.name == "v_fma_mixhi_f16"));
    }
    Some(alu)
}

fn decode_dot(fields: [PackedField; 3], destination: u32, encoding: &Encoding) -> Option<VectorAlu> {
    let opcode = Opcode::named(encoding.name)?;
    let mut alu = VectorAlu::new(opcode, &fields.map(|field| Field::plain(field.code)), destination, encoding)?;
    if opcode.name.contains("_iu") {
        // The bits that would negate the first two sources say whether they are signed.
        alu.sources[3].operand = Operand::Scalar(Scalar::Constant(encoding.field(61, 2).into()));
        return alu.set_output(0, encoding.flag(15)).map(|()| alu);
    }
    for (index, (source, field)) in alu.sources.iter_mut().zip(fields).enumerate() {
        let [low, high] = field.negate.map(u32::from);
        let flip = if opcode.sources[index].is_pair() { low << 15 | high << 31 } else { low << 31 };
        let moves_halves = opcode.name.starts_with("v_dot2_") && index < 2 && field.select != [false, true];
        let modifier = Modifier { halves: moves_halves.then_some(field.select), flip, ..Modifier::NONE };
        source.modifier = (modifier != Modifier::NONE).then_some(modifier);
    }
    alu.set_output(0, encoding.flag(15))?;
    Some(alu)
}
