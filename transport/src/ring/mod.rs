//! Rings: how records cross from a device to the daemon, with no atomic read-modify-write across PCIe.
//!
//! A process has one [`RingSet`] for each device, shared by all dispatches; the tag in a record's header says whose it
//! is. Positions count bytes from the ring's creation and never wrap. To send `n` bytes, a wave
//!
//! 1. picks a ring, the same one every time so that its records stay in order;
//! 2. takes the ticket `t` by adding `n` to [`Tickets::head`], in device memory;
//! 3. waits until `t + n - cursor <= ring_bytes`, loading the cursor with system-scope acquire; if the abort word is
//!    set while it waits, it gives up and writes nothing;
//! 4. writes all but the first word, in one piece from offset `t % ring_bytes`: a record may run over the end, into
//!    slack that is there for the purpose;
//! 5. stores the first word, which is never 0, with system-scope release.
//!
//! The host loads the word at its cursor with acquire. If it is not 0 the host reads the record, zeroes it, and stores
//! the new cursor with release.
//!
//! AMD's probes get both orderings without fences, which would flush caches. All their accesses to the ring go past the
//! caches, so a branch on the cursor serves as the acquire, and a wait for the wave's stores as the release.
//!
//! The `n` bytes may be many records, staged elsewhere first: only the very first word need be stored last. Each of
//! them must then start before the ring's end, which holds if all tickets have one power-of-two size.

mod protocol;
mod reader;

pub use protocol::{Word, try_publish};
pub use reader::{Drained, RingReader, Run, Verdict};

use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::{Pod, Zeroable};
use omniprobe_events::record::MAX_RECORD_WORDS;
use serde::{Deserialize, Serialize};

use crate::liveness::{self, Liveness};
use crate::{Descriptor, SharedMemory};

/// Bytes between cursors, so that each has a cache line of its own.
pub const CURSOR_STRIDE: usize = 128;
/// How many dispatches can be in flight on one ring set.
pub const TAGS: usize = 1 << 16;

const SLACK: usize = MAX_RECORD_WORDS * 8;
const ABORT: usize = liveness::BYTES;
const BUSY_TAGS: usize = 4096;
const CURSORS: usize = BUSY_TAGS + TAGS;

/// One ring's state in device memory. It starts zeroed.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Tickets {
    /// How many bytes have been handed out as tickets.
    pub head: u64,
    /// For the probe's own use, such as a copy of the cursor that saves reading it across PCIe.
    pub spare: [u64; 15],
}

/// The number and size of the rings in a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Geometry {
    /// The number of rings, which is a power of two.
    pub count: u32,
    /// The capacity of each ring, which is a power of two.
    pub bytes: u32,
}

impl Geometry {
    /// The smallest ring, which holds the longest record.
    pub const MIN_BYTES: u32 = SLACK as u32;
    /// The largest ring.
    pub const MAX_BYTES: u32 = 1 << 28;
    /// The most rings in a set.
    pub const MAX_COUNT: u32 = 4096;
    /// The most that all the rings of a set may hold.
    pub const MAX_TOTAL_BYTES: u64 = 1 << 32;

    /// Whether both numbers are powers of two within the limits.
    pub fn is_valid(self) -> bool {
        self.count.is_power_of_two()
            && self.count <= Self::MAX_COUNT
            && self.bytes.is_power_of_two()
            && (Self::MIN_BYTES..=Self::MAX_BYTES).contains(&self.bytes)
            && u64::from(self.count) * u64::from(self.bytes) <= Self::MAX_TOTAL_BYTES
    }

    fn stride(self) -> usize {
        self.bytes as usize + SLACK
    }

    fn data_offset(self, ring: usize) -> usize {
        (CURSORS + self.count as usize * CURSOR_STRIDE).next_multiple_of(4096) + ring * self.stride()
    }

    fn size(self) -> usize {
        self.data_offset(self.count as usize)
    }

    pub(crate) fn checked(self) -> io::Result<Self> {
        let invalid = || io::Error::new(io::ErrorKind::InvalidInput, format!("{self:?} is not a possible ring set"));
        self.is_valid().then_some(self).ok_or_else(invalid)
    }
}

/// The shared memory of one device's rings.
#[derive(Debug)]
pub struct RingSet {
    memory: SharedMemory,
    geometry: Geometry,
}

impl RingSet {
    /// Makes empty rings in new shared memory.
    pub fn create(geometry: Geometry) -> io::Result<Self> {
        Ok(Self { memory: SharedMemory::create(geometry.checked()?.size())?, geometry })
    }

    /// Maps the rings that another process made.
    pub fn open(fd: OwnedFd, geometry: Geometry) -> io::Result<Self> {
        Ok(Self { memory: SharedMemory::open(fd, geometry.checked()?.size())?, geometry })
    }

    /// The memory that holds the rings, for a driver to pin.
    pub fn memory(&self) -> &SharedMemory {
        &self.memory
    }

    /// The number and size of the rings.
    pub fn geometry(&self) -> Geometry {
        self.geometry
    }

    /// A descriptor with the rings' fields set, given the device's addresses of this memory and of the tickets.
    pub fn descriptor(&self, device_address: u64, tickets: u64) -> Descriptor {
        Descriptor {
            rings: device_address + self.geometry.data_offset(0) as u64,
            cursors: device_address + CURSORS as u64,
            abort: device_address + ABORT as u64,
            tickets,
            ring_bytes: self.geometry.bytes,
            ring_stride: self.geometry.stride() as u32,
            ring_mask: self.geometry.count - 1,
            ..Descriptor::default()
        }
    }

    /// Makes every wave that waits for room give up, now and later.
    pub fn abort(&self) {
        self.memory.word(ABORT).store(1, Ordering::Release);
    }

    /// Whether either process has called [`RingSet::abort`].
    pub fn is_aborted(&self) -> bool {
        self.memory.word(ABORT).load(Ordering::Acquire) != 0
    }

    /// The words by which each process shows the other that it is still there.
    pub fn liveness(&self) -> Liveness<'_> {
        Liveness(&self.memory)
    }

    /// Takes `tag` for a new dispatch. Gives `false` if the daemon is still reading the last dispatch that had it.
    pub fn claim_tag(&self, tag: u16) -> bool {
        self.memory.bytes()[BUSY_TAGS + usize::from(tag)].swap(1, Ordering::Acquire) == 0
    }

    /// Frees `tag`, once all the records of its dispatch have been read.
    pub fn release_tag(&self, tag: u16) {
        self.memory.bytes()[BUSY_TAGS + usize::from(tag)].store(0, Ordering::Release);
    }

    /// A ring's words, slack included, and its cursor.
    pub fn ring(&self, ring: usize) -> (&[AtomicU64], &AtomicU64) {
        let words = &self.memory.words()[self.geometry.data_offset(ring) / 8..][..self.geometry.stride() / 8];
        (words, self.memory.word(CURSORS + ring * CURSOR_STRIDE))
    }
}

#[cfg(test)]
mod model_check;
#[cfg(test)]
mod tests;
