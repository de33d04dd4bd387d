//! The mode in which a narrow float that overflows becomes the largest finite one. A true infinity is left alone.

use super::opcode::{Lane, Opcode, Results, Sources};
use crate::lanes::LANES;
use crate::narrow::{Half, NAN8, halves_to_floats};
use crate::operand::Type;

const HALF_INFINITY: u32 = 0x7c00;
const LARGEST_FLOAT8: u32 = 0x7f;

/// Mends the `results` that `opcode` has just given for `sources`.
pub(crate) fn clamp(opcode: &Opcode, sources: &Sources, results: &mut Results) {
    let float8_results = match opcode.name {
        "v_cvt_pk_fp8_f32" | "v_cvt_pk_bf8_f32" => 2,
        "v_cvt_sr_fp8_f32" | "v_cvt_sr_bf8_f32" => 1,
        _ => 0,
    };
    let half_results = match opcode.result {
        Type::F16 => 1,
        Type::F16Pair => 2,
        _ => 0,
    };
    if float8_results == 0 && half_results == 0 {
        return;
    }
    for (lane, result) in (0..LANES).zip(results.value[0].iter_mut()) {
        for (byte, &source) in sources[..float8_results].iter().enumerate() {
            let (value, shift) = (f32::get(source, lane), 8 * byte);
            if value.is_finite() && (*result >> shift) as u8 == NAN8 {
                // The NaN's only bit is the sign bit.
                *result ^= (LARGEST_FLOAT8 | u32::from(value > 0.0) << 7) << shift;
            }
        }
        for half in 0..half_results {
            let is_finite = |(kind, &source)| match kind {
                &Type::F16 => Half::get(source, lane).0.is_finite(),
                Type::F16Pair => halves_to_floats(u32::get(source, lane))[half].is_finite(),
                Type::F32 => f32::get(source, lane).is_finite(),
                _ => true,
            };
            if *result >> (16 * half) & 0x7fff == HALF_INFINITY && opcode.sources.iter().zip(sources).all(is_finite) {
                *result -= 1 << (16 * half);
            }
        }
    }
}
