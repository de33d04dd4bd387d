//! Moves 8 or 16 bytes for each of four lanes at once. A lane's dwords lie together in memory and in different
//! registers, so SSE2 transposes them.

use std::arch::x86_64::*;

use super::volatile::{read, write};
use crate::lanes::Row;

#[inline(always)]
fn transposed([a, b, c, d]: [__m128i; 4]) -> [__m128i; 4] {
    // SAFETY: every x86-64 CPU has SSE2.
    unsafe {
        let (low_ab, high_ab) = (_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b));
        let (low_cd, high_cd) = (_mm_unpacklo_epi32(c, d), _mm_unpackhi_epi32(c, d));
        [
            _mm_unpacklo_epi64(low_ab, low_cd),
            _mm_unpackhi_epi64(low_ab, low_cd),
            _mm_unpacklo_epi64(high_ab, high_cd),
            _mm_unpackhi_epi64(high_ab, high_cd),
        ]
    }
}

/// Loads `DWORDS`, which is 2 or 4, for each of the first `lanes`, which is a multiple of 4.
///
/// # Safety
/// For each of those lanes, `pointer` must be readable for that many dwords.
#[inline(always)]
pub(super) unsafe fn load<const DWORDS: usize>(
    rows: &mut [Row; DWORDS],
    lanes: usize,
    pointer: impl Fn(usize) -> *mut u8,
) {
    for quad in 0..lanes / 4 {
        // SAFETY: the caller's promise, and any 16 bytes are four dwords.
        unsafe {
            let of = |lane| match DWORDS {
                2 => _mm_cvtsi64_si128(read(pointer(4 * quad + lane))),
                _ => read(pointer(4 * quad + lane)),
            };
            for (row, dwords) in rows.iter_mut().zip(transposed([of(0), of(1), of(2), of(3)])) {
                row.as_chunks_mut().0[quad] = std::mem::transmute::<__m128i, [u32; 4]>(dwords);
            }
        }
    }
}

/// Stores 16 bytes for each of the first `lanes`, which is a multiple of 4.
///
/// # Safety
/// For each of those lanes, `pointer` must be writable for 16 bytes.
#[inline(always)]
pub(super) unsafe fn store(rows: &[Row; 4], lanes: usize, pointer: impl Fn(usize) -> *mut u8) {
    for quad in 0..lanes / 4 {
        // SAFETY: the caller's promise, and any four dwords are 16 bytes.
        unsafe {
            let of = |row: usize| std::mem::transmute::<[u32; 4], __m128i>(rows[row].as_chunks().0[quad]);
            for (lane, dwords) in transposed([of(0), of(1), of(2), of(3)]).into_iter().enumerate() {
                write(pointer(4 * quad + lane), dwords);
            }
        }
    }
}
