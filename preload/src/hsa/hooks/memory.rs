//! Learns which memory the program has.

use std::ffi::c_void;

use crate::core::allocations::{Kind, Memory};
use crate::core::guard::shielded;
use crate::hsa::runtime::runtime;
use crate::hsa::sys::{Handle, SUCCESS, Status, extension};

fn real() -> &'static extension::Functions {
    &runtime().session.api.extension
}

/// Notes the `memory` that a call gave, if it succeeded.
fn added(status: Status, memory: impl FnOnce() -> Memory<'static>) -> Status {
    let session = &runtime().session;
    if status == SUCCESS && session.client.is_connected() {
        shielded(|| session.allocations.add(memory()));
    }
    status
}

/// Notes that the allocations which start in a range are about to be released.
fn removing(start: u64, bytes: usize) {
    let session = &runtime().session;
    if session.client.is_connected() {
        shielded(|| session.allocations.release(start..start.saturating_add(bytes as u64)));
    }
}

/// # Safety
/// The runtime has written the device's address to `result`.
unsafe fn pinned(host: u64, bytes: usize, result: *const u64) -> Memory<'static> {
    // SAFETY: the caller vouches for the pointer.
    Memory { key: host, ..Memory::new(unsafe { *result }, bytes as u64, Kind::Pinned) }
}

pub unsafe extern "C" fn allocate(pool: Handle, bytes: usize, flags: u32, result: *mut u64) -> Status {
    // SAFETY: the program's arguments are passed on as they came, and a result is read only after success.
    unsafe {
        let status = (real().hsa_amd_memory_pool_allocate)(pool, bytes, flags, result);
        added(status, || Memory::new(*result, bytes as u64, Kind::Device))
    }
}

pub unsafe extern "C" fn free(address: u64) -> Status {
    removing(address, 1);
    // SAFETY: as in `allocate`.
    unsafe { (real().hsa_amd_memory_pool_free)(address) }
}

pub unsafe extern "C" fn pin(host: u64, bytes: usize, agents: *const Handle, count: i32, result: *mut u64) -> Status {
    // SAFETY: as in `allocate`.
    unsafe { added((real().hsa_amd_memory_lock)(host, bytes, agents, count, result), || pinned(host, bytes, result)) }
}

pub unsafe extern "C" fn pin_to_pool(
    host: u64,
    bytes: usize,
    agents: *const Handle,
    count: i32,
    pool: Handle,
    flags: u32,
    result: *mut u64,
) -> Status {
    // SAFETY: as in `allocate`.
    unsafe {
        let status = (real().hsa_amd_memory_lock_to_pool)(host, bytes, agents, count, pool, flags, result);
        added(status, || pinned(host, bytes, result))
    }
}

pub unsafe extern "C" fn unpin(host: u64) -> Status {
    removing(host, 1);
    // SAFETY: as in `allocate`.
    unsafe { (real().hsa_amd_memory_unlock)(host) }
}

/// Managed memory. Before ROCm 7, HSA is not told when it is freed, so it lasts until something else takes its place.
pub unsafe extern "C" fn share(address: u64, bytes: usize, attributes: *mut c_void, count: usize) -> Status {
    // SAFETY: as in `allocate`.
    let status = unsafe { (real().hsa_amd_svm_attributes_set)(address, bytes, attributes, count) };
    added(status, || Memory::new(address, bytes as u64, Kind::Managed))
}

pub unsafe extern "C" fn map(address: u64, bytes: usize, offset: usize, memory: Handle, flags: u64) -> Status {
    // SAFETY: as in `allocate`.
    let status = unsafe { (real().hsa_amd_vmem_map)(address, bytes, offset, memory, flags) };
    added(status, || Memory::new(address, bytes as u64, Kind::Device))
}

pub unsafe extern "C" fn unmap(address: u64, bytes: usize) -> Status {
    removing(address, bytes);
    // SAFETY: as in `allocate`.
    unsafe { (real().hsa_amd_vmem_unmap)(address, bytes) }
}

/// This is how ROCm 7 frees managed memory.
pub unsafe extern "C" fn free_addresses(address: u64, bytes: usize) -> Status {
    removing(address, bytes);
    // SAFETY: as in `allocate`.
    unsafe { (real().hsa_amd_vmem_address_free)(address, bytes) }
}
