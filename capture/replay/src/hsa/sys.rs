//! The HSA runtime's library, opened at run time, and the parts of its headers that a replay uses.

use std::ffi::{OsStr, c_void};
use std::mem::ManuallyDrop;

use anyhow::anyhow;
use libloading::Library;

/// An agent, signal, memory pool, executable or symbol.
pub type Handle = u64;
pub type Visitor = unsafe extern "C" fn(Handle, *mut c_void) -> u32;

pub const SYSTEM_INFO_TIMESTAMP_FREQUENCY: u32 = 3;
pub const AGENT_INFO_NAME: u32 = 0;
pub const AGENT_INFO_PROFILE: u32 = 4;
pub const AGENT_INFO_DEVICE: u32 = 17;
pub const DEVICE_TYPE_CPU: u32 = 0;
pub const EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT: u32 = 22;
pub const QUEUE_TYPE_MULTI: u32 = 0;
pub const QUEUE_TYPE_COOPERATIVE: u32 = 2;
pub const SIGNAL_CONDITION_LT: u32 = 2;
pub const WAIT_STATE_BLOCKED: u32 = 0;
pub const ACCESS_PERMISSION_RW: u32 = 3;
pub const AMD_SEGMENT_GLOBAL: u32 = 0;
pub const AMD_MEMORY_POOL_INFO_SEGMENT: u32 = 0;
pub const AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS: u32 = 1;
pub const AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT: u32 = 1;
pub const AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED: u32 = 4;
/// A kernel dispatch that waits for earlier packets, with fences of system scope on both sides.
pub const DISPATCH_HEADER: u16 = 2 | 1 << 8 | 2 << 9 | 2 << 11;

/// The start of `hsa_queue_t`.
#[repr(C)]
pub struct Queue {
    kind_and_features: u64,
    pub packets: *mut omniprobe_softgpu::DispatchPacket,
    pub doorbell: Handle,
    pub size: u32,
}

/// `hsa_amd_memory_access_desc_t`.
#[repr(C)]
pub struct Access {
    pub permissions: u32,
    pub agent: Handle,
}

/// It stays loaded, since it starts threads.
pub struct Runtime(pub ManuallyDrop<Library>);

impl Runtime {
    pub fn open(path: &OsStr) -> anyhow::Result<Self> {
        // SAFETY: this process exists to run the library.
        let library = unsafe { Library::new(path) }.map_err(|_| {
            anyhow!("{} cannot be loaded; set ROCM_PATH to where ROCm is, or use --emulate", path.display())
        })?;
        Ok(Self(ManuallyDrop::new(library)))
    }
}

/// Calls a function of the runtime, whose signature follows from the types that are given. With no `-> type` it
/// returns a status, and any but success is an error.
macro_rules! call {
    ($runtime:expr, $name:ident($($argument:expr => $type:ty),*) -> $result:ty) => {{
        let runtime: &$crate::hsa::sys::Runtime = &$runtime;
        // SAFETY: each use gives the types that the function's header has, and pointers to what it reads and writes.
        #[allow(clippy::macro_metavars_in_unsafe, reason = "the arguments are plain values")]
        let result = unsafe { runtime.0.get::<unsafe extern "C" fn($($type),*) -> $result>(stringify!($name))?($($argument),*) };
        result
    }};
    ($runtime:expr, $name:ident($($argument:expr => $type:ty),*)) => {{
        let status = call!($runtime, $name($($argument => $type),*) -> u32);
        anyhow::ensure!(status == 0, "{} failed with status {status:#x}", stringify!($name));
    }};
}
pub(super) use call;

/// A visitor whose data is a `Vec<Handle>`.
pub unsafe extern "C" fn collect(handle: Handle, list: *mut c_void) -> u32 {
    // SAFETY: each caller passes its own vector, and waits.
    unsafe { (*list.cast::<Vec<Handle>>()).push(handle) };
    0
}
