//! What a caller asks the GPU to run.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use omniprobe_isa::Watcher;
use omniprobe_transport::Probes;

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

impl DispatchPacket {
    /// The size of the grid, in workgroups. A last, partial one counts.
    pub fn workgroups(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.grid[axis].div_ceil(self.workgroup[axis].max(1).into()))
    }
}

/// One launch of a kernel.
#[derive(Clone, Debug)]
pub struct Launch {
    pub(crate) packet_address: u64,
    pub(crate) queue_address: u64,
    pub(crate) id: u64,
    pub(crate) chosen_workgroups: Option<Vec<u64>>,
    pub(crate) kept_records: Option<Probes>,
    pub(crate) watcher: Option<OwnWatcher>,
}

#[derive(Clone)]
pub(crate) struct OwnWatcher(pub Arc<dyn Watcher + RefUnwindSafe>);

impl fmt::Debug for OwnWatcher {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a watcher")
    }
}

impl Launch {
    /// The launch that the [`DispatchPacket`] at this address describes. Kernels read their packet, so it has to lie in
    /// the GPU's memory.
    pub fn new(packet_address: u64) -> Self {
        Self { packet_address, queue_address: 0, id: 0, chosen_workgroups: None, kept_records: None, watcher: None }
    }

    /// Sets the `amd_queue_t` and the dispatch id that a kernel gets if it asks for them. Both are zero otherwise.
    pub fn in_queue(self, queue_address: u64, id: u64) -> Self {
        Self { queue_address, id, ..self }
    }

    /// For an observed kernel: hands the records of these probes to a [`Runner`](crate::Runner), with a tag of 0. The
    /// launch then needs no descriptor and no rings.
    pub fn keeping_records(self, probes: Probes) -> Self {
        Self { kept_records: Some(probes), ..self }
    }

    /// Shows `watcher` each access to global memory before it happens.
    pub fn watched_by(self, watcher: Arc<dyn Watcher + RefUnwindSafe>) -> Self {
        Self { watcher: Some(OwnWatcher(watcher)), ..self }
    }

    /// Runs these workgroups alone, starting them in this order. They are numbered along x first, then y, then z.
    pub fn only_workgroups(self, numbers: impl IntoIterator<Item = u64>) -> Self {
        Self { chosen_workgroups: Some(numbers.into_iter().collect()), ..self }
    }
}
