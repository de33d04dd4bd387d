//! A first reading of a file, which puts its launches in order and chooses among them.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use omniprobe_transport::{Batch, Dispatch, Needs, Outcome, Provenance, Sink, Timing, Tuning};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{DispatchKey, Filters, key};
use crate::History;

/// A sink that only notes which launches there were.
pub struct Census<'a> {
    filters: &'a Filters,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    provenances: FxHashMap<DispatchKey, Provenance>,
    /// Each launch that counts, and whether it was probed.
    launches: Vec<(Dispatch, bool)>,
    entered: BTreeSet<String>,
}

/// The dispatches that `-d` and `--range` choose.
pub struct Chosen {
    pub(super) dispatches: FxHashSet<DispatchKey>,
    pub(super) missed_ranges: Option<String>,
}

impl<'a> Census<'a> {
    /// An empty census.
    pub fn new(filters: &'a Filters) -> Self {
        Self { filters, state: Mutex::default() }
    }

    /// Chooses among all the launches that it has been given.
    pub fn choose(self) -> Chosen {
        let State { mut launches, entered, .. } = self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        launches.sort_by_key(|(dispatch, _)| dispatch.id);
        // For each kernel: the description that its probed dispatches have, and its launches.
        let mut kernels = FxHashMap::<_, (Option<usize>, History)>::default();
        let mut dispatches = FxHashSet::default();
        for (dispatch, is_probed) in &launches {
            let kernel = &dispatch.kernel;
            let identity = (&dispatch.process, &kernel.symbol, kernel.code_hash, kernel.gpu.index, &kernel.variant);
            let (probed_as, history) = kernels.entry(identity).or_default();
            let description = Arc::as_ptr(kernel).addr();
            // A kernel that is loaded again is described again, and a run counts its launches afresh.
            if *is_probed && probed_as.replace(description).is_some_and(|earlier| earlier != description) {
                *history = History::default();
            }
            if self.filters.dispatches.chooses(history, dispatch) {
                dispatches.insert(key(dispatch));
            }
        }
        Chosen { dispatches, missed_ranges: self.filters.dispatches.missed_ranges(&Vec::from_iter(entered)) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn count(&self, dispatch: &Dispatch, is_probed: bool) {
        let mut state = self.state();
        let provenance = state.provenances.remove(&key(dispatch)).unwrap_or_default();
        let was_only_timed_by_tuner = provenance.tuning == Tuning::Trial && !is_probed;
        if self.filters.dispatches.admits(&provenance.ranges) && !was_only_timed_by_tuner {
            let Dispatch { id, grid, workgroup_size, lds_bytes, .. } = *dispatch;
            let (process, kernel) = (dispatch.process.clone(), dispatch.kernel.clone());
            let launch = Dispatch { id, grid, workgroup_size, lds_bytes, process, kernel, ..Dispatch::default() };
            state.launches.push((launch, is_probed));
        }
        state.entered.extend(provenance.ranges);
    }
}

impl Sink for Census<'_> {
    type Reader = ();

    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn launched(&self, dispatch: &Dispatch, provenance: &Provenance) {
        self.state().provenances.insert(key(dispatch), provenance.clone());
    }

    fn reader(&self, _: &Arc<Dispatch>) {}

    fn read(&self, (): &mut (), _: Batch) {}

    fn end(&self, dispatch: &Arc<Dispatch>, _: Vec<()>, _: &Outcome) {
        self.count(dispatch, true);
    }

    fn timed(&self, dispatch: &Dispatch, _: Timing) {
        self.count(dispatch, false);
    }
}
