//! Facts about this process.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use omniprobe_transport::{Process, text};

pub fn describe() -> Process {
    let program = std::env::current_exe().unwrap_or_default();
    Process {
        pid: std::process::id(),
        host: text::from_bytes(rustix::system::uname().nodename().to_bytes()),
        rank: Process::rank_from_environment(),
        program: text::from_bytes(program.as_os_str().as_bytes()),
    }
}

/// `CLOCK_MONOTONIC` in nanoseconds.
pub fn now() -> u64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn this_library() -> Option<PathBuf> {
    // SAFETY: `dladdr` fills in the plain struct, and the name lives as long as this library does.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr(this_library as *const _, &mut info) != 0 && !info.dli_fname.is_null();
        found.then(|| Path::new(OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes())).into())
    }
}
