//! The signals that are meant for the program, and that must not end the launcher or the daemon.

use std::ffi::c_int;
use std::io;
use std::task::Poll;

use tokio::signal::unix::{Signal, SignalKind, signal};

const CAUGHT: [c_int; 8] = [
    libc::SIGINT,
    libc::SIGTERM,
    libc::SIGHUP,
    libc::SIGQUIT,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGALRM,
    libc::SIGXCPU,
];

pub struct Signals(Vec<(c_int, Signal)>);

impl Signals {
    /// Those that are ignored already, as under `nohup`, stay so: the program must inherit that.
    pub fn catch() -> io::Result<Self> {
        let wanted = CAUGHT.into_iter().filter(|&number| !is_ignored(number));
        wanted.map(|number| Ok((number, signal(SignalKind::from_raw(number))?))).collect::<io::Result<_>>().map(Self)
    }

    pub async fn next(&mut self) -> c_int {
        std::future::poll_fn(|context| {
            let arrived =
                self.0.iter_mut().find_map(|(number, signal)| signal.poll_recv(context).is_ready().then_some(*number));
            arrived.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

/// Makes `number` harmless to this process.
pub fn ignore(number: c_int) {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(number, libc::SIG_IGN) };
}

/// Lets `number` be caught even if the parent ignored it, as shells do for jobs in the background.
pub fn restore_default(number: c_int) {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(number, libc::SIG_DFL) };
}

/// `pid` is a child that has not been waited for, so the number is still its own.
pub fn send(pid: Option<u32>, number: c_int) {
    if let Some(pid) = pid {
        // SAFETY: `kill` takes no pointers.
        unsafe { libc::kill(pid as i32, number) };
    }
}

fn is_ignored(number: c_int) -> bool {
    // SAFETY: with no new action, `sigaction` only fills in the plain struct.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(number, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
