//! BasicBlockAnalysis's result, for one dispatch or summed over many.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;

use omniprobe_events::BlockSite;
use omniprobe_events::text::printable;

use super::sketch::Sketch;
use crate::words::{base_name, short_name};
use crate::{Rows, SiteRef, Table};

/// The blocks of one kernel, and the compute units that ran them.
#[derive(Clone, Debug, Default)]
pub struct BlockTable {
    /// The blocks that ran, by file and line.
    pub rows: Vec<BlockRow>,
    /// The lanes in a wave.
    pub wave_size: u32,
    /// What ran on each compute unit.
    pub units: BTreeMap<UnitId, Unit>,
    /// Whether there were too many workgroups to list them all.
    pub omits_workgroups: bool,
    /// Whether durations run from one block's entry to the next, and so include the probe's own time.
    pub includes_probe_time: bool,
}

/// One basic block.
#[derive(Clone, Debug)]
pub struct BlockRow {
    /// Where it starts.
    pub site: SiteRef,
    /// How often and how long it ran.
    pub executions: Executions,
}

/// The sums over waves' passes through one block.
#[derive(Clone, Debug, Default)]
pub struct Executions {
    /// Waves' entries into the block.
    pub count: u64,
    /// Active lanes, summed over them.
    pub lanes: u64,
    /// Those that are known. A wave that reports only its entries leaves its last block unmeasured.
    pub durations: Sketch,
}

/// A compute unit, or an SM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnitId {
    /// The chiplet.
    pub xcc: u8,
    /// The shader engine within the chiplet.
    pub shader_engine: u8,
    /// The unit within the shader engine.
    pub compute_unit: u16,
}

/// What ran on one compute unit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unit {
    /// The number of waves that it ran.
    pub waves: u64,
    /// The durations of its waves' blocks, summed.
    pub ticks: u64,
    /// Sorted. Empty in a sum over dispatches.
    pub workgroups: Vec<[u32; 3]>,
    /// The waves of those workgroups.
    pub listed_waves: u64,
}

impl Executions {
    pub(super) fn absorb(&mut self, other: &Self) {
        self.count += other.count;
        self.lanes += other.lanes;
        self.durations.absorb(&other.durations);
    }
}

impl BlockRow {
    /// The block's index, last line and instructions.
    pub fn block(&self) -> &BlockSite {
        self.site.block().expect("rows are made for block sites only")
    }

    /// The sum of its durations.
    pub fn duration(&self) -> u64 {
        self.executions.durations.total()
    }

    /// Such as `k.hip:10-14`, without the folder.
    pub fn lines(&self) -> String {
        if let Some((symbol, offset)) = self.site.location.in_machine_code() {
            return format!("{}+{offset:#x}:0", short_name(symbol));
        }
        let (file, start) = (printable(base_name(&self.site.location)), self.site.location.line);
        match self.block().end_line {
            end if end > start => format!("{file}:{start}-{end}"),
            _ => format!("{file}:{start}"),
        }
    }

    /// How often each operation ran, most first. Vector instructions count once for each active lane.
    pub fn instructions(&self) -> Vec<(&str, u64)> {
        let runs = |name: &str| if name.starts_with("v_") { self.executions.lanes } else { self.executions.count };
        let instructions = self.block().instructions.iter();
        let mut counts: Vec<_> =
            instructions.map(|(name, &times)| (name.as_str(), u64::from(times) * runs(name))).collect();
        counts.sort_by_key(|&(_, count)| Reverse(count));
        counts
    }

    pub(super) fn order(&self, other: &Self) -> Ordering {
        fn key(row: &BlockRow) -> impl Ord {
            (
                &row.site.location.file,
                row.site.location.line,
                row.block().index,
                &row.site.location,
                &row.site.inlined_at,
            )
        }
        key(self).cmp(&key(other))
    }
}

impl BlockTable {
    /// The sum of all blocks' durations.
    pub fn duration(&self) -> u64 {
        self.rows.iter().fold(0, |total, row| total.saturating_add(row.duration()))
    }

    /// The share of lanes that were idle in these blocks.
    pub fn branchiness<'a>(&self, rows: impl IntoIterator<Item = &'a BlockRow>) -> f64 {
        let sums = |(count, lanes), row: &BlockRow| (count + row.executions.count, lanes + row.executions.lanes);
        match rows.into_iter().fold((0, 0), sums) {
            (0, _) => 0.0,
            (count, lanes) => 1.0 - lanes as f64 / (count as f64 * f64::from(self.wave_size)),
        }
    }

    /// Each row, with its share of the total duration.
    pub fn shares(&self) -> impl Iterator<Item = (&BlockRow, f64)> {
        let total = self.duration().max(1) as f64;
        self.rows.iter().map(move |row| (row, row.duration() as f64 / total))
    }

    /// The same as [`BlockTable::shares`], with the longest duration first.
    pub fn hottest(&self) -> Vec<(&BlockRow, f64)> {
        let mut rows: Vec<_> = self.shares().collect();
        rows.sort_by_key(|(row, _)| Reverse(row.duration()));
        rows
    }

    /// Adds another dispatch of the same kernel.
    pub fn absorb(&mut self, other: &Self) {
        self.wave_size = other.wave_size;
        self.includes_probe_time |= other.includes_probe_time;
        for row in &other.rows {
            match self.rows.binary_search_by(|known| known.order(row)) {
                Ok(index) => self.rows[index].executions.absorb(&row.executions),
                Err(index) => self.rows.insert(index, row.clone()),
            }
        }
        for (&id, more) in &other.units {
            let unit = self.units.entry(id).or_default();
            (unit.waves, unit.ticks) = (unit.waves + more.waves, unit.ticks.saturating_add(more.ticks));
        }
    }
}

impl Table for BlockTable {
    fn rows(&self, rows: &mut Rows) {
        for (row, share) in self.shares() {
            let location = &row.site.location;
            let [min, p50, p90, p99, max] = row.executions.durations.five_figures();
            rows(&[
                location.file.as_str().into(),
                location.line.into(),
                row.block().end_line.into(),
                location.function.as_str().into(),
                row.block().index.into(),
                row.executions.count.into(),
                row.duration().into(),
                share.into(),
                self.branchiness([row]).into(),
                min.into(),
                p50.into(),
                p90.into(),
                p99.into(),
                max.into(),
            ]);
        }
    }
}
