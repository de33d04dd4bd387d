//! The vector opcodes that work on integers and bits.

use super::opcode::{Opcode, table};
use crate::math::{leading_sign_bits, leading_zeros, trailing_zeros};
use crate::narrow::next_noise;

#[inline(always)]
fn i24(value: i32) -> i64 {
    (value << 8 >> 8).into()
}

#[inline(always)]
fn u24(value: u32) -> u64 {
    (value & 0xff_ffff).into()
}

#[inline(always)]
fn median<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    a.min(b).max(a.max(b).min(c))
}

#[inline(always)]
fn low_bits(count: u32) -> u32 {
    (1 << (count & 31)) - 1
}

#[inline(always)]
fn signed_field(value: i32, offset: u32, width: u32) -> i32 {
    let unused = 32 - (width & 31);
    if unused == 32 { 0 } else { value.wrapping_shr(offset) << unused >> unused }
}

#[inline(always)]
fn joined(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// The sum of `term` over the `BITS`-wide elements of two dwords.
#[inline(always)]
fn sum<const BITS: u32>(a: u32, b: u32, signed: [bool; 2], term: impl Fn(i64, i64) -> i64) -> i64 {
    let element = |dword: u32, index: u32, signed: bool| {
        let top = dword << (32 - BITS * (index + 1));
        if signed { i64::from(top as i32 >> (32 - BITS)) } else { i64::from(top >> (32 - BITS)) }
    };
    (0..32 / BITS).map(|index| term(element(a, index, signed[0]), element(b, index, signed[1]))).sum()
}

#[inline(always)]
fn dot<const BITS: u32>(a: u32, b: u32, signed: bool, c: impl Into<i64>) -> i64 {
    sum::<BITS>(a, b, [signed; 2], |a, b| a * b) + c.into()
}

/// The low two bits of `signs` say whether the elements of `a` and those of `b` are signed.
#[inline(always)]
fn mixed_dot<const BITS: u32>(a: u32, b: u32, c: i32, signs: u32) -> i64 {
    sum::<BITS>(a, b, [signs & 1 != 0, signs & 2 != 0], |a, b| a * b) + i64::from(c)
}

#[inline(always)]
fn distance<const BITS: u32>(a: u32, b: u32) -> u32 {
    sum::<BITS>(a, b, [false; 2], |a, b| (a - b).abs()) as u32
}

/// Bytes where `b` is zero do not count.
fn masked_distance(a: u32, b: u32) -> u32 {
    sum::<8>(a, b, [false; 2], |a, b| if b == 0 { 0 } else { (a - b).abs() }) as u32
}

/// The distances of `b` from four overlapping dwords of `a`, each added to 16 bits of `c`.
fn four_distances(a: u64, b: u32, c: u64, distance: fn(u32, u32) -> u32) -> u64 {
    let one = |index: u32| ((c >> (16 * index)) as u16).wrapping_add(distance((a >> (8 * index)) as u32, b) as u16);
    (0..4).map(|index| u64::from(one(index)) << (16 * index)).sum()
}

fn average_bytes(a: u32, b: u32, round: u32) -> u32 {
    [0, 8, 16, 24].map(|at| ((a >> at & 255) + (b >> at & 255) + (round >> at & 1)) >> 1 << at).iter().sum()
}

/// Selectors 0 to 7 choose a byte, 8 to 11 the sign of a half, 12 zeros and the others ones. It is written in dwords
/// and with no branch, so that it vectorises.
#[inline(always)]
fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let mut permuted = 0;
    for shift in [0, 8, 16, 24] {
        let selector = selectors >> shift & 0xff;
        let byte = if selector & 4 == 0 { low } else { high } >> (8 * (selector & 3));
        let sign = (if selector & 2 == 0 { low } else { high } << (16 * (!selector & 1))).cast_signed() >> 31;
        let constant = if selector == 12 { 0 } else { 0xff };
        let filling = if selector < 12 { sign.cast_unsigned() } else { constant };
        permuted |= (if selector < 8 { byte } else { filling } & 0xff) << shift;
    }
    permuted
}

