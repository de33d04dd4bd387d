//! Runs a command for a limited time. A GPU that hangs must not hang its test.

use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
use rustix::process::{Pid, Signal};

const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// A failure is told by so many of the last lines on stderr.
const TOLD_LINES: usize = 3;

pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Printed {
    /// The last lines on stderr, on one line.
    pub fn last_words(&self) -> String {
        let lines: Vec<_> = self.stderr.lines().map(|line| line.trim().trim_start_matches("omniprobe: ")).collect();
        lines[lines.len().saturating_sub(TOLD_LINES)..].join(" | ")
    }
}

/// Fails unless `command` succeeds within `limit`.
pub fn run(command: &mut Command, limit: Duration) -> anyhow::Result<Printed> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    // In a group of its own, all that it starts can be killed. Ctrl-C then misses it, so it is told of our end.
    command.process_group(0).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    // SAFETY: this is one system call, which may be made between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::set_parent_process_death_signal(Some(Signal::TERM))?)) };
    let (mut child, start) = (command.spawn()?, Instant::now());
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if start.elapsed() >= limit {
            // It is not waited for, since a process that is stuck in a GPU's driver may never end.
            rustix::process::kill_process_group(Pid::from_child(&child), Signal::KILL)?;
            bail!("it did not end within {} s; on a slow machine, raise --time-limit", limit.as_secs());
        }
        std::thread::sleep(POLL_INTERVAL);
    };
    let printed = Printed { stdout: read(stdout)?, stderr: read(stderr)? };
    ensure!(status.success(), "{status}: {}", printed.last_words());
    Ok(printed)
}

fn read(mut file: std::fs::File) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
