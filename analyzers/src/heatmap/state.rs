//! Heatmap's hot path: one thread's counts for one dispatch.

use std::sync::Arc;

use omniprobe_transport::record::{Access, Lanes};
use omniprobe_transport::{AccessKind, Allocation, Batch, Record, Space};
use rustc_hash::FxHashMap;

use super::Heatmap;
use super::raster::{Directions, Raster};
use super::table::{Accesses, BufferHeat, Intervals};
use super::tiles::Tiles;
use crate::buffers;
use crate::model::{active_addresses, is_one_run, strided_bounds};

const RECENT_SITES: usize = 64;

pub struct HeatState {
    page_shift: u32,
    pictures: bool,
    allocations: Arc<Vec<Allocation>>,
    pub(super) pages: Tiles<Accesses>,
    /// Each with its index in `allocations`.
    pub(super) buffers: Vec<(usize, BufferHeat)>,
    buffer_of_allocation: FxHashMap<usize, usize>,
    /// Guesses at the buffer that a site reaches, by the low bits of its id.
    recent: [u32; RECENT_SITES],
    /// Accesses and their lowest address, by site.
    pub(super) strays: FxHashMap<u32, (u64, u64)>,
    pub(super) elsewhere: Raster,
    pub(super) intervals: Option<Intervals>,
}

/// Lanes of one access, whose first bytes lie from `low` to `high`.
#[derive(Clone, Copy)]
struct Spread {
    site: u32,
    kind: AccessKind,
    bytes: u64,
    time: u64,
    lanes: u32,
    low: u64,
    high: u64,
    /// No two neighbouring addresses are further apart.
    step: u64,
}

impl HeatState {
    pub(super) fn new(heatmap: &Heatmap, allocations: Arc<Vec<Allocation>>) -> Self {
        Self {
            page_shift: heatmap.page_bytes.trailing_zeros(),
            pictures: heatmap.pictures,
            allocations,
            pages: Tiles::default(),
            buffers: Vec::new(),
            buffer_of_allocation: FxHashMap::default(),
            recent: [0; RECENT_SITES],
            strays: FxHashMap::default(),
            elsewhere: Raster::default(),
            intervals: None,
        }
    }

    #[inline(always)]
    pub(super) fn read(&mut self, batch: Batch) {
        let mut space = [0; 64];
        for record in batch.records() {
            match record {
                Record::Access(access) if access.space == Space::Global && access.wave.mask != 0 => {
                    if let Some(site) = batch.sites.sites[access.site as usize].access() {
                        self.add_access(&access, site.kind, site.bytes.max(1).into(), &mut space);
                    }
                }
                Record::Interval(span) => {
                    let (first_start, total) = (span.wave.time, span.ticks);
                    let one = Intervals { count: 1, total, first_start, last_stop: first_start.saturating_add(total) };
                    self.intervals = Intervals::join(self.intervals, Some(one));
                }
                _ => {}
            }
        }
    }

    #[inline(always)]
    fn add_access(&mut self, access: &Access, kind: AccessKind, bytes: u64, space: &mut [u64; 64]) {
        let (site, mask, time) = (access.site, access.wave.mask, access.wave.time);
        let spread = |low, high, step| Spread { site, kind, bytes, time, lanes: mask.count_ones(), low, high, step };
        if let Lanes::Strided { base, stride } = access.lanes
            && is_one_run(mask)
            && let Some((low, high)) = strided_bounds(base, stride, mask)
        {
            let step = stride.unsigned_abs();
            return self.add(spread(low, high, step), (0..mask.count_ones()).map(|lane| low + u64::from(lane) * step));
        }
        let addresses = active_addresses(access, space);
        let (low, high) = addresses.iter().fold((u64::MAX, 0), |(low, high), &at| (low.min(at), high.max(at)));
        self.add(spread(low, high, high - low), addresses.iter().copied());
    }

