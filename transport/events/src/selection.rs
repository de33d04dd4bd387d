//! Which probes are on, and in which workgroups.

use std::ops::{BitAnd, BitOr};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// A set of kinds of probe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Probes(pub u32);

impl Probes {
    /// No probes.
    pub const NONE: Self = Self(0);
    /// Accesses, or their totals.
    pub const ACCESSES: Self = Self(1);
    /// The time spent in each basic block.
    pub const BLOCKS: Self = Self(2);
    /// Time intervals. Only clones from AMD's interval plugin have these probes.
    pub const INTERVALS: Self = Self(4);
    /// Accesses to scratch or local memory, on top of [`Probes::ACCESSES`]. Each is sent, and none is counted.
    pub const SCRATCH: Self = Self(8);

    /// Whether every probe of `other` is in this set.
    pub fn contains(self, other: Self) -> bool {
        self & other == other
    }
}

impl BitOr for Probes {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Probes {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// The workgroups whose probes are on. The device applies it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct WorkgroupFilter {
    /// The first index in x, y and z.
    pub start: [u32; 3],
    /// The first index past the range.
    pub end: [u32; 3],
    /// Keeps the workgroups whose flat index, modulo 2^32, is a multiple of this. It is at least 1.
    pub sample_every: u32,
}

impl WorkgroupFilter {
    /// Keeps every workgroup.
    pub const ALL: Self = Self { start: [0; 3], end: [u32::MAX; 3], sample_every: 1 };

    /// Whether `workgroup` is kept, in a grid of `grid` workgroups.
    #[inline]
    pub fn keeps(&self, workgroup: [u32; 3], grid: [u32; 3]) -> bool {
        let flat = workgroup[2]
            .wrapping_mul(grid[1])
            .wrapping_add(workgroup[1])
            .wrapping_mul(grid[0])
            .wrapping_add(workgroup[0]);
        (0..3).all(|axis| (self.start[axis]..self.end[axis]).contains(&workgroup[axis]))
            && flat.is_multiple_of(self.sample_every.max(1))
    }
}

impl Default for WorkgroupFilter {
    fn default() -> Self {
        Self::ALL
    }
}
