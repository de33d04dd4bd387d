//! Device memory that the host cannot read, as on a card with a small BAR.
//!
//! The runtime reserves its addresses and leaves them without access. The memory itself is mapped elsewhere, where
//! only the interpreter looks for it.

use std::ffi::c_int;
use std::os::fd::BorrowedFd;

use omniprobe_softgpu::AddressSpace;
use rustix::mm::{Advice, MapFlags, ProtFlags};

/// It is unmapped when this is dropped.
pub struct Hidden {
    place: u64,
    bytes: usize,
}

impl Hidden {
    /// The memory that kernels will know by `address`: zeros, or a file from an offset on.
    pub fn new(address: u64, bytes: u64, file: Option<(BorrowedFd, u64)>) -> Result<Self, c_int> {
        let (place, bytes) = (AddressSpace::hiding_place(address), bytes as usize);
        let (protection, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::FIXED_NOREPLACE | MapFlags::NORESERVE);
        // SAFETY: no mapping is replaced, and the advice is for the new one.
        let mapped = unsafe {
            match file {
                Some((file, at)) => rustix::mm::mmap(place as _, bytes, protection, flags | MapFlags::SHARED, file, at),
                None => rustix::mm::mmap_anonymous(place as _, bytes, protection, flags | MapFlags::PRIVATE),
            }
            .and_then(|mapped| rustix::mm::madvise(mapped, bytes, Advice::LinuxDontFork))
        };
        mapped.map(|()| Self { place, bytes }).map_err(|_| libc::ENOMEM)
    }
}

impl Drop for Hidden {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and its owner has shut kernels out of it.
        let _ = unsafe { rustix::mm::munmap(self.place as _, self.bytes) };
    }
}
