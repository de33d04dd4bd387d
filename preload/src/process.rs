//! Facts about this process.

use std::os::unix::ffi::OsStrExt;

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
