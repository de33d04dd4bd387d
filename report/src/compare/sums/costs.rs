//! CostAnalysis's figures, as they are read back from its tables or worked out from a trace.

use std::io::{BufReader, Read};
use std::sync::{Arc, Mutex};

use omniprobe_analyzers::cost::{CostState, CostTable};
use omniprobe_analyzers::summary::Omission;
use omniprobe_analyzers::{Analyzer, CostAnalysis, Table};
use omniprobe_transport::trace::Trace;
use omniprobe_transport::{Batch, Dispatch, Location, Needs, Outcome, Process, Provenance, Sink, Timing};
use rustc_hash::FxHashMap;

use super::problem::Problem;
use super::{KernelKey, Sums};
use crate::lock::{into_inner, lock};
use crate::shape_times::ShapeTimes;

/// One analysed dispatch. Times are those of one launch.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct DispatchCost {
    pub nanoseconds: f64,
    pub is_measured: bool,
    /// The model's time, if the table has it.
    pub modelled: Option<f64>,
    pub launches: f64,
    pub findings: Vec<CostFinding>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CostFinding {
    pub location: Location,
    pub cause: String,
    pub reason: String,
    pub saved: f64,
}

pub(super) fn read_trace(source: impl Read) -> Result<Sums, Problem> {
    let trace = Trace::open(BufReader::new(source)).map_err(|error| Problem::Broken(error.to_string()))?;
    let costing = Costing::default();
    let (coverage, damage) = trace.replay_checked(&costing, 1);
    let State { mut sums, tables, times, .. } = into_inner(costing.0);
    for (dispatch, mut table) in tables {
        table.take_time(times.of(&dispatch));
        let forecast = table.forecast();
        let findings = forecast.savings.iter().map(|saving| CostFinding {
            location: saving.site.location.clone(),
            cause: saving.cause.into(),
            reason: saving.reason.clone(),
            saved: saving.nanoseconds.round(),
        });
        sums.kernels.entry(KernelKey::of(&dispatch.kernel)).or_default().costs.push(DispatchCost {
            nanoseconds: forecast.nanoseconds.round(),
            is_measured: forecast.is_measured,
            modelled: Some(table.model_nanoseconds().round()),
            launches: forecast.launches,
            findings: findings.collect(),
        });
    }
    sums.add_coverage(coverage);
    Ok(Sums { damage, ..sums })
}

#[derive(Default)]
struct Costing(Mutex<State>);

#[derive(Default)]
struct State {
    sums: Sums,
    /// By process and dispatch id, until the dispatch has ended.
    provenances: FxHashMap<(Arc<Process>, u64), Provenance>,
    tables: Vec<(Arc<Dispatch>, CostTable)>,
    times: ShapeTimes,
}

impl State {
    fn take_provenance(&mut self, dispatch: &Dispatch) -> Provenance {
        self.provenances.remove(&(dispatch.process.clone(), dispatch.id)).unwrap_or_default()
    }
}

impl Sink for Costing {
    type Reader = CostState;

    fn needs(&self) -> Needs {
        CostAnalysis::default().needs()
    }

    fn launched(&self, dispatch: &Dispatch, provenance: &Provenance) {
        lock(&self.0).provenances.insert((dispatch.process.clone(), dispatch.id), provenance.clone());
    }

    fn reader(&self, dispatch: &Arc<Dispatch>) -> CostState {
        let provenance = lock(&self.0).provenances.get(&(dispatch.process.clone(), dispatch.id)).cloned();
        CostAnalysis::default().begin_launch(dispatch, &provenance.unwrap_or_default())
    }

    fn read(&self, reader: &mut CostState, batch: Batch) {
        CostAnalysis::default().read(reader, batch, &mut |_| {});
    }

    fn end(&self, dispatch: &Arc<Dispatch>, readers: Vec<CostState>, outcome: &Outcome) {
        let mut state = lock(&self.0);
        let provenance = state.take_provenance(dispatch);
        let table = CostAnalysis::default().end_launch(dispatch, &outcome.kernel, &provenance, readers);
        state.tables.push((dispatch.clone(), table));
        state.times.add_analysed(dispatch, &provenance);
        let gaps = Omission::to_cell(&Omission::of_launch(dispatch, Some(outcome), &provenance));
        state.sums.kernels.entry(KernelKey::of(&dispatch.kernel)).or_default().add_gaps(&gaps);
    }

    fn timed(&self, dispatch: &Dispatch, timing: Timing) {
        let mut state = lock(&self.0);
        let provenance = state.take_provenance(dispatch);
        state.times.add_timed(dispatch, &provenance, timing);
    }
}
