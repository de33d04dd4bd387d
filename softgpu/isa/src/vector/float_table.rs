//! The vector opcodes that work on floating-point numbers.

use super::opcode::{Opcode, table};
use crate::math::{self, Float, cube_face, legacy_product, normalized, sine_of_turns};
use crate::narrow::{BFLOAT, Bfloat, HALF, Half, float_to_half_toward_zero, fused_half, half_to_float, round_to_half};

#[inline(always)]
fn unfused_half(a: Half, b: Half, c: Half) -> Half {
    Half(round_to_half(a.0 * b.0) + c.0)
}

#[inline(always)]
pub(super) fn dot(a: [f32; 2], b: [f32; 2], c: f32) -> f32 {
    (f64::from(a[0] * b[0]) + f64::from(a[1] * b[1]) + f64::from(c)) as f32
}

#[inline(always)]
pub(super) fn pair(low: u32, high: u32) -> u32 {
    low & 0xffff | high << 16
}

#[inline(always)]
pub(super) fn bfloat_dot(a: [Bfloat; 2], b: [Bfloat; 2], c: f32) -> f32 {
    let product = |index: usize| f64::from(a[index].0) * f64::from(b[index].0);
    (product(0) + product(1) + f64::from(c)) as f32
}

fn randomly_rounded_half(value: f32, noise: u32) -> Half {
    Half(half_to_float(HALF.encode(value.into(), Some(noise), false)))
}

fn insert_byte(value: f32, index: u32, dword: u32) -> u32 {
    let shift = 8 * (index & 3);
    dword & !(0xff << shift) | u32::from(value.round_ties_even() as u8) << shift
}

/// The largest half below one.
const ALMOST_ONE_HALF: f32 = 1.0 - 1.0 / 2048.0;

