//! The VOP3P encoding. A packed instruction is an ordinary opcode run once for each half.

use super::decode::{Field, MOV, moved};
use super::opcode::Opcode;
use super::{Modifier, Part, Placement, VectorAlu};
use crate::instruction::{Decoded, Operation};
use crate::operand::{Encoding, FIRST_VGPR, Type};
use crate::wave::FIRST_AGPR;

const VOP3P: u32 = 0x380;
const FIRST_CONSTANT: u32 = 128;

/// Each packed opcode, and the opcode of its halves.
const PACKED: &[(u32, &str, u32)] = &[
    (0x00, "v_pk_mad_i16", 0x205),
    (0x01, "v_pk_mul_lo_u16", 0x129),
    (0x02, "v_pk_add_i16", 0x29e),
    (0x03, "v_pk_sub_i16", 0x29f),
    (0x04, "v_pk_lshlrev_b16", 0x12a),
    (0x05, "v_pk_lshrrev_b16", 0x12b),
    (0x06, "v_pk_ashrrev_i16", 0x12c),
    (0x07, "v_pk_max_i16", 0x130),
    (0x08, "v_pk_min_i16", 0x132),
    (0x09, "v_pk_mad_u16", 0x204),
    (0x0a, "v_pk_add_u16", 0x126),
    (0x0b, "v_pk_sub_u16", 0x127),
    (0x0c, "v_pk_max_u16", 0x12f),
    (0x0d, "v_pk_min_u16", 0x131),
    (0x0e, "v_pk_fma_f16", 0x206),
    (0x0f, "v_pk_add_f16", 0x11f),
    (0x10, "v_pk_mul_f16", 0x122),
    (0x11, "v_pk_min_f16", 0x12e),
    (0x12, "v_pk_max_f16", 0x12d),
    (0x30, "v_pk_fma_f32", 0x1cb),
    (0x31, "v_pk_mul_f32", 0x105),
    (0x32, "v_pk_add_f32", 0x101),
    (0x33, "v_pk_mov_b32", MOV),
];

/// One source, with its selection and negation bits for the low and the high half.
#[derive(Clone, Copy)]
struct PackedField {
    code: u32,
    select: [bool; 2],
    negate: [bool; 2],
}

pub(crate) fn decode_vop3p(encoding: &Encoding) -> Decoded {
    let (code, destination) = (encoding.field(16, 7), encoding.field(0, 8));
    let fields = [0, 1, 2].map(|index| PackedField {
        code: encoding.field(32 + 9 * index, 9),
        select: [encoding.flag(11 + index), encoding.flag(if index == 2 { 14 } else { 59 + index })],
        negate: [encoding.flag(61 + index), encoding.flag(8 + index)],
    });
    let agprs = u32::from(FIRST_AGPR);
    match code {
        0x20..=0x22 => decode_mixed(code, fields, destination, encoding),
        0x23..=0x2b => decode_dot(code, fields, destination, encoding),
        0x58 if fields[0].code >= FIRST_VGPR => {
            moved("v_accvgpr_read_b32", agprs + fields[0].code, destination, encoding)
        }
        0x59 => moved("v_accvgpr_write_b32", fields[0].code, agprs + destination, encoding),
        0x3e.. => crate::matrix::decode(encoding),
        _ => {
            let &(_, name, opcode) = PACKED.iter().find(|packed| packed.0 == code)?;
            let half = |high| decode_half(Opcode::find(opcode)?, high, fields, destination, encoding);
            Some((name, Operation::Packed(Box::new([half(false)?, half(true)?]))))
        }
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
    let (fields, side) = if opcode.code == MOV { ([fields[usize::from(high)]; 3], 0) } else { (fields, high.into()) };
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
fn decode_mixed(code: u32, fields: [PackedField; 3], destination: u32, encoding: &Encoding) -> Decoded {
    let mut alu = VectorAlu::new(Opcode::find(VOP3P + code)?, &[], destination, encoding)?;
    for (source, field) in alu.sources.iter_mut().zip(fields) {
        let ([upper, is_half], [negate, abs]) = (field.select, field.negate);
        let (kind, part) = if is_half { (Type::F16, Part::half(upper)) } else { (Type::F32, Part::WHOLE) };
        *source = Field { part, abs, negate, ..Field::plain(field.code) }.source(kind, encoding)?;
        source.modifier = source.modifier.map(|modifier| Modifier { half_to_float: is_half, ..modifier });
    }
    alu.set_output(0, encoding.flag(15))?;
    if code != 0x20 {
        alu.placement = Placement::Merged(Part::half(code == 0x22));
    }
    Some((alu.opcode.name, Operation::Vector(alu)))
}

fn decode_dot(code: u32, fields: [PackedField; 3], destination: u32, encoding: &Encoding) -> Decoded {
    let opcode = Opcode::find(VOP3P + code)?;
    let mut alu = VectorAlu::new(opcode, &fields.map(|field| Field::plain(field.code)), destination, encoding)?;
    for ((source, field), kind) in alu.sources.iter_mut().zip(fields).zip(opcode.sources) {
        let [low, high] = field.negate.map(u32::from);
        let flip = if *kind == Type::F16Pair { low << 15 | high << 31 } else { low << 31 };
        source.modifier = (flip != 0).then_some(Modifier { flip, ..Modifier::NONE });
    }
    alu.set_output(0, encoding.flag(15))?;
    Some((opcode.name, Operation::Vector(alu)))
}
