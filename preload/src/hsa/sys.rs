//! HSA's types and the places of its functions in the API table. An end-to-end test holds them against the headers.

use std::ffi::{c_char, c_void};

pub type Status = u32;
pub const SUCCESS: Status = 0;
pub const ERROR: Status = 0x1000;

/// An agent, signal, memory pool, executable or loaded code object.
pub type Handle = u64;

pub const SYSTEM_INFO_TIMESTAMP_FREQUENCY: u32 = 3;
pub const AGENT_INFO_NAME: u32 = 0;
pub const AGENT_INFO_PROFILE: u32 = 4;
pub const AGENT_INFO_WAVEFRONT_SIZE: u32 = 6;
pub const AGENT_INFO_DEVICE: u32 = 17;
pub const AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY: u32 = 0xa003;
pub const AMD_AGENT_INFO_TIMESTAMP_FREQUENCY: u32 = 0xa016;
pub const AMD_AGENT_INFO_HDP_FLUSH: u32 = 0xa00e;
pub const DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT: u32 = 0;
pub const EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT: u32 = 22;
pub const DEVICE_TYPE_CPU: u32 = 0;
pub const DEVICE_TYPE_GPU: u32 = 1;
pub const QUEUE_TYPE_COOPERATIVE: u32 = 2;
pub const PACKET_TYPE_VENDOR_SPECIFIC: u16 = 0;
pub const PACKET_TYPE_INVALID: u16 = 1;
pub const PACKET_TYPE_KERNEL_DISPATCH: u16 = 2;
pub const PACKET_TYPE_BARRIER_AND: u16 = 3;
pub const PACKET_HEADER_BARRIER: u16 = 8;
pub const PACKET_HEADER_SCACQUIRE_FENCE_SCOPE: u16 = 9;
pub const PACKET_HEADER_SCRELEASE_FENCE_SCOPE: u16 = 11;
pub const FENCE_SCOPE_SYSTEM: u16 = 2;
pub const SIGNAL_CONDITION_EQ: u32 = 0;
pub const SIGNAL_CONDITION_NE: u32 = 1;
pub const SIGNAL_CONDITION_LT: u32 = 2;
pub const SIGNAL_CONDITION_GTE: u32 = 3;
pub const WAIT_STATE_BLOCKED: u32 = 0;
pub const EXTENSION_AMD_LOADER: u16 = 0x201;
pub const AMD_EXT_API_TABLE_MAJOR_VERSION: u32 = 2;
pub const AMD_SIGNAL_AMD_GPU_ONLY: u64 = 1;
pub const AMD_QUEUE_PRIORITY_NORMAL: u32 = 1;
pub const AMD_SEGMENT_GLOBAL: u32 = 0;
pub const AMD_MEMORY_POOL_INFO_SEGMENT: u32 = 0;
pub const AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS: u32 = 1;
pub const AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED: u32 = 5;
pub const AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT: u32 = 1;
pub const AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED: u32 = 2;
pub const AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED: u32 = 4;
pub const AMD_AGENT_MEMORY_POOL_INFO_ACCESS: u32 = 0;
pub const AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED: u32 = 0;
pub const ACCESS_PERMISSION_NONE: u32 = 0;
pub const EXT_POINTER_TYPE_HSA: u32 = 1;
pub const EXT_POINTER_TYPE_IPC: u32 = 4;
pub const VEN_AMD_LOADER_CODE_OBJECT_STORAGE_TYPE_MEMORY: u32 = 2;
pub const VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_TYPE: u32 = 4;
pub const VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_BASE: u32 = 5;
pub const VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_SIZE: u32 = 6;
pub const VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_DELTA: u32 = 8;
pub const VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_BASE: u32 = 9;
pub const VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_SIZE: u32 = 10;
pub const VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI_LENGTH: u32 = 11;
pub const VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI: u32 = 12;

/// The start of each table. `size` counts bytes, this header included.
#[repr(C)]
pub struct TableVersion {
    pub major: u32,
    pub size: u32,
    step: u32,
    reserved: u32,
}

#[repr(C)]
pub struct ApiTable {
    version: TableVersion,
    pub core: *mut TableVersion,
    pub extension: *mut TableVersion,
}

/// A kernel dispatch packet. Every other packet has the same size, header and completion signal.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Packet {
    pub header: u16,
    pub setup: u16,
    pub workgroup_size: [u16; 3],
    pub reserved0: u16,
    pub grid_size: [u32; 3],
    pub private_segment_size: u32,
    pub group_segment_size: u32,
    pub kernel_object: u64,
    pub kernarg_address: u64,
    pub reserved2: u64,
    pub completion_signal: Handle,
}

