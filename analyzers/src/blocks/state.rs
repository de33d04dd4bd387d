//! BasicBlockAnalysis's hot path: one thread's counts for one dispatch.

use omniprobe_events::record::Wave;
use omniprobe_events::{Batch, Record};
use rustc_hash::FxHashMap;

use super::{Executions, UnitId};

/// Nothing says that a wave has ended, so one is forgotten once this many others have entered blocks since. That is
/// ten times what the largest GPUs hold at once.
pub(super) const REMEMBERED_WAVES: usize = 100_000;
/// Workgroups that one thread lists.
const LISTED_WORKGROUPS: usize = 50_000;

/// The two words of a record that say where its wave is, under a mask. They hash faster than the fields do.
type Key = (u64, u64);
const WAVE: u64 = (1 << 40) - 1;
const WORKGROUP_AND_UNIT: u64 = !(0xff << 32);

/// The block that a wave is in.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    site: u32,
    /// The index of the wave's unit.
    unit: u32,
    time: u64,
}

/// What ran on one unit.
pub(super) struct Load {
    pub id: UnitId,
    /// Entries into the kernel's first block.
    pub waves: u64,
    pub ticks: u64,
}

/// What one thread has counted of one dispatch's blocks.
#[derive(Default)]
pub struct BlockState {
    /// By site.
    pub(super) blocks: Vec<Executions>,
    /// The kernel's first block, which each wave enters once.
    first_block: Option<u32>,
    pub(super) units: Vec<Load>,
    unit_indices: FxHashMap<u64, u32>,
    /// The unit's index, and a bit for each wave seen.
    workgroups: FxHashMap<Key, (u32, u64)>,
    pub(super) omits_workgroups: bool,
    /// The waves seen lately, and those seen before.
    pub(super) open: [FxHashMap<Key, Entry>; 2],
}

impl BlockState {
    #[inline(always)]
    pub(super) fn read(&mut self, batch: Batch) {
        let sites = &batch.sites.sites;
        if self.blocks.len() < sites.len() {
            self.blocks.resize_with(sites.len(), Executions::default);
            let first = sites.iter().position(|site| site.block().is_some_and(|block| block.index == 0));
            self.first_block = first.map(|site| site as u32);
        }
        for record in batch.records() {
            match record {
                Record::Block(span) => {
                    let [mask, _, xy, rest] = span.wave.encode();
                    let unit = self.place(xy, rest);
                    self.count(span.site, mask, unit);
                    self.measure(span.site, unit, span.ticks);
                }
                Record::BlockEntry { site, wave } => self.enter(site, wave.encode()),
                _ => {}
            }
        }
    }

    #[inline(always)]
    fn enter(&mut self, site: u32, [mask, time, xy, rest]: [u64; 4]) {
        let left = match self.open[0].get_mut(&(xy, rest & WAVE)) {
            Some(open) => std::mem::replace(open, Entry { site, time, ..*open }),
            None => return self.enter_anew(site, [mask, time, xy, rest]),
        };
        self.count(site, mask, left.unit);
        // Time that runs backwards measures nothing.
        if let Some(ticks) = time.checked_sub(left.time) {
            self.measure(left.site, left.unit, ticks);
        }
    }

    /// For a wave that has not been seen lately.
    #[inline(never)]
    fn enter_anew(&mut self, site: u32, [mask, time, xy, rest]: [u64; 4]) {
        let (key, unit) = ((xy, rest & WAVE), self.place(xy, rest));
        self.count(site, mask, unit);
        if let Some(left) = self.open[1].remove(&key).filter(|left| left.time <= time) {
            self.measure(left.site, left.unit, time - left.time);
        }
        if self.open[0].len() >= REMEMBERED_WAVES {
            self.open.swap(0, 1);
            self.open[0].clear();
        }
        self.open[0].insert(key, Entry { site, unit, time });
    }

    #[inline(always)]
    fn count(&mut self, site: u32, mask: u64, unit: u32) {
        let block = &mut self.blocks[site as usize];
        block.count += 1;
        block.lanes += u64::from(mask.count_ones());
        self.units[unit as usize].waves += u64::from(self.first_block == Some(site));
    }

    #[inline(always)]
    fn measure(&mut self, site: u32, unit: u32, ticks: u64) {
        self.blocks[site as usize].durations.add(ticks);
        let load = &mut self.units[unit as usize];
        load.ticks = load.ticks.saturating_add(ticks);
    }

    /// Notes where a wave runs, and gives its unit's index.
    #[inline(always)]
    fn place(&mut self, xy: u64, rest: u64) -> u32 {
        let (key, wave_bit) = ((xy, rest & WORKGROUP_AND_UNIT), 1 << ((rest >> 32) % 64));
        if !self.omits_workgroups
            && let Some((unit, waves)) = self.workgroups.get_mut(&key)
        {
            *waves |= wave_bit;
            return *unit;
        }
        let unit = *self.unit_indices.entry(rest & !WAVE).or_insert_with(|| {
            let Wave { xcc, shader_engine, compute_unit, .. } = Wave::decode([0, 0, xy, rest]);
            self.units.push(Load { id: UnitId { xcc, shader_engine, compute_unit }, waves: 0, ticks: 0 });
            self.units.len() as u32 - 1
        });
        self.omits_workgroups = self.workgroups.len() >= LISTED_WORKGROUPS;
        if !self.omits_workgroups {
            self.workgroups.insert(key, (unit, wave_bit));
        }
        unit
    }

    /// Each workgroup that was listed on a unit, with a bit for each of its waves.
    pub(super) fn workgroups(&self) -> impl Iterator<Item = ((UnitId, [u32; 3]), u64)> {
        self.workgroups.iter().map(|(&(xy, rest), &(unit, waves))| {
            ((self.units[unit as usize].id, Wave::decode([0, 0, xy, rest]).workgroup), waves)
        })
    }

    pub(super) fn saw_entries(&self) -> bool {
        !self.open[0].is_empty()
    }
}
