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

/// A bfloat, widened. It is rounded when it is written.
#[derive(Clone, Copy)]
pub(super) struct Bfloat(pub f32);

impl Bfloat {
    /// Widens the low 16 bits.
    #[inline(always)]
    pub fn low(bits: u32) -> Self {
        Self(f32::from_bits(bits << 16))
    }

    /// Rounds to nearest, with ties to even.
    #[inline(always)]
    pub fn bits(self) -> u32 {
        let bits = self.0.to_bits();
        if self.0.is_nan() { bits >> 16 | 0x40 } else { (bits + 0x7fff + (bits >> 16 & 1)) >> 16 }
    }
}

/// The codes of a format that are not numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Specials {
    None,
    /// The code of -0 is the only NaN, and there is no infinity.
    NegativeZero,
    /// The highest code of each sign is a NaN, and there is no infinity.
    HighestCode,
    /// The highest exponent holds infinity and the NaNs.
    HighestExponent,
}

/// A format of up to 16 bits, with a sign and with subnormals.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct NarrowFormat {
    exponent_bits: u8,
    mantissa_bits: u8,
    bias: u8,
    specials: Specials,
}

pub(crate) const FNUZ_FP8: NarrowFormat = NarrowFormat::new(4, 3, 8, Specials::NegativeZero);
pub(crate) const FNUZ_BF8: NarrowFormat = NarrowFormat::new(5, 2, 16, Specials::NegativeZero);
pub(crate) const OCP_FP8: NarrowFormat = NarrowFormat::new(4, 3, 7, Specials::HighestCode);
pub(crate) const OCP_BF8: NarrowFormat = NarrowFormat::new(5, 2, 15, Specials::HighestExponent);
pub(crate) const FP6: NarrowFormat = NarrowFormat::new(2, 3, 1, Specials::None);
pub(crate) const BF6: NarrowFormat = NarrowFormat::new(3, 2, 3, Specials::None);
pub(crate) const FP4: NarrowFormat = NarrowFormat::new(2, 1, 1, Specials::None);
pub(crate) const HALF: NarrowFormat = NarrowFormat::new(5, 10, 15, Specials::HighestExponent);
pub(crate) const BFLOAT: NarrowFormat = NarrowFormat::new(8, 7, 127, Specials::HighestExponent);

impl NarrowFormat {
    const fn new(exponent_bits: u8, mantissa_bits: u8, bias: u8, specials: Specials) -> Self {
        Self { exponent_bits, mantissa_bits, bias, specials }
    }

    #[inline(always)]
    pub fn bits(self) -> usize {
        usize::from(1 + self.exponent_bits + self.mantissa_bits)
    }

    #[inline(always)]
    fn sign_bit(self) -> u32 {
        1 << (self.bits() - 1)
    }

    /// The code of the largest finite number.
    #[inline(always)]
    fn largest(self) -> u32 {
        self.sign_bit()
            - match self.specials {
                Specials::None | Specials::NegativeZero => 1,
                Specials::HighestCode => 2,
                Specials::HighestExponent => 1 + (1 << self.mantissa_bits),
            }
    }

    /// Widens the low bits. It does not serve bfloats, whose smallest step is too small for it.
    #[inline(always)]
    pub fn decode(self, bits: u32) -> f32 {
        let (is_negative, size) = (bits & self.sign_bit() != 0, bits & (self.sign_bit() - 1));
        let exponent = (size >> self.mantissa_bits).max(1);
        let steps = size - ((exponent - 1) << self.mantissa_bits);
        let step = f32::from_bits((exponent + 127 - u32::from(self.bias + self.mantissa_bits)) << 23);
        let value = if (self.specials == Specials::HighestExponent) & (size == self.largest() + 1) {
            f32::INFINITY
        } else if (size > self.largest()) | (self.specials == Specials::NegativeZero) & is_negative & (size == 0) {
            f32::NAN
        } else {
            steps as i32 as f32 * step
        };
        if is_negative { -value } else { value }
    }

    /// Rounds to nearest, or at random by adding the top of `noise` below the last bit. A finite value that overflows
    /// becomes the largest number if that is asked for, or if the format has only numbers.
    pub fn encode(self, value: f64, noise: Option<u32>, clamps_overflow: bool) -> u32 {
        let (sign, bias) = (if value.is_sign_negative() { self.sign_bit() } else { 0 }, i32::from(self.bias));
        let exponent = (split(value).1 - 1 + bias).max(1);
        let steps = value.abs() / power_of_two(exponent - bias - i32::from(self.mantissa_bits));
        let steps =
            noise.map_or(steps.round_ties_even(), |noise| (steps + f64::from(noise) / power_of_two(32)).floor());
        let code =
            if steps == 0.0 { 0 } else { (steps as u32).saturating_add((exponent as u32 - 1) << self.mantissa_bits) };
        match self.specials {
            Specials::NegativeZero if steps == 0.0 => 0,
            _ if value.is_finite() && (code <= self.largest() || clamps_overflow) => sign | code.min(self.largest()),
            Specials::None => sign | self.largest(),
            Specials::NegativeZero => self.sign_bit(),
            _ if value.is_nan() => sign | (self.sign_bit() - 1),
            _ => sign | (self.largest() + 1),
        }
    }
}

/// The step of `v_prng_b32`, which also gives each element of a packed conversion its own noise.
#[inline(always)]
pub(crate) fn next_noise(noise: u32) -> u32 {
    noise << 1 ^ if noise >> 31 == 1 { 197 } else { 0 }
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
    fn every_small_float_survives_a_round_trip() {
        for (format, one, largest, overflow) in [
            (FNUZ_FP8, 0x40, 240.0, 0x80),
            (FNUZ_BF8, 0x40, 57344.0, 0x80),
            (OCP_FP8, 0x38, 448.0, 0x7f),
            (OCP_BF8, 0x3c, 57344.0, 0x7c),
            (FP6, 0x08, 7.5, 0x1f),
            (BF6, 0x0c, 28.0, 0x1f),
            (FP4, 0x2, 6.0, 0x7),
        ] {
            assert_eq!((format.decode(one), format.decode(format.largest())), (1.0, largest));
            assert_eq!(format.encode(1e6, None, false), overflow);
            assert_eq!(format.decode(format.encode(-1e6, None, true)), -largest);
            assert_eq!(format.decode(format.encode(f64::NAN, None, true)).is_nan(), format.bits() == 8);
            for bits in (0..1 << format.bits()).filter(|&bits| !format.decode(bits).is_nan()) {
                assert_eq!(format.encode(format.decode(bits).into(), None, false), bits);
            }
        }
    }

    #[test]
    fn sixteen_bit_formats_round_as_the_half_crate_does() {
        let mut random = fastrand::Rng::with_seed(1);
        // Every other value is a tie of bfloats.
        let bits = (0..100_000).map(|index| if index % 2 == 0 { random.u32(..) } else { random.u32(..) << 15 });
        for value in bits.map(f32::from_bits).filter(|value| !value.is_nan()) {
            assert_eq!(HALF.encode(value.into(), None, false), f16::from_f32(value).to_bits().into(), "{value}");
            let bfloat = half::bf16::from_f32(value).to_bits().into();
            assert_eq!([BFLOAT.encode(value.into(), None, false), Bfloat(value).bits()], [bfloat; 2], "{value}");
        }
    }
}
