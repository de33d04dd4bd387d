//! Starts a daemon for a program that was given this library and some variables, but no launcher.

use std::io::{self, BufRead, BufReader};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::sync::Mutex;

use omniprobe_transport::control::Address;

use crate::guard::lock;

/// The daemon, the socket whose closing tells it to finish, and the process that started it.
static DAEMON: Mutex<Option<(Child, UnixStream, u32)>> = Mutex::new(None);

pub fn start_daemon() -> io::Result<Address> {
    let executable = crate::process::this_library().unwrap_or_default().with_file_name("omniprobe");
    let (lifeline, theirs) = UnixStream::pair()?;
    let mut command = Command::new(&executable);
    command.args(["daemon", "--lifeline"]).env_remove("LD_PRELOAD").stdin(OwnedFd::from(theirs));
    let mut daemon = command.spawn().map_err(|error| {
        io::Error::other(format!(
            "{} does not start ({error}); run the program through omniprobe",
            executable.display()
        ))
    })?;
    drop(command);

    let mut address = String::new();
    BufReader::new(&lifeline).read_line(&mut address)?;
    if address.is_empty() {
        let _ = daemon.wait();
        return Err(io::Error::other("the daemon did not start"));
    }
    *lock(&DAEMON) = Some((daemon, lifeline, std::process::id()));
    Ok(Address(address.trim_end().into()))
}

/// Destructors run after every `atexit` handler, so the vendors' modules have sent their last messages.
#[used]
#[unsafe(link_section = ".fini_array")]
static WAIT_FOR_REPORT: extern "C" fn() = wait_for_report;

extern "C" fn wait_for_report() {
    let Ok(mut daemon) = DAEMON.try_lock() else { return };
    let Some((mut daemon, lifeline, _)) = daemon.take_if(|(.., parent)| *parent == std::process::id()) else { return };
    // A daemon that was given up on may never end.
    if crate::client::existing_client().is_some_and(|client| client.hang_up()) {
        let _ = lifeline.shutdown(std::net::Shutdown::Both);
        let _ = daemon.wait();
    }
}
