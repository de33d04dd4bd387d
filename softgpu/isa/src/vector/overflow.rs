//! The mode in which a narrow float that overflows becomes the largest finite one. A true infinity is left alone.

use super::opcode::{Lane, Opcode, Results, Sources};
use crate::lanes::LANES;
use crate::narrow::{Half, halves_to_floats};
use crate::operand::Type;

const HALF_INFINITY: u32 = 0x7c00;

/// Mends the `results` that `opcode` has just given for `sources`.
pub(crate) fn clamp(opcode: &Opcode, sources: &Sources, results: &mut Results) {
    if let Some((format, count)) = opcode.float8_results() {
        for (lane, result) in (0..LANES).zip(results.value[0].iter_mut()) {
            for (&source, shift) in sources[..count].iter().zip([0, 8]) {
                let value = f32::get(source, lane);
                if value.is_finite() && !format.decode(*result >> shift).is_finite() {
                    *result = *result & !(0xff << shift) | format.encode(value.into(), None, true) << shift;
                }
            }
        }
    }
    let half_results = match opcode.result {
        Type::F16 => 1,
        Type::F16Pair => 2,
        _ => 0,
    };
    for (lane, result) in (0..LANES).zip(results.value[0].iter_mut()) {
        for half in 0..half_results {
            let is_finite = |(kind, &source)| match kind {
                &Type::F16 => Half::get(source, lane).0.is_finite(),
                Type::F16Pair => halves_to_floats(u32::get(source, lane))[half].is_finite(),
                Type::F32 => f32::get(source, lane).is_finite(),
                _ => true,
            };
            // A conversion of two floats makes each half of one of them.
            let own = if half_results == 2 && opcode.sources[0] == Type::F32 {
                half..half + 1
            } else {
                0..opcode.sources.len()
            };
            let mut own_sources = opcode.sources[own.clone()].iter().zip(&sources[own]);
            if *result >> (16 * half) & 0x7fff == HALF_INFINITY && own_sources.all(is_finite) {
                *result -= 1 << (16 * half);
            }
        }
    }
}
