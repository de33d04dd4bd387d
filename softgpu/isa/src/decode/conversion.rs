//! The names and operands of scaled conversions.

use crate::conversion::{Numbers, ScaledConversion};
use crate::element::Element;
use crate::instruction::Operation;
use crate::operand::{Encoding, Operand, Type};

pub(super) const PREFIX: &str = "v_cvt_scalef32_";

/// Reads a name such as `v_cvt_scalef32_sr_pk_fp4_f32`, which rounds a pair of floats at random to fp4.
pub(super) fn decode(encoding: &Encoding) -> Option<Operation> {
    let words: Vec<_> = encoding.name.strip_prefix(PREFIX)?.split('_').collect();
    let [manner @ .., to, from] = &words[..] else { return None };
    let (to, from) = (Element::named(to, encoding.architecture)?, Element::named(from, encoding.architecture)?);
    let (count, sources) = match manner {
        ["pk"] if from == Element::F32 => (2, 2),
        ["2xpk16"] => (32, 2),
        [.., "pk32"] => (32, 1),
        [.., "pk"] => (2, 1),
        _ => (1, 1),
    };
    let is_random = manner.first() == Some(&"sr");
    let operand = |index: u32, kind| Operand::decode(encoding.field(32 + 9 * index, 9), kind, encoding);
    let kind = match from {
        Element::F16 => Type::F16,
        Element::Bf16 => Type::Bf16,
        _ => Type::F32,
    };
    // The bits of op_sel choose a byte or a half, of the first source and of the destination.
    let part = |bits: usize, byte_field: u32, half_flag: u32| match bits {
        8 => 8 * encoding.field(byte_field, 2) as usize,
        16 => 16 * usize::from(encoding.flag(half_flag)),
        _ => 0,
    };
    let numbers = |index: u32| {
        let (abs, negate) = (encoding.flag(8 + index), encoding.flag(61 + index));
        Some(Numbers { operand: operand(index, kind)?, first_bit: part(count * from.bits(), 11, 11), abs, negate })
    };
    Some(Operation::Conversion(Box::new(ScaledConversion {
        from,
        to,
        count,
        sources: (0..sources).map(numbers).collect::<Option<_>>()?,
        scale: operand(sources + u32::from(is_random), Type::F32)?,
        noise: if is_random { Some(operand(1, Type::I32)?) } else { None },
        destination: encoding.field(0, 8) as u16,
        first_bit: part(count * to.bits(), 13, 14),
    })))
}