    /// Each count takes all the lanes at once if they fall into one of its cells, and otherwise visits them.
    #[inline(always)]
    fn add(&mut self, spread: Spread, addresses: impl Iterator<Item = u64> + Clone) {
        let (shift, kind) = (self.page_shift, spread.kind as usize);
        if spread.low >> shift == spread.high >> shift {
            self.pages.at(0, spread.low >> shift).0[kind] += u64::from(spread.lanes);
        } else {
            for address in addresses.clone() {
                self.pages.at(0, address >> shift).0[kind] += 1;
            }
        }

        if self.allocations.is_empty() {
            if self.pictures {
                spread.draw(&mut self.elsewhere, 0, addresses);
            }
        } else if let Some(index) = self.buffer_around(&spread) {
            spread.add_to(&mut self.buffers[index].1, self.pictures, addresses);
        } else {
            addresses.for_each(|low| self.add_lane(Spread { lanes: 1, low, high: low, step: 0, ..spread }));
        }
    }

    /// For a wave that reaches several buffers, or leaves them.
    #[inline(never)]
    fn add_lane(&mut self, lane: Spread) {
        let address = std::iter::once(lane.low);
        if let Some(index) = self.buffer_around(&lane) {
            return lane.add_to(&mut self.buffers[index].1, self.pictures, address);
        }
        let stray = self.strays.entry(lane.site).or_insert((0, u64::MAX));
        *stray = (stray.0 + 1, stray.1.min(lane.low));
        if self.pictures {
            lane.draw(&mut self.elsewhere, 0, address);
        }
    }

    /// The index of the buffer that holds every byte of every lane.
    #[inline(always)]
    fn buffer_around(&mut self, spread: &Spread) -> Option<usize> {
        let slot = spread.site as usize % RECENT_SITES;
        let guess = self.recent[slot] as usize;
        if self.buffers.get(guess).is_some_and(|(_, buffer)| spread.lies_in(&buffer.allocation)) {
            return Some(guess);
        }
        let index = self.find_buffer(spread)?;
        self.recent[slot] = index as u32;
        Some(index)
    }

    #[inline(never)]
    fn find_buffer(&mut self, spread: &Spread) -> Option<usize> {
        let allocation =
            buffers::find(&self.allocations, spread.low).filter(|&it| spread.lies_in(&self.allocations[it]))?;
        Some(*self.buffer_of_allocation.entry(allocation).or_insert_with(|| {
            self.buffers.push((allocation, BufferHeat::new(&self.allocations[allocation])));
            self.buffers.len() - 1
        }))
    }
}

impl Spread {
    #[inline(always)]
    fn lies_in(&self, allocation: &Allocation) -> bool {
        self.low >= allocation.start && (self.high - allocation.start).saturating_add(self.bytes - 1) < allocation.bytes
    }

    #[inline(always)]
    fn add_to(&self, buffer: &mut BufferHeat, pictures: bool, addresses: impl Iterator<Item = u64> + Clone) {
        let start = buffer.allocation.start;
        buffer.accesses.0[self.kind as usize] += u64::from(self.lanes);
        if self.step < self.bytes + buffer.touched.block_bytes() {
            buffer.touched.mark(self.low - start, self.high - start + (self.bytes - 1));
        } else {
            buffer.touched.mark_each(addresses.clone().map(|address| address - start), self.bytes);
        }
        if pictures {
            self.draw(&mut buffer.raster, start, addresses);
        }
    }

    #[inline(always)]
    fn draw(&self, raster: &mut Raster, origin: u64, addresses: impl Iterator<Item = u64>) {
        let writes = matches!(self.kind, AccessKind::Write | AccessKind::ReadWrite);
        let one: Directions = [u32::from(self.kind != AccessKind::Write), u32::from(writes)];
        if (self.low - origin) ^ (self.high - origin) < raster.cell_bytes() {
            raster.add(self.time, std::iter::once(self.low - origin), one.map(|count| count * self.lanes));
        } else {
            raster.add(self.time, addresses.map(|address| address - origin), one);
        }
    }
}
