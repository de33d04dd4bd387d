//! What the preload and a shadow's process say to each other.
//!
//! A *shadow run* interprets some workgroups of a dispatch on a private copy of the program's memory. The preload makes
//! a pair of sockets, and the daemon starts a process on one of them. Each [`Order`] then gets one [`Answer`]. Before
//! that, the process may ask for memory any number of times.

use std::io;
use std::ops::Range;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use omniprobe_events::{Probes, WorkgroupFilter};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::control::{self, Decoder};
use crate::observation::Watch;
use crate::ring::Geometry;

/// Memory is fetched in aligned chunks of at most this size. A copy from a card costs more than its bytes do.
pub const CHUNK_BYTES: u64 = 64 << 10;

/// What the preload asks for, in this order.
#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    /// Interpret a dispatch that has not run yet.
    Run(Box<Job>),
    /// The card has run it. Compare what the two wrote.
    Check,
    /// Write the records into the rings whose memory comes with this message.
    Publish {
        /// The number and size of the rings.
        geometry: Geometry,
        /// How many bytes each ring has handed out so far.
        heads: Vec<u64>,
        /// The dispatch's tag.
        tag: u16,
    },
}

/// A dispatch to interpret. Addresses are the program's.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Job {
    /// The GPU's name, such as `gfx942`.
    pub architecture: String,
    /// The program's dispatch packet.
    pub packet: [u64; 8],
    /// The arguments, hidden ones included.
    pub arguments: Vec<u8>,
    /// The code object's table of addresses.
    pub linkage: Range<u64>,
    /// The instructions at which records are made.
    pub watches: Vec<Watch>,
    /// The kinds of record that are wanted.
    pub probes: Probes,
    /// The workgroups to choose from.
    pub filter: WorkgroupFilter,
    /// The kinds of float that the kernel computes with.
    pub floats: Vec<Float>,
    /// How long it may take.
    pub budget: Duration,
}

/// A format of floating-point numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Float {
    Bf16,
    F16,
    F32,
    F64,
}

/// What a shadow's process says.
#[derive(Debug, Serialize, Deserialize)]
pub enum Answer {
    /// It needs the memory around this address first. The preload replies with a [`Chunk`].
    Fetch(u64),
    /// One workgroup in so many has been interpreted.
    Ran {
        /// 1 if the dispatch was observed whole.
        sample_every: u32,
    },
    /// What the comparison found.
    Checked(Verdict),
    /// The rings' new heads, and whether all the records are in.
    Published(Vec<u64>, bool),
    /// It cannot go on, for the reason in this clause.
    Failed(String),
}

/// Whole pages of the program's memory, within one aligned chunk. Their bytes follow this message as they are.
pub type Chunk = Result<Range<u64>, String>;

/// How a shadow's results compare with the card's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    /// The number of bytes that were compared.
    pub compared: u64,
    /// How many of them differ by more than a float's last bits.
    pub different: u64,
    /// The address of the first dword that differs, and its value in the shadow and on the card.
    pub first: Option<(u64, [u32; 2])>,
    /// Whether the kernel used what atomics returned, so that its results may depend on the order of its waves.
    pub depends_on_order: bool,
}

/// One end of the pair of sockets.
pub struct Link {
    socket: UnixStream,
    decoder: Decoder,
}

impl Link {
    /// Takes over `socket`.
    pub fn new(socket: UnixStream) -> Self {
        Self { socket, decoder: Decoder::default() }
    }

    /// Makes each read or write fail that takes longer than `limit`.
    pub fn limit(&self, limit: Duration) -> io::Result<()> {
        self.socket.set_read_timeout(Some(limit)).and_then(|()| self.socket.set_write_timeout(Some(limit)))
    }

    /// Sends a message, then `bytes`, and perhaps a descriptor with them.
    pub fn send(&self, message: &impl Serialize, bytes: &[u8], descriptor: Option<BorrowedFd>) -> io::Result<()> {
        let mut frame = Vec::new();
        control::encode(&mut frame, message)?;
        frame.extend(bytes);
        control::send(&self.socket, &frame, descriptor)
    }

    /// Waits for the next message.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        loop {
            match self.decoder.message()? {
                Some(message) => return Ok(message),
                None => self.fill()?,
            }
        }
    }

    /// Waits for the bytes that follow a message.
    pub fn receive_bytes(&mut self, count: usize) -> io::Result<&[u8]> {
        while self.decoder.waiting() < count {
            self.fill()?;
        }
        Ok(self.decoder.take(count))
    }

    /// The descriptor that came with the last message.
    pub fn descriptor(&mut self) -> Option<OwnedFd> {
        self.decoder.descriptor()
    }

    fn fill(&mut self) -> io::Result<()> {
        self.decoder.fill(&self.socket)?.then_some(()).ok_or(io::ErrorKind::UnexpectedEof.into())
    }
}

impl Drop for Link {
    /// The child of a fork may hold the socket too, and closing it would then tell the other end nothing.
    fn drop(&mut self) {
        let _ = self.socket.shutdown(std::net::Shutdown::Both);
    }
}
