//! BasicBlockAnalysis: where waves spend their time, how their lanes diverge, and where they run.

mod sketch;
mod state;
mod summary;
mod table;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use omniprobe_events::{Batch, Dispatch, Kernel, Needs, Probes};
use rustc_hash::FxHashMap;

pub use self::sketch::Sketch;
pub use self::state::BlockState;
use self::state::Load;
pub use self::summary::BlockSummary;
pub use self::table::{BlockRow, BlockTable, Executions, Unit, UnitId};
use crate::ColumnKind::{Float, Text, Unsigned};
use crate::cpu::with_best_instructions;
use crate::{Analyzer, Column, Rows, SiteRef};

/// Times each basic block, and counts the lanes that are idle in it.
#[derive(Clone, Copy, Debug)]
pub struct BasicBlockAnalysis;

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
        with_best_instructions(
            #[inline(always)]
            || state.read(batch),
        );
    }

    fn end(&self, _: &Dispatch, kernel: &Kernel, states: Vec<BlockState>) -> BlockTable {
        let wave_size = if kernel.gpu.wave_size == 0 { 64 } else { kernel.gpu.wave_size };
        let mut table = BlockTable { wave_size, ..BlockTable::default() };
        let (mut blocks, mut workgroups) = (BTreeMap::<u32, Executions>::new(), FxHashMap::<_, u64>::default());
        for state in states {
            for (site, executions) in (0..).zip(&state.blocks).filter(|(_, executions)| executions.count > 0) {
                blocks.entry(site).or_default().absorb(executions);
            }
            for &Load { id, waves, ticks } in &state.units {
                let unit = table.units.entry(id).or_default();
                (unit.waves, unit.ticks) = (unit.waves + waves, unit.ticks.saturating_add(ticks));
            }
            state.workgroups().for_each(|(key, waves)| *workgroups.entry(key).or_default() |= waves);
            table.omits_workgroups |= state.omits_workgroups;
            table.includes_probe_time |= state.saw_entries();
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
