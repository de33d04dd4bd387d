//! Where every source delivers its dispatches.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Batch, Dispatch, Outcome, Probes, Provenance, Timing};

/// What a consumer wants from a source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Needs {
    /// The kinds of probe whose records it reads.
    pub probes: Probes,
    /// Whether it needs each access as a record, so that the device must not count them into totals.
    pub every_access: bool,
    /// A file must be read from front to back by one reader. Live sources keep each wave's order in any case.
    pub file_order: bool,
}

impl Needs {
    /// The needs that satisfy both `self` and `other`.
    pub fn with(self, other: Self) -> Self {
        Self {
            probes: self.probes | other.probes,
            every_access: self.every_access || other.every_access,
            file_order: self.file_order || other.file_order,
        }
    }
}

/// Takes dispatches from many threads at once.
///
/// No method fails: a source must keep draining whatever happens, so a sink keeps its errors for the end of the run.
pub trait Sink: Sync {
    /// One thread's state for one dispatch.
    type Reader: Send;

    /// What the source must deliver.
    fn needs(&self) -> Needs;

    /// Called for a dispatch whose provenance is known, before any other call for it.
    fn launched(&self, _dispatch: &Dispatch, _provenance: &Provenance) {}

    /// Called by each thread that meets records of `dispatch`.
    fn reader(&self, dispatch: &Arc<Dispatch>) -> Self::Reader;

    /// Takes one batch of records. Blocking here slows the kernel down and loses nothing.
    fn read(&self, reader: &mut Self::Reader, batch: Batch);

    /// Called once for each instrumented dispatch, after its last batch. `readers` is empty if it had no records.
    fn end(&self, dispatch: &Arc<Dispatch>, readers: Vec<Self::Reader>, outcome: &Outcome);

    /// Called for each dispatch that ran uninstrumented and was timed.
    fn timed(&self, dispatch: &Dispatch, timing: Timing);

    /// So many `launches` with the kernel and shape of `dispatch` ran uninstrumented, and were left out of the sample
    /// that was timed. Together they are taken to have run for so many `nanoseconds`.
    fn untimed(&self, _dispatch: &Dispatch, _launches: u64, _nanoseconds: u64) {}
}

/// A sink that gives everything to two others.
pub struct Tee<'a, A, B>(pub &'a A, pub &'a B);

impl<A: Sink, B: Sink> Sink for Tee<'_, A, B> {
    type Reader = (A::Reader, B::Reader);

    fn needs(&self) -> Needs {
        self.0.needs().with(self.1.needs())
    }

    fn launched(&self, dispatch: &Dispatch, provenance: &Provenance) {
        self.0.launched(dispatch, provenance);
        self.1.launched(dispatch, provenance);
    }

    fn reader(&self, dispatch: &Arc<Dispatch>) -> Self::Reader {
        (self.0.reader(dispatch), self.1.reader(dispatch))
    }

    fn read(&self, (first, second): &mut Self::Reader, batch: Batch) {
        self.0.read(first, batch);
        self.1.read(second, batch);
    }

    fn end(&self, dispatch: &Arc<Dispatch>, readers: Vec<Self::Reader>, outcome: &Outcome) {
        let (first, second) = readers.into_iter().unzip();
        self.0.end(dispatch, first, outcome);
        self.1.end(dispatch, second, outcome);
    }

    fn timed(&self, dispatch: &Dispatch, timing: Timing) {
        self.0.timed(dispatch, timing);
        self.1.timed(dispatch, timing);
    }

    fn untimed(&self, dispatch: &Dispatch, launches: u64, nanoseconds: u64) {
        self.0.untimed(dispatch, launches, nanoseconds);
        self.1.untimed(dispatch, launches, nanoseconds);
    }
}
