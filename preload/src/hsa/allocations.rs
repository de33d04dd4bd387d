//! Tells the daemon which memory the program has, so that reports can name buffers.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Mutex;

use omniprobe_transport::Allocation;
use omniprobe_transport::control::Message;

use super::Runtime;
use super::entry::runtime;
use super::sys::{Handle, SUCCESS, Status};
use crate::guard::{lock, shielded};

/// By the address with which each is released: the device's address, the size, and how often it is held.
#[derive(Default)]
pub struct Allocations(Mutex<BTreeMap<u64, (u64, u64, u32)>>);

impl Allocations {
    /// Ranges inside a known allocation are no allocations of their own: HIP pins parts of them for copies.
    pub fn add(&self, runtime: &Runtime, key: u64, start: u64, bytes: u64, label: Option<&str>) {
        let mut known = lock(&self.0);
        if let Some((&earlier, (_, size, holds))) = known.range_mut(..=key).next_back()
            && label.is_some()
            && key.saturating_add(bytes) <= earlier.saturating_add(*size)
        {
            *holds += u32::from(earlier == key && label == Some(PINNED));
            return;
        }
        known.insert(key, (start, bytes, 1));
        let number = runtime.client.next_allocation_number();
        runtime.client.send(&Message::Allocated(Allocation { start, bytes, number, label: label.map(Into::into) }));
    }

    /// Forgets one hold on what `keys` covers.
    pub fn remove(&self, runtime: &Runtime, keys: std::ops::Range<u64>) {
        let mut known = lock(&self.0);
        let released = known.extract_if(keys, |_, (.., holds)| {
            *holds -= 1;
            *holds == 0
        });
        let messages: Vec<_> = released.map(|(_, (start, ..))| Message::Freed { start }).collect();
        runtime.client.send_with(&messages, None);
    }

    pub fn forget_all(&self, runtime: &Runtime) {
        let messages: Vec<_> =
            std::mem::take(&mut *lock(&self.0)).into_values().map(|(start, ..)| Message::Freed { start }).collect();
        runtime.client.send_with(&messages, None);
    }
}

const PINNED: &str = "pinned host memory";

/// Records an allocation if the call that made it succeeded. `result` is where it put the device's address, if it has one.
unsafe fn added(status: Status, key: Option<u64>, result: *const u64, bytes: usize, label: Option<&str>) -> Status {
    let runtime = runtime();
    if status == SUCCESS && runtime.client.is_connected() {
        // SAFETY: the runtime has just written there.
        let start = unsafe { result.as_ref() }.copied().or(key).unwrap_or(0);
        shielded(|| runtime.allocations.add(runtime, key.unwrap_or(start), start, bytes as u64, label));
    }
    status
}

/// Called before the release, after which another thread could be given the same address.
fn removed(key: u64) -> &'static Runtime {
    let runtime = runtime();
    if runtime.client.is_connected() {
        shielded(|| runtime.allocations.remove(runtime, key..key.saturating_add(1)));
    }
    runtime
}

pub unsafe extern "C" fn allocate(pool: Handle, bytes: usize, flags: u32, result: *mut u64) -> Status {
    // SAFETY: here and below, the program's arguments are passed on as they came.
    unsafe {
        added(
            (runtime().api.extension.hsa_amd_memory_pool_allocate)(pool, bytes, flags, result),
            None,
            result,
            bytes,
            None,
        )
    }
}

pub unsafe extern "C" fn free(address: u64) -> Status {
    // SAFETY: as in `allocate`.
    unsafe { (removed(address).api.extension.hsa_amd_memory_pool_free)(address) }
}

pub unsafe extern "C" fn pin(host: u64, bytes: usize, agents: *const Handle, count: i32, result: *mut u64) -> Status {
    // SAFETY: as in `allocate`.
    unsafe {
        let status = (runtime().api.extension.hsa_amd_memory_lock)(host, bytes, agents, count, result);
        added(status, Some(host), result, bytes, Some(PINNED))
    }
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
        let status =
            (runtime().api.extension.hsa_amd_memory_lock_to_pool)(host, bytes, agents, count, pool, flags, result);
        added(status, Some(host), result, bytes, Some(PINNED))
    }
}

pub unsafe extern "C" fn unpin(host: u64) -> Status {
    // SAFETY: as in `allocate`.
    unsafe { (removed(host).api.extension.hsa_amd_memory_unlock)(host) }
}

/// Managed memory. HSA is not told when it is freed, so it lasts until something else takes its place.
pub unsafe extern "C" fn share(address: u64, bytes: usize, attributes: *mut c_void, count: usize) -> Status {
    // SAFETY: as in `allocate`.
    unsafe {
        let status = (runtime().api.extension.hsa_amd_svm_attributes_set)(address, bytes, attributes, count);
        added(status, Some(address), std::ptr::null(), bytes, Some("managed memory"))
    }
}

pub unsafe extern "C" fn map(address: u64, bytes: usize, offset: usize, memory: Handle, flags: u64) -> Status {
    // SAFETY: as in `allocate`.
    unsafe {
        let status = (runtime().api.extension.hsa_amd_vmem_map)(address, bytes, offset, memory, flags);
        added(status, Some(address), std::ptr::null(), bytes, None)
    }
}

pub unsafe extern "C" fn unmap(address: u64, bytes: usize) -> Status {
    // SAFETY: as in `allocate`.
    unsafe { (removed(address).api.extension.hsa_amd_vmem_unmap)(address, bytes) }
}
