//! The GPU's memory. The runtime maps it into the process itself, so the driver only keeps count and grants access.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use omniprobe_softgpu::AddressSpace;

use super::hidden::Hidden;
use super::quota::{Quota, Share};
use super::sys::{self, AllocateMemory, Svm, SvmAttribute};
use super::virtual_memory::VirtualMemory;
use crate::model;

#[derive(Default)]
pub struct Memory {
    /// One for all the GPUs, which can therefore reach each other's memory.
    pub space: Arc<AddressSpace>,
    pub quota: Quota,
    pub virtual_memory: VirtualMemory,
    /// By address, which also serves as the handle.
    allocations: Mutex<BTreeMap<u64, Allocation>>,
    /// What the runtime has said about ranges of ordinary host memory, by their start and end.
    advice: Mutex<BTreeMap<(u64, u64), Advice>>,
    has_xnack: AtomicBool,
}

struct Allocation {
    bytes: u64,
    is_user_memory: bool,
    /// Nothing for the host's memory.
    _share: Option<Share>,
    hidden: Option<Hidden>,
}

#[derive(Clone, Copy)]
struct Advice {
    preferred_location: u32,
    prefetch_location: u32,
    flags: u32,
}

const PREFERRED_LOCATION: u32 = 0;
const PREFETCH_LOCATION: u32 = 1;
const ACCESS: u32 = 2;
const ACCESS_IN_PLACE: u32 = 3;
const NO_ACCESS: u32 = 4;
const SET_FLAGS: u32 = 5;
const CLEAR_FLAGS: u32 = 6;
const HOST_ACCESS_AND_COHERENT: u32 = 3;
const NO_ADVICE: Advice =
    Advice { preferred_location: u32::MAX, prefetch_location: u32::MAX, flags: HOST_ACCESS_AND_COHERENT };

impl Memory {
    /// Lets kernels reach all of the process's memory from now on, as a card does by retrying after a page fault.
    pub fn enable_xnack(&self) {
        self.has_xnack.store(true, SeqCst);
        // SAFETY: the program has asked for the GPU to use any memory of its own.
        unsafe { self.space.map_on_demand(is_readable) };
    }

    pub fn has_xnack(&self) -> bool {
        self.has_xnack.load(SeqCst)
    }

    pub fn allocate(&self, request: &mut AllocateMemory) -> Result<(), c_int> {
        let &mut AllocateMemory { address, bytes, gpu_id, flags, .. } = request;
        let is_user_memory = flags & sys::MEMORY_USERPTR != 0;
        // Memory whose address differs between the host and the GPU would need addresses to be translated.
        if is_user_memory && request.mmap_offset != address {
            return Err(libc::EINVAL);
        }
        let share = (flags & sys::MEMORY_VRAM != 0).then(|| self.quota.take(gpu_id, bytes)).transpose()?;
        request.mmap_offset = 0;
        request.handle = if address == 0 {
            self.virtual_memory.allocate(share.ok_or(libc::EINVAL)?)?
        } else {
            let hides = share.is_some() && model::hides_memory();
            let hidden = hides.then(|| Hidden::new(address, bytes, None)).transpose()?;
            let allocation = Allocation { bytes, is_user_memory, _share: share, hidden };
            self.allocations.lock().unwrap().insert(address, allocation);
            address
        };
        Ok(())
    }

    pub fn free(&self, handle: u64) -> Result<(), c_int> {
        if VirtualMemory::is_handle(handle) {
            return self.virtual_memory.release(handle);
        }
        let mut allocations = self.allocations.lock().unwrap();
        let allocation = allocations.remove(&handle).ok_or(libc::EINVAL)?;
        self.space.unmap(handle, allocation.bytes);
        Ok(())
    }

    pub fn map(&self, handle: u64) -> Result<(), c_int> {
        let allocations = self.allocations.lock().unwrap();
        let &Allocation { bytes, is_user_memory, ref hidden, .. } = allocations.get(&handle).ok_or(libc::EINVAL)?;
        if hidden.is_some() {
            // SAFETY: the memory lasts until the allocation is freed, which unmaps it first.
            unsafe { self.space.map_hidden(handle, bytes) };
            return Ok(());
        }
        // SAFETY: the runtime has set the range aside for the GPU until it frees it. Memory that it keeps from the
        // host is only reserved so far.
        unsafe {
            if !is_user_memory && libc::mprotect(handle as _, bytes as usize, libc::PROT_READ | libc::PROT_WRITE) != 0 {
                return Err(libc::ENOMEM);
            }
            self.space.map(handle, bytes);
        }
        Ok(())
    }

    /// Sets or reads the attributes of ordinary host memory, as pinning and managed memory do.
    pub fn shared_virtual_memory(&self, request: &Svm, attributes: &mut [SvmAttribute]) {
        let range = (request.address, request.address.saturating_add(request.bytes));
        let mut known = self.advice.lock().unwrap();
        let covering = known.range(..=(range.0, u64::MAX)).next_back().filter(|((_, end), _)| *end >= range.1);
        let mut advice = covering.map_or(NO_ADVICE, |(_, &advice)| advice);
        if request.operation != sys::SVM_SET_ATTRIBUTES {
            let reachable = self.space.contains(request.address, request.bytes.max(1));
            return attributes.iter_mut().for_each(|attribute| advice.answer(attribute, reachable));
        }
        for &SvmAttribute { kind, value } in attributes.iter() {
            match kind {
                PREFERRED_LOCATION => advice.preferred_location = value,
                PREFETCH_LOCATION => advice.prefetch_location = value,
                SET_FLAGS => advice.flags |= value,
                CLEAR_FLAGS => advice.flags &= !value,
                // SAFETY: the program has asked for the GPU to use this memory of its own.
                ACCESS | ACCESS_IN_PLACE => unsafe { self.space.map(request.address, request.bytes) },
                _ => {}
            }
        }
        known.extract_if((range.0, 0)..(range.1, 0), |&(_, end), _| end <= range.1).for_each(drop);
        known.insert(range, advice);
    }
}

/// Asks Linux to read a byte, so that a bad address gives an error and no signal.
fn is_readable(address: u64) -> bool {
    let mut byte = 0u8;
    let [to, from] = [(&raw mut byte).cast(), address as _].map(|iov_base| libc::iovec { iov_base, iov_len: 1 });
    // SAFETY: only `byte` is written.
    unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) == 1 }
}

impl Advice {
    fn answer(self, attribute: &mut SvmAttribute, reachable: bool) {
        match attribute.kind {
            PREFERRED_LOCATION => attribute.value = self.preferred_location,
            PREFETCH_LOCATION => attribute.value = self.prefetch_location,
            SET_FLAGS => attribute.value = self.flags,
            CLEAR_FLAGS => attribute.value = !self.flags,
            ACCESS | ACCESS_IN_PLACE | NO_ACCESS => attribute.kind = if reachable { ACCESS } else { NO_ACCESS },
            _ => attribute.value = 0,
        }
    }
}
