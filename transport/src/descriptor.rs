//! What a clone's extra argument points at.

use bytemuck::{Pod, Zeroable};
use omniprobe_events::{Probes, WorkgroupFilter};

/// The version of everything that a compiled clone relies on: [`Descriptor`], the rings and the records.
///
/// Clones of every earlier version still run. Version 2 stamps AMD's records with real time, where 1 has cycles.
pub const DEVICE_ABI: u32 = 2;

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
    /// The bytes from the start of one ring to the start of the next.
    pub ring_stride: u32,
    /// The number of rings, a power of two, less one.
    pub ring_mask: u32,
    /// The dispatch's tag, for record headers.
    pub tag: u32,
    /// The probes that are on.
    pub probes: Probes,
    /// The length of the kernel's site table.
    pub site_count: u32,
    /// Workgroups in the grid.
    pub grid: [u32; 3],
    /// The threads in a workgroup, in x, y and z.
    pub workgroup_size: [u32; 3],
    /// The workgroups whose probes are on.
    pub filter: WorkgroupFilter,
    /// The number of copies of the counters, a power of two, less one. Copies spread the atomics.
    pub counter_copy_mask: u32,
}