pub(crate) static OPCODES: &[Opcode] = table! {
    "v_cndmask_b32" (a: f32, b: f32, c: bool) -> f32 { if c { b } else { a } }
    "v_add_f32" (a: f32, b: f32) -> f32 { a + b }
    "v_sub_f32" (a: f32, b: f32) -> f32 { a - b }
    "v_subrev_f32" (a: f32, b: f32) -> f32 { b - a }
    "v_fmac_f64" (a: f64, b: f64, c: f64) -> f64 { a.mul_add(b, c) }
    "v_mul_f32" (a: f32, b: f32) -> f32 { a * b }
    "v_min_f32" (a: f32, b: f32) -> f32 { a.lesser(b) }
    "v_max_f32" (a: f32, b: f32) -> f32 { a.greater(b) }
    "v_mac_f32" (a: f32, b: f32, c: f32) -> f32 { a * b + c }
    "v_madmk_f32" (a: f32, b: f32, c: f32) -> f32 { a * b + c }
    "v_madak_f32" (a: f32, b: f32, c: f32) -> f32 { a * b + c }
    "v_fmamk_f32" (a: f32, b: f32, c: f32) -> f32 { a.mul_add(b, c) }
    "v_fmaak_f32" (a: f32, b: f32, c: f32) -> f32 { a.mul_add(b, c) }
    "v_add_f16" (a: Half, b: Half) -> Half { Half(a.0 + b.0) }
    "v_sub_f16" (a: Half, b: Half) -> Half { Half(a.0 - b.0) }
    "v_subrev_f16" (a: Half, b: Half) -> Half { Half(b.0 - a.0) }
    "v_mul_f16" (a: Half, b: Half) -> Half { Half(a.0 * b.0) }
    "v_mac_f16" (a: Half, b: Half, c: Half) -> Half { unfused_half(a, b, c) }
    "v_madmk_f16" (a: Half, b: Half, c: Half) -> Half { unfused_half(a, b, c) }
    "v_madak_f16" (a: Half, b: Half, c: Half) -> Half { unfused_half(a, b, c) }
    "v_max_f16" (a: Half, b: Half) -> Half { Half(a.0.greater(b.0)) }
    "v_min_f16" (a: Half, b: Half) -> Half { Half(a.0.lesser(b.0)) }
    "v_ldexp_f16" (a: Half, b: i16) -> Half { Half(a.0.scaled(b.into())) }
    "v_dot2c_f32_f16" (a: [f32; 2], b: [f32; 2], c: f32) -> f32 { dot(a, b, c) }
    "v_fmac_f32" (a: f32, b: f32, c: f32) -> f32 { a.mul_add(b, c) }
    "v_pk_fmac_f16" (a: [f32; 2], b: [f32; 2], c: [f32; 2]) -> [f32; 2] { [0, 1].map(|i| fused_half(a[i], b[i], c[i])) }

    "v_cvt_i32_f64" (a: f64) -> i32 { a as i32 }
    "v_cvt_f64_i32" (a: i32) -> f64 { a.into() }
    "v_cvt_f32_i32" (a: i32) -> f32 { a as f32 }
    "v_cvt_f32_u32" (a: u32) -> f32 { a as f32 }
    "v_cvt_u32_f32" (a: f32) -> u32 { a as u32 }
    "v_cvt_i32_f32" (a: f32) -> i32 { a as i32 }
    "v_cvt_f16_f32" (a: f32) -> Half { Half(a) }
    "v_cvt_f32_f16" (a: Half) -> f32 { a.0 }
    "v_cvt_rpi_i32_f32" (a: f32) -> i32 { (f64::from(a) + 0.5).floor() as i32 }
    "v_cvt_flr_i32_f32" (a: f32) -> i32 { a.floor() as i32 }
    "v_cvt_off_f32_i4" (a: i32) -> f32 { (a << 28 >> 28) as f32 / 16.0 }
    "v_cvt_f32_f64" (a: f64) -> f32 { a as f32 }
    "v_cvt_f64_f32" (a: f32) -> f64 { a.into() }
    "v_cvt_f32_ubyte0" (a: u32) -> f32 { (a as u8).into() }
    "v_cvt_f32_ubyte1" (a: u32) -> f32 { ((a >> 8) as u8).into() }
    "v_cvt_f32_ubyte2" (a: u32) -> f32 { ((a >> 16) as u8).into() }
    "v_cvt_f32_ubyte3" (a: u32) -> f32 { ((a >> 24) as u8).into() }
    "v_cvt_u32_f64" (a: f64) -> u32 { a as u32 }
    "v_cvt_f64_u32" (a: u32) -> f64 { a.into() }
    "v_trunc_f64" (a: f64) -> f64 { a.trunc() }
    "v_ceil_f64" (a: f64) -> f64 { a.ceil() }
    "v_rndne_f64" (a: f64) -> f64 { a.round_ties_even() }
    "v_floor_f64" (a: f64) -> f64 { a.floor() }
    "v_fract_f32" (a: f32) -> f32 { a.fraction(1f32.next_down()) }
    "v_trunc_f32" (a: f32) -> f32 { a.trunc() }
    "v_ceil_f32" (a: f32) -> f32 { a.ceil() }
    "v_rndne_f32" (a: f32) -> f32 { a.round_ties_even() }
    "v_floor_f32" (a: f32) -> f32 { a.floor() }
    "v_exp_f32" (a: f32) -> f32 { a.exp2() }
    "v_log_f32" (a: f32) -> f32 { a.log2() }
    "v_rcp_f32" (a: f32) -> f32 { a.recip() }
    "v_rcp_iflag_f32" (a: f32) -> f32 { a.recip() }
    "v_rsq_f32" (a: f32) -> f32 { f64::from(a).sqrt().recip() as f32 }
    "v_rcp_f64" (a: f64) -> f64 { a.recip() }
    "v_rsq_f64" (a: f64) -> f64 { a.sqrt().recip() }
    "v_sqrt_f32" (a: f32) -> f32 { a.sqrt() }
    "v_sqrt_f64" (a: f64) -> f64 { a.sqrt() }
    "v_sin_f32" (a: f32) -> f32 { sine_of_turns(a, false) }
    "v_cos_f32" (a: f32) -> f32 { sine_of_turns(a, true) }
    "v_frexp_exp_i32_f64" (a: f64) -> i32 { math::split(a).1 }
    "v_frexp_mant_f64" (a: f64) -> f64 { math::split(a).0 }
    "v_fract_f64" (a: f64) -> f64 { a.fraction(1f64.next_down()) }
    "v_frexp_exp_i32_f32" (a: f32) -> i32 { math::split(a.into()).1 }
    "v_frexp_mant_f32" (a: f32) -> f32 { math::split(a.into()).0 as f32 }
    "v_cvt_f16_u16" (a: u16) -> Half { Half(a.into()) }
    "v_cvt_f16_i16" (a: i16) -> Half { Half(a.into()) }
    "v_cvt_u16_f16" (a: Half) -> u16 { a.0 as u16 }
    "v_cvt_i16_f16" (a: Half) -> i16 { a.0 as i16 }
    "v_rcp_f16" (a: Half) -> Half { Half(a.0.recip()) }
    "v_sqrt_f16" (a: Half) -> Half { Half(a.0.sqrt()) }
    "v_rsq_f16" (a: Half) -> Half { Half(a.0.sqrt().recip()) }
    "v_log_f16" (a: Half) -> Half { Half(a.0.log2()) }
    "v_exp_f16" (a: Half) -> Half { Half(a.0.exp2()) }
    "v_frexp_mant_f16" (a: Half) -> Half { Half(math::split(a.0.into()).0 as f32) }
    "v_frexp_exp_i16_f16" (a: Half) -> i16 { math::split(a.0.into()).1 as i16 }
    "v_floor_f16" (a: Half) -> Half { Half(a.0.floor()) }
    "v_ceil_f16" (a: Half) -> Half { Half(a.0.ceil()) }
    "v_trunc_f16" (a: Half) -> Half { Half(a.0.trunc()) }
    "v_rndne_f16" (a: Half) -> Half { Half(a.0.round_ties_even()) }
    "v_fract_f16" (a: Half) -> Half { Half(a.0.fraction(ALMOST_ONE_HALF)) }
    "v_sin_f16" (a: Half) -> Half { Half(sine_of_turns(a.0, false)) }
    "v_cos_f16" (a: Half) -> Half { Half(sine_of_turns(a.0, true)) }
    "v_exp_legacy_f32" (a: f32) -> f32 { a.exp2() }
    "v_log_legacy_f32" (a: f32) -> f32 { a.log2() }
    "v_cvt_norm_i16_f16" (a: Half) -> u16 { normalized(a.0, true) as u16 }
    "v_cvt_norm_u16_f16" (a: Half) -> u16 { normalized(a.0, false) as u16 }

    "v_mad_legacy_f32" (a: f32, b: f32, c: f32) -> f32 { legacy_product(a, b) + c }
    "v_mad_f32" (a: f32, b: f32, c: f32) -> f32 { a * b + c }
    "v_cubeid_f32" (x: f32, y: f32, z: f32) -> f32 { cube_face(x, y, z)[0] }
    "v_cubesc_f32" (x: f32, y: f32, z: f32) -> f32 { cube_face(x, y, z)[1] }
    "v_cubetc_f32" (x: f32, y: f32, z: f32) -> f32 { cube_face(x, y, z)[2] }
    "v_cubema_f32" (x: f32, y: f32, z: f32) -> f32 { cube_face(x, y, z)[3] }
    "v_fma_f32" (a: f32, b: f32, c: f32) -> f32 { a.mul_add(b, c) }
    "v_fma_f64" (a: f64, b: f64, c: f64) -> f64 { a.mul_add(b, c) }
    "v_min3_f32" (a: f32, b: f32, c: f32) -> f32 { a.lesser(b).lesser(c) }
    "v_max3_f32" (a: f32, b: f32, c: f32) -> f32 { a.greater(b).greater(c) }
    "v_med3_f32" (a: f32, b: f32, c: f32) -> f32 { a.median(b, c) }
    "v_cvt_pk_u8_f32" (a: f32, b: u32, c: u32) -> u32 { insert_byte(a, b, c) }
    "v_div_fixup_f32" (a: f32, b: f32, c: f32) -> f32 { a.division_fixed_up(b, c) }
    "v_div_fixup_f64" (a: f64, b: f64, c: f64) -> f64 { a.division_fixed_up(b, c) }
    "v_div_scale_f32" (a: f32, b: f32, c: f32) -> (f32, bool) { a.scaled_for_division(b, c) }
    "v_div_scale_f64" (a: f64, b: f64, c: f64) -> (f64, bool) { a.scaled_for_division(b, c) }
    "v_div_fmas_f32" (a: f32, b: f32, c: f32, scaled: bool) -> f32 { a.last_division_step(b, c, scaled) }
    "v_div_fmas_f64" (a: f64, b: f64, c: f64, scaled: bool) -> f64 { a.last_division_step(b, c, scaled) }
    "v_mad_legacy_f16" (a: Half, b: Half, c: Half) -> Half { unfused_half(a, b, c) }
    "v_fma_legacy_f16" (a: Half, b: Half, c: Half) -> Half { Half(fused_half(a.0, b.0, c.0)) }
    "v_div_fixup_legacy_f16" (a: Half, b: Half, c: Half) -> Half { Half(a.0.division_fixed_up(b.0, c.0)) }
    "v_cvt_pkaccum_u8_f32" (a: f32, b: u32, c: u32) -> u32 { insert_byte(a, b, c) }
    "v_min3_f16" (a: Half, b: Half, c: Half) -> Half { Half(a.0.lesser(b.0).lesser(c.0)) }
    "v_max3_f16" (a: Half, b: Half, c: Half) -> Half { Half(a.0.greater(b.0).greater(c.0)) }
    "v_med3_f16" (a: Half, b: Half, c: Half) -> Half { Half(a.0.median(b.0, c.0)) }
    "v_mad_f16" (a: Half, b: Half, c: Half) -> Half { unfused_half(a, b, c) }
    "v_fma_f16" (a: Half, b: Half, c: Half) -> Half { Half(fused_half(a.0, b.0, c.0)) }
    "v_div_fixup_f16" (a: Half, b: Half, c: Half) -> Half { Half(a.0.division_fixed_up(b.0, c.0)) }
    "v_add_f64" (a: f64, b: f64) -> f64 { a + b }
    "v_mul_f64" (a: f64, b: f64) -> f64 { a * b }
    "v_min_f64" (a: f64, b: f64) -> f64 { a.lesser(b) }
    "v_max_f64" (a: f64, b: f64) -> f64 { a.greater(b) }
    "v_ldexp_f64" (a: f64, b: i32) -> f64 { a.scaled(b) }
    "v_ldexp_f32" (a: f32, b: i32) -> f32 { a.scaled(b) }
    "v_trig_preop_f64" (a: f64, b: u32) -> f64 { math::segment_of_two_over_pi(a, b) }
    "v_cvt_pknorm_i16_f32" (a: f32, b: f32) -> u32 { pair(normalized(a, true), normalized(b, true)) }
    "v_cvt_pknorm_u16_f32" (a: f32, b: f32) -> u32 { pair(normalized(a, false), normalized(b, false)) }
    "v_cvt_pkrtz_f16_f32" (a: f32, b: f32) -> u32 { pair(float_to_half_toward_zero(a), float_to_half_toward_zero(b)) }
    "v_cvt_pknorm_i16_f16" (a: Half, b: Half) -> u32 { pair(normalized(a.0, true), normalized(b.0, true)) }
    "v_cvt_pknorm_u16_f16" (a: Half, b: Half) -> u32 { pair(normalized(a.0, false), normalized(b.0, false)) }
    "v_pack_b32_f16" (a: Half, b: Half) -> [f32; 2] { [a.0, b.0] }
    "v_mul_legacy_f32" (a: f32, b: f32) -> f32 { legacy_product(a, b) }
    "v_cvt_f32_bf16" (a: Bfloat) -> f32 { a.0 }
    "v_cvt_pk_f16_f32" (a: f32, b: f32) -> [f32; 2] { [a, b] }
    "v_cvt_pk_bf16_f32" (a: f32, b: f32) -> [Bfloat; 2] { [Bfloat(a), Bfloat(b)] }
    "v_cvt_sr_f16_f32" (a: f32, noise: u32) -> Half { randomly_rounded_half(a, noise) }
    "v_cvt_sr_bf16_f32" (a: f32, noise: u32) -> u16 { BFLOAT.encode(a.into(), Some(noise), false) as u16 }
    "v_minimum3_f32" (a: f32, b: f32, c: f32) -> f32 { a.lesser_or_nan(b).lesser_or_nan(c) }
    "v_maximum3_f32" (a: f32, b: f32, c: f32) -> f32 { a.greater_or_nan(b).greater_or_nan(c) }
    "v_minimum3_f16" (a: Half, b: Half, c: Half) -> Half { Half(a.0.lesser_or_nan(b.0).lesser_or_nan(c.0)) }
    "v_maximum3_f16" (a: Half, b: Half, c: Half) -> Half { Half(a.0.greater_or_nan(b.0).greater_or_nan(c.0)) }

    "v_fma_mix_f32" (a: f32, b: f32, c: f32) -> f32 { a.mul_add(b, c) }
    "v_fma_mixlo_f16" (a: f32, b: f32, c: f32) -> Half { Half(a.mul_add(b, c)) }
    "v_fma_mixhi_f16" (a: f32, b: f32, c: f32) -> Half { Half(a.mul_add(b, c)) }
    "v_dot2_f32_f16" (a: [f32; 2], b: [f32; 2], c: f32) -> f32 { dot(a, b, c) }
    "v_dot2_f32_bf16" (a: [Bfloat; 2], b: [Bfloat; 2], c: f32) -> f32 { bfloat_dot(a, b, c) }
    "v_dot2c_f32_bf16" (a: [Bfloat; 2], b: [Bfloat; 2], c: f32) -> f32 { bfloat_dot(a, b, c) }
};
