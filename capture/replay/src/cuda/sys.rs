//! NVIDIA's driver, opened at run time, and the parts of `cuda.h` that a replay uses.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::mem::ManuallyDrop;

use anyhow::anyhow;
use libloading::Library;

/// A context, stream, event, module or function.
pub type Handle = usize;

pub const DEVICE_MAJOR: i32 = 75;
pub const DEVICE_MINOR: i32 = 76;
pub const LIMIT_STACK_SIZE: i32 = 0;
pub const HOST_REGISTER_DEVICE_MAP: u32 = 2;
pub const GRANULARITY_MINIMUM: i32 = 0;
pub const FUNCTION_MAX_THREADS: i32 = 0;
pub const FUNCTION_MAX_DYNAMIC_SHARED_BYTES: i32 = 8;
pub const FUNCTION_CARVEOUT: i32 = 9;
pub const FUNCTION_CLUSTER_WIDTH: i32 = 11;
pub const FUNCTION_NON_PORTABLE_CLUSTERS: i32 = 14;
pub const LAUNCH_COOPERATIVE: u32 = 2;
pub const LAUNCH_CLUSTER_SIZE: u32 = 4;
pub const LAUNCH_CLUSTER_POLICY: u32 = 5;
pub const ILLEGAL_ADDRESS: i32 = 700;
const LOCATION_DEVICE: i32 = 1;

/// `CUmemAllocationProp`.
#[derive(Default)]
#[repr(C)]
pub struct Properties {
    kind: i32,
    handle_types: i32,
    location: [i32; 2],
    unused: [u64; 2],
}

impl Properties {
    pub fn on_device(device: i32) -> Self {
        const PINNED: i32 = 1;
        Self { kind: PINNED, location: [LOCATION_DEVICE, device], ..Self::default() }
    }
}

/// `CUmemAccessDesc`.
#[repr(C)]
pub struct Access {
    location: [i32; 2],
    flags: i32,
}

impl Access {
    pub fn for_device(device: i32) -> Self {
        const READ_WRITE: i32 = 3;
        Self { location: [LOCATION_DEVICE, device], flags: READ_WRITE }
    }
}

/// `CUlaunchAttribute`.
#[derive(Default)]
#[repr(C, align(8))]
pub struct Attribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

impl Attribute {
    pub fn new(id: u32, words: &[u32]) -> Self {
        Self { id, padding: 0, value: std::array::from_fn(|index| words.get(index).copied().unwrap_or(0)) }
    }
}

/// `CUlaunchConfig`.
#[repr(C)]
pub struct LaunchConfig {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub stream: Handle,
    pub attributes: *const Attribute,
    pub attribute_count: u32,
}

#[derive(Debug, thiserror::Error)]
#[error("{function} failed with {name}")]
pub struct Failure {
    function: &'static str,
    pub status: i32,
    /// Such as `CUDA_ERROR_INVALID_VALUE`.
    pub name: String,
}

/// Declares the functions. Those marked `unsafe` take raw pointers, which must be as `cuda.h` asks.
macro_rules! functions {
    ($( $method:ident = $symbol:literal ($($argument:ident: $type:ty),*) $($safety:ident)?; )*) => {
        pub struct Driver {
            error_name: unsafe extern "C" fn(i32, &mut *const c_char) -> i32,
            $($method: unsafe extern "C" fn($($type),*) -> i32,)*
        }

        impl Driver {
            fn find_functions(library: &Library) -> Result<Self, libloading::Error> {
                // SAFETY: the signatures are those of `cuda.h`, and the library is never closed.
                unsafe { Ok(Self { error_name: *library.get("cuGetErrorName")?, $($method: *library.get($symbol)?,)* }) }
            }

            $(pub $($safety)? fn $method(&self, $($argument: $type),*) -> Result<(), Failure> {
                // SAFETY: the functions that take raw pointers are marked unsafe. Handles come from the driver.
                self.check($symbol, unsafe { (self.$method)($($argument),*) })
            })*
        }
    };
}

