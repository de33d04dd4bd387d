//! The shared memory that kernels built with AMD's plugins write their messages to.
//!
//! A wave locks a sub-buffer and appends to it. When a message does not fit, the wave raises the sub-buffer's flag and
//! waits, with no limit, for the host to empty it and lower the flag. Messages do not say which dispatch they belong
//! to, so one dispatch at a time uses a set, and the next waits until the daemon has [`SubBuffers::finish`]ed it.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};

use crate::SharedMemory;
use crate::liveness::{self, Liveness};
use crate::ring::Geometry;

const ERRORS: usize = liveness::BYTES;
const FINISHED: usize = ERRORS + 128;
const FILLED: usize = 4096;

/// The sub-buffers of one queue.
#[derive(Debug)]
pub struct SubBuffers {
    memory: SharedMemory,
    geometry: Geometry,
}

impl SubBuffers {
    /// Makes empty sub-buffers in new shared memory.
    pub fn create(geometry: Geometry) -> io::Result<Self> {
        Ok(Self { memory: SharedMemory::create(size(geometry.checked()?))?, geometry })
    }

    /// Maps the sub-buffers that another process made.
    pub fn open(fd: OwnedFd, geometry: Geometry) -> io::Result<Self> {
        Ok(Self { memory: SharedMemory::open(fd, size(geometry.checked()?))?, geometry })
    }

    /// The memory that holds them, for a driver to pin.
    pub fn memory(&self) -> &SharedMemory {
        &self.memory
    }

    /// The number of sub-buffers.
    pub fn count(&self) -> usize {
        self.geometry.count as usize
    }

    /// The words by which each process shows the other that it is still there.
    pub fn liveness(&self) -> Liveness<'_> {
        Liveness(&self.memory)
    }

    /// AMD's descriptor, given the device's addresses of this memory and of a zeroed byte for each sub-buffer.
    pub fn descriptor(&self, device_address: u64, locks: u64) -> [u64; 7] {
        let [data, filled, errors, flags] = [data_offset(self.geometry), FILLED, ERRORS, flags_offset(self.geometry)]
            .map(|offset| device_address + offset as u64);
        [self.geometry.count.into(), self.geometry.bytes.into(), data, filled, errors, locks, flags]
    }

    /// Whether a wave waits for this sub-buffer to be emptied.
    pub fn is_flagged(&self, index: usize) -> bool {
        self.flag(index).load(Ordering::Acquire) != 0
    }

    /// Lends `read` the messages of a sub-buffer that is flagged, or whose kernel has ended, and empties it.
    pub fn empty(&self, index: usize, read: impl FnOnce(&[u8])) {
        let bytes = self.filled(index).load(Ordering::Acquire).min(self.geometry.bytes.into()) as usize;
        let start = (data_offset(self.geometry) + index * self.geometry.bytes as usize) / 8;
        self.memory
            .read_and_zero(start..start + bytes.div_ceil(8), |words| read(&bytemuck::cast_slice(words)[..bytes]));
        self.discard(index);
    }

    /// Lets a waiting wave go on without reading what it wrote.
    pub fn discard(&self, index: usize) {
        self.filled(index).store(0, Ordering::Relaxed);
        self.flag(index).store(0, Ordering::Release);
    }

    /// Whether a message larger than a sub-buffer was dropped since the last call.
    pub fn take_overflow(&self) -> bool {
        self.memory.word(ERRORS).swap(0, Ordering::Relaxed) & 1 != 0
    }

    /// Records that the daemon has read all of the dispatch with this tag. Tags count dispatches from 1.
    pub fn finish(&self, tag: u16) {
        self.memory.word(FINISHED).store(tag.into(), Ordering::Release);
    }

    /// Whether the daemon has called [`SubBuffers::finish`] for this tag.
    pub fn is_finished(&self, tag: u16) -> bool {
        self.memory.word(FINISHED).load(Ordering::Acquire) == u64::from(tag)
    }

    fn filled(&self, index: usize) -> &AtomicU64 {
        self.memory.word(FILLED + index * 8)
    }

    fn flag(&self, index: usize) -> &AtomicU8 {
        &self.memory.bytes()[flags_offset(self.geometry) + index]
    }
}

fn flags_offset(geometry: Geometry) -> usize {
    FILLED + geometry.count as usize * 8
}

fn data_offset(geometry: Geometry) -> usize {
    (flags_offset(geometry) + geometry.count as usize).next_multiple_of(4096)
}

fn size(geometry: Geometry) -> usize {
    data_offset(geometry) + geometry.count as usize * geometry.bytes as usize
}
