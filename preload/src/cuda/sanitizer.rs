//! NVIDIA's Sanitizer API, which patches loaded machine code. Its library is opened at run time.

use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::driver::{Outcome, terminated};
use super::lookup;
use super::sys::Handle;

/// A domain of callbacks, and a callback's number in it.
pub type Event = (u32, u32);

pub const MODULE_LOADED: Event = (3, 9);
pub const MODULE_UNLOADING: Event = (3, 10);
pub const LAUNCH: Event = (5, 1);
pub const NODE_LAUNCH: Event = (10, 4);

const MAX_LIMIT_REACHED: i32 = 10;
const NOT_COMPATIBLE: i32 = 12;

pub type Callback = unsafe extern "C" fn(user: *mut c_void, domain: u32, number: u32, data: *const c_void);

/// The start of `Sanitizer_ResourceModuleData`.
#[repr(C)]
pub struct ModuleData {
    pub context: Handle,
    pub module: Handle,
    pub cubin_bytes: usize,
    pub cubin: *const u8,
}

/// The start of `Sanitizer_LaunchData`.
#[repr(C)]
pub struct LaunchData {
    context: Handle,
    stream: Handle,
    stream_handle: Handle,
    module: Handle,
    pub function: Handle,
    name: *const c_char,
    sizes: [u32; 9],
    grid_id: u64,
    launch: Handle,
}

/// The start of `Sanitizer_GraphNodeLaunchData`. Only a kernel's node has a `launch`.
#[repr(C)]
pub struct NodeData {
    executable: Handle,
    launch_id: u32,
    pub node: Handle,
    pub kind: i32,
    pub launch: LaunchData,
}

/// The process's one subscription. Calls that patch must not overlap.
pub struct Sanitizer {
    subscriber: Handle,
    enable: unsafe extern "C" fn(u32, Handle, u32, u32) -> i32,
    add_patches: unsafe extern "C" fn(*const u8, Handle) -> i32,
    patch_instructions: unsafe extern "C" fn(u32, Handle, *const u8) -> i32,
    patch_module: unsafe extern "C" fn(Handle) -> i32,
    unpatch_module: unsafe extern "C" fn(Handle) -> i32,
    function_place: unsafe extern "C" fn(Handle, *const u8, &mut u64, &mut u64) -> i32,
    set_launch_data: unsafe extern "C" fn(Handle, Handle, Handle, u64) -> i32,
}

fn checked(function: &str, status: i32) -> Outcome<()> {
    if status == 0 { Ok(()) } else { Err(format!("{function} failed with error {status}")) }
}

/// # Safety
/// `F` is a pointer to a function with the signature of `name`.
unsafe fn function<F>(library: *mut c_void, name: &CStr) -> Outcome<F> {
    let address = lookup::find(library, name).ok_or_else(|| format!("the Sanitizer API's library has no {name:?}"))?;
    // SAFETY: the caller vouches for the type.
    Ok(unsafe { std::mem::transmute_copy(&address) })
}

impl Sanitizer {
    /// Opens the library at `path`, for good. It can patch only in contexts that are created later.
    pub fn subscribe(path: &Path, callback: Callback) -> Outcome<Self> {
        let name = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: the name ends with NUL, and the signatures are those of `sanitizer.h`.
        unsafe {
            let library = libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
            if library.is_null() {
                return Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into());
            }
            let mut sanitizer = Self {
                subscriber: Handle::NULL,
                enable: function(library, c"sanitizerEnableCallback")?,
                add_patches: function(library, c"sanitizerAddPatches")?,
                patch_instructions: function(library, c"sanitizerPatchInstructions")?,
                patch_module: function(library, c"sanitizerPatchModule")?,
                unpatch_module: function(library, c"sanitizerUnpatchModule")?,
                function_place: function(library, c"sanitizerGetFunctionPcAndSize")?,
                set_launch_data: function(library, c"sanitizerSetLaunchCallbackData")?,
            };
            let subscribe: unsafe extern "C" fn(&mut Handle, Callback, usize) -> i32 =
                function(library, c"sanitizerSubscribe")?;
            match subscribe(&mut sanitizer.subscriber, callback, 0) {
                0 => Ok(sanitizer),
                MAX_LIMIT_REACHED => Err("another profiler has the driver's only subscription; \
                                          run without torch.profiler, Nsight or compute-sanitizer"
                    .into()),
                NOT_COMPATIBLE => Err(format!("{} does not suit this driver", path.display())),
                status => Err(format!("sanitizerSubscribe failed with error {status}; is another profiler at work?")),
            }
        }
    }

    pub fn enable(&self, (domain, number): Event, is_on: bool) -> Outcome<()> {
        // SAFETY: the subscriber is the library's own.
        checked("sanitizerEnableCallback", unsafe { (self.enable)(is_on.into(), self.subscriber, domain, number) })
    }

    /// Loads the device's callbacks into `context`.
    pub fn add_patches(&self, cubin: &[u8], context: Handle) -> Outcome<()> {
        // SAFETY: this is a whole cubin.
        checked("sanitizerAddPatches", unsafe { (self.add_patches)(cubin.as_ptr(), context) })
    }

    /// Makes each kind of instruction in `module` call the function of that name. It waits for running kernels.
    pub fn patch(&self, module: Handle, calls: impl Iterator<Item = (u32, String)>) -> Outcome<()> {
        for (instruction, name) in calls {
            // SAFETY: the name ends with NUL.
            let status = unsafe { (self.patch_instructions)(instruction, module, terminated(&name).as_ptr()) };
            checked("sanitizerPatchInstructions", status)?;
        }
        // SAFETY: the library checks the handle.
        checked("sanitizerPatchModule", unsafe { (self.patch_module)(module) })
    }

    /// It waits for running kernels.
    pub fn unpatch(&self, module: Handle) -> Outcome<()> {
        // SAFETY: the library checks the handle.
        checked("sanitizerUnpatchModule", unsafe { (self.unpatch_module)(module) })
    }

    /// The address of a function's first instruction.
    pub fn address(&self, module: Handle, name: &[u8]) -> Outcome<u64> {
        let (name, mut address) = ([name, b"\0"].concat(), 0);
        // SAFETY: the name ends with NUL.
        let status = unsafe { (self.function_place)(module, name.as_ptr(), &mut address, &mut 0) };
        checked("sanitizerGetFunctionPcAndSize", status).map(|()| address)
    }

    /// Sets the first argument of the device's callbacks, in a launch that is beginning. Says whether it could.
    pub fn set_orders(&self, launch: &LaunchData, orders: u64) -> bool {
        // SAFETY: the handles are those that the library has just given.
        unsafe { (self.set_launch_data)(launch.launch, launch.function, launch.stream_handle, orders) == 0 }
    }
}