functions! {
    init = "cuInit"(flags: u32);
    device_count = "cuDeviceGetCount"(count: &mut i32);
    device = "cuDeviceGet"(device: &mut i32, ordinal: i32);
    device_attribute = "cuDeviceGetAttribute"(value: &mut i32, attribute: i32, device: i32);
    retain_context = "cuDevicePrimaryCtxRetain"(context: &mut Handle, device: i32);
    push_context = "cuCtxPushCurrent_v2"(context: Handle);
    limit = "cuCtxGetLimit"(value: &mut usize, limit: i32);
    set_limit = "cuCtxSetLimit"(limit: i32, value: usize);

    create_stream = "cuStreamCreate"(stream: &mut Handle, flags: u32);
    synchronize = "cuStreamSynchronize"(stream: Handle);
    call_host = "cuLaunchHostFunc"(stream: Handle, function: extern "C" fn(usize), data: usize);
    create_event = "cuEventCreate"(event: &mut Handle, flags: u32);
    record_event = "cuEventRecord"(event: Handle, stream: Handle);
    elapsed = "cuEventElapsedTime"(milliseconds: &mut f32, start: Handle, end: Handle);

    granularity = "cuMemGetAllocationGranularity"(bytes: &mut usize, properties: &Properties, option: i32);
    reserve = "cuMemAddressReserve"(address: &mut u64, bytes: u64, alignment: usize, wish: u64, flags: u64);
    create = "cuMemCreate"(memory: &mut u64, bytes: u64, properties: &Properties, flags: u64);
    map = "cuMemMap"(address: u64, bytes: u64, offset: u64, memory: u64, flags: u64);
    set_access = "cuMemSetAccess"(address: u64, bytes: u64, access: &Access, count: usize);
    pin = "cuMemHostRegister_v2"(start: u64, bytes: u64, flags: u32) unsafe;
    pinned_address = "cuMemHostGetDevicePointer_v2"(address: &mut u64, start: u64, flags: u32);
    upload = "cuMemcpyHtoDAsync_v2"(to: u64, from: *const u8, bytes: usize, stream: Handle) unsafe;
    download = "cuMemcpyDtoHAsync_v2"(to: *mut u8, from: u64, bytes: usize, stream: Handle) unsafe;

    load_module = "cuModuleLoadData"(module: &mut Handle, image: *const u8) unsafe;
    function = "cuModuleGetFunction"(function: &mut Handle, module: Handle, name: *const c_char) unsafe;
    variable = "cuModuleGetGlobal_v2"(address: &mut u64, bytes: &mut u64, module: Handle, name: *const c_char) unsafe;
    load_function = "cuFuncLoad"(function: Handle);
    parameter = "cuFuncGetParamInfo"(function: Handle, index: usize, offset: &mut usize, bytes: &mut usize);
    attribute = "cuFuncGetAttribute"(value: &mut i32, attribute: i32, function: Handle);
    set_attribute = "cuFuncSetAttribute"(function: Handle, attribute: i32, value: i32);
    launch = "cuLaunchKernelEx"(
        config: &LaunchConfig, function: Handle, parameters: *mut *const u8, extra: *mut *mut c_void
    ) unsafe;
}

impl Driver {
    pub fn open(path: &OsStr, gpu: &str) -> anyhow::Result<Self> {
        // SAFETY: this process exists to run the library.
        let library = unsafe { Library::new(path) }.map_err(|_| {
            anyhow!(
                "the capture needs an {gpu}, and NVIDIA's driver ({}) cannot be loaded on this machine",
                path.display()
            )
        })?;
        Self::find_functions(&ManuallyDrop::new(library))
            .map_err(|_| anyhow!("NVIDIA's driver is too old; install one for CUDA 12.5 or later"))
    }

    fn check(&self, function: &'static str, status: i32) -> Result<(), Failure> {
        if status == 0 {
            return Ok(());
        }
        let mut name = std::ptr::null();
        // SAFETY: the driver gives a static C string, or leaves the pointer null.
        let name = unsafe {
            (self.error_name)(status, &mut name);
            (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into())
        };
        Err(Failure { function, status, name: name.unwrap_or_else(|| format!("CUDA error {status}")) })
    }
}

/// The value that a function of the driver writes through a pointer.
pub fn get<T: Default>(call: impl FnOnce(&mut T) -> Result<(), Failure>) -> Result<T, Failure> {
    let mut value = T::default();
    call(&mut value)?;
    Ok(value)
}

// The sizes that `cuda.h` gives them.
const _: () = assert!(size_of::<Properties>() == 32 && size_of::<Attribute>() == 72 && size_of::<LaunchConfig>() == 56);
