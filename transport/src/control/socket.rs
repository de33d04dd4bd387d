//! Framing: a 32-bit length, then MessagePack. A file descriptor rides on its message's first byte.

use std::collections::VecDeque;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::SocketAddr;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

const MAX_MESSAGE_BYTES: usize = 256 << 20;
const MAX_WAITING_DESCRIPTORS: usize = 64;
const READ_BYTES: usize = 64 << 10;

/// A daemon's socket: a path, or `@` and a name in the abstract namespace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address(pub String);

impl Address {
    /// The address to bind or connect to.
    pub fn resolve(&self) -> io::Result<SocketAddr> {
        match self.0.strip_prefix('@') {
            Some(name) => SocketAddr::from_abstract_name(name),
            None => SocketAddr::from_pathname(&self.0),
        }
    }
}

/// Whether the other end of `socket` belongs to this process's user. Abstract sockets have no permissions.
pub fn same_user(socket: impl AsFd) -> bool {
    rustix::net::sockopt::socket_peercred(socket).is_ok_and(|peer| peer.uid == rustix::process::geteuid())
}

/// Appends one frame to `frames`.
pub fn encode(frames: &mut Vec<u8>, message: &impl Serialize) -> io::Result<()> {
    let start = frames.len();
    frames.extend_from_slice(&[0; 4]);
    rmp_serde::encode::write_named(frames, message).map_err(io::Error::other)?;
    let length = u32::try_from(frames.len() - start - 4).map_err(io::Error::other)?;
    frames[start..start + 4].copy_from_slice(&length.to_le_bytes());
    Ok(())
}

/// Sends all of `frames`. A closed socket gives an error, never a `SIGPIPE`.
pub fn send(socket: impl AsFd, mut frames: &[u8], mut fd: Option<BorrowedFd>) -> io::Result<()> {
    while !frames.is_empty() {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut ancillary = SendAncillaryBuffer::new(&mut space);
        if fd.is_some() {
            ancillary.push(SendAncillaryMessage::ScmRights(fd.as_slice()));
        }
        match rustix::net::sendmsg(&socket, &[IoSlice::new(frames)], &mut ancillary, SendFlags::NOSIGNAL) {
            Ok(sent) => (frames, fd) = (&frames[sent..], None),
            Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// Turns a socket's bytes back into messages.
#[derive(Default)]
pub struct Decoder {
    bytes: Vec<u8>,
    used: usize,
    descriptors: VecDeque<OwnedFd>,
}

impl Decoder {
    /// Reads once, and says whether the socket is still open.
    pub fn fill(&mut self, socket: impl AsFd) -> io::Result<bool> {
        let mut buffer = [0; READ_BYTES];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(4))];
        let mut ancillary = RecvAncillaryBuffer::new(&mut space);
        let received = rustix::io::retry_on_intr(|| {
            rustix::net::recvmsg(&socket, &mut [IoSliceMut::new(&mut buffer)], &mut ancillary, RecvFlags::CMSG_CLOEXEC)
        })?;
        for message in ancillary.drain() {
            if let RecvAncillaryMessage::ScmRights(descriptors) = message {
                self.descriptors.extend(descriptors);
            }
        }
        if self.descriptors.len() > MAX_WAITING_DESCRIPTORS {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "too many file descriptors were sent"));
        }
        self.push(&buffer[..received.bytes]);
        Ok(received.bytes > 0)
    }

    /// Adds bytes that were read by other means.
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.drain(..std::mem::take(&mut self.used));
        self.bytes.extend_from_slice(bytes);
    }

    /// The next message, if it has arrived whole.
    pub fn message<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        let Some((&length, rest)) = self.bytes[self.used..].split_first_chunk() else { return Ok(None) };
        let length = u32::from_le_bytes(length) as usize;
        if length > MAX_MESSAGE_BYTES {
            let error = format!("a message of {length} bytes is over the limit of {MAX_MESSAGE_BYTES}");
            return Err(io::Error::new(io::ErrorKind::InvalidData, error));
        }
        let Some(body) = rest.get(..length) else { return Ok(None) };
        self.used += 4 + length;
        rmp_serde::from_slice(body).map(Some).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
    }

    /// How many bytes have arrived beyond the last message.
    pub(crate) fn waiting(&self) -> usize {
        self.bytes.len() - self.used
    }

    /// So many of those, for a protocol in which plain bytes follow a message.
    pub(crate) fn take(&mut self, count: usize) -> &[u8] {
        self.used += count;
        &self.bytes[self.used - count..self.used]
    }

    /// The file descriptor that came with the last message.
    pub fn descriptor(&mut self) -> Option<OwnedFd> {
        self.descriptors.pop_front()
    }
}
