//! `omniprobe shadow`: the process of one shadow run. The daemon starts it, with a socket as its input.

use std::os::fd::AsFd;
use std::process::ExitCode;

use rustix::process::{Resource, Rlimit, Signal};

/// Threads beyond these would only wait for memory, which comes one chunk at a time.
const MOST_THREADS: usize = 16;

pub fn run() -> anyhow::Result<ExitCode> {
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    // Its memory is the user's data.
    rustix::process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    let socket = std::io::stdin().as_fd().try_clone_to_owned()?;
    omniprobe_shadow::serve(socket.into(), crate::config::cores().min(MOST_THREADS));
    Ok(ExitCode::SUCCESS)
}
