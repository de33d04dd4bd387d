//! The few types and constants of the CUDA driver API that are used, as `cuda.h` has them.

use std::ffi::c_void;

/// `CUresult`.
pub type Status = i32;

pub const SUCCESS: Status = 0;
pub const INVALID_VALUE: Status = 1;
pub const NOT_INITIALIZED: Status = 3;
pub const NOT_FOUND: Status = 500;
pub const NOT_READY: Status = 600;

/// Any of the driver's opaque pointers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Handle(pub usize);

impl Handle {
    pub const NULL: Self = Self(0);
    pub const PER_THREAD_STREAM: Self = Self(2);
    const LEGACY_STREAM: Self = Self(1);

    pub fn is_legacy_stream(self) -> bool {
        matches!(self, Self::NULL | Self::LEGACY_STREAM)
    }
}

/// `kernelParams` or `extra`.
pub type Pointers = *mut *mut c_void;

pub const EXTRA_BUFFER_POINTER: usize = 1;
pub const EXTRA_BUFFER_SIZE: usize = 2;

pub const LEGACY_STREAM_FLAG: u64 = 1;
pub const PER_THREAD_STREAM_FLAG: u64 = 2;
pub const STREAM_NON_BLOCKING: u32 = 1;
pub const EVENT_WITHOUT_TIME: u32 = 2;
pub const CAPTURE_MODE_RELAXED: i32 = 2;
pub const HOST_REGISTER_DEVICE_MAP: u32 = 2;

pub const DEVICE_CLOCK_RATE: i32 = 13;
pub const DEVICE_MULTIPROCESSORS: i32 = 16;
pub const DEVICE_MAJOR: i32 = 75;
pub const DEVICE_MINOR: i32 = 76;

pub const FUNCTION_MAX_THREADS: i32 = 0;
pub const FUNCTION_SHARED_BYTES: i32 = 1;
pub const FUNCTION_REGISTERS: i32 = 4;
pub const FUNCTION_PTX_VERSION: i32 = 5;
pub const FUNCTION_BINARY_VERSION: i32 = 6;
/// The limit on dynamic shared memory, the carve-out, and the five for clusters.
pub const FUNCTION_SETTINGS: [i32; 7] = [8, 9, 11, 12, 13, 14, 15];

pub const JIT_MAX_REGISTERS: i32 = 0;
pub const JIT_ERROR_LOG: i32 = 5;
pub const JIT_ERROR_LOG_BYTES: i32 = 6;
pub const JIT_INPUT_PTX: i32 = 1;

pub const NODE_KERNEL: i32 = 0;
pub const NODE_GRAPH: i32 = 4;
/// Kernels, copies, fills, host functions, child graphs, empty nodes, and the waits for and records of events.
pub const COPYABLE_NODES: std::ops::RangeInclusive<i32> = 0..=7;
pub const NODE_CONDITIONAL: i32 = 13;
pub const NODE_DEVICE_UPDATABLE: i32 = 13;
pub const INSTANTIATE_DEVICE_LAUNCH: u64 = 4;

/// The grid, the block and the bytes of dynamic shared memory, in the order in which all the driver's structs have
/// them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
}

/// `CUlaunchConfig`.
#[repr(C)]
pub struct LaunchConfig {
    pub shape: Shape,
    pub stream: Handle,
    pub attributes: *const LaunchAttribute,
    pub attribute_count: u32,
}

/// `CUlaunchAttribute`. A program sets only as much of the value as the attribute uses.
#[repr(C)]
pub struct LaunchAttribute {
    pub id: u32,
    padding: u32,
    pub value: [std::mem::MaybeUninit<u32>; 16],
}

/// `CUDA_KERNEL_NODE_PARAMS_v2`; the first version ends before `kernel`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct KernelNode {
    pub function: Handle,
    pub shape: Shape,
    pub parameters: Pointers,
    pub extra: Pointers,
    pub kernel: Handle,
    pub context: Handle,
}

/// The start of `CUgraphNodeParams`.
#[repr(C)]
pub struct NodeParameters {
    pub kind: i32,
    reserved: [i32; 3],
    pub kernel: KernelNode,
}

/// What the runtime hands the driver in place of a fatbin.
#[repr(C)]
pub struct FatbinWrapper {
    pub magic: u32,
    pub version: u32,
    pub fatbin: *const u8,
    /// In version 2, the fatbins that were linked into `fatbin`, up to a null pointer.
    pub parts: *const *const u8,
}

pub const WRAPPER_MAGIC: u32 = 0x4662_43b1;
