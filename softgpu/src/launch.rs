//! What a caller asks the GPU to run.

use bytemuck::{Pod, Zeroable};

/// HSA's `hsa_kernel_dispatch_packet_t`. Start from `default()` and set the fields.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct DispatchPacket {
    /// The packet's type and fences. Only a queue looks at them.
    pub header: u16,
    /// The number of dimensions.
    pub setup: u16,
    /// The size of a workgroup, in work-items.
    pub workgroup: [u16; 3],
    reserved_after_workgroup: u16,
    /// The size of the grid, in work-items.
    pub grid: [u32; 3],
    /// The scratch memory of a work-item.
    pub scratch_bytes: u32,
    /// The LDS of a workgroup.
    pub lds_bytes: u32,
    /// The address of the kernel's descriptor, or a handle from [`ObservedKernels::add`](crate::ObservedKernels::add).
    pub kernel_object: u64,
    /// The address of the kernel's arguments.
    pub arguments: u64,
    reserved_after_arguments: u64,
    /// The signal that a queue decrements when the dispatch ends, or zero.
    pub completion_signal: u64,
}

/// One launch of a kernel.
#[derive(Clone, Debug)]
pub struct Launch {
    pub(crate) packet_address: u64,
    pub(crate) queue_address: u64,
    pub(crate) id: u64,
    pub(crate) chosen_workgroups: Option<Vec<u64>>,
}

impl Launch {
    /// The launch that the [`DispatchPacket`] at this address describes. Kernels read their packet, so it has to lie in
    /// the GPU's memory.
    pub fn new(packet_address: u64) -> Self {
        Self { packet_address, queue_address: 0, id: 0, chosen_workgroups: None }
    }

    /// Sets the `amd_queue_t` and the dispatch id that a kernel gets if it asks for them. Both are zero otherwise.
    pub fn in_queue(self, queue_address: u64, id: u64) -> Self {
        Self { queue_address, id, ..self }
    }

    /// Runs these workgroups alone, starting them in this order. They are numbered along x first, then y, then z.
    pub fn only_workgroups(self, numbers: impl IntoIterator<Item = u64>) -> Self {
        Self { chosen_workgroups: Some(numbers.into_iter().collect()), ..self }
    }
}
