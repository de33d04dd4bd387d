//! The GPU's memory. The runtime maps it into the process itself, so the driver only keeps count and grants access.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;

use omniprobe_isa::AddressSpace;

use super::sys::{self, AllocateMemory, Svm, SvmAttribute};
use crate::model::MEMORY_BYTES;

#[derive(Default)]
pub struct Memory {
    /// One for all the GPUs, which can therefore reach each other's memory.
    pub space: AddressSpace,
    /// By address, which also serves as the handle.
    allocations: Mutex<Allocations>,
    /// What the runtime has said about ranges of ordinary host memory, by their start and end.
    advice: Mutex<BTreeMap<(u64, u64), Advice>>,
}

#[derive(Default)]
struct Allocations {
    by_address: BTreeMap<u64, Allocation>,
    used_by_gpu: BTreeMap<u32, u64>,
}

struct Allocation {
    bytes: u64,
    is_user_memory: bool,
    /// The GPU whose memory it uses up.
    gpu_id: Option<u32>,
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
    pub fn available(&self, gpu_id: u32) -> u64 {
        MEMORY_BYTES - self.allocations.lock().unwrap().used_by_gpu.get(&gpu_id).unwrap_or(&0)
    }

    pub fn allocate(&self, request: &mut AllocateMemory) -> Result<(), c_int> {
        let is_user_memory = request.flags & sys::MEMORY_USERPTR != 0;
        // Memory with no address, or with two, would need addresses to be translated.
        if request.address == 0 || is_user_memory && request.mmap_offset != request.address {
            return Err(libc::EINVAL);
        }
        let mut allocations = self.allocations.lock().unwrap();
        let gpu_id = (request.flags & sys::MEMORY_VRAM != 0).then_some(request.gpu_id);
        if let Some(gpu_id) = gpu_id {
            let used = allocations.used_by_gpu.entry(gpu_id).or_default();
            *used = used.checked_add(request.bytes).filter(|&used| used <= MEMORY_BYTES).ok_or(libc::ENOMEM)?;
        }
        allocations.by_address.insert(request.address, Allocation { bytes: request.bytes, is_user_memory, gpu_id });
        (request.handle, request.mmap_offset) = (request.address, 0);
        Ok(())
    }

    pub fn free(&self, handle: u64) -> Result<(), c_int> {
        let mut allocations = self.allocations.lock().unwrap();
        let Allocation { bytes, gpu_id, .. } = allocations.by_address.remove(&handle).ok_or(libc::EINVAL)?;
        if let Some(gpu_id) = gpu_id {
            allocations.used_by_gpu.entry(gpu_id).and_modify(|used| *used -= bytes);
        }
        self.space.unmap(handle, bytes);
        Ok(())
    }

    pub fn map(&self, handle: u64) -> Result<(), c_int> {
        let allocations = self.allocations.lock().unwrap();
        let &Allocation { bytes, is_user_memory, .. } = allocations.by_address.get(&handle).ok_or(libc::EINVAL)?;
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
