//! Heatmap's hot path: one thread's counts for one dispatch.

use std::sync::Arc;

use omniprobe_transport::record::{Access, Lanes, Records};
use omniprobe_transport::{AccessKind, Allocation, Batch, Record, Space};
use rustc_hash::FxHashMap;

use super::Heatmap;
use super::raster::{Directions, Raster};
use super::table::{Accesses, BufferHeat, Intervals};
use super::tiles::Tiles;
use crate::buffers;
use crate::cpu::with_best_instructions;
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
    /// By the low bits of a site's id.
    habits: Box<[Habit; RECENT_SITES]>,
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

/// A site's last access with evenly spaced lanes. Its next one mostly differs only in where it lies in the buffer.
#[derive(Clone, Copy, Default)]
struct Habit {
    /// An index into [`HeatState::buffers`]. It is the first guess for the site's other accesses too.
    buffer: usize,
    site: u32,
    mask: u64,
    stride: i64,
    /// The base address that would put the lowest lane at the buffer's start.
    origin: u64,
    /// The lowest lane's offset must be less than this, which is 0 while there is no habit.
    room: u64,
    /// From the lowest lane's first byte to the highest's first, and to its last.
    span: u64,
    reach: u64,
    lanes: u32,
    kind: AccessKind,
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
                    let (first_start, total) = (span.wave.time, span.ticks);
                    let one = Intervals { count: 1, total, first_start, last_stop: first_start.saturating_add(total) };
                    self.intervals = Intervals::join(self.intervals, Some(one));
                }
                _ => {}
            }
            if !self.buffers.is_empty() {
                self.follow_habits(&mut records);
            }
        }
    }

    /// Apart from [`Self::read`], so that its few values stay in registers.
    #[inline(never)]
    fn follow_habits(&mut self, records: &mut Records) {
        with_best_instructions(
            #[inline(always)]
            || match self.pictures {
                true => records.take_strided(Space::Global, |access| self.add_by_habit::<true>(access)),
                false => records.take_strided(Space::Global, |access| self.add_by_habit::<false>(access)),
            },
        );
    }

    /// Counts an access if it is like its site's last, and lies in one page and one cell of the picture.
    #[inline(always)]
    fn add_by_habit<const PICTURES: bool>(&mut self, Access { site, wave, lanes, .. }: Access) -> bool {
        let habit = &self.habits[site as usize % RECENT_SITES];
        let Lanes::Strided { base, stride } = lanes else { return false };
        let offset = base.wrapping_sub(habit.origin);
        if (site, wave.mask, stride) != (habit.site, habit.mask, habit.stride) || offset >= habit.room {
            return false;
        }
        let (buffer, kind) = (&mut self.buffers[habit.buffer].1, habit.kind as usize);
        let low = buffer.allocation.start + offset;
        if (low ^ (low + habit.span)) >> self.page_shift != 0
            || PICTURES && offset ^ (offset + habit.span) >= buffer.raster.cell_bytes()
        {
            return false;
        }
        self.pages.at(0, low >> self.page_shift).0[kind] += u64::from(habit.lanes);
        buffer.accesses.0[kind] += u64::from(habit.lanes);
        buffer.touched.mark(offset, offset + habit.reach);
        if PICTURES {
            buffer.raster.add(wave.time, std::iter::once(offset), directions(habit.kind, habit.lanes));
        }
        true
    }

    /// Notes the access that was just counted, if it left no block of its buffer untouched between its lanes.
    #[inline(always)]
    fn form_habit(&mut self, spread: &Spread, mask: u64, base: u64, stride: i64) {
        let habit = &mut self.habits[spread.site as usize % RECENT_SITES];
        let Some((_, buffer)) = self.buffers.get(habit.buffer) else { return };
        if spread.lies_in(&buffer.allocation) && spread.is_dense_in(buffer) {
            let (Allocation { start, bytes, .. }, &Spread { site, kind, lanes, .. }) = (&buffer.allocation, spread);
            let (origin, span) = (base.wrapping_sub(spread.low - start), spread.high - spread.low);
            let reach = span + (spread.bytes - 1);
            let room = (*bytes).min(u64::MAX - start).saturating_sub(reach);
            *habit = Habit { buffer: habit.buffer, site, mask, stride, origin, room, span, reach, lanes, kind };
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
            self.add(spread(low, high, step), (0..mask.count_ones()).map(|lane| low + u64::from(lane) * step));
            return self.form_habit(&spread(low, high, step), mask, base, stride);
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
        let guess = self.habits[slot].buffer;
        if self.buffers.get(guess).is_some_and(|(_, buffer)| spread.lies_in(&buffer.allocation)) {
            return Some(guess);
        }
        let index = self.find_buffer(spread)?;
        self.habits[slot] = Habit { buffer: index, ..Habit::default() };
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

    /// Whether the lanes touch every block from the first to the last.
    #[inline(always)]
    fn is_dense_in(&self, buffer: &BufferHeat) -> bool {
        self.step < self.bytes + buffer.touched.block_bytes()
    }

    #[inline(always)]
    fn add_to(&self, buffer: &mut BufferHeat, pictures: bool, addresses: impl Iterator<Item = u64> + Clone) {
        let start = buffer.allocation.start;
        buffer.accesses.0[self.kind as usize] += u64::from(self.lanes);
        if self.is_dense_in(buffer) {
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
        if (self.low - origin) ^ (self.high - origin) < raster.cell_bytes() {
            raster.add(self.time, std::iter::once(self.low - origin), directions(self.kind, self.lanes));
        } else {
            raster.add(self.time, addresses.map(|address| address - origin), directions(self.kind, 1));
        }
    }
}

#[inline(always)]
fn directions(kind: AccessKind, lanes: u32) -> Directions {
    let writes = matches!(kind, AccessKind::Write | AccessKind::ReadWrite);
    [u32::from(kind != AccessKind::Write) * lanes, u32::from(writes) * lanes]
}
