//! Makes `rocprofiler_configure` visible, where that is the only sure way to get the runtime's API table.
//!
//! The symbol makes ROCr load rocprofiler-sdk, which costs time and aborts where it cannot start. So `OnLoad` is used
//! wherever it works. A runtime that is opened later, as Python's are, is always reached through `OnLoad`.

use std::ffi::CString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use crate::core::guard::shielded;
use crate::core::process;

/// The SDK aborts if this is missing, as it is under WSL.
const TOPOLOGY: &str = "/sys/class/kfd/kfd/topology/nodes";

#[used]
#[unsafe(link_section = ".init_array")]
static OFFER_TOOL: extern "C" fn() = offer_tool;

extern "C" fn offer_tool() {
    shielded(|| {
        if !needs_sdk() {
            return None;
        }
        let tool = process::this_library()?.with_file_name("libomniprobe_sdk.so");
        let tool = CString::new(tool.into_os_string().into_vec()).ok()?;
        // SAFETY: the library is ours, and runs no code when it is loaded.
        Some(unsafe { libc::dlopen(tool.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) })
    });
}

fn needs_sdk() -> bool {
    let libraries = process::loaded_libraries();
    let loaded = |prefix: &[u8]| {
        libraries.iter().find(|path| path.file_name().is_some_and(|name| name.as_bytes().starts_with(prefix)))
    };
    let Some(runtime) = loaded(b"libhsa-runtime64.") else { return false };
    // Once the SDK has a tool of its own, ROCr skips `OnLoad` unless a variable says otherwise.
    let on_load_may_be_skipped = || loaded(b"librocprofiler-sdk.").is_some() || !looks_for_on_load(runtime);
    runtime.with_file_name("librocprofiler-sdk.so.1").exists()
        && on_load_may_be_skipped()
        && Path::new(TOPOLOGY).exists()
}

/// A runtime that looks for tools of our kind has the name of the symbol that marks them.
fn looks_for_on_load(runtime: &Path) -> bool {
    std::fs::read(runtime).is_ok_and(|bytes| memchr::memmem::find(&bytes, b"HSA_AMD_TOOL_PRIORITY").is_some())
}
