//! A sink that passes on what the filters keep, and accounts for the rest.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use omniprobe_transport::control::Unchanged;
use omniprobe_transport::{
    Batch, Coverage, Dispatch, Kernel, Needs, Outcome, Provenance, Sink, Skipped, Timing, Tuning, WorkgroupFilter,
};
use rustc_hash::FxHashMap;

use super::records::{self, ScopedSites};
use super::{Chosen, DispatchKey, Filters, key};

const COUNTED: &str = "its accesses were counted on the device, and the sums do not tell workgroups apart; \
                       record it again with --record, or give the workgroup filter to the run";
const NO_GRID: &str = "the file does not give the size of its grid, by which --sample counts; use --filter-x instead";

/// Gives `S` what a run with the same filters would have given it.
pub struct Filtered<'a, S> {
    sink: &'a S,
    filters: &'a Filters,
    chosen: Option<Chosen>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By the address of the description, which each entry keeps alive.
    kernels: FxHashMap<usize, KnownKernel>,
    provenances: FxHashMap<DispatchKey, Provenance>,
    /// Each probed dispatch that has not ended: as the sink knows it, or `None` if it is left out.
    running: FxHashMap<DispatchKey, Option<Kept>>,
    left_out: Coverage,
    /// By the kernel's name.
    unprobed: FxHashMap<String, Unprobed>,
    without_library: BTreeSet<String>,
}

struct KnownKernel {
    _description: Arc<Kernel>,
    wanted: Result<(), Unchanged>,
    scoped: Option<(Arc<Kernel>, Arc<ScopedSites>)>,
}

#[derive(Clone)]
struct Kept {
    dispatch: Arc<Dispatch>,
    sites: Option<Arc<ScopedSites>>,
}

/// The dispatches of one kernel that the file has only a time for.
#[derive(Clone, Copy, Default)]
struct Unprobed {
    all: u64,
    chosen: u64,
}

/// One thread's state for one dispatch.
pub struct FilteredReader<R> {
    kept: Option<(Kept, R)>,
    words: Vec<u64>,
}

impl<'a, S: Sink> Filtered<'a, S> {
    /// `chosen` is needed if [`Filters::need_census`] says so.
    pub fn new(sink: &'a S, filters: &'a Filters, chosen: Option<Chosen>) -> Self {
        Self { sink, filters, chosen, state: Mutex::default() }
    }

    /// Adds what was left out to the file's own `coverage`, and gives what the user must be told.
    pub fn finish(self, coverage: &mut Coverage) -> Vec<String> {
        let mut state = self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        for Skipped { kernel, reason, dispatches } in std::mem::take(&mut coverage.skipped) {
            let by_name = Kernel { name: kernel.clone(), ..Kernel::default() };
            let timed = state.unprobed.entry(kernel.clone()).or_default();
            let is_wanted = || self.filters.kernels.wants(&by_name, None) != Err(Unchanged::Deselected);
            let untimed = Some(dispatches.saturating_sub(timed.all)).filter(|&count| count > 0 && is_wanted());
            let chosen = dispatches.min(timed.chosen);
            (timed.all, timed.chosen) = (timed.all.saturating_sub(dispatches), timed.chosen - chosen);
            let still_skipped = dispatches.min(chosen.saturating_add(untimed.unwrap_or(0)));
            coverage.deselected = coverage.deselected.saturating_add(dispatches - still_skipped);
            if still_skipped > 0 {
                coverage.skipped.push(Skipped { kernel, reason, dispatches: still_skipped });
            }
        }
        coverage.deselected = coverage.deselected.saturating_add(state.left_out.deselected);

        let mut notices = BTreeSet::from_iter(self.chosen.and_then(|chosen| chosen.missed_ranges));
        for Skipped { kernel, reason, dispatches } in state.left_out.skipped {
            coverage.skip(&kernel, &reason, dispatches);
        }
        let never_probed: u64 = state.unprobed.values().map(|unprobed| unprobed.chosen).sum();
        if never_probed > 0 && (self.filters.has_names || self.filters.need_census()) {
            notices.insert(format!(
                "the filters of the recorded run left out {never_probed} of the dispatches that these filters choose; \
                 record it again with wider filters"
            ));
        }
        if !state.without_library.is_empty() {
            notices.insert(format!(
                "the library filter cannot apply to {} of the kernels, because the file does not say which library \
                 they came from; give --library-filter to the run, or choose kernels with -k",
                state.without_library.len()
            ));
        }
        notices.into_iter().collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn known<'s>(&self, state: &'s mut State, kernel: &Arc<Kernel>) -> &'s KnownKernel {
        state.kernels.entry(Arc::as_ptr(kernel).addr()).or_insert_with(|| {
            let scoped = (!self.filters.scope.is_everything()).then(|| {
                let sites = ScopedSites::new(&kernel.sites, &self.filters.scope, &kernel.gpu);
                (Arc::new(Kernel { sites: sites.table.clone(), ..Kernel::clone(kernel) }), Arc::new(sites))
            });
            // The recorded run has already chosen among the runtime's own kernels.
            let wanted = match self.filters.kernels.wants(kernel, None) {
                Err(Unchanged::Runtime) if self.filters.has_names => Err(Unchanged::Deselected),
                Err(Unchanged::Runtime) => Ok(()),
                wanted => wanted,
            };
            KnownKernel { _description: kernel.clone(), wanted, scoped }
        })
    }

    fn choose(&self, state: &mut State, dispatch: &Dispatch, provenance: Option<&Provenance>) -> Result<(), Unchanged> {
        let library = provenance.and_then(|provenance| provenance.library.as_deref());
        if library.is_some_and(|path| self.filters.kernels.excludes(path)) {
            return Err(Unchanged::Deselected);
        }
        self.known(state, &dispatch.kernel).wanted.clone()?;
        let is_chosen = self.chosen.as_ref().is_none_or(|chosen| chosen.dispatches.contains(&key(dispatch)));
        if is_chosen { Ok(()) } else { Err(Unchanged::Deselected) }
    }

    /// Whether the workgroup filter can be applied to the dispatch's records.
    fn can_narrow(&self, dispatch: &Dispatch, narrowed: WorkgroupFilter) -> Result<(), Unchanged> {
        if dispatch.counted && narrowed != dispatch.filter {
            Err(Unchanged::Skipped(COUNTED.into()))
        } else if dispatch.grid == [0; 3] && narrowed.sample_every != dispatch.filter.sample_every {
            Err(Unchanged::Skipped(NO_GRID.into()))
        } else {
            Ok(())
        }
    }

    /// Decides about a probed dispatch when it is first met.
    fn begin(&self, state: &mut State, dispatch: &Dispatch) -> Option<Kept> {
        if let Some(known) = state.running.get(&key(dispatch)) {
            return known.clone();
        }
        let provenance = state.provenances.remove(&key(dispatch));
        let filter = records::both(dispatch.filter, self.filters.workgroups);
        let verdict = self.choose(state, dispatch, provenance.as_ref()).and(self.can_narrow(dispatch, filter));
        match &verdict {
            Ok(()) => {}
            Err(Unchanged::Skipped(reason)) => state.left_out.skip(&dispatch.kernel.name, reason, 1),
            Err(_) => state.left_out.deselected += 1,
        }
        let kept = verdict.ok().map(|()| {
            let (kernel, sites) = self.known(state, &dispatch.kernel).scoped.clone().unzip();
            let kernel = kernel.unwrap_or_else(|| dispatch.kernel.clone());
            Kept { dispatch: Arc::new(Dispatch { kernel, filter, ..dispatch.clone() }), sites }
        });
        if let Some(kept) = &kept {
            if self.filters.has_libraries && provenance.as_ref().is_none_or(|it| it.library.is_none()) {
                state.without_library.insert(dispatch.kernel.name.clone());
            }
            provenance.inspect(|provenance| self.sink.launched(&kept.dispatch, provenance));
        }
        state.running.insert(key(dispatch), kept.clone());
        kept
    }
}

