//! Heatmap's hot path: one thread's counts for one dispatch.

use std::sync::Arc;

use omniprobe_events::record::{Access, Lanes, Records};
use omniprobe_events::{AccessKind, Allocation, Batch, Clock, Dispatch, Record, Space};
use rustc_hash::FxHashMap;

use super::Heatmap;
use super::habit::Habit;
use super::spread::Spread;
use super::table::{Accesses, BufferHeat, Intervals};
use crate::buffers;
use crate::cpu::with_best_instructions;
use crate::model::{active_addresses, is_one_run, strided_bounds};
use crate::raster::Raster;
use crate::raster::Tiles;

const RECENT_SITES: usize = 64;

/// What one thread has counted of one dispatch's accesses.
pub struct HeatState {
    page_shift: u32,
    pictures: bool,
    clock: Clock,
    allocations: Arc<Vec<Allocation>>,
    pub(super) pages: Tiles<Accesses>,
    /// Each with its index in `allocations`.
    pub(super) buffers: Vec<(usize, BufferHeat)>,
    buffer_of_allocation: FxHashMap<usize, usize>,
    /// By the low bits of a site's id.
    habits: Box<[Habit; RECENT_SITES]>,
    /// Accesses and their lowest address, by site.
    pub(super) strays: FxHashMap<u32, (u64, u64)>,
    pub(super) elsewhere: Raster,
    pub(super) intervals: Option<Intervals>,
}

impl HeatState {
    pub(super) fn new(heatmap: &Heatmap, dispatch: &Dispatch) -> Self {
        Self {
            page_shift: heatmap.page_bytes.trailing_zeros(),
            pictures: heatmap.pictures,
            clock: dispatch.kernel.gpu.clock,
            allocations: dispatch.allocations.clone(),
            pages: Tiles::default(),
            buffers: Vec::new(),
            buffer_of_allocation: FxHashMap::default(),
            habits: Box::new([Habit::default(); RECENT_SITES]),
            strays: FxHashMap::default(),
            elsewhere: Raster::default(),
            intervals: None,
        }
    }

    #[inline(always)]
    pub(super) fn read(&mut self, batch: Batch) {
        let mut space = [0; 64];
        let mut records = batch.records();
        while let Some(record) = records.next() {
            match record {
                Record::Access(access) if access.space == Space::Global && access.wave.mask != 0 => {
                    if let Some(site) = batch.sites.sites[access.site as usize].access() {
                        self.add_access(&access, site.kind, site.bytes.max(1).into(), &mut space);
                    }
                }
                Record::Interval(span) => {
                    let (first_start, total) = (self.clock.time_in_ticks(span.wave.time), span.ticks);
                    let one = Intervals { count: 1, total, first_start, last_stop: first_start.saturating_add(total) };
                    self.intervals = Intervals::join(self.intervals, Some(one));
                }
                _ => {}
            }
            match self.pictures {
                _ if self.buffers.is_empty() => {}
                true => self.follow_habits::<true>(&mut records),
                false => self.follow_habits::<false>(&mut records),
            }
        }
    }

    /// This is a function apart from [`Self::read`], so that its few values stay in registers.
    #[inline(never)]
    fn follow_habits<const PICTURES: bool>(&mut self, records: &mut Records) {
        let Self { habits, page_shift, pages, buffers, .. } = self;
        with_best_instructions(
            #[inline(always)]
            || {
                records.take_strided(Space::Global, |access| {
                    habits[slot(access.site)].count::<PICTURES>(access, *page_shift, pages, buffers)
                });
            },
        );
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
            self.add(spread(low, high, step), (0..mask.count_ones()).map(|lane| low + u64::from(lane) * step));
            return self.habits[slot(site)].learn(&spread(low, high, step), mask, base, stride, &self.buffers);
        }
        let addresses = active_addresses(access, space);
        let (low, high) = addresses.iter().fold((u64::MAX, 0), |(low, high), &at| (low.min(at), high.max(at)));
        self.add(spread(low, high, high - low), addresses.iter().copied());
    }

    /// Pages, buffers and rasters each count all lanes at once if they fall into one cell, and otherwise one by one.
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
        let guess = self.habits[slot(spread.site)].buffer;
        if self.buffers.get(guess).is_some_and(|(_, buffer)| spread.lies_in(&buffer.allocation)) {
            return Some(guess);
        }
        let index = self.find_buffer(spread)?;
        self.habits[slot(spread.site)] = Habit::in_buffer(index);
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

#[inline(always)]
fn slot(site: u32) -> usize {
    site as usize % RECENT_SITES
}