/// `hsa_amd_queue_create_desc_t`, version 1, with the parameters of a compute queue.
#[repr(C)]
pub struct QueueDescription {
    pub version: u16,
    flags: u16,
    pub engine: u8,
    pub size_in_bytes: u32,
    pub priority: u32,
    pub callback: *mut c_void,
    pub callback_data: *mut c_void,
    pub queue: *mut Queue,
    pub cu_mask: *const u32,
    pub kind: u32,
    pub private_segment_size: u32,
    pub cu_mask_bits: u32,
    reserved: [u32; 9],
}

/// The start of `amd_signal_t`.
#[repr(C)]
pub struct Signal {
    kind: i64,
    value: i64,
    /// Where a kernel writes before it interrupts the host; 0 for a signal that is polled.
    pub mailbox: u64,
}

/// `hsa_amd_pointer_info_t`, as far as the owner.
#[derive(Default)]
#[repr(C)]
pub struct PointerInfo {
    pub size: u32,
    pub kind: u32,
    pub agent_address: u64,
    pub host_address: u64,
    pub bytes: u64,
    pub user_data: u64,
    pub owner: Handle,
}

/// The size of `amd_queue_t`, which begins with a [`Queue`].
pub const WHOLE_QUEUE_BYTES: usize = 256;

/// The start of `hsa_queue_t`.
#[repr(C)]
pub struct Queue {
    kind: u32,
    features: u32,
    pub base_address: *mut Packet,
    pub doorbell_signal: Handle,
    /// In packets.
    pub size: u32,
}

pub type PacketWriter = unsafe extern "C" fn(*const Packet, u64);
pub type PacketHandler = unsafe extern "C" fn(*const Packet, u64, u64, *mut c_void, PacketWriter);
pub type QueueCreate =
    unsafe extern "C" fn(Handle, u32, u32, *mut c_void, *mut c_void, u32, u32, *mut *mut Queue) -> Status;
pub type TakeSlots = unsafe extern "C" fn(*const Queue, u64) -> u64;
pub type Visitor = unsafe extern "C" fn(Handle, *mut c_void) -> Status;
pub type GetInfo = unsafe extern "C" fn(Handle, u32, *mut c_void) -> Status;
type ObjectVisitor = unsafe extern "C" fn(Handle, Handle, *mut c_void) -> Status;

/// The start of `hsa_ven_amd_loader_1_01_pfn_t`.
#[derive(Default)]
#[repr(C)]
pub struct LoaderTable {
    queries: [usize; 3],
    pub iterate_loaded_code_objects: Option<unsafe extern "C" fn(Handle, ObjectVisitor, *mut c_void) -> Status>,
    pub loaded_code_object_get_info: Option<GetInfo>,
}

/// A function's place in a table.
pub struct Slot<F> {
    index: usize,
    signature: std::marker::PhantomData<F>,
}

impl<F: Copy> Slot<F> {
    /// The entry, unless the table is too old to have it.
    ///
    /// # Safety
    /// `table` is the runtime's table of the slot's kind.
    pub unsafe fn locate(&self, table: *mut TableVersion) -> Option<*mut Option<F>> {
        let end = size_of::<TableVersion>() + (self.index + 1) * size_of::<usize>();
        // SAFETY: the table is as long as it says.
        unsafe { (end <= (*table).size as usize).then(|| table.add(1).cast::<Option<F>>().add(self.index)) }
    }
}

/// Declares a module of slots, and in it a struct that holds the functions as they were before they were hooked.
macro_rules! table {
    ($module:ident { $($index:literal $name:ident: $signature:ty;)* }) => {
        #[allow(non_upper_case_globals, dead_code, reason = "the names are the headers', and only some are hooked")]
        pub mod $module {
            use super::*;
            $(pub const $name: Slot<$signature> = Slot { index: $index, signature: std::marker::PhantomData };)*

            pub struct Functions { $(pub $name: $signature,)* }

            impl Functions {
                /// # Safety
                /// `table` is the runtime's table of this kind.
                pub unsafe fn read(table: *mut TableVersion) -> Option<Self> {
                    // SAFETY: the caller vouches for the table, and each slot has its function's type.
                    unsafe { Some(Self { $($name: (*$name.locate(table)?)?,)* }) }
                }
            }
        }
    };
}

