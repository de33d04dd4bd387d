//! The names and operands of Radeon's matrix products, such as `v_wmma_f32_16x16x16_fp8_bf8`.

use omniprobe_arch::Feature;

use crate::element::Element;
use crate::instruction::Operation;
use crate::matrix::WaveProduct;
use crate::matrix::wave_product::{Floats, Integers, Layout, Numbers};
use crate::operand::{Encoding, FIRST_VGPR, Operand, Type};

pub(super) fn decode(encoding: &Encoding) -> Option<Operation> {
    let [_, kind, result, shape, types @ ..] = &encoding.name.split('_').collect::<Vec<_>>()[..] else { return None };
    let [low_flags, high_flags] = [61, 8].map(|first| [0, 1, 2].map(|index| encoding.flag(first + index)));
    let element = |name| Element::named(name, encoding.architecture);
    let numbers = match types.first()?.strip_prefix("iu") {
        Some(bits) => Numbers::Integers(Integers {
            bits: bits.parse().ok()?,
            signed: [low_flags[0], low_flags[1]],
            saturates: encoding.flag(15),
        }),
        None => Numbers::Floats(Floats {
            inputs: [element(types.first()?)?, element(types.last()?)?],
            result: element(result)?,
            negated: [0, 1].map(|input| [low_flags[input], high_flags[input]]),
            absolute_addend: high_flags[2],
            negated_addend: low_flags[2],
        }),
    };
    let register = |bit| encoding.field(bit, 9).checked_sub(FIRST_VGPR).map(|register| register as u16);
    let constant_type = match *result {
        "f16" => Type::F16,
        "bf16" => Type::Bf16,
        _ => Type::F32,
    };
    let destination = encoding.field(0, 8) as u16;
    let (addend, sparse) = match *kind {
        "swmmac" => (Operand::Vector(destination), Some((register(50)?, encoding.field(11, 2)))),
        _ => (Operand::decode(encoding.field(50, 9), constant_type, encoding)?, None),
    };
    let is_spread = encoding.architecture.has(Feature::Rdna4Instructions);
    Some(Operation::WaveProduct(Box::new(WaveProduct {
        numbers,
        layout: if is_spread { Layout::Spread } else { Layout::Repeated { high_half: encoding.flag(13) } },
        depth: shape.rsplit('x').next()?.parse().ok()?,
        inputs: [register(32)?, register(41)?],
        addend,
        destination,
        sparse,
    })))
}
