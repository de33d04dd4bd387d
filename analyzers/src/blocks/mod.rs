//! BasicBlockAnalysis: where waves spend their time, how their lanes diverge, and where they run.

mod sketch;
mod table;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use omniprobe_transport::record::Wave;
use omniprobe_transport::{Batch, Dispatch, Kernel, Needs, Probes, Record, SiteTable};
use rustc_hash::FxHashMap;

pub use self::sketch::Sketch;
pub use self::table::{BlockRow, BlockTable, Executions, Unit, UnitId};
use crate::ColumnKind::{Float, Text, Unsigned};
use crate::{Analyzer, Column, Rows, SiteRef};

/// Nothing says that a wave has ended, so one is forgotten once this many others have entered blocks since. That is
/// ten times what the largest GPUs hold at once.
const REMEMBERED_WAVES: usize = 100_000;
/// Workgroups that one thread lists.
const LISTED_WORKGROUPS: usize = 50_000;

#[derive(Clone, Copy, Debug)]
pub struct BasicBlockAnalysis;

/// A workgroup, and a wave's number in it.
type WaveId = ([u32; 3], u8);

/// A block that a wave is in, and when it entered.
#[derive(Clone, Copy)]
struct Entry {
    site: u32,
    time: u64,
}

#[derive(Default)]
pub struct BlockState {
    /// By site.
    blocks: Vec<Executions>,
    /// The kernel's first block, which each wave enters once.
    first_block: Option<u32>,
    /// For each unit, entries into the first block, and ticks.
    units: FxHashMap<UnitId, (u64, u64)>,
    /// A bit for each wave seen.
    workgroups: FxHashMap<(UnitId, [u32; 3]), u64>,
    omits_workgroups: bool,
    /// The waves seen lately, and those seen before.
    open: [FxHashMap<WaveId, Entry>; 2],
}

impl BlockState {
    fn learn(&mut self, sites: &SiteTable) {
        if self.blocks.len() < sites.sites.len() {
            self.blocks.resize_with(sites.sites.len(), Executions::default);
            let first = sites.sites.iter().position(|site| site.block().is_some_and(|block| block.index == 0));
            self.first_block = first.map(|site| site as u32);
        }
    }

    /// Counts a wave's entry into `site`, and adds `ticks` to its unit.
    #[inline(always)]
    fn count(&mut self, site: u32, wave: &Wave, ticks: u64, may_be_new: bool) {
        let block = &mut self.blocks[site as usize];
        block.count += 1;
        block.lanes += u64::from(wave.mask.count_ones());
        let id = UnitId { xcc: wave.xcc, shader_engine: wave.shader_engine, compute_unit: wave.compute_unit };
        let unit = self.units.entry(id).or_default();
        *unit = (unit.0 + u64::from(self.first_block == Some(site)), unit.1.saturating_add(ticks));
        if may_be_new && !self.omits_workgroups {
            *self.workgroups.entry((id, wave.workgroup)).or_default() |= 1 << (wave.index % 64);
            self.omits_workgroups = self.workgroups.len() > LISTED_WORKGROUPS;
        }
    }

    #[inline(always)]
    fn enter(&mut self, site: u32, wave: &Wave) {
        let (id, entry) = ((wave.workgroup, wave.index), Entry { site, time: wave.time });
        let left = match self.open[0].get_mut(&id) {
            Some(open) => Some(std::mem::replace(open, entry)),
            None => self.remember(id, entry),
        };
        // Time that runs backwards means that another wave has taken the name.
        let stay = left.and_then(|left| Some((left.site, wave.time.checked_sub(left.time)?)));
        if let Some((left, ticks)) = stay {
            self.blocks[left as usize].durations.add(ticks);
        }
        self.count(site, wave, stay.map_or(0, |stay| stay.1), stay.is_none());
    }

    fn remember(&mut self, id: WaveId, entry: Entry) -> Option<Entry> {
        let left = self.open[1].remove(&id);
        if self.open[0].len() >= REMEMBERED_WAVES {
            self.open.swap(0, 1);
            self.open[0].clear();
        }
        self.open[0].insert(id, entry);
        left
    }
}

impl Analyzer for BasicBlockAnalysis {
    type State = BlockState;
    type Table = BlockTable;

    fn name(&self) -> &str {
        "BasicBlockAnalysis"
    }

    fn columns(&self) -> Vec<Column> {
        Column::list(&[
            ("file", Text),
            ("start_line", Unsigned),
            ("end_line", Unsigned),
            ("function", Text),
            ("block", Unsigned),
            ("count", Unsigned),
            ("duration", Unsigned),
            ("overhead", Float),
            ("branchiness", Float),
            ("min", Unsigned),
            ("p50", Unsigned),
            ("p90", Unsigned),
            ("p99", Unsigned),
            ("max", Unsigned),
        ])
    }

    fn needs(&self) -> Needs {
        Needs { probes: Probes::BLOCKS, every_access: false, file_order: true }
    }

    fn begin(&self, _: &Dispatch) -> BlockState {
        BlockState::default()
    }

    fn read(&self, state: &mut BlockState, batch: Batch, _: &mut Rows) {
        state.learn(batch.sites);
        for record in batch.records() {
            match record {
                Record::Block(span) => {
                    state.blocks[span.site as usize].durations.add(span.ticks);
                    state.count(span.site, &span.wave, span.ticks, true);
                }
                Record::BlockEntry { site, wave } => state.enter(site, &wave),
                _ => {}
            }
        }
    }

    fn end(&self, _: &Dispatch, kernel: &Kernel, states: Vec<BlockState>) -> BlockTable {
        let wave_size = if kernel.gpu.wave_size == 0 { 64 } else { kernel.gpu.wave_size };
        let mut table = BlockTable { wave_size, ..BlockTable::default() };
        let (mut blocks, mut workgroups) = (BTreeMap::<u32, Executions>::new(), FxHashMap::<_, u64>::default());
        for state in states {
            for (site, executions) in (0..).zip(&state.blocks).filter(|(_, executions)| executions.count > 0) {
                blocks.entry(site).or_default().absorb(executions);
            }
            for (id, (waves, ticks)) in state.units {
                let unit = table.units.entry(id).or_default();
                (unit.waves, unit.ticks) = (unit.waves + waves, unit.ticks.saturating_add(ticks));
            }
            state.workgroups.into_iter().for_each(|(key, waves)| *workgroups.entry(key).or_default() |= waves);
            table.omits_workgroups |= state.omits_workgroups;
            table.includes_probe_time |= !state.open[0].is_empty();
        }
        for ((id, workgroup), waves) in workgroups {
            let unit = table.units.entry(id).or_default();
            unit.workgroups.push(workgroup);
            unit.listed_waves += u64::from(waves.count_ones());
        }
        for unit in table.units.values_mut() {
            unit.workgroups.sort_unstable();
            unit.waves = if table.omits_workgroups { unit.waves.max(unit.listed_waves) } else { unit.listed_waves };
        }
        let row = |(site, executions)| {
            Some(BlockRow {
                site: SiteRef::new(&kernel.sites, site).filter(|site| site.block().is_some())?,
                executions,
            })
        };
        table.rows = blocks.into_iter().filter_map(row).collect();
        table.rows.sort_by(BlockRow::order);
        table
    }
}
