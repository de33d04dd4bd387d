//! The requests of `/dev/kfd` that are answered, and their arguments, after Linux's `kfd_ioctl.h`, and libdrm's types.

use bytemuck::Zeroable;

pub const REQUEST_TYPE: u8 = b'K';

pub const GET_VERSION: u8 = 0x01;
pub const CREATE_QUEUE: u8 = 0x02;
pub const DESTROY_QUEUE: u8 = 0x03;
pub const SET_MEMORY_POLICY: u8 = 0x04;
pub const GET_CLOCK_COUNTERS: u8 = 0x05;
pub const UPDATE_QUEUE: u8 = 0x07;
pub const CREATE_EVENT: u8 = 0x08;
pub const DESTROY_EVENT: u8 = 0x09;
pub const SET_EVENT: u8 = 0x0a;
pub const RESET_EVENT: u8 = 0x0b;
pub const WAIT_EVENTS: u8 = 0x0c;
pub const SET_SCRATCH_BACKING_VA: u8 = 0x11;
pub const GET_TILE_CONFIG: u8 = 0x12;
pub const SET_TRAP_HANDLER: u8 = 0x13;
pub const GET_PROCESS_APERTURES_NEW: u8 = 0x14;
pub const ACQUIRE_VM: u8 = 0x15;
pub const ALLOC_MEMORY_OF_GPU: u8 = 0x16;
pub const FREE_MEMORY_OF_GPU: u8 = 0x17;
pub const MAP_MEMORY_TO_GPU: u8 = 0x18;
pub const UNMAP_MEMORY_FROM_GPU: u8 = 0x19;
pub const SET_CU_MASK: u8 = 0x1a;
pub const GET_DMABUF_INFO: u8 = 0x1c;
pub const IMPORT_DMABUF: u8 = 0x1d;
pub const ALLOC_QUEUE_GWS: u8 = 0x1e;
pub const SVM: u8 = 0x20;
pub const SET_XNACK_MODE: u8 = 0x21;
pub const AVAILABLE_MEMORY: u8 = 0x23;
pub const EXPORT_DMABUF: u8 = 0x24;
pub const RUNTIME_ENABLE: u8 = 0x25;

pub const QUEUE_TYPE_AQL: u32 = 2;
pub const EVENT_TYPE_SIGNAL: u32 = 0;
pub const SIGNAL_EVENT_LIMIT: u32 = 4096;
pub const WAIT_COMPLETE: u32 = 0;
pub const WAIT_TIMEOUT: u32 = 1;
pub const MEMORY_VRAM: u32 = 1;
pub const MEMORY_USERPTR: u32 = 4;
pub const SVM_SET_ATTRIBUTES: u32 = 0;
pub const PAGE_BYTES: u64 = 4096;

// These are libdrm's.
pub const EXPORT_AS_DMABUF: i32 = 2;
pub const GEM_MMAP: u64 = 1;
pub const VA_MAP: u32 = 1;
pub const VA_UNMAP: u32 = 2;

#[repr(C)]
pub struct CreateQueue {
    pub ring: u64,
    pub write_index: u64,
    pub read_index: u64,
    pub doorbell_offset: u64,
    pub ring_bytes: u32,
    pub gpu_id: u32,
    pub kind: u32,
    _percentage_and_priority: [u32; 2],
    pub queue_id: u32,
}

#[repr(C)]
pub struct ClockCounters {
    pub gpu: u64,
    pub cpu: u64,
    pub system: u64,
    pub system_frequency: u64,
}

#[repr(C)]
pub struct Apertures {
    pub lds: [u64; 2],
    pub scratch: [u64; 2],
    pub global: [u64; 2],
    pub gpu_id: u32,
}

#[repr(C)]
pub struct GetApertures {
    pub apertures: *mut Apertures,
    pub count: u32,
}

#[repr(C)]
pub struct CreateEvent {
    /// In: the handle of the mailbox page, the first time. Out: not zero if the event has a mailbox.
    pub page: u64,
    pub trigger_data: u32,
    pub kind: u32,
    pub auto_reset: u32,
    _node: u32,
    pub event_id: u32,
    pub slot: u32,
}

#[repr(C)]
pub struct EventData {
    pub last_age: u64,
    _exception: [u64; 4],
    pub event_id: u32,
}

#[repr(C)]
pub struct WaitEvents {
    pub events: *mut EventData,
    pub count: u32,
    pub wait_for_all: u32,
    pub timeout_ms: u32,
    pub result: u32,
}

#[repr(C)]
pub struct AllocateMemory {
    pub address: u64,
    pub bytes: u64,
    pub handle: u64,
    /// In: the host's address, for user memory. Out: the offset at which to map the device.
    pub mmap_offset: u64,
    pub gpu_id: u32,
    pub flags: u32,
}

#[repr(C)]
pub struct MapMemory {
    pub handle: u64,
    _devices: u64,
    pub device_count: u32,
    pub devices_done: u32,
}

#[repr(C)]
pub struct AvailableMemory {
    pub bytes: u64,
    pub gpu_id: u32,
}

#[repr(C)]
pub struct ExportDmabuf {
    pub handle: u64,
    _flags: u32,
    pub dmabuf: i32,
}

#[repr(C)]
pub struct DmabufInfo {
    pub bytes: u64,
    _metadata: u64,
    pub metadata_bytes: u32,
    pub gpu_id: u32,
    pub flags: u32,
    pub dmabuf: i32,
}

#[repr(C)]
pub struct ImportDmabuf {
    pub address: u64,
    pub handle: u64,
    _gpu_id: u32,
    pub dmabuf: i32,
}

/// libdrm's `amdgpu_bo_import_result`.
#[repr(C)]
pub struct Imported {
    pub handle: u64,
    pub bytes: u64,
}

/// Its attributes follow it.
#[repr(C)]
pub struct Svm {
    pub address: u64,
    pub bytes: u64,
    pub operation: u32,
    pub attribute_count: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct SvmAttribute {
    pub kind: u32,
    pub value: u32,
}

/// The start of libdrm's `amdgpu_gpu_info`.
#[repr(C)]
#[derive(Zeroable)]
pub struct GpuInfo {
    pub _identity: [u32; 3],
    pub family_id: u32,
    pub _flags_and_clocks: [u64; 3],
    pub _shape: [u32; 8],
    pub counter_khz: u32,
}