impl<S: Sink> Sink for Filtered<'_, S> {
    type Reader = FilteredReader<S::Reader>;

    fn needs(&self) -> Needs {
        self.sink.needs()
    }

    fn launched(&self, dispatch: &Dispatch, provenance: &Provenance) {
        self.state().provenances.insert(key(dispatch), provenance.clone());
    }

    fn reader(&self, dispatch: &Arc<Dispatch>) -> Self::Reader {
        let kept = self.begin(&mut self.state(), dispatch);
        let with_reader = |kept: Kept| {
            let reader = self.sink.reader(&kept.dispatch);
            (kept, reader)
        };
        FilteredReader { kept: kept.map(with_reader), words: Vec::new() }
    }

    fn read(&self, FilteredReader { kept, words }: &mut Self::Reader, batch: Batch) {
        let Some((Kept { dispatch, sites }, reader)) = kept else { return };
        if !self.filters.look_at_records() {
            return self.sink.read(reader, batch);
        }
        // AMD's messages bring their sites with them.
        if sites.as_ref().is_some_and(|sites| sites.ids.len() < batch.sites.sites.len()) {
            *sites = Some(Arc::new(ScopedSites::new(batch.sites, &self.filters.scope, &dispatch.kernel.gpu)));
        }
        words.clear();
        // Not the dispatch's own filter: a shadow run's sample has its size, but not its regular steps.
        records::keep(batch.words, &self.filters.workgroups, dispatch.grid, sites.as_deref(), words);
        if !words.is_empty() {
            self.sink.read(reader, Batch { words, sites: sites.as_ref().map_or(batch.sites, |sites| &sites.table) });
        }
    }

    fn end(&self, dispatch: &Arc<Dispatch>, readers: Vec<Self::Reader>, outcome: &Outcome) {
        let mut state = self.state();
        let kept = self.begin(&mut state, dispatch);
        state.running.remove(&key(dispatch));
        let Some(kept) = kept else { return };
        let scoped = self.known(&mut state, &outcome.kernel).scoped.as_ref();
        let kernel = scoped.map_or(&outcome.kernel, |(kernel, _)| kernel).clone();
        drop(state);
        let readers = readers.into_iter().filter_map(|reader| Some(reader.kept?.1)).collect();
        self.sink.end(&kept.dispatch, readers, &Outcome { kernel, incomplete: outcome.incomplete.clone() });
    }

    /// A run times the dispatches that it leaves out, so all of these are passed on.
    fn timed(&self, dispatch: &Dispatch, timing: Timing) {
        let mut state = self.state();
        let provenance = state.provenances.remove(&key(dispatch));
        if provenance.as_ref().is_none_or(|provenance| provenance.tuning != Tuning::Trial) {
            let is_chosen = self.choose(&mut state, dispatch, provenance.as_ref()).is_ok();
            let unprobed = state.unprobed.entry(dispatch.kernel.name.clone()).or_default();
            (unprobed.all, unprobed.chosen) = (unprobed.all + 1, unprobed.chosen + u64::from(is_chosen));
        }
        drop(state);
        provenance.inspect(|provenance| self.sink.launched(dispatch, provenance));
        self.sink.timed(dispatch, timing);
    }
}
