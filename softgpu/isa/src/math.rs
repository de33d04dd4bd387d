//! Arithmetic that the opcode tables share, where the GPU's differs from Rust's.

use std::f64::consts::TAU;

/// The first 1201 bits of 2 / pi, as the hardware holds them.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// All ones if no bit is set, as for the next two.
#[inline(always)]
pub(crate) fn leading_zeros(bits: u64) -> u32 {
    if bits == 0 { u32::MAX } else { bits.leading_zeros() }
}

#[inline(always)]
pub(crate) fn trailing_zeros(bits: u64) -> u32 {
    if bits == 0 { u32::MAX } else { bits.trailing_zeros() }
}

#[inline(always)]
pub(crate) fn leading_sign_bits(value: i32) -> u32 {
    leading_zeros(((value ^ value >> 31) as u64) << 32)
}

/// What single and double precision have in common.
pub(crate) trait Float: Copy {
    /// Like `min`, with -0 below +0.
    fn lesser(self, other: Self) -> Self;
    fn greater(self, other: Self) -> Self;
    /// Like [`Self::lesser`], but a NaN wins over a number.
    fn lesser_or_nan(self, other: Self) -> Self;
    fn greater_or_nan(self, other: Self) -> Self;
    fn median(self, b: Self, c: Self) -> Self;
    fn fraction(self, limit: Self) -> Self;
    /// The bit that `v_cmp_class` tests.
    fn class(self, smallest_normal: Self) -> u32;
    /// Multiplied by two to the power of `exponent`.
    fn scaled(self, exponent: i32) -> Self;
    /// Moves one operand of a division away from the ends of the range. Also says whether the quotient then moves.
    fn scaled_for_division(self, denominator: Self, numerator: Self) -> (Self, bool);
    /// `self * b + quotient`, moved back if it was `scaled`, with one rounding.
    fn last_division_step(self, b: Self, quotient: Self, scaled: bool) -> Self;
    /// The quotient `self` with its sign, or the result of a special case.
    fn division_fixed_up(self, denominator: Self, numerator: Self) -> Self;
}

macro_rules! float {
    ($float:ident, step: $step:literal, wide_gap: $wide_gap:literal, tiny_exponent: $tiny:literal, scaled: $scaled:expr) => {
        impl Float for $float {
            #[inline(always)]
            fn lesser(self, other: Self) -> Self {
                if self == other { Self::from_bits(self.to_bits() | other.to_bits()) } else { self.min(other) }
            }

            #[inline(always)]
            fn greater(self, other: Self) -> Self {
                if self == other { Self::from_bits(self.to_bits() & other.to_bits()) } else { self.max(other) }
            }

            #[inline(always)]
            fn lesser_or_nan(self, other: Self) -> Self {
                if self.is_nan() | other.is_nan() { Self::NAN } else { self.lesser(other) }
            }

            #[inline(always)]
            fn greater_or_nan(self, other: Self) -> Self {
                if self.is_nan() | other.is_nan() { Self::NAN } else { self.greater(other) }
            }

            #[inline(always)]
            fn median(self, b: Self, c: Self) -> Self {
                let unordered = self.is_nan() | b.is_nan() | c.is_nan();
                if unordered { self.lesser(b).lesser(c) } else { self.lesser(b).greater(self.greater(b).lesser(c)) }
            }

            #[inline(always)]
            fn fraction(self, limit: Self) -> Self {
                let fraction = self - self.floor();
                if fraction > limit { limit } else { fraction }
            }

            #[inline(always)]
            fn class(self, smallest_normal: Self) -> u32 {
                let size = self.abs();
                let rank = u32::from(size > 0.0) + u32::from(size >= smallest_normal) + u32::from(size.is_infinite());
                let quiet = (self.to_bits() >> (Self::MANTISSA_DIGITS - 2) & 1) as u32;
                if self.is_nan() {
                    quiet
                } else if self.is_sign_negative() {
                    5 - rank
                } else {
                    6 + rank
                }
            }

            #[inline(always)]
            fn scaled(self, exponent: i32) -> Self {
                $scaled(self, exponent)
            }

            #[inline(always)]
            fn scaled_for_division(self, denominator: Self, numerator: Self) -> (Self, bool) {
                let exponent = |value: Self| (value.abs().to_bits() >> (Self::MANTISSA_DIGITS - 1)) as i32;
                let up = power_of_two($step) as Self;
                let only = |operand: Self, factor: Self| (if self == operand { self * factor } else { self }, true);
                let huge_denominator = denominator.abs() > Self::MIN_POSITIVE.recip();
                let tiny_quotient = (numerator / denominator).abs() < Self::MIN_POSITIVE;
                if numerator == 0.0 || denominator == 0.0 {
                    (Self::NAN, false)
                } else if exponent(numerator) - exponent(denominator) >= $wide_gap {
                    only(denominator, up)
                } else if exponent(denominator) == 0 {
                    (self * up, false)
                } else if huge_denominator {
                    if tiny_quotient { only(denominator, up.recip()) } else { (self / up, false) }
                } else if tiny_quotient {
                    only(numerator, up)
                } else {
                    (if exponent(numerator) <= $tiny { self * up } else { self }, false)
                }
            }

            #[inline(always)]
            fn last_division_step(self, b: Self, quotient: Self, scaled: bool) -> Self {
                let up = power_of_two($step) as Self;
                if !scaled {
                    self.mul_add(b, quotient)
                } else if quotient.abs() >= 1.0 {
                    self.mul_add(b, quotient) * up
                } else {
                    // The result may be subnormal, so the bits that scaling drops join the correction.
                    let rounded = quotient / up;
                    self.mul_add(b, quotient - rounded * up).mul_add(up.recip(), rounded)
                }
            }

            #[inline(always)]
            fn division_fixed_up(self, denominator: Self, numerator: Self) -> Self {
                let exact = numerator / denominator;
                if exact.is_finite() && exact != 0.0 { self.copysign(exact) } else { exact }
            }
        }
    };
}
float!(f32, step: 64, wide_gap: 96, tiny_exponent: 23, scaled: scale_single);
float!(f64, step: 128, wide_gap: 768, tiny_exponent: 53, scaled: scale_double);

