//! The VOP1, VOP2, VOPC and VOP3 encodings, with their SDWA and DPP extensions.

use super::compare::Comparison;
use super::dpp::Dpp;
use super::opcode::{Opcode, SOURCES};
use super::{Modifier, Part, Placement, Source, VectorAlu};
use crate::Target;
use crate::cross_lane::CrossLane;
use crate::instruction::{Decoded, Operation};
use crate::operand::{Encoding, FIRST_VGPR, LITERAL, Operand, Scalar, Type};
use crate::wave::{FIRST_AGPR, VCC};

const VOP2: u32 = 0x100;
const VOP1: u32 = 0x140;
const VOP3_ONLY: u32 = 0x1c0;
const SDWA: u32 = 249;
const DPP: u32 = 250;
pub(super) const MOV: u32 = 0x141;
/// From this opcode on, a 16-bit result leaves the other half of its register alone. Before it, that half is zeroed.
const FIRST_MERGING: u32 = 0x1f4;

/// A source as it is encoded.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub code: u32,
    pub part: Part,
    pub signed: bool,
    pub abs: bool,
    pub negate: bool,
}

impl Field {
    pub fn plain(code: u32) -> Self {
        Self { code, part: Part::WHOLE, signed: false, abs: false, negate: false }
    }

    pub fn source(self, kind: Type, encoding: &Encoding) -> Option<Source> {
        let sign = if kind.is_half() { 1 << 15 } else { 1 << 31 };
        let (clear, flip) = (sign * u32::from(self.abs), sign * u32::from(self.negate));
        let modifier = Modifier { part: self.part, signed: self.signed, clear, flip, half_to_float: false };
        let operand = Operand::decode(self.code, kind, encoding)?;
        Some(Source { operand, modifier: Some(modifier).filter(|&modifier| modifier != Modifier::NONE) })
    }
}

impl VectorAlu {
    /// Sources past those that the opcode has are ignored, and a missing one is `VCC`.
    pub(super) fn new(
        opcode: &'static Opcode,
        fields: &[Field],
        destination: u32,
        encoding: &Encoding,
    ) -> Option<Self> {
        let mut sources = [Source::UNUSED; SOURCES];
        for (index, &kind) in opcode.sources.iter().enumerate() {
            sources[index] = fields.get(index).unwrap_or(&Field::plain(VCC.into())).source(kind, encoding)?;
        }
        Some(Self {
            opcode,
            sources,
            destination: destination as u16,
            placement: Placement::Whole,
            mask_destination: VCC,
            writes_exec: false,
            output: None,
            dpp: None,
        })
    }

    pub(super) fn set_output(&mut self, multiplier: u32, clamp: bool) -> Option<()> {
        match self.opcode.result {
            Type::F16 | Type::F32 | Type::F64 if clamp || multiplier != 0 => {
                self.output = Some(([1.0, 2.0, 4.0, 0.5][multiplier as usize], clamp));
            }
            // A conversion from a float saturates anyway, and a comparison's bit only asks for exceptions.
            _ if matches!(self.opcode.sources[0], Type::F16 | Type::F32 | Type::F64) => {}
            _ if clamp => self.opcode = self.opcode.saturating()?,
            _ => {}
        }
        Some(())
    }
}

fn exists_on(target: Target, code: u32) -> bool {
    match code {
        0x116 | 0x1c0 | 0x1c1 => target == Target::Gfx90a,
        0x178 | 0x194..=0x197 | 0x208 | 0x2a2..=0x2a5 => target == Target::Gfx942,
        _ => true,
    }
}