table!(core {
    2 hsa_system_get_info: unsafe extern "C" fn(u32, *mut c_void) -> Status;
    5 hsa_iterate_agents: unsafe extern "C" fn(Visitor, *mut c_void) -> Status;
    6 hsa_agent_get_info: GetInfo;
    7 hsa_queue_create: QueueCreate;
    9 hsa_queue_destroy: unsafe extern "C" fn(*mut Queue) -> Status;
    11 hsa_queue_load_read_index_scacquire: unsafe extern "C" fn(*const Queue) -> u64;
    14 hsa_queue_load_write_index_relaxed: unsafe extern "C" fn(*const Queue) -> u64;
    21 hsa_queue_add_write_index_scacq_screl: TakeSlots;
    22 hsa_queue_add_write_index_scacquire: TakeSlots;
    23 hsa_queue_add_write_index_relaxed: TakeSlots;
    24 hsa_queue_add_write_index_screlease: TakeSlots;
    35 hsa_memory_copy: unsafe extern "C" fn(u64, u64, usize) -> Status;
    37 hsa_signal_create: unsafe extern "C" fn(i64, u32, *const Handle, *mut Handle) -> Status;
    40 hsa_signal_load_scacquire: unsafe extern "C" fn(Handle) -> i64;
    42 hsa_signal_store_screlease: unsafe extern "C" fn(Handle, i64);
    44 hsa_signal_wait_scacquire: unsafe extern "C" fn(Handle, u32, i64, u64, u32) -> i64;
    84 hsa_executable_destroy: unsafe extern "C" fn(Handle) -> Status;
    86 hsa_executable_freeze: unsafe extern "C" fn(Handle, *const c_void) -> Status;
    93 hsa_executable_symbol_get_info: GetInfo;
    98 hsa_system_get_major_extension_table: unsafe extern "C" fn(u16, u16, usize, *mut LoaderTable) -> Status;
    116 hsa_code_object_reader_create_from_memory: unsafe extern "C" fn(*const u8, usize, *mut Handle) -> Status;
    118 hsa_executable_create_alt: unsafe extern "C" fn(u32, u32, *const c_char, *mut Handle) -> Status;
    120 hsa_executable_load_agent_code_object: unsafe extern "C" fn(Handle, Handle, Handle, *const c_char, *mut Handle) -> Status;
    122 hsa_executable_get_symbol_by_name: unsafe extern "C" fn(Handle, *const c_char, *const Handle, *mut Handle) -> Status;
});

table!(extension {
    2 hsa_amd_profiling_set_profiler_enabled: unsafe extern "C" fn(*mut Queue, i32) -> Status;
    4 hsa_amd_profiling_get_dispatch_time: unsafe extern "C" fn(Handle, Handle, *mut [u64; 2]) -> Status;
    10 hsa_amd_queue_cu_set_mask: unsafe extern "C" fn(*mut Queue, u32, *const u32) -> Status;
    11 hsa_amd_memory_pool_get_info: GetInfo;
    12 hsa_amd_agent_iterate_memory_pools: unsafe extern "C" fn(Handle, Visitor, *mut c_void) -> Status;
    13 hsa_amd_memory_pool_allocate: unsafe extern "C" fn(Handle, usize, u32, *mut u64) -> Status;
    14 hsa_amd_memory_pool_free: unsafe extern "C" fn(u64) -> Status;
    15 hsa_amd_memory_async_copy: unsafe extern "C" fn(u64, Handle, u64, Handle, usize, u32, *const Handle, Handle) -> Status;
    18 hsa_amd_agent_memory_pool_get_info: unsafe extern "C" fn(Handle, Handle, u32, *mut u32) -> Status;
    19 hsa_amd_agents_allow_access: unsafe extern "C" fn(u32, *const Handle, *const u32, u64) -> Status;
    22 hsa_amd_memory_lock: unsafe extern "C" fn(u64, usize, *const Handle, i32, *mut u64) -> Status;
    23 hsa_amd_memory_unlock: unsafe extern "C" fn(u64) -> Status;
    24 hsa_amd_memory_fill: unsafe extern "C" fn(u64, u32, usize) -> Status;
    28 hsa_amd_pointer_info: unsafe extern "C" fn(u64, *mut PointerInfo, *const c_void, *mut u32, *mut c_void) -> Status;
    33 hsa_amd_signal_create: unsafe extern "C" fn(i64, u32, *const Handle, u64, *mut Handle) -> Status;
    37 hsa_amd_queue_intercept_create: QueueCreate;
    38 hsa_amd_queue_intercept_register: unsafe extern "C" fn(*mut Queue, PacketHandler, *mut c_void) -> Status;
    39 hsa_amd_queue_set_priority: unsafe extern "C" fn(*mut Queue, u32) -> Status;
    42 hsa_amd_memory_lock_to_pool: unsafe extern "C" fn(u64, usize, *const Handle, i32, Handle, u32, *mut u64) -> Status;
    46 hsa_amd_svm_attributes_set: unsafe extern "C" fn(u64, usize, *mut c_void, usize) -> Status;
    56 hsa_amd_vmem_address_free: unsafe extern "C" fn(u64, usize) -> Status;
    59 hsa_amd_vmem_map: unsafe extern "C" fn(u64, usize, usize, Handle, u64) -> Status;
    60 hsa_amd_vmem_unmap: unsafe extern "C" fn(u64, usize) -> Status;
    62 hsa_amd_vmem_get_access: unsafe extern "C" fn(u64, *mut u32, Handle) -> Status;
});

// Only runtimes from ROCm 10 on have these in the extension table.
table!(recent {
    86 hsa_amd_queue_create: unsafe extern "C" fn(Handle, *mut QueueDescription, u32) -> Status;
});
