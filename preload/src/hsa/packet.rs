//! The AQL packets that travel through a queue.

use std::ffi::c_void;

use super::sys::{self, Handle, Packet};
use crate::core::launch::Shape;

/// The format of AMD's own dispatch packet, which launches clusters of workgroups. ROCm 7's headers do not have it yet.
const VENDOR_DISPATCH: u8 = 3;
/// `AMD_AQL_FORMAT_INTERCEPT_MARKER`.
const VENDOR_MARKER: u8 = 0xfe;

/// The runtime calls this with a marker, the hardware's queue, and the place that the marker has reached in it.
pub type MarkerHandler = unsafe extern "C" fn(*const Packet, *mut sys::Queue, u64);

/// `amd_aql_intercept_marker_t`: a packet that the runtime takes out on its way to the hardware.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Marker {
    header: u16,
    format: u8,
    reserved: [u8; 5],
    pub handler: Option<MarkerHandler>,
    pub data: [*const c_void; 6],
}

impl Packet {
    /// A barrier that waits for every earlier packet, and for `dependency`, unless that is 0, to reach 0.
    pub fn barrier(dependency: Handle, completion_signal: Handle) -> Self {
        let header = sys::PACKET_TYPE_BARRIER_AND | 1 << sys::PACKET_HEADER_BARRIER;
        bytemuck::cast([header.into(), dependency, 0, 0, 0, 0, 0, completion_signal])
    }

    /// A barrier behind which the host can see all that earlier packets wrote.
    pub fn fence(completion_signal: Handle) -> Self {
        let mut barrier = Self::barrier(0, completion_signal);
        barrier.fence_with_host();
        barrier
    }

    /// A dispatch in one dimension that waits for every earlier packet, and shares its memory with the host.
    pub fn dispatch(kernel_object: u64, kernarg_address: u64, workgroups: u32, workgroup_size: u16) -> Self {
        let mut packet = Self {
            header: sys::PACKET_TYPE_KERNEL_DISPATCH | 1 << sys::PACKET_HEADER_BARRIER,
            setup: 1,
            workgroup_size: [workgroup_size, 1, 1],
            grid_size: [workgroups * u32::from(workgroup_size), 1, 1],
            kernel_object,
            kernarg_address,
            ..Self::default()
        };
        packet.fence_with_host();
        packet
    }

    pub fn marker(handler: MarkerHandler, data: *const c_void) -> Self {
        let header = u64::from(sys::PACKET_TYPE_VENDOR_SPECIFIC) | u64::from(VENDOR_MARKER) << 16;
        bytemuck::cast([header, handler as usize as u64, data as u64, 0, 0, 0, 0, 0])
    }

    pub fn as_marker(&self) -> Option<Marker> {
        // SAFETY: the two have one size, and any bits are valid in a marker's fields.
        self.is_vendors(VENDOR_MARKER).then(|| unsafe { std::mem::transmute::<Self, Marker>(*self) })
    }

    pub fn is_dispatch(&self) -> bool {
        self.header & 0xff == sys::PACKET_TYPE_KERNEL_DISPATCH || self.is_vendor_dispatch()
    }

    /// Such a packet has the fields of a plain dispatch in their usual places, but for its grid.
    pub fn is_vendor_dispatch(&self) -> bool {
        self.is_vendors(VENDOR_DISPATCH)
    }

    fn is_vendors(&self, format: u8) -> bool {
        self.header & 0xff == sys::PACKET_TYPE_VENDOR_SPECIFIC && self.setup as u8 == format
    }

    /// Makes the kernel see what the host wrote, and the host what the kernel wrote.
    pub fn fence_with_host(&mut self) {
        for shift in [sys::PACKET_HEADER_SCACQUIRE_FENCE_SCOPE, sys::PACKET_HEADER_SCRELEASE_FENCE_SCOPE] {
            self.header = self.header & !(3 << shift) | sys::FENCE_SCOPE_SYSTEM << shift;
        }
    }

    /// A dispatch's shape. A last, partial workgroup counts.
    pub fn shape(&self) -> Shape {
        let workgroup_size = self.workgroup_size.map(u32::from);
        let grid = if self.is_vendor_dispatch() {
            let [x, y_and_z, cluster_size] = self.grid_size;
            let (clusters, cluster_size) = ([x, y_and_z & 0xffff, y_and_z >> 16], cluster_size.to_le_bytes());
            std::array::from_fn(|axis| clusters[axis].saturating_mul(cluster_size[axis].into()))
        } else {
            std::array::from_fn(|axis| self.grid_size[axis].div_ceil(workgroup_size[axis].max(1)))
        };
        Shape { grid, workgroup_size, lds_bytes: self.group_segment_size }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dispatch_of_clusters_is_a_dispatch_and_its_grid_counts_workgroups() {
        let mut bytes = [0u8; 64];
        bytes[2] = VENDOR_DISPATCH;
        bytes[4..10].copy_from_slice(&[64, 0, 2, 0, 1, 0]);
        bytes[12..23].copy_from_slice(&[10, 0, 0, 0, 7, 0, 5, 0, 4, 2, 1]);
        let packet: Packet = bytemuck::pod_read_unaligned(&bytes);
        assert!(packet.is_dispatch());
        assert_eq!(packet.shape(), Shape { grid: [40, 14, 5], workgroup_size: [64, 2, 1], lds_bytes: 0 });
        assert!(!Packet::barrier(0, 0).is_dispatch());
    }
}