/// Builds any opcode of the tables from its encoded sources, and adds those that it implies.
fn build(code: u32, fields: &[Field], destination: u32, encoding: &Encoding) -> Option<(&'static str, VectorAlu)> {
    if code < VOP2 {
        let Comparison { name, opcode, relations, writes_exec } = Comparison::find(code)?;
        let mut alu = VectorAlu::new(opcode, &fields[..2], 0, encoding)?;
        alu.sources[2].operand = Operand::Scalar(Scalar::Constant(relations.into()));
        return Some((name, VectorAlu { writes_exec, ..alu }));
    }
    let opcode = Opcode::find(code).filter(|_| exists_on(encoding.target, code))?;
    let (literal, old) = (Field::plain(LITERAL), Field::plain(FIRST_VGPR + destination));
    let accumulates = code < VOP1 && opcode.sources.get(2).is_some_and(|&kind| kind != Type::Mask) || code == 0x1f0;
    let fields = match code {
        0x117 | 0x124 => &[fields[0], literal, fields[1]],
        0x118 | 0x125 => &[fields[0], fields[1], literal],
        _ if accumulates => &[fields[0], fields[1], old],
        _ => fields,
    };
    // gfx942 has fused forms where gfx90a has unfused ones.
    let opcode = match code {
        0x117 | 0x118 if encoding.target == Target::Gfx942 => Opcode::find(code | 0x1000)?,
        _ => opcode,
    };
    Some((opcode.name, VectorAlu::new(opcode, fields, destination, encoding)?))
}

pub(crate) fn decode_vop2(encoding: &Encoding) -> Decoded {
    decode_short(VOP2 + encoding.field(25, 6), encoding)
}

pub(crate) fn decode_vopc(encoding: &Encoding) -> Decoded {
    decode_short(encoding.field(17, 8), encoding)
}

pub(crate) fn decode_vop1(encoding: &Encoding) -> Decoded {
    let code = Some(VOP1 + encoding.field(9, 8)).filter(|&code| code < VOP3_ONLY)?;
    let (source, destination) = (encoding.field(0, 9), encoding.field(17, 8));
    let vector_source = source.checked_sub(FIRST_VGPR);
    // Its operands mean nothing, but an extension makes it longer.
    if (code, source) == (0x140, DPP) {
        encoding.take_second_dword();
    }
    let (name, exchange) = match code {
        0x140 => return Some(("v_nop", Operation::Nothing)),
        0x175 => return Some(("v_clrexcp", Operation::Nothing)),
        0x142 => {
            let source = Operand::decode(source, Type::I32, encoding)?;
            ("v_readfirstlane_b32", CrossLane::Read { source, lane: None, destination: destination as u8 })
        }
        0x191 => ("v_swap_b32", CrossLane::Swap(vector_source? as u16, destination as u16)),
        0x192 => {
            let agprs = u32::from(FIRST_AGPR);
            return moved("v_accvgpr_mov_b32", FIRST_VGPR + agprs + vector_source?, agprs + destination, encoding);
        }
        _ => return decode_short(code, encoding),
    };
    Some((name, Operation::CrossLane(exchange)))
}

/// A copy under another name.
pub(super) fn moved(name: &'static str, source: u32, destination: u32, encoding: &Encoding) -> Decoded {
    Some((name, Operation::Vector(VectorAlu::new(Opcode::find(MOV)?, &[Field::plain(source)], destination, encoding)?)))
}

fn decode_short(code: u32, encoding: &Encoding) -> Decoded {
    let (second, destination) = (encoding.field(9, 8), encoding.field(17, 8));
    let (name, alu) = match encoding.field(0, 9) {
        SDWA => decode_sdwa(code, second, destination, encoding)?,
        DPP => {
            let field = |register, bit| Field {
                negate: encoding.flag(bit),
                abs: encoding.flag(bit + 1),
                ..Field::plain(FIRST_VGPR + register)
            };
            let (name, alu) =
                build(code, &[field(encoding.field(32, 8), 52), field(second, 54)], destination, encoding)?;
            (name, VectorAlu { dpp: Some(Box::new(Dpp::decode(encoding)?)), ..alu })
        }
        first => build(code, &[Field::plain(first), Field::plain(FIRST_VGPR + second)], destination, encoding)?,
    };
    Some((name, Operation::Vector(alu)))
}

