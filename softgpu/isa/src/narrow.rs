//! Floating-point formats narrower than 32 bits. The conversions of halves have no branches, so that they vectorise.

use crate::math::{power_of_two, split};

/// A half, widened. It is rounded when it is written.
#[derive(Clone, Copy)]
pub(super) struct Half(pub f32);

/// What the exponent biases of the two formats differ by, in place in a float.
const REBIAS: u32 = (127 - 15) << 23;
const SMALLEST_NORMAL: u32 = REBIAS + (1 << 23);

/// Widens the low 16 bits.
#[inline(always)]
pub(crate) fn half_to_float(bits: u32) -> f32 {
    let size = bits & 0x7fff;
    let widened = match size {
        0..0x400 => (size as i32 as f32 / 16_777_216.0).to_bits(),
        0x400..0x7c00 => (size << 13) + REBIAS,
        _ => size << 13 | 0x7f80_0000,
    };
    f32::from_bits(widened | (bits & 0x8000) << 16)
}

/// Rounds to nearest, with ties to even.
#[inline(always)]
pub(crate) fn float_to_half(value: f32) -> u32 {
    let size = value.abs().to_bits();
    let narrowed = if value.is_nan() {
        // A payload survives, so that halves can be moved as floats.
        0x7c00 | if size & 0x7f_e000 == 0 { 0x200 } else { size >> 13 & 0x3ff }
    } else if size < SMALLEST_NORMAL {
        // Floats just above 0.5 are as far apart as subnormal halves.
        (value.abs() + 0.5).to_bits() - 0.5f32.to_bits()
    } else {
        ((size - REBIAS + 0xfff + (size >> 13 & 1)) >> 13).min(0x7c00)
    };
    narrowed | value.to_bits() >> 16 & 0x8000
}

#[inline(always)]
pub(crate) fn halves_to_floats(bits: u32) -> [f32; 2] {
    [half_to_float(bits), half_to_float(bits >> 16)]
}

#[inline(always)]
pub(crate) fn floats_to_halves([low, high]: [f32; 2]) -> u32 {
    float_to_half(low) | float_to_half(high) << 16
}

#[inline(always)]
pub(super) fn round_to_half(value: f32) -> f32 {
    half_to_float(float_to_half(value))
}

#[inline(always)]
pub(super) fn float_to_half_toward_zero(value: f32) -> u32 {
    float_to_half(value) - u32::from(round_to_half(value).abs() > value.abs())
}

/// `a * b + c` of halves, rounded to odd, so that rounding it again to a half is the same as rounding once.
#[inline(always)]
pub(super) fn fused_half(a: f32, b: f32, c: f32) -> f32 {
    let product = a * b;
    let sum = product + c;
    let part = sum - product;
    let error = (product - (sum - part)) + (c - part);
    let overshot = error.is_sign_negative() != sum.is_sign_negative();
    if error.abs() > 0.0 { f32::from_bits((sum.to_bits() - u32::from(overshot)) | 1) } else { sum }
}

/// One of gfx942's 8-bit formats. They have no infinity and no -0, whose pattern is their only NaN.
#[derive(Clone, Copy)]
pub(crate) struct Float8 {
    mantissa_bits: i32,
    bias: i32,
}

pub(crate) const FP8: Float8 = Float8 { mantissa_bits: 3, bias: 8 };
pub(crate) const BF8: Float8 = Float8 { mantissa_bits: 2, bias: 16 };
pub(super) const NAN8: u8 = 0x80;

impl Float8 {
    /// Widens the low 8 bits.
    #[inline(always)]
    pub fn decode(self, bits: u32) -> f32 {
        let size = bits as i32 & 0x7f;
        let exponent = (size >> self.mantissa_bits).max(1);
        let steps = size - ((exponent - 1) << self.mantissa_bits);
        let value = steps as f32 * power_of_two(exponent - self.bias - self.mantissa_bits) as f32;
        if bits as u8 == NAN8 {
            f32::NAN
        } else if bits & 0x80 != 0 {
            -value
        } else {
            value
        }
    }

    /// Rounds to nearest, or at random by adding the top of `noise` below the last bit. Overflow gives NaN.
    pub(super) fn encode(self, value: f32, noise: Option<u32>) -> u8 {
        let size = f64::from(value.abs());
        let exponent = (split(size).1 - 1 + self.bias).max(1);
        let steps = size / power_of_two(exponent - self.bias - self.mantissa_bits);
        let steps =
            noise.map_or(steps.round_ties_even(), |noise| (steps + f64::from(noise) / power_of_two(32)).floor());
        match (steps as i32).saturating_add((exponent - 1) << self.mantissa_bits) {
            _ if !value.is_finite() => NAN8,
            _ if steps == 0.0 => 0,
            code @ ..0x80 => code as u8 | u8::from(value < 0.0) << 7,
            _ => NAN8,
        }
    }
}

#[cfg(test)]
mod tests {
    use half::f16;

    use super::*;

    #[test]
    fn halves_convert_as_the_half_crate_does() {
        for bits in 0..=u16::MAX {
            let (ours, theirs) = (half_to_float(bits.into()), f16::from_bits(bits).to_f32());
            assert!(ours.to_bits() == theirs.to_bits() || ours.is_nan() && theirs.is_nan());
            assert_eq!(float_to_half(ours), bits.into());
            let tie = f32::from_bits(theirs.to_bits() + 0x1000);
            for value in
                [tie.next_down(), tie, tie.next_up(), theirs * 1.5, theirs / 2.0].into_iter().filter(|v| !v.is_nan())
            {
                assert_eq!(float_to_half(value), f16::from_f32(value).to_bits().into(), "{value}");
            }
        }
    }

    #[test]
    fn every_8_bit_float_survives_a_round_trip() {
        for (format, largest) in [(FP8, 240.0), (BF8, 57344.0)] {
            assert_eq!(format.decode(0x7f), largest);
            assert_eq!(format.decode(0x40), 1.0);
            assert_eq!(format.encode(largest * 2.0, None), NAN8);
            (0..=255).for_each(|bits| assert_eq!(format.encode(format.decode(bits.into()), None), bits));
        }
    }
}
