//! The socket, on stdin, between a daemon and whoever started it.
//!
//! The daemon sends its address and a newline when it is ready, then one byte for each signal that it gets. The other
//! side closes it when the program has ended. If a signal ended it, that signal's number comes first, as one byte.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use omniprobe_transport::control::Address;

pub struct Lifeline(UnixStream);

impl Lifeline {
    pub fn from_stdin() -> io::Result<Self> {
        Ok(Self(std::io::stdin().as_fd().try_clone_to_owned()?.into()))
    }

    pub(super) fn announce(mut self, address: &Address) -> io::Result<tokio::net::UnixStream> {
        self.0.write_all(format!("{}\n", address.0).as_bytes())?;
        self.0.set_nonblocking(true)?;
        tokio::net::UnixStream::from_std(self.0)
    }
}

/// Ends when the other side has closed; never, if there is no lifeline. Gives the signal that ended the program.
pub(super) async fn closed(lifeline: Option<&tokio::net::UnixStream>) -> Option<u8> {
    let Some(lifeline) = lifeline else { return std::future::pending().await };
    let mut signal = [0];
    loop {
        lifeline.readable().await.ok()?;
        match lifeline.try_read(&mut signal) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            read => return (read.ok()? == 1).then_some(signal[0]),
        }
    }
}
