//! CostAnalysis: what limits a dispatch, and how much time each change to it would save.
//!
//! `reading` counts what a sample of workgroups did, and `reuse` and `region` work out how much of that reaches L2 and DRAM.
//! `profile` scales both to the whole dispatch, as a `load` on each resource of the `hardware`. Each of the `causes`
//! takes a part off that load, and `table` turns the difference into time. docs/advise.md explains the model.

mod causes;
mod hardware;
mod instructions;
mod lines;
mod load;
mod profile;
mod reading;
mod region;
mod reuse;
mod roofline;
mod summary;
mod table;
#[cfg(test)]
mod tests;

use omniprobe_events::{Batch, Dispatch, Kernel, Needs, Probes, Provenance};

use self::hardware::Hardware;
use self::profile::Profile;
use self::reading::Reading;
pub use self::summary::{CostSummary, RULE};
pub use self::table::CostTable;
use crate::ColumnKind::{Text, Unsigned};
use crate::memory::MemoryState;
use crate::{Analyzer, Column, MemoryAnalysis, Rows};

/// It supplies the conflicts, and the patterns of lanes by which causes are told apart.
const PATTERNS: MemoryAnalysis = MemoryAnalysis { examples: true };

/// Estimates the time that each kind of waste costs.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct CostAnalysis;

/// What one thread has read of one dispatch.
pub struct CostState {
    reading: Reading,
    patterns: MemoryState,
}

impl Analyzer for CostAnalysis {
    type State = CostState;
    type Table = CostTable;

    fn name(&self) -> &str {
        "CostAnalysis"
    }

    fn columns(&self) -> Vec<Column> {
        Column::list(&[
            ("file", Text),
            ("line", Unsigned),
            ("column", Unsigned),
            ("cause", Text),
            ("kernel_ns", Unsigned),
            ("saved_ns", Unsigned),
            ("timing", Text),
            ("model_ns", Unsigned),
            ("launches", Unsigned),
            ("limit", Text),
            ("l2_bytes", Unsigned),
            ("dram_bytes", Unsigned),
            ("registers", Unsigned),
            ("scratch_bytes", Unsigned),
            ("occupancy_percent", Unsigned),
            ("reason", Text),
            ("change", Text),
        ])
    }

    fn needs(&self) -> Needs {
        Needs { probes: Probes::ACCESSES | Probes::BLOCKS | Probes::SCRATCH, every_access: true, file_order: true }
    }

    fn begin(&self, dispatch: &Dispatch) -> CostState {
        self.begin_launch(dispatch, &Provenance::default())
    }

    fn begin_launch(&self, dispatch: &Dispatch, provenance: &Provenance) -> CostState {
        let reading = Reading::new(Hardware::new(dispatch, provenance), dispatch);
        CostState { reading, patterns: PATTERNS.begin(dispatch) }
    }

    fn read(&self, state: &mut CostState, batch: Batch, rows: &mut Rows) {
        state.reading.read(batch);
        PATTERNS.read(&mut state.patterns, batch, rows);
    }

    fn end(&self, dispatch: &Dispatch, kernel: &Kernel, states: Vec<CostState>) -> CostTable {
        self.end_launch(dispatch, kernel, &Provenance::default(), states)
    }

    fn end_launch(
        &self,
        dispatch: &Dispatch,
        kernel: &Kernel,
        provenance: &Provenance,
        states: Vec<CostState>,
    ) -> CostTable {
        let mut reading = Reading::new(Hardware::new(dispatch, provenance), dispatch);
        let mut patterns = Vec::new();
        for state in states {
            reading.absorb(state.reading);
            patterns.push(state.patterns);
        }
        let patterns = PATTERNS.end(dispatch, kernel, patterns);
        let profile = Profile::new(dispatch, kernel, provenance, &reading, &patterns);
        CostTable::new(&profile, causes::find(&profile))
    }
}
