//! Starts a daemon for a program that was given this library and some variables, but no launcher.

use std::io::{self, BufRead, BufReader};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::sync::Mutex;

use omniprobe_transport::control::Address;

use super::guard::lock;
use super::process;

static DAEMON: Mutex<Option<Daemon>> = Mutex::new(None);

/// It is no child of the program, which may wait for all its children.
pub struct Daemon {
    /// Closing this tells the daemon to finish, and the other end closes when it has.
    lifeline: UnixStream,
    starter: u32,
}

pub fn start_daemon() -> io::Result<Address> {
    let executable = process::this_library().unwrap_or_default().with_file_name("omniprobe");
    let (lifeline, theirs) = UnixStream::pair()?;
    let mut command = Command::new(&executable);
    command.args(["daemon", "--lifeline", "--detach"]).env_remove("LD_PRELOAD").stdin(OwnedFd::from(theirs));
    let mut go_between = command.spawn().map_err(|error| {
        io::Error::other(format!(
            "{} does not start ({error}); run the program through omniprobe",
            executable.display()
        ))
    })?;
    drop(command);
    // This fails if the program has reaped it first.
    let _ = go_between.wait();

    let mut address = String::new();
    BufReader::new(&lifeline).read_line(&mut address)?;
    if address.is_empty() {
        return Err(io::Error::other("the daemon did not start"));
    }
    *lock(&DAEMON) = Some(Daemon { lifeline, starter: std::process::id() });
    Ok(Address(address.trim_end().into()))
}

/// The daemon, if this very process started one.
pub fn take_daemon() -> Option<Daemon> {
    DAEMON.try_lock().ok()?.take_if(|daemon| daemon.starter == std::process::id())
}

impl Daemon {
    /// Waits until the report has been written.
    pub fn finish(mut self) {
        if self.lifeline.shutdown(Shutdown::Write).is_ok() {
            let _ = io::copy(&mut self.lifeline, &mut io::sink());
        }
    }
}
