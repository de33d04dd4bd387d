//! The names and operands of matrix products.

use omniprobe_arch::Feature;

use crate::element::Element;
use crate::instruction::Operation;
use crate::lanes::LANES;
use crate::matrix::{MOST_ITEMS, MatrixProduct, Scale, Shape};
use crate::operand::{Encoding, FIRST_VGPR, Operand, Type};
use crate::wave::FIRST_AGPR;

/// In place of a type, this says that the fields for broadcasts choose the types of A and B among [`SMALL_FLOATS`].
const ANY_SMALL_FLOAT: &str = "f8f6f4";
const SMALL_FLOATS: [&str; 5] = ["fp8", "bf8", "fp6", "bf6", "fp4"];
/// Where the fields of a scaled product's prefix start.
const PREFIX: u32 = 64;

/// Reads the shape and the types of A and B from a name such as `v_mfma_f32_32x32x4_2b_f16`. Before CDNA3 that was
/// spelled `v_mfma_f32_32x32x4f16`, with no count of blocks.
fn read_name(name: &str) -> Option<(Shape, [&str; 2])> {
    let words: Vec<_> = name.split('_').filter(|&word| word != "scale").collect();
    let [_, _, _, dimensions, rest @ ..] = &words[..] else { return None };
    let [size, _, depth] = dimensions.splitn(3, 'x').collect::<Vec<_>>()[..] else { return None };
    let (depth, joined_type) = depth.split_at(depth.find(char::is_alphabetic).unwrap_or(depth.len()));
    let (size, depth): (usize, usize) = (size.parse().ok()?, depth.parse().ok()?);
    let (blocks, types) = match rest {
        _ if !joined_type.is_empty() => {
            let items_in_each_lane = match (joined_type, rest) {
                ("f32" | "f64", _) => 1,
                ("bf16", []) => 2,
                _ => 4,
            };
            (items_in_each_lane * LANES / (size * depth), &[joined_type][..])
        }
        [blocks, types @ ..] if blocks.ends_with('b') => (blocks.trim_end_matches('b').parse().ok()?, types),
        types => (1, types),
    };
    let types = [*types.first()?, *types.last()?];
    (size * depth * blocks <= MOST_ITEMS * LANES).then_some((Shape { size, depth, blocks }, types))
}

pub(super) fn decode(encoding: &Encoding) -> Option<Operation> {
    let (shape, mut types) = read_name(encoding.name)?;
    let (group, chosen, pattern) = (encoding.field(8, 3), encoding.field(11, 4), encoding.field(61, 3));
    let chooses_types = types[0] == ANY_SMALL_FLOAT;
    if chooses_types {
        types = [SMALL_FLOATS.get(group as usize)?, SMALL_FLOATS.get(pattern as usize)?];
    }
    let elements = [Element::named(types[0], encoding.architecture)?, Element::named(types[1], encoding.architecture)?];
    let kind = if elements[0] == Element::F64 { Type::F64 } else { Type::F32 };
    let file = |bit| FIRST_AGPR * u16::from(encoding.flag(bit));
    let register = |index: u32| Some(encoding.field(32 + 9 * index, 9).checked_sub(FIRST_VGPR)? as u16);
    let addend = match Operand::decode(encoding.field(50, 9), kind, encoding)? {
        Operand::Vector(register) => Operand::Vector(register + file(15)),
        constant => constant,
    };
    let mut product = MatrixProduct {
        shape,
        elements,
        inputs: [register(0)? + file(59), register(1)? + file(60)],
        addend,
        destination: encoding.field(0, 8) as u16 + file(15),
        sparse: None,
        scales: None,
        broadcast: (0, 0),
        lane_pattern: 0,
        negated: [false; 2],
    };
    if encoding.name.starts_with("v_smfmac_") {
        // Half of a lane's run of the depth is held, and each element that is held has two bits.
        let bits_per_set = (shape.size * shape.depth / LANES) as u32;
        product.sparse = Some((register(2)?, if group == 0 { chosen * bits_per_set % 32 } else { 0 }));
        product.addend = Operand::Vector(product.destination);
    } else if chooses_types {
        if encoding.name.starts_with("v_mfma_scale_") && chosen & 1 != 0 {
            product.scales = Some([scale(0, encoding)?, scale(1, encoding)?]);
        }
    } else if kind != Type::F64 {
        (product.broadcast, product.lane_pattern) = ((group, chosen as usize % (1 << group)), pattern as usize);
    } else if encoding.architecture.has(Feature::Cdna3Matrices) {
        product.negated = [(pattern ^ pattern >> 1) & 1 != 0, pattern & 4 != 0];
    }
    Some(Operation::Matrix(Box::new(product)))
}

/// The scale of A or B is any byte of a vector register. A scalar is taken for a float, whose exponent counts.
fn scale(index: u32, encoding: &Encoding) -> Option<Scale> {
    let operand = Operand::decode(encoding.field(PREFIX + 32 + 9 * index, 9), Type::F32, encoding)?;
    let byte = encoding.field(PREFIX + 11 + index, 1) | encoding.field(PREFIX + 59 + index, 1) << 1;
    Some(Scale { operand, first_bit: if matches!(operand, Operand::Vector(_)) { 8 * byte } else { 23 } })
}
