//! Gets the HSA API table from rocprofiler-sdk, and hands it to the preload.
//!
//! This is a library of its own because ROCr aborts a process in which `rocprofiler_configure` is visible and the SDK
//! is missing. The preload opens it only where the SDK is installed.

use std::ffi::{CStr, c_char, c_int, c_void};

const HSA_TABLE: c_int = 1;

type TableCallback = unsafe extern "C" fn(c_int, u64, u64, *const *mut c_void, u64, *mut c_void);

/// The start of `rocprofiler_client_id_t`: its size, then the tool's name. Releases before ROCm 7 have no size.
#[repr(C)]
pub struct ClientId {
    size_or_name: usize,
    name: *const c_char,
}

/// `rocprofiler_tool_configure_result_t`.
#[repr(C)]
pub struct Configuration {
    size: usize,
    initialize: extern "C" fn(*mut c_void, *mut c_void) -> c_int,
    finalize: extern "C" fn(*mut c_void),
    data: usize,
}

/// # Safety
/// `id` is null, or the SDK's record of this tool.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rocprofiler_configure(
    _version: u32,
    _runtime: *const c_char,
    _priority: u32,
    id: *mut ClientId,
) -> *const Configuration {
    static CONFIGURATION: Configuration =
        Configuration { size: size_of::<Configuration>(), initialize, finalize, data: 0 };
    // SAFETY: the SDK is loaded with global visibility before it calls this, and the type is its header's.
    unsafe {
        let register: Option<unsafe extern "C" fn(TableCallback, c_int, *mut c_void) -> c_int> =
            std::mem::transmute(find(c"rocprofiler_at_intercept_table_registration"));
        if register.is_none_or(|register| register(on_table, HSA_TABLE, std::ptr::null_mut()) != 0) {
            return std::ptr::null();
        }
        if let Some(id) = id.as_mut().filter(|id| (size_of::<ClientId>()..4096).contains(&id.size_or_name)) {
            id.name = c"omniprobe".as_ptr();
        }
    }
    &CONFIGURATION
}

extern "C" fn initialize(_finalizer: *mut c_void, _data: *mut c_void) -> c_int {
    0
}

/// The preload's own exit handler does what there is to do, and its hooks must outlast the SDK.
extern "C" fn finalize(_data: *mut c_void) {}

unsafe extern "C" fn on_table(
    kind: c_int,
    _version: u64,
    _instance: u64,
    tables: *const *mut c_void,
    count: u64,
    _data: *mut c_void,
) {
    // SAFETY: the preload exports the function with this type, and the SDK passes `count` tables.
    unsafe {
        let attach: Option<unsafe extern "C" fn(*mut c_void)> = std::mem::transmute(find(c"omniprobe_attach_hsa"));
        if let Some(attach) = attach.filter(|_| kind == HSA_TABLE && count > 0) {
            attach(*tables);
        }
    }
}

fn find(name: &CStr) -> *mut c_void {
    // SAFETY: the name is a C string.
    unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }
}
