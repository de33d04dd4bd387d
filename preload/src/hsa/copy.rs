//! Reads and writes a card's memory while one of the program's queues is held. The host may be unable to map it, so the runtime
//! copies it.

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::api::{Api, Result, check};
use super::memory::HostBuffer;
use super::sys::{self, Handle, PointerInfo};
use super::wait::wait_for;

/// Whether the program has mapped memory here, but not given `gpu` access. Copying that would fault.
pub fn is_shut_out(api: &Api, gpu: Handle, address: u64) -> bool {
    let mut access = 0;
    // SAFETY: the address is only looked up, and the result goes to a local.
    let status = unsafe { (api.extension.hsa_amd_vmem_get_access)(address, &mut access, gpu) };
    status == sys::SUCCESS && access == sys::ACCESS_PERMISSION_NONE
}

/// The agent from one of whose pools the memory at `address` was allocated, here or in another process, and its extent.
pub fn owner(api: &Api, address: u64) -> Option<(Handle, Range<u64>)> {
    let mut info = PointerInfo { size: size_of::<PointerInfo>() as u32, ..PointerInfo::default() };
    // SAFETY: the runtime fills in no more than the size that it is given, and the list of agents is optional.
    let status = unsafe { (api.extension.hsa_amd_pointer_info)(address, &mut info, null(), null_mut(), null_mut()) };
    let is_pooled = [sys::EXT_POINTER_TYPE_HSA, sys::EXT_POINTER_TYPE_IPC].contains(&info.kind);
    let range = info.agent_address..info.agent_address.saturating_add(info.bytes);
    (status == sys::SUCCESS && is_pooled && info.owner != 0).then_some((info.owner, range))
}

pub struct Copier {
    most_bytes: usize,
    /// For each GPU, the host memory that it copies into and the signal of its copies.
    staging: FxHashMap<Handle, (HostBuffer, Handle)>,
}

impl Copier {
    /// No copy may be longer than `most_bytes`.
    pub fn new(most_bytes: usize) -> Self {
        Self { most_bytes, staging: FxHashMap::default() }
    }

    /// Has `gpu` copy `range`, which must be its own memory and stay allocated meanwhile, and gives the copy. One that
    /// takes longer than `patience` is queued behind one of the program's, which waits for the held queue.
    pub fn fetch(&mut self, api: &'static Api, gpu: Handle, range: Range<u64>, patience: Duration) -> Result<&[u8]> {
        let bytes = (range.end - range.start) as usize;
        let staging = self.staging(api, gpu, bytes)?;
        self.copy(api, gpu, (staging, host(api)?), (range.start, gpu), bytes, patience)?;
        // SAFETY: the buffer is host memory of at least this size, and nothing writes to it until the next call.
        Ok(unsafe { std::slice::from_raw_parts(staging as *const u8, bytes) })
    }

    /// The reverse of [`Self::fetch`].
    pub fn store(
        &mut self,
        api: &'static Api,
        gpu: Handle,
        start: u64,
        bytes: &[u8],
        patience: Duration,
    ) -> Result<()> {
        let staging = self.staging(api, gpu, bytes.len())?;
        // SAFETY: the buffer is host memory of at least this size, and no copy is using it.
        unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), staging as *mut u8, bytes.len()) };
        self.copy(api, gpu, (start, gpu), (staging, host(api)?), bytes.len(), patience)
    }

    /// The address of the buffer for `gpu`'s copies.
    fn staging(&mut self, api: &'static Api, gpu: Handle, bytes: usize) -> Result<u64> {
        assert!(bytes <= self.most_bytes);
        let (buffer, _) = match self.staging.entry(gpu) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert((HostBuffer::new(api, gpu, self.most_bytes)?, api.create_signal()?)),
        };
        Ok(buffer.address())
    }

    /// `to` and `from` are an address and its owner. One of them is the buffer for `gpu`.
    fn copy(
        &mut self,
        api: &Api,
        gpu: Handle,
        to: (u64, Handle),
        from: (u64, Handle),
        bytes: usize,
        patience: Duration,
    ) -> Result<()> {
        let signal = self.staging[&gpu].1;
        api.store_signal(signal, 1);
        // SAFETY: the program's memory cannot be freed now, and the buffer is ours until the copy has ended.
        let status =
            unsafe { (api.extension.hsa_amd_memory_async_copy)(to.0, to.1, from.0, from.1, bytes, 0, null(), signal) };
        check("copying the GPU's memory", status)?;
        if !wait_for(api, signal, patience) {
            // The copy will still run, once the queue has been released.
            std::mem::forget(self.staging.remove(&gpu));
            return Err("the GPU's copies were all waiting for the held kernel; make the program wait for that \
                        kernel before it asks for another copy"
                .into());
        }
        Ok(())
    }
}

fn host(api: &Api) -> Result<Handle> {
    Ok(*api.agents(sys::DEVICE_TYPE_CPU).first().ok_or("the runtime lists no CPU")?)
}
