//! What a clone's extra argument points at.

use std::ops::{BitAnd, BitOr};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// The version of everything that a compiled clone relies on: [`Descriptor`], the rings and the records.
pub const DEVICE_ABI: u32 = 1;

/// A set of kinds of probe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Probes(pub u32);

impl Probes {
    pub const NONE: Self = Self(0);
    /// Accesses, or their totals.
    pub const ACCESSES: Self = Self(1);
    pub const BLOCKS: Self = Self(2);
    /// Only the interval plugin's clones offer these.
    pub const INTERVALS: Self = Self(4);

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
    pub const ALL: Self = Self { start: [0; 3], end: [u32::MAX; 3], sample_every: 1 };

    /// Whether `workgroup` is kept, in a grid of `grid` workgroups.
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

/// One dispatch's orders for the probes. It does not change while the dispatch runs.
///
/// Addresses are the device's. Compiled clones know these offsets, so fields may only be added, at the end.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Descriptor {
    /// The first ring's data, in shared memory. Ring `i` starts `i * ring_stride` bytes on.
    pub rings: u64,
    /// The first ring's cursor, in shared memory; they are [`crate::ring::CURSOR_STRIDE`] bytes apart.
    pub cursors: u64,
    /// The 32-bit abort word, in shared memory.
    pub abort: u64,
    /// The first ring's [`crate::ring::Tickets`], in device memory.
    pub tickets: u64,
    /// Zeroed device memory in which the probe may count accesses, laid out as it likes; 0 if all must be sent.
    pub counters: u64,
    /// Each ring's capacity, a power of two.
    pub ring_bytes: u32,
    pub ring_stride: u32,
    /// The number of rings, a power of two, less one.
    pub ring_mask: u32,
    /// The dispatch's tag, for record headers.
    pub tag: u32,
    pub probes: Probes,
    /// The length of the kernel's site table.
    pub site_count: u32,
    /// Workgroups in the grid.
    pub grid: [u32; 3],
    pub workgroup_size: [u32; 3],
    pub filter: WorkgroupFilter,
    /// The number of copies of the counters, a power of two, less one. Copies spread the atomics.
    pub counter_copy_mask: u32,
}