#[inline(always)]
fn saturate_i32(value: i64) -> i32 {
    value.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

#[inline(always)]
fn saturate_u32(value: i64) -> u32 {
    value.clamp(0, u32::MAX.into()) as u32
}

#[inline(always)]
fn saturate_i16(value: i32) -> i16 {
    value.clamp(i16::MIN.into(), i16::MAX.into()) as i16
}

/// The 65th bit of a signed sum is the sign of the exact result.
fn signed_sum(a: i64, b: i64) -> (i64, bool) {
    (a.wrapping_add(b), i128::from(a) + i128::from(b) < 0)
}

/// Written with comparisons, because the compiler does not vectorise overflow intrinsics.
#[inline(always)]
fn add(a: u32, b: u32, carry: bool) -> (u32, bool) {
    let sum = a.wrapping_add(b).wrapping_add(carry.into());
    (sum, (a & b | (a | b) & !sum).cast_signed() < 0)
}

#[inline(always)]
fn subtract(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    let (difference, carry) = add(a, !b, !borrow);
    (difference, !carry)
}

/// The lanes below this one, from `first` up.
#[inline(always)]
fn lanes_below(lane: u32, first: u32) -> u32 {
    1u32.unbounded_shl(lane.saturating_sub(first)).wrapping_sub(1)
}

/// Each bit of the result is the bit of `table` that the three sources' bits number, with `a`'s as the highest.
#[inline(always)]
fn look_up(a: u32, b: u32, c: u32, table: u32) -> u32 {
    let choose = |by: u32, clear: u32, set: u32| by & set | !by & clear;
    let entry = |index: u32| (table >> index & 1).wrapping_neg();
    let pair = |first: u32| choose(c, entry(first), entry(first + 1));
    choose(a, choose(b, pair(0), pair(2)), choose(b, pair(4), pair(6)))
}

#[inline(always)]
fn shifted_bytes(a: i32, b: i32, shift: u32, lowest: i32) -> u16 {
    u16::from_le_bytes([a, b].map(|value| value.wrapping_shr(shift).clamp(lowest, lowest + 255) as u8))
}

pub(crate) static OPCODES: &[Opcode] = table! {
    "v_mul_i32_i24" (a: i32, b: i32) -> i32 { (i24(a) * i24(b)) as i32 }
    "v_mul_hi_i32_i24" (a: i32, b: i32) -> i32 { ((i24(a) * i24(b)) >> 32) as i32 }
    "v_mul_u32_u24" (a: u32, b: u32) -> u32 { (u24(a) * u24(b)) as u32 }
    "v_mul_hi_u32_u24" (a: u32, b: u32) -> u32 { ((u24(a) * u24(b)) >> 32) as u32 }
    "v_min_i32" (a: i32, b: i32) -> i32 { a.min(b) }
    "v_max_i32" (a: i32, b: i32) -> i32 { a.max(b) }
    "v_min_u32" (a: u32, b: u32) -> u32 { a.min(b) }
    "v_max_u32" (a: u32, b: u32) -> u32 { a.max(b) }
    "v_lshrrev_b32" (a: u32, b: u32) -> u32 { b.wrapping_shr(a) }
    "v_ashrrev_i32" (a: u32, b: i32) -> i32 { b.wrapping_shr(a) }
    "v_lshlrev_b32" (a: u32, b: u32) -> u32 { b.wrapping_shl(a) }
    "v_and_b32" (a: u32, b: u32) -> u32 { a & b }
    "v_or_b32" (a: u32, b: u32) -> u32 { a | b }
    "v_xor_b32" (a: u32, b: u32) -> u32 { a ^ b }
    "v_add_co_u32" (a: u32, b: u32) -> (u32, bool) { add(a, b, false) }
    "v_sub_co_u32" (a: u32, b: u32) -> (u32, bool) { subtract(a, b, false) }
    "v_subrev_co_u32" (a: u32, b: u32) -> (u32, bool) { subtract(b, a, false) }
    "v_addc_co_u32" (a: u32, b: u32, c: bool) -> (u32, bool) { add(a, b, c) }
    "v_subb_co_u32" (a: u32, b: u32, c: bool) -> (u32, bool) { subtract(a, b, c) }
    "v_subbrev_co_u32" (a: u32, b: u32, c: bool) -> (u32, bool) { subtract(b, a, c) }
    "v_add_u16" (a: u16, b: u16) -> u16 { a.wrapping_add(b) }
    "v_sub_u16" (a: u16, b: u16) -> u16 { a.wrapping_sub(b) }
    "v_subrev_u16" (a: u16, b: u16) -> u16 { b.wrapping_sub(a) }
    "v_mul_lo_u16" (a: u16, b: u16) -> u16 { a.wrapping_mul(b) }
    "v_lshlrev_b16" (a: u16, b: u16) -> u16 { b << (a & 15) }
    "v_lshrrev_b16" (a: u16, b: u16) -> u16 { b >> (a & 15) }
    "v_ashrrev_i16" (a: u16, b: i16) -> i16 { b >> (a & 15) }
    "v_max_u16" (a: u16, b: u16) -> u16 { a.max(b) }
    "v_max_i16" (a: i16, b: i16) -> i16 { a.max(b) }
    "v_min_u16" (a: u16, b: u16) -> u16 { a.min(b) }
    "v_min_i16" (a: i16, b: i16) -> i16 { a.min(b) }
    "v_add_u32" (a: u32, b: u32) -> u32 { a.wrapping_add(b) }
    "v_sub_u32" (a: u32, b: u32) -> u32 { a.wrapping_sub(b) }
    "v_subrev_u32" (a: u32, b: u32) -> u32 { b.wrapping_sub(a) }
    "v_dot2c_i32_i16" (a: u32, b: u32, c: i32) -> i32 { dot::<16>(a, b, true, c) as i32 }
    "v_dot4c_i32_i8" (a: u32, b: u32, c: i32) -> i32 { dot::<8>(a, b, true, c) as i32 }
    "v_dot8c_i32_i4" (a: u32, b: u32, c: i32) -> i32 { dot::<4>(a, b, true, c) as i32 }
    "v_xnor_b32" (a: u32, b: u32) -> u32 { !(a ^ b) }

    "v_mov_b32" (a: u32) -> u32 { a }
    "v_not_b32" (a: u32) -> u32 { !a }
    "v_bfrev_b32" (a: u32) -> u32 { a.reverse_bits() }
    "v_ffbh_u32" (a: u32) -> u32 { leading_zeros(u64::from(a) << 32) }
    "v_ffbl_b32" (a: u32) -> u32 { trailing_zeros(a.into()) }
    "v_ffbh_i32" (a: i32) -> u32 { leading_sign_bits(a) }
    "v_mov_b64" (a: u64) -> u64 { a }
    "v_sat_pk_u8_i16" (a: i32) -> u16 { ((a << 16 >> 16).clamp(0, 255) | (a >> 16).clamp(0, 255) << 8) as u16 }

    "v_mad_i32_i24" (a: i32, b: i32, c: i32) -> i32 { ((i24(a) * i24(b)) as i32).wrapping_add(c) }
    "v_mad_u32_u24" (a: u32, b: u32, c: u32) -> u32 { ((u24(a) * u24(b)) as u32).wrapping_add(c) }
    "v_bfe_u32" (a: u32, b: u32, c: u32) -> u32 { a.wrapping_shr(b) & low_bits(c) }
    "v_bfe_i32" (a: i32, b: u32, c: u32) -> i32 { signed_field(a, b, c) }
    "v_bfi_b32" (a: u32, b: u32, c: u32) -> u32 { a & b | !a & c }
    "v_lerp_u8" (a: u32, b: u32, c: u32) -> u32 { average_bytes(a, b, c) }
    "v_alignbit_b32" (a: u32, b: u32, c: u16) -> u32 { (joined(a, b) >> (c & 31)) as u32 }
    "v_alignbyte_b32" (a: u32, b: u32, c: u16) -> u32 { (joined(a, b) >> (8 * (c & 3))) as u32 }
    "v_min3_i32" (a: i32, b: i32, c: i32) -> i32 { a.min(b).min(c) }
    "v_min3_u32" (a: u32, b: u32, c: u32) -> u32 { a.min(b).min(c) }
    "v_max3_i32" (a: i32, b: i32, c: i32) -> i32 { a.max(b).max(c) }
    "v_max3_u32" (a: u32, b: u32, c: u32) -> u32 { a.max(b).max(c) }
    "v_med3_i32" (a: i32, b: i32, c: i32) -> i32 { median(a, b, c) }
    "v_med3_u32" (a: u32, b: u32, c: u32) -> u32 { median(a, b, c) }
    "v_sad_u8" (a: u32, b: u32, c: u32) -> u32 { distance::<8>(a, b).wrapping_add(c) }
    "v_sad_hi_u8" (a: u32, b: u32, c: u32) -> u32 { (distance::<8>(a, b) << 16).wrapping_add(c) }
    "v_sad_u16" (a: u32, b: u32, c: u32) -> u32 { distance::<16>(a, b).wrapping_add(c) }
    "v_sad_u32" (a: u32, b: u32, c: u32) -> u32 { a.abs_diff(b).wrapping_add(c) }
    "v_msad_u8" (a: u32, b: u32, c: u32) -> u32 { masked_distance(a, b).wrapping_add(c) }
    "v_qsad_pk_u16_u8" (a: u64, b: u32, c: u64) -> u64 { four_distances(a, b, c, distance::<8>) }
    "v_mqsad_pk_u16_u8" (a: u64, b: u32, c: u64) -> u64 { four_distances(a, b, c, masked_distance) }
    "v_mad_u64_u32" (a: u32, b: u32, c: u64) -> (u64, bool) { (u64::from(a) * u64::from(b)).overflowing_add(c) }
    "v_mad_i64_i32" (a: i32, b: i32, c: i64) -> (i64, bool) { signed_sum(i64::from(a) * i64::from(b), c) }
    "v_mad_legacy_u16" (a: u16, b: u16, c: u16) -> u16 { a.wrapping_mul(b).wrapping_add(c) }
    "v_mad_legacy_i16" (a: i16, b: i16, c: i16) -> i16 { a.wrapping_mul(b).wrapping_add(c) }
    "v_perm_b32" (a: u32, b: u32, c: u32) -> u32 { permute_bytes(a, b, c) }
    "v_mad_u32_u16" (a: u16, b: u16, c: u32) -> u32 { (u32::from(a) * u32::from(b)).wrapping_add(c) }
    "v_mad_i32_i16" (a: i16, b: i16, c: i32) -> i32 { (i32::from(a) * i32::from(b)).wrapping_add(c) }
    "v_xad_u32" (a: u32, b: u32, c: u32) -> u32 { (a ^ b).wrapping_add(c) }
    "v_min3_i16" (a: i16, b: i16, c: i16) -> i16 { a.min(b).min(c) }
    "v_min3_u16" (a: u16, b: u16, c: u16) -> u16 { a.min(b).min(c) }
    "v_max3_i16" (a: i16, b: i16, c: i16) -> i16 { a.max(b).max(c) }
    "v_max3_u16" (a: u16, b: u16, c: u16) -> u16 { a.max(b).max(c) }
    "v_med3_i16" (a: i16, b: i16, c: i16) -> i16 { median(a, b, c) }
    "v_med3_u16" (a: u16, b: u16, c: u16) -> u16 { median(a, b, c) }
    "v_lshl_add_u32" (a: u32, b: u32, c: u32) -> u32 { a.wrapping_shl(b).wrapping_add(c) }
    "v_add_lshl_u32" (a: u32, b: u32, c: u32) -> u32 { a.wrapping_add(b).wrapping_shl(c) }
    "v_add3_u32" (a: u32, b: u32, c: u32) -> u32 { a.wrapping_add(b).wrapping_add(c) }
    "v_lshl_or_b32" (a: u32, b: u32, c: u32) -> u32 { a.wrapping_shl(b) | c }
    "v_and_or_b32" (a: u32, b: u32, c: u32) -> u32 { a & b | c }
    "v_or3_b32" (a: u32, b: u32, c: u32) -> u32 { a | b | c }
    "v_mad_u16" (a: u16, b: u16, c: u16) -> u16 { a.wrapping_mul(b).wrapping_add(c) }
    "v_mad_i16" (a: i16, b: i16, c: i16) -> i16 { a.wrapping_mul(b).wrapping_add(c) }
    "v_lshl_add_u64" (a: u64, b: u32, c: u64) -> u64 { (a << (b & 7)).wrapping_add(c) }
    "v_mul_lo_u32" (a: u32, b: u32) -> u32 { a.wrapping_mul(b) }
    "v_mul_hi_u32" (a: u32, b: u32) -> u32 { ((u64::from(a) * u64::from(b)) >> 32) as u32 }
    "v_mul_hi_i32" (a: i32, b: i32) -> i32 { ((i64::from(a) * i64::from(b)) >> 32) as i32 }
    "v_bcnt_u32_b32" (a: u32, b: u32) -> u32 { a.count_ones().wrapping_add(b) }
    "v_mbcnt_lo_u32_b32" (a: u32, b: u32) [lane] -> u32 { (a & lanes_below(lane, 0)).count_ones().wrapping_add(b) }
    "v_mbcnt_hi_u32_b32" (a: u32, b: u32) [lane] -> u32 { (a & lanes_below(lane, 32)).count_ones().wrapping_add(b) }
    "v_lshlrev_b64" (a: u32, b: u64) -> u64 { b.wrapping_shl(a) }
    "v_lshrrev_b64" (a: u32, b: u64) -> u64 { b.wrapping_shr(a) }
    "v_ashrrev_i64" (a: u32, b: i64) -> i64 { b.wrapping_shr(a) }
    "v_bfm_b32" (a: u32, b: u32) -> u32 { low_bits(a).wrapping_shl(b) }
    "v_cvt_pk_u16_u32" (a: u32, b: u32) -> u32 { a.min(0xffff) | b.min(0xffff) << 16 }
    "v_cvt_pk_i16_i32" (a: i32, b: i32) -> i32 { i32::from(saturate_i16(a) as u16) | i32::from(saturate_i16(b)) << 16 }
    "v_add_i32" (a: i32, b: i32) -> i32 { a.wrapping_add(b) }
    "v_sub_i32" (a: i32, b: i32) -> i32 { a.wrapping_sub(b) }
    "v_add_i16" (a: i16, b: i16) -> i16 { a.wrapping_add(b) }
    "v_sub_i16" (a: i16, b: i16) -> i16 { a.wrapping_sub(b) }
    "v_bitop3_b16" (a: u16, b: u16, c: u16, table: u32) -> u16 { look_up(a.into(), b.into(), c.into(), table) as u16 }
    "v_bitop3_b32" (a: u32, b: u32, c: u32, table: u32) -> u32 { look_up(a, b, c, table) }
    "v_ashr_pk_i8_i32" (a: i32, b: i32, c: u32) -> u16 { shifted_bytes(a, b, c, -128) }
    "v_ashr_pk_u8_i32" (a: i32, b: i32, c: u32) -> u16 { shifted_bytes(a, b, c, 0) }
    "v_prng_b32" (a: u32) -> u32 { next_noise(a) }

    "v_dot2_i32_i16" (a: u32, b: u32, c: i32) -> i32 { dot::<16>(a, b, true, c) as i32 }
    "v_dot2_u32_u16" (a: u32, b: u32, c: u32) -> u32 { dot::<16>(a, b, false, c) as u32 }
    "v_dot4_i32_i8" (a: u32, b: u32, c: i32) -> i32 { dot::<8>(a, b, true, c) as i32 }
    "v_dot4_u32_u8" (a: u32, b: u32, c: u32) -> u32 { dot::<8>(a, b, false, c) as u32 }
    "v_dot8_i32_i4" (a: u32, b: u32, c: i32) -> i32 { dot::<4>(a, b, true, c) as i32 }
    "v_dot8_u32_u4" (a: u32, b: u32, c: u32) -> u32 { dot::<4>(a, b, false, c) as u32 }
    "v_dot4_i32_iu8" (a: u32, b: u32, c: i32, signs: u32) -> i32 { mixed_dot::<8>(a, b, c, signs) as i32 }
    "v_dot8_i32_iu4" (a: u32, b: u32, c: i32, signs: u32) -> i32 { mixed_dot::<4>(a, b, c, signs) as i32 }
};

/// What the clamp bit makes of the opcodes above.
pub(crate) static SATURATING: &[Opcode] = table! {
    "v_mul_i32_i24" (a: i32, b: i32) -> i32 { saturate_i32(i24(a) * i24(b)) }
    "v_mul_u32_u24" (a: u32, b: u32) -> u32 { saturate_u32((u24(a) * u24(b)) as i64) }
    "v_add_co_u32" (a: u32, b: u32) -> (u32, bool) { (a.saturating_add(b), add(a, b, false).1) }
    "v_sub_co_u32" (a: u32, b: u32) -> (u32, bool) { (a.saturating_sub(b), b > a) }
    "v_subrev_co_u32" (a: u32, b: u32) -> (u32, bool) { (b.saturating_sub(a), a > b) }
    "v_add_u16" (a: u16, b: u16) -> u16 { a.saturating_add(b) }
    "v_sub_u16" (a: u16, b: u16) -> u16 { a.saturating_sub(b) }
    "v_subrev_u16" (a: u16, b: u16) -> u16 { b.saturating_sub(a) }
    "v_add_u32" (a: u32, b: u32) -> u32 { a.saturating_add(b) }
    "v_sub_u32" (a: u32, b: u32) -> u32 { a.saturating_sub(b) }
    "v_subrev_u32" (a: u32, b: u32) -> u32 { b.saturating_sub(a) }
    "v_mad_i32_i24" (a: i32, b: i32, c: i32) -> i32 { saturate_i32(i24(a) * i24(b) + i64::from(c)) }
    "v_mad_u32_u24" (a: u32, b: u32, c: u32) -> u32 { saturate_u32((u24(a) * u24(b)) as i64 + i64::from(c)) }
    "v_mad_u16" (a: u16, b: u16, c: u16) -> u16 { a.saturating_mul(b).saturating_add(c) }
    "v_mad_i16" (a: i16, b: i16, c: i16) -> i16 { saturate_i16(i32::from(a) * i32::from(b) + i32::from(c)) }
    "v_add_i32" (a: i32, b: i32) -> i32 { a.saturating_add(b) }
    "v_sub_i32" (a: i32, b: i32) -> i32 { a.saturating_sub(b) }
    "v_add_i16" (a: i16, b: i16) -> i16 { a.saturating_add(b) }
    "v_sub_i16" (a: i16, b: i16) -> i16 { a.saturating_sub(b) }
    "v_dot2_i32_i16" (a: u32, b: u32, c: i32) -> i32 { saturate_i32(dot::<16>(a, b, true, c)) }
    "v_dot2_u32_u16" (a: u32, b: u32, c: u32) -> u32 { saturate_u32(dot::<16>(a, b, false, c)) }
    "v_dot4_i32_i8" (a: u32, b: u32, c: i32) -> i32 { saturate_i32(dot::<8>(a, b, true, c)) }
    "v_dot4_u32_u8" (a: u32, b: u32, c: u32) -> u32 { saturate_u32(dot::<8>(a, b, false, c)) }
    "v_dot8_i32_i4" (a: u32, b: u32, c: i32) -> i32 { saturate_i32(dot::<4>(a, b, true, c)) }
    "v_dot8_u32_u4" (a: u32, b: u32, c: u32) -> u32 { saturate_u32(dot::<4>(a, b, false, c)) }
    "v_dot4_i32_iu8" (a: u32, b: u32, c: i32, signs: u32) -> i32 { saturate_i32(mixed_dot::<8>(a, b, c, signs)) }
    "v_dot8_i32_iu4" (a: u32, b: u32, c: i32, signs: u32) -> i32 { saturate_i32(mixed_dot::<4>(a, b, c, signs)) }
};
