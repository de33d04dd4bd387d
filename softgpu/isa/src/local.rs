//! The memories that are not in the address space: a workgroup's LDS and a wave's scratch.

use crate::Cause;
use crate::lanes::{LANES, Row, lanes_of};

/// The flat address of the workgroup's LDS.
pub const LDS_APERTURE: u64 = 1 << 48;
/// The flat address of a lane's private memory.
pub const SCRATCH_APERTURE: u64 = 2 << 48;
/// The buffer descriptor of private memory: swizzled, with the lane's number as the index.
pub const SCRATCH_DESCRIPTOR: [u32; 4] = [0, 1 << 31, u32::MAX, 7 << 21];

const LDS_GRANULE: usize = 512;
/// What the hardware can address for one lane.
const LARGEST_STACK: u32 = 128 << 10;

/// A workgroup's local data share. As on a card, a read beyond it gives zero and a write beyond it is dropped.
#[derive(Default)]
pub struct Lds(Vec<u64>);

impl Lds {
    pub fn new(bytes: u32) -> Self {
        Self(vec![0; (bytes as usize).next_multiple_of(LDS_GRANULE) / 8])
    }

    #[inline(always)]
    pub(super) fn base(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }

    #[inline(always)]
    pub(super) fn lanes_inside(&self, offsets: &Row, bytes: u32) -> u64 {
        let Some(last) = (self.0.len() as u32 * 8).checked_sub(bytes) else { return 0 };
        let mut highest = 0;
        for &offset in offsets.iter() {
            highest = highest.max(offset);
        }
        if highest <= last {
            return u64::MAX;
        }
        let mut inside = *offsets;
        inside.iter_mut().for_each(|offset| *offset = if *offset <= last { u32::MAX } else { 0 });
        inside.as_mask()
    }
}

/// The private memory of a wave's lanes, one after another. It grows with use, which serves dynamic stacks too.
#[derive(Default)]
pub(crate) struct Scratch(Vec<u64>);

impl Scratch {
    /// Makes room for the accesses of `lanes`, and gives the first lane's memory and the distance to the next.
    #[inline(always)]
    pub(super) fn reach(&mut self, offsets: &Row, lanes: u64, bytes: u32) -> Result<(*mut u8, u64), Cause> {
        let highest = lanes_of(lanes).map(|lane| offsets[lane]).max().unwrap_or(0);
        if highest > LARGEST_STACK - bytes {
            return Err(Cause::StackOverflow(highest));
        }
        let words = (highest + bytes).div_ceil(8) as usize;
        if words * LANES > self.0.len() {
            self.grow(words);
        }
        Ok((self.0.as_mut_ptr().cast(), (self.0.len() / LANES * 8) as u64))
    }

    #[cold]
    fn grow(&mut self, words: usize) {
        // The odd cache line keeps the lanes out of each other's cache sets.
        let (old, new) = (self.0.len() / LANES, words.max(16).next_power_of_two() + 8);
        let mut grown = vec![0; new * LANES];
        for lane in 0..LANES {
            grown[lane * new..][..old].copy_from_slice(&self.0[lane * old..][..old]);
        }
        self.0 = grown;
    }
}
