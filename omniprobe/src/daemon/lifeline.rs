//! The socket, on stdin, between a daemon and whoever started it.
//!
//! The daemon sends its address and a newline when it is ready, then one byte for each signal that it gets. The other
//! side sends nothing; when it closes, no more programs will come.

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

/// Ends when the other side has closed; never, if there is no lifeline.
pub(super) async fn closed(lifeline: Option<&tokio::net::UnixStream>) {
    let Some(lifeline) = lifeline else { return std::future::pending().await };
    while lifeline.readable().await.is_ok() {
        if !lifeline.try_read(&mut [0]).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
            return;
        }
    }
}
