//! Reads the program's memory for a shadow run. The interpreter may ask for any address at all, and a copy from a bad
//! one would be a fault on the card. So the GPU copies only what is known to be its own, and Linux reads the rest.

use std::ops::Range;
use std::time::Duration;

use omniprobe_capture::{AllocationKind, PAGE_BYTES};
use omniprobe_transport::shadow::CHUNK_BYTES;

use crate::core::allocations::find;
use crate::core::capture::read_host_page;
use crate::hsa::api::Result;
use crate::hsa::copy::{Copier, is_shut_out, owner};
use crate::hsa::object::LoadedObject;
use crate::hsa::queue::Queue;
use crate::hsa::sys;

const PAGE: u64 = PAGE_BYTES as u64;

/// Whole pages around `address`, and where they start. `object` holds the kernel.
pub fn read(
    queue: &Queue,
    object: &LoadedObject,
    copier: &mut Copier,
    address: u64,
    patience: Duration,
) -> Result<(u64, Vec<u8>)> {
    let (api, page) = (&queue.session.api, address / PAGE * PAGE);
    let holds = |range: &Range<u64>| range.start < page.saturating_add(PAGE) && page < range.end;
    let missing = || format!("it touches memory at {address:#x} that the program does not have");
    // While this is held, the program can free nothing.
    let entries = queue.session.allocations.lock();
    let (known, offset) = find(&entries, page.saturating_add(PAGE - 1), |it| holds(&it.range())).unzip();

    let device = Some(object.range.clone()).filter(holds);
    let device = device.or(known.filter(|it| it.kind == AllocationKind::Device).map(|it| it.range()));
    let pooled = owner(api, device.as_ref().map_or(page, |range| range.start)).filter(|(_, range)| !range.is_empty());
    // The runtime names no owner for memory that the program has mapped itself.
    let agent = pooled.as_ref().map(|(agent, _)| *agent).or(device.as_ref().map(|_| queue.device.agent));
    let extent = device.or(known.map(|it| it.range())).or(pooled.map(|(_, range)| range)).filter(holds);
    let chunk = extent.as_ref().map_or(page..page.saturating_add(PAGE), |extent| chunk_of(extent, page));

    if let Some(gpu) = agent.filter(|agent| extent.is_some() && !api.agents(sys::DEVICE_TYPE_CPU).contains(agent)) {
        // Access is granted by the mapping, and a chunk lies within one.
        if is_shut_out(api, gpu, extent.map_or(page, |extent| extent.start)) {
            return Err(missing());
        }
        return Ok((chunk.start, copier.fetch(api, gpu, chunk, patience)?.into()));
    }
    let read = |page: u64| read_host_page(page.wrapping_add(offset.unwrap_or(0)));
    match chunk.clone().step_by(PAGE_BYTES).map(read).collect::<Option<Vec<_>>>() {
        Some(pages) if !pages.is_empty() => Ok((chunk.start, pages.concat())),
        _ => Ok((page, read(page).ok_or_else(missing)?.into())),
    }
}

/// The pages of `extent` that lie in the same chunk as `page`.
fn chunk_of(extent: &Range<u64>, page: u64) -> Range<u64> {
    let start = page / CHUNK_BYTES * CHUNK_BYTES;
    start.max(extent.start / PAGE * PAGE)..(start + CHUNK_BYTES).min(extent.end.next_multiple_of(PAGE))
}
