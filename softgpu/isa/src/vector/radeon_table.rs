//! The vector opcodes that only Radeon has. Most of its others are gfx9's under another name.

use super::float_table::{bfloat_dot, dot, pair};
use super::opcode::{Opcode, table};
use crate::math::Float;
use crate::narrow::{Bfloat, Half, NarrowFormat, OCP_BF8, OCP_FP8, fused_half};

/// Zero times anything is zero.
#[inline(always)]
fn legacy_multiply_add(a: f32, b: f32, c: f32) -> f32 {
    if a == 0.0 || b == 0.0 { c } else { a.mul_add(b, c) }
}

/// The product of Direct3D's lighting, which is the lowest float where the light does not fall.
#[inline(always)]
fn lit_product(a: f32, b: f32, c: f32) -> f32 {
    if b > f32::MIN && c > 0.0 { a * b } else { f32::MIN }
}

#[inline(always)]
fn float8_dot([a_format, b_format]: [NarrowFormat; 2], a: u32, b: u32, c: f32) -> f32 {
    let product = |shift: u32| f64::from(a_format.decode(a >> shift) * b_format.decode(b >> shift));
    (product(0) + product(8) + product(16) + product(24) + f64::from(c)) as f32
}

pub(super) static OPCODES: &[Opcode] = table! {
    "v_mov_b16" (a: u16) -> u16 { a }
    "v_not_b16" (a: u16) -> u16 { !a }
    "v_and_b16" (a: u16, b: u16) -> u16 { a & b }
    "v_or_b16" (a: u16, b: u16) -> u16 { a | b }
    "v_xor_b16" (a: u16, b: u16) -> u16 { a ^ b }
    "v_cndmask_b16" (a: u16, b: u16, c: bool) -> u16 { if c { b } else { a } }
    "v_cvt_i32_i16" (a: i16) -> i32 { a.into() }
    "v_cvt_u32_u16" (a: u16) -> u32 { a.into() }
    "v_xor3_b32" (a: u32, b: u32, c: u32) -> u32 { a ^ b ^ c }
    "v_maxmin_u32" (a: u32, b: u32, c: u32) -> u32 { a.max(b).min(c) }
    "v_minmax_u32" (a: u32, b: u32, c: u32) -> u32 { a.min(b).max(c) }
    "v_maxmin_i32" (a: i32, b: i32, c: i32) -> i32 { a.max(b).min(c) }
    "v_minmax_i32" (a: i32, b: i32, c: i32) -> i32 { a.min(b).max(c) }

    "v_fmac_f16" (a: Half, b: Half, c: Half) -> Half { Half(fused_half(a.0, b.0, c.0)) }
    "v_fmamk_f16" (a: Half, b: Half, c: Half) -> Half { Half(fused_half(a.0, b.0, c.0)) }
    "v_fmaak_f16" (a: Half, b: Half, c: Half) -> Half { Half(fused_half(a.0, b.0, c.0)) }
    "v_fma_legacy_f32" (a: f32, b: f32, c: f32) -> f32 { legacy_multiply_add(a, b, c) }
    "v_fmac_legacy_f32" (a: f32, b: f32, c: f32) -> f32 { legacy_multiply_add(a, b, c) }
    "v_mullit_f32" (a: f32, b: f32, c: f32) -> f32 { lit_product(a, b, c) }
    "v_cvt_pk_i16_f32" (a: f32, b: f32) -> u32 { pair(a as i16 as u32, b as i16 as u32) }
    "v_cvt_pk_u16_f32" (a: f32, b: f32) -> u32 { pair((a as u16).into(), (b as u16).into()) }
    "v_maxmin_f32" (a: f32, b: f32, c: f32) -> f32 { a.greater(b).lesser(c) }
    "v_minmax_f32" (a: f32, b: f32, c: f32) -> f32 { a.lesser(b).greater(c) }
    "v_maxmin_f16" (a: Half, b: Half, c: Half) -> Half { Half(a.0.greater(b.0).lesser(c.0)) }
    "v_minmax_f16" (a: Half, b: Half, c: Half) -> Half { Half(a.0.lesser(b.0).greater(c.0)) }

    "v_minimum_f16" (a: Half, b: Half) -> Half { Half(a.0.lesser_or_nan(b.0)) }
    "v_maximum_f16" (a: Half, b: Half) -> Half { Half(a.0.greater_or_nan(b.0)) }
    "v_minimum_f32" (a: f32, b: f32) -> f32 { a.lesser_or_nan(b) }
    "v_maximum_f32" (a: f32, b: f32) -> f32 { a.greater_or_nan(b) }
    "v_minimum_f64" (a: f64, b: f64) -> f64 { a.lesser_or_nan(b) }
    "v_maximum_f64" (a: f64, b: f64) -> f64 { a.greater_or_nan(b) }
    "v_minimummaximum_f16" (a: Half, b: Half, c: Half) -> Half { Half(a.0.lesser_or_nan(b.0).greater_or_nan(c.0)) }
    "v_maximumminimum_f16" (a: Half, b: Half, c: Half) -> Half { Half(a.0.greater_or_nan(b.0).lesser_or_nan(c.0)) }
    "v_minimummaximum_f32" (a: f32, b: f32, c: f32) -> f32 { a.lesser_or_nan(b).greater_or_nan(c) }
    "v_maximumminimum_f32" (a: f32, b: f32, c: f32) -> f32 { a.greater_or_nan(b).lesser_or_nan(c) }

    "v_dot2_f16_f16" (a: [f32; 2], b: [f32; 2], c: Half) -> Half { Half(dot(a, b, c.0)) }
    "v_dot2_bf16_bf16" (a: [Bfloat; 2], b: [Bfloat; 2], c: Bfloat) -> Bfloat { Bfloat(bfloat_dot(a, b, c.0)) }
    "v_dot4_f32_fp8_fp8" (a: u32, b: u32, c: f32) -> f32 { float8_dot([OCP_FP8, OCP_FP8], a, b, c) }
    "v_dot4_f32_fp8_bf8" (a: u32, b: u32, c: f32) -> f32 { float8_dot([OCP_FP8, OCP_BF8], a, b, c) }
    "v_dot4_f32_bf8_fp8" (a: u32, b: u32, c: f32) -> f32 { float8_dot([OCP_BF8, OCP_FP8], a, b, c) }
    "v_dot4_f32_bf8_bf8" (a: u32, b: u32, c: f32) -> f32 { float8_dot([OCP_BF8, OCP_BF8], a, b, c) }
};
