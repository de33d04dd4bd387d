//! The lanes of a wave, and a register's worth of values for them.

use std::ops::{Deref, DerefMut};

/// The most lanes that a wave has.
pub const LANES: usize = 64;

/// One vector register: a dword for each lane.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Row(pub [u32; LANES]);

impl Row {
    pub const ZERO: Self = Self([0; LANES]);

    /// All ones in the lanes of `mask`, and zero elsewhere.
    #[inline(always)]
    pub fn from_mask(mask: u64) -> Self {
        let mut row = Self::ZERO;
        for half in 0..2 {
            let bits = (mask >> (32 * half)) as u32;
            for lane in 0..32 {
                row[32 * half + lane] = if bits & (1 << lane) != 0 { u32::MAX } else { 0 };
            }
        }
        row
    }

    /// The inverse of [`Row::from_mask`].
    #[inline(always)]
    pub fn as_mask(&self) -> u64 {
        let mut halves = [0u32; 2];
        for half in 0..2 {
            for lane in 0..32 {
                halves[half] |= self[32 * half + lane] & (1 << lane);
            }
        }
        u64::from(halves[0]) | u64::from(halves[1]) << 32
    }

    /// Copies the lanes of `mask` from `values`.
    #[inline(always)]
    pub fn assign(&mut self, values: &Self, mask: u64) {
        if mask == u64::MAX {
            *self = *values;
            return;
        }
        if mask == u32::MAX.into() {
            self[..32].copy_from_slice(&values[..32]);
            return;
        }
        let chosen = Self::from_mask(mask);
        for lane in 0..LANES {
            self[lane] = values[lane] & chosen[lane] | self[lane] & !chosen[lane];
        }
    }
}

impl Deref for Row {
    type Target = [u32; LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Row {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// The lanes of a mask, lowest first.
#[inline(always)]
pub(crate) fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
