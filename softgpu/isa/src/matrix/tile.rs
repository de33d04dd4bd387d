//! What all matrix instructions share, whatever their layouts: widening registers, and multiplying a few rows at once.
//!
//! An input is widened to *items*. Each has one number for each lane, and the lanes are one or more *steps* of the
//! depth: `SIZE` lanes hold a column of A, or a row of B.

use std::arch::x86_64::*;

use crate::element::Element;
use crate::lanes::{LANES, Row};

/// The type of C and D, to which the inputs are widened.
pub(crate) trait Accumulator: Copy + Default + std::ops::Neg<Output = Self> {
    const DWORDS: usize = size_of::<Self>() / 4;

    fn from_bits(bits: u64) -> Self;
    fn into_bits(self) -> u64;
    fn plus_product(self, a: Self, b: Self) -> Self;

    /// Fills `items` with the first elements that each lane holds in `registers`. Only the interpreter's AVX2 entry may
    /// set `AVX2`.
    fn widen<const AVX2: bool>(element: Element, registers: &[Row], items: &mut [[Self; LANES]]);
}

impl Accumulator for f32 {
    #[inline(always)]
    fn from_bits(bits: u64) -> Self {
        Self::from_bits(bits as u32)
    }

    #[inline(always)]
    fn into_bits(self) -> u64 {
        self.to_bits().into()
    }

    #[inline(always)]
    fn plus_product(self, a: Self, b: Self) -> Self {
        a.mul_add(b, self)
    }

    #[inline(always)]
    fn widen<const AVX2: bool>(element: Element, registers: &[Row], items: &mut [[Self; LANES]]) {
        // Each arm is a loop of its own, with no choice left in it.
        match element {
            Element::F16 if AVX2 => {
                for (register, pair) in registers.iter().zip(items.as_chunks_mut().0) {
                    // SAFETY: the AVX2 entry has checked the CPU for F16C too.
                    unsafe { widen_halves(register, pair) };
                }
            }
            Element::F16 => unpack(16, registers, items, |bits| Element::F16.to_float(bits)),
            Element::Bf16 => unpack(16, registers, items, |bits| Element::Bf16.to_float(bits)),
            Element::Small(format) => unpack(format.bits(), registers, items, |bits| format.decode(bits)),
            Element::Xf32 => unpack(32, registers, items, |bits| Element::Xf32.to_float(bits)),
            _ => unpack(32, registers, items, Self::from_bits),
        }
    }
}

impl Accumulator for f64 {
    #[inline(always)]
    fn from_bits(bits: u64) -> Self {
        Self::from_bits(bits)
    }

    #[inline(always)]
    fn into_bits(self) -> u64 {
        self.to_bits()
    }

    #[inline(always)]
    fn plus_product(self, a: Self, b: Self) -> Self {
        a.mul_add(b, self)
    }

    #[inline(always)]
    fn widen<const AVX2: bool>(_: Element, registers: &[Row], items: &mut [[Self; LANES]]) {
        for (item, registers) in items.iter_mut().zip(registers.chunks(2)) {
            *item = from_registers(registers);
        }
    }
}

impl Accumulator for i32 {
    #[inline(always)]
    fn from_bits(bits: u64) -> Self {
        bits as Self
    }

    #[inline(always)]
    fn into_bits(self) -> u64 {
        self.cast_unsigned().into()
    }

    #[inline(always)]
    fn plus_product(self, a: Self, b: Self) -> Self {
        a.wrapping_mul(b).wrapping_add(self)
    }

    #[inline(always)]
    fn widen<const AVX2: bool>(_: Element, registers: &[Row], items: &mut [[Self; LANES]]) {
        unpack(8, registers, items, |bits| (bits as i8).into());
    }
}

/// The numbers in the first of `registers`, or for doubles in the first two.
#[inline(always)]
pub(crate) fn from_registers<T: Accumulator>(registers: &[Row]) -> [T; LANES] {
    let (low, high, mut item) = (&registers[0], &registers[T::DWORDS - 1], [T::default(); LANES]);
    for lane in 0..LANES {
        item[lane] = T::from_bits(u64::from(low[lane]) | u64::from(high[lane]) << 32);
    }
    item
}

/// The inverse of [`from_registers`].
#[inline(always)]
pub(crate) fn to_registers<T: Accumulator>(item: &[T; LANES], registers: &mut [Row]) {
    for (dword, register) in registers[..T::DWORDS].iter_mut().enumerate() {
        for lane in 0..LANES {
            register[lane] = (item[lane].into_bits() >> (32 * dword)) as u32;
        }
    }
}

/// Gives `widen` each element of `width` bits, in the low bits of a dword.
#[inline(always)]
pub(crate) fn unpack<T>(width: usize, registers: &[Row], items: &mut [[T; LANES]], widen: impl Fn(u32) -> T) {
    for (index, item) in items.iter_mut().enumerate() {
        let (first, last) = (index * width, (index + 1) * width - 1);
        let (low, high, shift) = (&registers[first / 32], &registers[last / 32], first % 32);
        // Only an element of 6 bits can lie in two registers.
        let straddles = 32 % width != 0;
        for lane in 0..LANES {
            item[lane] = widen(low[lane] >> shift | if straddles { high[lane] << 1 << (31 - shift) } else { 0 });
        }
    }
}

/// Widens the low halves of a register into one item, and its high halves into the next.
#[inline]
#[target_feature(enable = "avx2,f16c")]
fn widen_halves(register: &Row, [low, high]: &mut [[f32; LANES]; 2]) {
    let lows_first = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
    for first in (0..LANES).step_by(8) {
        // SAFETY: each of the three has eight lanes from `first` on.
        unsafe {
            let pairs = _mm256_loadu_si256(register.as_ptr().add(first).cast());
            let sorted = _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_shuffle_epi8(pairs, lows_first));
            _mm256_storeu_ps(low.as_mut_ptr().add(first), _mm256_cvtph_ps(_mm256_castsi256_si128(sorted)));
            _mm256_storeu_ps(high.as_mut_ptr().add(first), _mm256_cvtph_ps(_mm256_extracti128_si256::<1>(sorted)));
        }
    }
}

/// Adds `rows` of A times B to `sums`, which stay in the CPU's registers meanwhile. Each of `steps` is a column of A and
/// the matching row of B.
#[inline(always)]
pub(crate) fn multiply_add<'a, T: Accumulator + 'a, const SIZE: usize, const ROWS: usize>(
    mut sums: [[T; SIZE]; ROWS],
    rows: [usize; ROWS],
    steps: impl Iterator<Item = (&'a [T; SIZE], &'a [T; SIZE])>,
) -> [[T; SIZE]; ROWS] {
    for (a, b) in steps {
        for (sums, row) in sums.iter_mut().zip(rows) {
            let a = a[row % SIZE];
            for column in 0..SIZE {
                sums[column] = sums[column].plus_product(a, b[column]);
            }
        }
    }
    sums
}
