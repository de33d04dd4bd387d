//! Memory that the program, its GPU and the daemon all see.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicU8, AtomicU64};

use memmap2::MmapRaw;
use rustix::fs::{MemfdFlags, SealFlags};

/// A mapped memfd. Its size is sealed, so that neither side can make the other fault.
#[derive(Debug)]
pub struct SharedMemory {
    file: File,
    map: MmapRaw,
}

impl SharedMemory {
    /// New, zeroed memory.
    pub fn create(bytes: usize) -> io::Result<Self> {
        let file = File::from(rustix::fs::memfd_create("omniprobe", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
        file.set_len(bytes.next_multiple_of(4096) as u64)?;
        rustix::fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW)?;
        Ok(Self { map: MmapRaw::map_raw(&file)?, file })
    }

    /// Maps what another process created, which must hold at least `bytes`.
    pub fn open(fd: OwnedFd, bytes: usize) -> io::Result<Self> {
        let file = File::from(fd);
        if !rustix::fs::fcntl_get_seals(&file)?.contains(SealFlags::SHRINK) || file.metadata()?.len() < bytes as u64 {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "the shared memory is too small or not sealed"));
        }
        Ok(Self { map: memmap2::MmapOptions::new().len(bytes.next_multiple_of(4096)).populate().map_raw(&file)?, file })
    }

    /// The mapping, for a driver to pin.
    pub fn as_ptr(&self) -> *mut u8 {
        self.map.as_mut_ptr()
    }

    /// The mapping's length, in whole pages.
    pub fn size(&self) -> usize {
        self.map.len()
    }

    /// The whole mapping as 64-bit words.
    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is page-aligned and lives as long as `self`, and atomics allow other writers.
        unsafe { std::slice::from_raw_parts(self.as_ptr().cast(), self.size() / 8) }
    }

    pub(crate) fn word(&self, byte_offset: usize) -> &AtomicU64 {
        &self.words()[byte_offset / 8]
    }

    /// The whole mapping as bytes.
    pub fn bytes(&self) -> &[AtomicU8] {
        // SAFETY: as in `words`.
        unsafe { std::slice::from_raw_parts(self.as_ptr().cast(), self.size()) }
    }

    /// Lends the words in `range` to `read` as plain memory, then zeroes them.
    #[deprecated = "nothing stops others from writing the words meanwhile; use `RingReader::consume`, `SubBuffers::empty` or `words`"]
    pub fn consume(&self, range: std::ops::Range<usize>, read: impl FnOnce(&[u64])) {
        self.read_and_zero(range, read);
    }

    /// Lends words that the protocol has handed to the host as plain memory, then zeroes them.
    ///
    /// A faulty kernel may still write there, so `read` must stay in bounds whatever values it meets.
    pub(crate) fn read_and_zero(&self, range: std::ops::Range<usize>, read: impl FnOnce(&[u64])) {
        let words = &self.words()[range];
        let start = words.as_ptr().cast::<u64>().cast_mut();
        // SAFETY: the words are in the mapping, and every bit pattern is a `u64`. No wave that follows the protocol
        // touches them until the host gives them back, and no other thread drains them.
        read(unsafe { std::slice::from_raw_parts(start, words.len()) });
        // SAFETY: as above; the loan has ended, and atomics may be written through a shared reference.
        unsafe { start.write_bytes(0, words.len()) };
    }
}

impl AsFd for SharedMemory {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}
