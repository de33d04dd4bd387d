//! Makes `rocprofiler_configure` visible, where the program's own ROCm has rocprofiler-sdk.
//!
//! A runtime that is opened later, as Python's are, is reached through `OnLoad`.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use crate::guard::shielded;

#[used]
#[unsafe(link_section = ".init_array")]
static OFFER_TOOL: extern "C" fn() = offer_tool;

extern "C" fn offer_tool() {
    shielded(|| {
        loaded_runtime().filter(|runtime| runtime.with_file_name("librocprofiler-sdk.so.1").exists())?;
        let tool = crate::process::this_library()?.with_file_name("libomniprobe_sdk.so");
        let tool = CString::new(tool.into_os_string().into_vec()).ok()?;
        // SAFETY: the library is ours, and runs no code when it is loaded.
        Some(unsafe { libc::dlopen(tool.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) })
    });
}

fn loaded_runtime() -> Option<PathBuf> {
    unsafe extern "C" fn visit(library: *mut libc::dl_phdr_info, _size: usize, found: *mut c_void) -> c_int {
        // SAFETY: the loader passes a record with a name, and `found` is the caller's variable.
        let (name, found) = unsafe { (CStr::from_ptr((*library).dlpi_name), &mut *found.cast::<Option<PathBuf>>()) };
        let path = Path::new(OsStr::from_bytes(name.to_bytes()));
        *found =
            path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"libhsa-runtime64.")).then(|| path.into());
        found.is_some().into()
    }
    let mut found = None::<PathBuf>;
    // SAFETY: `visit` gets the variable that it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}