fn decode_sdwa(code: u32, second: u32, destination: u32, encoding: &Encoding) -> Option<(&'static str, VectorAlu)> {
    let part = |bit| match encoding.field(bit, 3) as u8 {
        byte @ 0..4 => Some(Part { shift: 8 * byte, bits: 8 }),
        half @ 4..6 => Some(Part::half(half == 5)),
        6 => Some(Part::WHOLE),
        _ => None,
    };
    let field = |register, bit| {
        let code = if encoding.flag(bit + 7) { register } else { FIRST_VGPR + register };
        let (signed, negate, abs) = (encoding.flag(bit + 3), encoding.flag(bit + 4), encoding.flag(bit + 5));
        Some(Field { code, part: part(bit)?, signed, negate, abs })
    };
    let (name, mut alu) = build(code, &[field(encoding.field(32, 8), 48)?, field(second, 56)?], destination, encoding)?;
    if code < VOP2 {
        alu.mask_destination = if encoding.flag(47) { encoding.field(40, 7) as u8 } else { VCC };
        return Some((name, alu));
    }
    alu.set_output(encoding.field(46, 2), encoding.flag(45))?;
    alu.placement = match (part(40)?, encoding.field(43, 2)) {
        (Part::WHOLE, _) => Placement::Whole,
        // The conversions from fp8 leave the destination's fields unused.
        _ if (0x194..=0x197).contains(&code) => Placement::Whole,
        (part, 2) => Placement::Merged(part),
        (part, unused) => Placement::Padded { part, signed: unused == 1 },
    };
    Some((name, alu))
}

pub(crate) fn decode_vop3(encoding: &Encoding) -> Decoded {
    let (code, destination) = (encoding.field(16, 10), encoding.field(0, 8));
    let source = |index: u32| encoding.field(32 + 9 * index, 9);
    let scalar = |index| Scalar::decode(source(index), Type::I32, encoding);
    let (name, exchange) = match code {
        0x140 => return Some(("v_nop", Operation::Nothing)),
        0x175 => return Some(("v_clrexcp", Operation::Nothing)),
        0x289 => {
            let source = Operand::decode(source(0), Type::I32, encoding)?;
            ("v_readlane_b32", CrossLane::Read { source, lane: Some(scalar(1)?), destination: destination as u8 })
        }
        0x28a => {
            let destination = destination as u16;
            ("v_writelane_b32", CrossLane::Write { value: scalar(0)?, lane: scalar(1)?, destination })
        }
        _ => return decode_vop3_alu(code, destination, encoding),
    };
    Some((name, Operation::CrossLane(exchange)))
}

fn decode_vop3_alu(code: u32, destination: u32, encoding: &Encoding) -> Decoded {
    let opcode = Opcode::find(code);
    // A carry's destination takes the place of the abs and op_sel bits.
    let carries = opcode.is_some_and(|opcode| opcode.gives_mask);
    let fields = [0, 1, 2].map(|index| {
        let is_half = opcode.and_then(|opcode| opcode.sources.get(index as usize)).is_some_and(|kind| kind.is_half());
        Field {
            part: if is_half && encoding.flag(11 + index) { Part::half(true) } else { Part::WHOLE },
            abs: !carries && encoding.flag(8 + index),
            negate: encoding.flag(61 + index),
            ..Field::plain(encoding.field(32 + 9 * index, 9))
        }
    });
    if fields.iter().any(|field| field.code == LITERAL) || matches!(code, 0x117 | 0x118 | 0x124 | 0x125) {
        return None;
    }
    let (name, mut alu) = build(code, &fields, destination, encoding)?;
    alu.mask_destination = if carries { encoding.field(8, 7) } else { destination } as u8;
    if code >= VOP2 {
        alu.set_output(encoding.field(59, 2), encoding.flag(15))?;
    }
    if matches!(code, 0x2a4 | 0x2a5) {
        alu.placement = Placement::Merged(Part { shift: 8 * encoding.field(13, 2) as u8, bits: 8 });
    } else if code >= FIRST_MERGING && alu.opcode.result.is_half() {
        alu.placement = Placement::Merged(Part::half(encoding.flag(14)));
    }
    Some((name, Operation::Vector(alu)))
}
