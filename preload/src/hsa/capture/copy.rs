//! Reads the program's memory while its queue is held. The host may be unable to map a card's, so the runtime copies it.

use std::collections::hash_map::Entry;
use std::ptr::{null, null_mut};
use std::sync::MutexGuard;
use std::time::{Duration, Instant};

use omniprobe_capture::{Allocation, AllocationKind, PAGE_BYTES, Page};
use rustc_hash::FxHashMap;

use crate::core::allocations::Entries;
use crate::core::capture::{ReadMemory, read_host_page};
use crate::hsa::api::{Result, check};
use crate::hsa::memory::HostBuffer;
use crate::hsa::queue::Queue;
use crate::hsa::sys::{self, Handle, PointerInfo};

const STAGING_BYTES: usize = 16 << 20;
/// A copy that takes longer than this is queued behind one of the program's, which waits for the held kernel.
const COPY_PATIENCE: Duration = Duration::from_secs(20);

/// The program's allocations that the queue's GPU may be able to use.
pub fn allocations(queue: &Queue, entries: &Entries) -> Vec<Allocation> {
    let hosts = queue.session.api.agents(sys::DEVICE_TYPE_CPU);
    let mut allocations = Vec::from_iter(entries.values().map(|entry| entry.allocation));
    allocations.retain(|allocation| !is_shut_out(queue, allocation.start));
    for allocation in allocations.iter_mut().filter(|allocation| allocation.kind == AllocationKind::Device) {
        if owner(queue, allocation.start).is_some_and(|owner| hosts.contains(&owner)) {
            allocation.kind = AllocationKind::Host;
        }
    }
    allocations
}

/// Whether the program has mapped memory here, but not given the GPU access. Copying that would fault.
fn is_shut_out(queue: &Queue, address: u64) -> bool {
    let (get_access, mut access) = (queue.session.api.extension.hsa_amd_vmem_get_access, 0);
    // SAFETY: the address is only looked up, and the result goes to a local.
    let status = unsafe { get_access(address, &mut access, queue.device.agent) };
    status == sys::SUCCESS && access == sys::ACCESS_PERMISSION_NONE
}

/// The agent from one of whose pools the memory at `address` was allocated.
fn owner(queue: &Queue, address: u64) -> Option<Handle> {
    let mut info = PointerInfo { size: size_of::<PointerInfo>() as u32, ..PointerInfo::default() };
    // SAFETY: the runtime fills in no more than the size that it is given, and the list of agents is optional.
    let status = unsafe {
        (queue.session.api.extension.hsa_amd_pointer_info)(address, &mut info, null(), null_mut(), null_mut())
    };
    (status == sys::SUCCESS && info.kind == sys::EXT_POINTER_TYPE_HSA && info.owner != 0).then_some(info.owner)
}

pub struct Copier<'a> {
    queue: &'a Queue,
    /// While this is held, the program can free nothing.
    entries: MutexGuard<'a, Entries>,
    /// Otherwise this is the software GPU, all of whose memory the host can read.
    is_card: bool,
    /// For each GPU, the host memory that it copies into and the signal of its copies.
    staging: FxHashMap<Handle, (HostBuffer, Handle)>,
}

impl<'a> Copier<'a> {
    pub fn new(queue: &'a Queue, entries: MutexGuard<'a, Entries>, is_card: bool) -> Self {
        Self { queue, entries, is_card, staging: FxHashMap::default() }
    }

    /// Has `gpu` copy at most [`STAGING_BYTES`], and gives the copy.
    fn fetch(&mut self, gpu: Handle, start: u64, bytes: usize) -> Result<&[Page]> {
        let api = &self.queue.session.api;
        let &host = api.agents(sys::DEVICE_TYPE_CPU).first().ok_or("the runtime lists no CPU")?;
        let (buffer, signal) = match self.staging.entry(gpu) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert((HostBuffer::new(api, gpu, STAGING_BYTES)?, api.create_signal()?)),
        };
        let (copy, signal, began) = (buffer.address(), *signal, Instant::now());
        api.store_signal(signal, 1);
        // SAFETY: the source is the program's and cannot be freed now, and the buffer is ours until the copy has ended.
        let status =
            unsafe { (api.extension.hsa_amd_memory_async_copy)(copy, host, start, gpu, bytes, 0, null(), signal) };
        check("copying the GPU's memory", status)?;
        while api.load_signal(signal) > 0 {
            if began.elapsed() > COPY_PATIENCE {
                // The copy will still run, once the queue has been released.
                std::mem::forget(self.staging.remove(&gpu));
                return Err("the GPU's copies were all waiting for the held kernel; make the program wait for \
                            that kernel before it asks for another copy"
                    .into());
            }
            std::thread::sleep(Duration::from_micros(50));
        }
        // SAFETY: the buffer is host memory of at least this size, and nothing writes to it until the next call.
        Ok(unsafe { std::slice::from_raw_parts(copy as *const Page, bytes / PAGE_BYTES) })
    }
}

impl ReadMemory for Copier<'_> {
    fn read(&mut self, allocation: &Allocation, take: &mut dyn FnMut(u64, &Page) -> Result<()>) -> Result<()> {
        let (pages, api) = (allocation.pages(), &self.queue.session.api);
        let holds = |outer: &Allocation| outer.start <= allocation.start && allocation.range().end <= outer.range().end;
        let by_key = self.entries.range(..=allocation.start).next_back().into_iter();
        let entry = by_key.chain(self.entries.iter()).find(|(_, entry)| holds(&entry.allocation));
        let is_pooled = entry.map(|(_, entry)| entry.allocation.kind == AllocationKind::Device);
        let gpu = owner(self.queue, allocation.start).unwrap_or(self.queue.device.agent);
        let is_on_gpu = is_pooled.unwrap_or(allocation.kind == AllocationKind::Module)
            && !api.agents(sys::DEVICE_TYPE_CPU).contains(&gpu);
        if self.is_card && is_on_gpu {
            for start in pages.clone().step_by(STAGING_BYTES) {
                let copy = self.fetch(gpu, start, STAGING_BYTES.min((pages.end - start) as usize))?;
                (start..).step_by(PAGE_BYTES).zip(copy).try_for_each(|(address, page)| take(address, page))?;
            }
            return Ok(());
        }
        // The host may know pinned memory by another address than kernels do.
        let offset = entry.map_or(0, |(key, entry)| key.wrapping_sub(entry.allocation.start));
        let mut addresses = pages.step_by(PAGE_BYTES);
        addresses.try_for_each(|at| read_host_page(at.wrapping_add(offset)).map_or(Ok(()), |page| take(at, &page)))
    }
}