/// For an exponent in the normal range.
#[inline(always)]
pub(super) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

#[inline(always)]
fn scale_single(value: f32, exponent: i32) -> f32 {
    (f64::from(value) * power_of_two(exponent.clamp(-400, 400))) as f32
}

/// Only the last product can be inexact.
fn scale_double(value: f64, exponent: i32) -> f64 {
    let (mantissa, own) = split(value);
    let exponent = own.saturating_add(exponent).clamp(-1100, 1100);
    mantissa * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2)
}

/// A mantissa in [0.5, 1) and an exponent. Zero, infinity and NaN are their own mantissa.
#[inline(always)]
pub(super) fn split(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let boost = if value.is_normal() { 0 } else { 64 };
    let bits = (value * power_of_two(boost)).to_bits();
    (f64::from_bits(bits & !(0x7ff << 52) | 1022 << 52), (bits >> 52 & 0x7ff) as i32 - 1022 - boost)
}

/// 53 bits of 2 / pi, from where the reduction of `argument` needs them.
pub(super) fn segment_of_two_over_pi(argument: f64, segment: u32) -> f64 {
    let exponent = (argument.to_bits() >> 52 & 0x7ff) as i32;
    let skipped = (segment & 31) as i32 * 53 + (exponent - 1077).max(0);
    let word = |index: i32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let bits = (word(skipped / 64) << 64 | word(skipped / 64 + 1)) << (skipped % 64) >> (128 - 53);
    (bits as f64).scaled(-53 - skipped + if exponent >= 1968 { 128 } else { 0 })
}

/// Exact at every quarter of a turn.
pub(super) fn sine_of_turns(turns: f32, cosine: bool) -> f32 {
    let reduced = f64::from(turns - turns.round_ties_even());
    let folded = match cosine {
        true => 0.25 - reduced.abs(),
        false if reduced.abs() > 0.25 => 0.5f64.copysign(reduced) - reduced,
        false => reduced,
    };
    (folded * TAU).sin() as f32
}

/// Zero times anything is zero.
#[inline(always)]
pub(super) fn legacy_product(a: f32, b: f32) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

/// A 16-bit fraction of [-1, 1], or of [0, 1].
pub(super) fn normalized(value: f32, signed: bool) -> u32 {
    let (lowest, scale) = if signed { (-1.0, 32767.0) } else { (0.0, 65535.0) };
    (f64::from(value).clamp(lowest, 1.0) * scale).round_ties_even() as i32 as u32
}

/// The face of a cube map that a direction points at, its two coordinates, and twice the major axis.
pub(super) fn cube_face(x: f32, y: f32, z: f32) -> [f32; 4] {
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { [5.0, -x, -y, 2.0 * z] } else { [4.0, x, -y, 2.0 * z] }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { [3.0, x, -z, 2.0 * y] } else { [2.0, x, z, 2.0 * y] }
    } else if x < 0.0 {
        [1.0, z, -y, 2.0 * x]
    } else {
        [0.0, -z, -y, 2.0 * x]
    }
}
