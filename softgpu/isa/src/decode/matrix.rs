//! The names and operands of matrix products.

use omniprobe_arch::Feature;

use crate::instruction::Operation;
use crate::lanes::LANES;
use crate::matrix::{Element, MOST_ITEMS, MatrixProduct, Shape};
use crate::operand::{Encoding, Operand, Type};
use crate::wave::FIRST_AGPR;

/// Reads the shape and the types of A and B from a name such as `v_mfma_f32_32x32x4_2b_f16`. Before CDNA3 that was
/// spelled `v_mfma_f32_32x32x4f16`, with no count of blocks.
fn read_name(name: &str) -> Option<(Shape, [Element; 2])> {
    let [_, _, _, dimensions, rest @ ..] = &name.split('_').collect::<Vec<_>>()[..] else { return None };
    let [size, _, depth] = dimensions.splitn(3, 'x').collect::<Vec<_>>()[..] else { return None };
    let (depth, joined_type) = depth.split_at(depth.find(char::is_alphabetic).unwrap_or(depth.len()));
    let (size, depth): (usize, usize) = (size.parse().ok()?, depth.parse().ok()?);
    let (blocks, types) = match rest {
        _ if !joined_type.is_empty() => {
            let items_in_each_lane = match (Element::named(joined_type)?, rest) {
                (Element::F32 | Element::F64, _) => 1,
                (Element::Bf16, []) => 2,
                _ => 4,
            };
            (items_in_each_lane * LANES / (size * depth), &[joined_type][..])
        }
        [blocks, types @ ..] if blocks.ends_with('b') => (blocks.trim_end_matches('b').parse().ok()?, types),
        types => (1, types),
    };
    let elements = [Element::named(types.first()?)?, Element::named(types.last()?)?];
    (size * depth * blocks <= MOST_ITEMS * LANES).then_some((Shape { size, depth, blocks }, elements))
}

pub(super) fn decode(encoding: &Encoding) -> Option<Operation> {
    let (shape, elements) = read_name(encoding.name)?;
    let kind = if elements[0] == Element::F64 { Type::F64 } else { Type::F32 };
    let file = |bit| FIRST_AGPR * u16::from(encoding.flag(bit));
    let operand = |index: u32, file: u16| match Operand::decode(encoding.field(32 + 9 * index, 9), kind, encoding)? {
        Operand::Vector(register) => Some(Operand::Vector(register + file)),
        constant => Some(constant),
    };
    let (group, chosen, pattern) = (encoding.field(8, 3), encoding.field(11, 4), encoding.field(61, 3));
    let mut product = MatrixProduct {
        shape,
        elements,
        inputs: [operand(0, file(59))?, operand(1, file(60))?],
        addend: operand(2, file(15))?,
        destination: encoding.field(0, 8) as u16 + file(15),
        sparse: None,
        broadcast: (0, 0),
        lane_pattern: 0,
        negated: [false; 2],
    };
    if encoding.name.starts_with("v_smfmac_") {
        let Operand::Vector(indices) = operand(2, 0)? else { return None };
        let bits_per_set = 128 / elements[0].bits() as u32;
        product.sparse = Some((indices, if group == 0 { chosen * bits_per_set % 32 } else { 0 }));
        product.addend = Operand::Vector(product.destination);
    } else if kind != Type::F64 {
        (product.broadcast, product.lane_pattern) = ((group, chosen as usize % (1 << group)), pattern as usize);
    } else if encoding.architecture.has(Feature::Cdna3Matrices) {
        product.negated = [(pattern ^ pattern >> 1) & 1 != 0, pattern & 4 != 0];
    }
    Some(Operation::Matrix(Box::new(product)))
}
