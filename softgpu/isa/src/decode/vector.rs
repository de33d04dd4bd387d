//! The VOP1, VOP2, VOPC and VOP3 encodings, with their SDWA and DPP extensions.

use crate::cross_lane::CrossLane;
use crate::instruction::Operation;
use crate::operand::{Encoding, FIRST_VGPR, LITERAL, Operand, Scalar, Type};
use crate::vector::compare::Comparison;
use crate::vector::dpp::Dpp;
use crate::vector::opcode::{Opcode, SOURCES};
use crate::vector::{Modifier, Part, Placement, Source, VectorAlu};
use crate::wave::{FIRST_AGPR, VCC};

const SDWA: u32 = 249;
const DPP: u32 = 250;
pub(super) const MOV: &str = "v_mov_b32";
/// From this VOP3 opcode on, a 16-bit result leaves the other half of its register alone. Before it, that is zeroed.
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
        let modifier = Modifier { part: self.part, signed: self.signed, clear, flip, ..Modifier::NONE };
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
            opcode: opcode.on(encoding.architecture),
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
            Type::F16 | Type::F16Pair | Type::F32 | Type::F64 if clamp || multiplier != 0 => {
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

/// Builds any opcode of the tables from its encoded sources, and adds those that it implies.
pub(super) fn build(fields: &[Field], destination: u32, encoding: &Encoding) -> Option<VectorAlu> {
    build_onto(fields, Field::plain(FIRST_VGPR + destination), encoding)
}

/// Like [`build`], for a destination that is given as the source that reads its `old` value.
pub(super) fn build_onto(fields: &[Field], old: Field, encoding: &Encoding) -> Option<VectorAlu> {
    if let Some(Comparison { opcode, relations, writes_exec }) = Comparison::named(encoding.name) {
        let mut alu = VectorAlu::new(opcode, &fields[..2], 0, encoding)?;
        alu.sources[2].operand = Operand::Scalar(Scalar::Constant(relations.into()));
        return Some(VectorAlu { writes_exec, ..alu });
    }
    let (literal, destination) = (Field::plain(LITERAL), old.code % FIRST_VGPR);
    let third = encoding.name.split('_').find_map(|word| match word {
        "madmk" | "fmamk" => Some([fields[0], literal, fields[1]]),
        "madak" | "fmaak" => Some([fields[0], fields[1], literal]),
        "mac" | "fmac" | "dot2c" | "dot4c" | "dot8c" | "pkaccum" => Some([fields[0], fields[1], old]),
        _ => None,
    });
    let fields = third.as_ref().map_or(fields, |with_third| with_third);
    VectorAlu::new(Opcode::named(encoding.name)?, fields, destination, encoding)
}

/// A copy, which is all that the moves to and from accumulation registers are.
pub(super) fn moved(source: u32, destination: u32, encoding: &Encoding) -> Option<Operation> {
    VectorAlu::new(Opcode::named(MOV)?, &[Field::plain(source)], destination, encoding).map(Operation::Vector)
}

/// VOP1, VOP2 and VOPC have the fields that they share in the same places.
pub(super) fn decode_short(encoding: &Encoding) -> Option<Operation> {
    let (first, second, destination) = (encoding.field(0, 9), encoding.field(9, 8), encoding.field(17, 8));
    let (vector_source, agprs) = (first.checked_sub(FIRST_VGPR), u32::from(FIRST_AGPR));
    Some(match (encoding.name, first) {
        ("v_nop" | "v_clrexcp", _) => Operation::Nothing,
        ("v_readfirstlane_b32", _) => {
            let source = Operand::decode(first, Type::I32, encoding)?;
            Operation::CrossLane(CrossLane::Read {
                source,
                lane: None,
                destination: encoding.scalar_register(destination),
            })
        }
        ("v_swap_b32", _) => Operation::CrossLane(CrossLane::Swap(vector_source? as u16, destination as u16)),
        ("v_permlane16_swap_b32" | "v_permlane32_swap_b32", _) => swap_runs(first, destination, [false; 2], encoding)?,
        ("v_accvgpr_mov_b32", _) => moved(FIRST_VGPR + agprs + vector_source?, agprs + destination, encoding)?,
        (_, SDWA) => Operation::Vector(decode_sdwa(second, destination, encoding)?),
        (_, DPP) => {
            let field = |register, bit| Field {
                negate: encoding.flag(bit),
                abs: encoding.flag(bit + 1),
                ..Field::plain(FIRST_VGPR + register)
            };
            let alu = build(&[field(encoding.field(32, 8), 52), field(second, 54)], destination, encoding)?;
            Operation::Vector(VectorAlu { dpp: Some(Box::new(Dpp::decode(encoding, 32)?)), ..alu })
        }
        _ => {
            let fields = [Field::plain(first), Field::plain(FIRST_VGPR + second)];
            Operation::Vector(build(&fields, destination, encoding)?)
        }
    })
}

fn swap_runs(
    source: u32,
    destination: u32,
    [reads_inactive, zero_if_missing]: [bool; 2],
    encoding: &Encoding,
) -> Option<Operation> {
    let registers = [destination as u16, source.checked_sub(FIRST_VGPR)? as u16];
    let run = if encoding.name.starts_with("v_permlane16") { 16 } else { 32 };
    Some(Operation::CrossLane(CrossLane::SwapRuns { registers, run, reads_inactive, zero_if_missing }))
}

fn is_comparison(encoding: &Encoding) -> bool {
    encoding.name.starts_with("v_cmp")
}

fn decode_sdwa(second: u32, destination: u32, encoding: &Encoding) -> Option<VectorAlu> {
    let part = |bit| match encoding.field(bit, 3) {
        byte @ 0..4 => Some(Part::byte(byte)),
        half @ 4..6 => Some(Part::half(half == 5)),
        6 => Some(Part::WHOLE),
        _ => None,
    };
    let field = |register, bit| {
        let code = if encoding.flag(bit + 7) { register } else { FIRST_VGPR + register };
        let (signed, negate, abs) = (encoding.flag(bit + 3), encoding.flag(bit + 4), encoding.flag(bit + 5));
        Some(Field { code, part: part(bit)?, signed, negate, abs })
    };
    let mut alu = build(&[field(encoding.field(32, 8), 48)?, field(second, 56)?], destination, encoding)?;
    if is_comparison(encoding) {
        alu.mask_destination = if encoding.flag(47) { encoding.field(40, 7) as u8 } else { VCC };
        return Some(alu);
    }
    alu.set_output(encoding.field(46, 2), encoding.flag(45))?;
    alu.placement = match (part(40)?, encoding.field(43, 2)) {
        (Part::WHOLE, _) => Placement::Whole,
        // The conversions from fp8 leave the destination's fields unused.
        _ if encoding.name.ends_with("_fp8") || encoding.name.ends_with("_bf8") => Placement::Whole,
        (part, 2) => Placement::Merged(part),
        (part, unused) => Placement::Padded { part, signed: unused == 1 },
    };
    Some(alu)
}

pub(super) fn decode_vop3(encoding: &Encoding) -> Option<Operation> {
    let destination = encoding.field(0, 8);
    let source = |index: u32| encoding.field(32 + 9 * index, 9);
    if !encoding.is_radeon() && (0..3).any(|index| source(index) == LITERAL) {
        return None;
    }
    let scalar = |index| Scalar::decode(source(index), Type::I32, encoding);
    Some(match encoding.name {
        "v_nop" | "v_clrexcp" => Operation::Nothing,
        "v_readlane_b32" => {
            let (source, lane) = (Operand::decode(source(0), Type::I32, encoding)?, Some(scalar(1)?));
            Operation::CrossLane(CrossLane::Read { source, lane, destination: encoding.scalar_register(destination) })
        }
        "v_writelane_b32" => {
            let (value, lane) = (scalar(0)?, scalar(1)?);
            Operation::CrossLane(CrossLane::Write { value, lane, destination: destination as u16 })
        }
        "v_permlane16_swap_b32" | "v_permlane32_swap_b32" => {
            swap_runs(source(0), destination, [encoding.flag(11), encoding.flag(12)], encoding)?
        }
        _ => Operation::Vector(decode_vop3_alu(destination, encoding)?),
    })
}

fn decode_vop3_alu(destination: u32, encoding: &Encoding) -> Option<VectorAlu> {
    let opcode = Opcode::named(encoding.name);
    // A carry's destination takes the place of the abs and op_sel bits.
    let carries = opcode.is_some_and(|opcode| opcode.gives_mask);
    // A truth table takes the place of the neg, abs and omod bits.
    let truth_table = encoding
        .name
        .starts_with("v_bitop3_")
        .then(|| encoding.field(61, 3) | encoding.field(8, 3) << 3 | encoding.field(59, 2) << 6);
    let fields = [0, 1, 2].map(|index| {
        let is_half = opcode.and_then(|opcode| opcode.sources.get(index as usize)).is_some_and(|kind| kind.is_half());
        Field {
            part: if is_half && encoding.flag(11 + index) { Part::half(true) } else { Part::WHOLE },
            abs: !carries && truth_table.is_none() && encoding.flag(8 + index),
            negate: truth_table.is_none() && encoding.flag(61 + index),
            ..Field::plain(encoding.field(32 + 9 * index, 9))
        }
    });
    let mut alu = build(&fields, destination, encoding)?;
    alu.mask_destination = if carries { encoding.field(8, 7) } else { destination } as u8;
    if let Some(table) = truth_table {
        alu.sources[3].operand = Operand::Scalar(Scalar::Constant(table.into()));
    } else if !is_comparison(encoding) {
        alu.set_output(encoding.field(59, 2), encoding.flag(15))?;
    }
    if encoding.name.starts_with("v_cvt_sr_") && !alu.opcode.result.is_half() {
        alu.placement = Placement::Merged(Part::byte(encoding.field(13, 2)));
    } else if encoding.field(16, 10) >= FIRST_MERGING && alu.opcode.result.is_half() {
        alu.placement = Placement::Merged(Part::half(encoding.flag(14)));
    }
    Some(alu)
}
