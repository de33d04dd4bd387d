//! Takes addresses in this process. Pointers inside a capture's data are right only if its memory lies where it did.

use std::ops::Range;

use omniprobe_capture::{AllocationKind, Description};
use rustix::mm::{MapFlags, ProtFlags};

/// This process cannot have addresses that the capture needs.
#[derive(Debug, thiserror::Error)]
#[error("the addresses {:#x} to {:#x}, which the kernel used, cannot be had ({cause})", range.start, range.end)]
pub struct AddressTaken {
    pub range: Range<u64>,
    pub cause: String,
}

/// Whole pages, all of which are in some allocation.
#[derive(Clone, Debug)]
pub struct Region {
    pub range: Range<u64>,
    pub is_on_host: bool,
}

/// The capture's memory without its module, in order. Allocations that share a page are one region.
pub fn regions(description: &Description) -> Vec<Region> {
    let mut regions = Vec::<Region>::new();
    for allocation in description.allocations.iter().filter(|allocation| allocation.kind != AllocationKind::Module) {
        let (range, is_on_host) = (allocation.pages(), allocation.kind != AllocationKind::Device);
        match regions.last_mut().filter(|last| range.start < last.range.end) {
            Some(last) => (last.range.end, last.is_on_host) = (range.end, last.is_on_host && is_on_host),
            None => regions.push(Region { range, is_on_host }),
        }
    }
    regions
}

/// Maps zeros at `range` for the rest of the process's life. Only the pages that are touched cost memory.
pub fn take(range: Range<u64>) -> Result<(), AddressTaken> {
    let taken = |cause: &dyn std::fmt::Display| AddressTaken { range: range.clone(), cause: cause.to_string() };
    match map(range.start, range.end - range.start, MapFlags::FIXED_NOREPLACE) {
        Ok(start) if start == range.start => Ok(()),
        Ok(_) | Err(rustix::io::Errno::EXIST) => Err(taken(&"the replaying process uses them itself")),
        Err(error) => Err(taken(&error)),
    }
}

/// Like [`take`], at `wish` if that is free and otherwise anywhere. Gives the address.
pub fn take_near(wish: u64, bytes: u64) -> std::io::Result<u64> {
    Ok(map(wish, bytes, MapFlags::empty())?)
}

fn map(address: u64, bytes: u64, flags: MapFlags) -> rustix::io::Result<u64> {
    let (protection, flags) = (ProtFlags::READ | ProtFlags::WRITE, flags | MapFlags::PRIVATE | MapFlags::NORESERVE);
    // SAFETY: without `MAP_FIXED`, no mapping is replaced.
    unsafe { rustix::mm::mmap_anonymous(address as _, bytes as usize, protection, flags) }.map(|start| start as u64)
}

/// # Safety
/// `range` came from [`take`], and nothing uses it.
pub unsafe fn give_back(range: &Range<u64>) -> std::io::Result<()> {
    // SAFETY: the caller's promise.
    Ok(unsafe { rustix::mm::munmap(range.start as _, (range.end - range.start) as usize) }?)
}
