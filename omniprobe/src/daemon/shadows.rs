//! Starts the process of a shadow run. It is the daemon's child, so that the program never sees it come or go.

use std::os::fd::OwnedFd;
use std::process::Stdio;

use rustix::process::{Resource, Rlimit};
use tokio::process::Command;

/// Linux leaves room for the stack's limit above a process's libraries. With this one they lie far from those of a
/// program that has the usual limit or none, and so from the addresses that the shadow must take.
const STACK_BYTES: u64 = 16 << 40;

/// The process ends when the other end of `socket` closes.
pub fn start(socket: OwnedFd) -> std::io::Result<()> {
    // This still works if the executable has been replaced since the daemon started.
    let mut command = Command::new("/proc/self/exe");
    command.arg0("omniprobe").arg("shadow").stdin(socket).stdout(Stdio::null()).process_group(0);
    let move_libraries = || {
        let limit = rustix::process::getrlimit(Resource::Stack);
        let _ = rustix::process::setrlimit(Resource::Stack, Rlimit { current: Some(STACK_BYTES), ..limit });
        Ok(())
    };
    // SAFETY: the function makes only system calls.
    unsafe { command.pre_exec(move_libraries) };
    let mut child = command.spawn()?;
    tokio::task::spawn_local(async move { child.wait().await });
    Ok(())
}
