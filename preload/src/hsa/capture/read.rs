//! Reads the program's allocations while its queue is held.

use std::sync::MutexGuard;
use std::time::Duration;

use omniprobe_capture::{Allocation, AllocationKind, PAGE_BYTES, Page};

use crate::core::allocations::{Entries, find};
use crate::core::capture::{ReadMemory, read_host_page};
use crate::hsa::api::Result;
use crate::hsa::copy::{Copier, is_shut_out, owner};
use crate::hsa::queue::Queue;
use crate::hsa::sys;

const STAGING_BYTES: usize = 16 << 20;
const COPY_PATIENCE: Duration = Duration::from_secs(20);

/// The program's allocations that the queue's GPU may be able to use.
pub fn allocations(queue: &Queue, entries: &Entries) -> Vec<Allocation> {
    let api = &queue.session.api;
    let hosts = api.agents(sys::DEVICE_TYPE_CPU);
    let mut allocations = Vec::from_iter(entries.values().map(|entry| entry.allocation));
    allocations.retain(|allocation| !is_shut_out(api, queue.device.agent, allocation.start));
    for allocation in allocations.iter_mut().filter(|allocation| allocation.kind == AllocationKind::Device) {
        if owner(api, allocation.start).is_some_and(|(owner, _)| hosts.contains(&owner)) {
            allocation.kind = AllocationKind::Host;
        }
    }
    allocations
}

pub struct Reader<'a> {
    queue: &'a Queue,
    /// While this is held, the program can free nothing.
    entries: MutexGuard<'a, Entries>,
    /// Otherwise this is the software GPU, all of whose memory the host can read.
    is_card: bool,
    copier: Copier,
}

impl<'a> Reader<'a> {
    pub fn new(queue: &'a Queue, entries: MutexGuard<'a, Entries>, is_card: bool) -> Self {
        Self { queue, entries, is_card, copier: Copier::new(STAGING_BYTES) }
    }
}

impl ReadMemory for Reader<'_> {
    fn read(&mut self, allocation: &Allocation, take: &mut dyn FnMut(u64, &Page) -> Result<()>) -> Result<()> {
        let (pages, api) = (allocation.pages(), &self.queue.session.api);
        let holds = |outer: &Allocation| outer.start <= allocation.start && allocation.range().end <= outer.range().end;
        let (known, offset) = find(&self.entries, allocation.start, holds).unzip();
        let is_pooled = known.map(|known| known.kind == AllocationKind::Device);
        let gpu = owner(api, allocation.start).map_or(self.queue.device.agent, |(owner, _)| owner);
        let is_on_gpu = is_pooled.unwrap_or(allocation.kind == AllocationKind::Module)
            && !api.agents(sys::DEVICE_TYPE_CPU).contains(&gpu);
        if self.is_card && is_on_gpu {
            for start in pages.clone().step_by(STAGING_BYTES) {
                let range = start..pages.end.min(start + STAGING_BYTES as u64);
                let (copy, _) = self.copier.fetch(api, gpu, range, COPY_PATIENCE)?.as_chunks();
                (start..).step_by(PAGE_BYTES).zip(copy).try_for_each(|(address, page)| take(address, page))?;
            }
            return Ok(());
        }
        let (mut addresses, offset) = (pages.step_by(PAGE_BYTES), offset.unwrap_or(0));
        addresses.try_for_each(|at| read_host_page(at.wrapping_add(offset)).map_or(Ok(()), |page| take(at, &page)))
    }
}
