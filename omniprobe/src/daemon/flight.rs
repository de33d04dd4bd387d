//! A *flight* is an instrumented dispatch between its `Begin` and its report. Its *landing* is what its `End` said.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use omniprobe_transport::{Allocation, Batch, Dispatch, Kernel, Outcome, Provenance, Sink, Timing};

use super::allocations::Snapshot;

/// How the dispatch ended, as far as the program's side knows.
#[derive(Default)]
pub struct Landing {
    /// How many bytes each ring had handed out at the end. Empty if that is not known.
    pub heads: Vec<u64>,
    pub records: Vec<u64>,
    pub incomplete: Option<String>,
    pub cancelled: bool,
}

/// A dispatch, and what came about it in messages of its own.
pub struct Launched {
    /// Its list of allocations is empty.
    pub dispatch: Dispatch,
    pub provenance: Option<Box<Provenance>>,
    pub allocations: Arc<Snapshot>,
}

impl Launched {
    /// Gives the dispatch its `allocations`, and tells the sink of its provenance.
    fn introduce(&self, allocations: Arc<Vec<Allocation>>, sink: &impl Sink) -> Dispatch {
        let dispatch = Dispatch { allocations, ..self.dispatch.clone() };
        if let Some(provenance) = &self.provenance {
            sink.launched(&dispatch, provenance);
        }
        dispatch
    }

    /// Reports a dispatch that ran unchanged.
    pub fn report_timing(self, timing: Timing, sink: &impl Sink) {
        let allocations = self.allocations.reached(&self.dispatch.arguments, std::iter::empty());
        sink.timed(&self.introduce(allocations, sink), timing);
    }
}

/// What one thread has read of one dispatch.
pub enum Reading<R> {
    /// Too little so far to pay for a list of all allocations. The sink has not seen it yet.
    Held(Vec<u64>),
    Passed(R),
}

impl<R> Default for Reading<R> {
    fn default() -> Self {
        Self::Held(Vec::new())
    }
}

/// Shared by the drain threads that may meet its records. The last to finish reports it.
pub struct Flight<R> {
    launched: Launched,
    pub landing: OnceLock<Landing>,
    /// The dispatch as the sink knows it. The sink never hears of a launch that is cancelled.
    introduced: OnceLock<Arc<Dispatch>>,
    gathered: Mutex<Gathered<R>>,
}

struct Gathered<R> {
    threads_left: usize,
    readings: Vec<Reading<R>>,
    gap: Option<String>,
}

impl<R> Flight<R> {
    pub fn new(launched: Launched, threads: usize) -> Self {
        let gathered = Mutex::new(Gathered { threads_left: threads, readings: Vec::new(), gap: None });
        Self { launched, landing: OnceLock::new(), introduced: OnceLock::new(), gathered }
    }

    /// The dispatch, without its allocations.
    pub fn dispatch(&self) -> &Dispatch {
        &self.launched.dispatch
    }

    /// Takes one batch of one thread's records.
    pub fn read(&self, reading: &mut Reading<R>, batch: Batch, sink: &impl Sink<Reader = R>) {
        let allocations = &self.launched.allocations;
        match reading {
            Reading::Passed(reader) => sink.read(reader, batch),
            Reading::Held(words) if !allocations.is_paid_for_by(words.len() + batch.words.len()) => {
                words.extend(batch.words);
            }
            Reading::Held(words) => {
                let dispatch = self.introduced.get_or_init(|| self.launched.introduce(allocations.all(), sink).into());
                let mut reader = sink.reader(dispatch);
                if !words.is_empty() {
                    sink.read(&mut reader, Batch { words, ..batch });
                }
                sink.read(&mut reader, batch);
                *reading = Reading::Passed(reader);
            }
        }
    }

    /// Takes what one thread has read, what it found missing, and the kernel as it now knows it.
    /// The last thread to call this ends the dispatch in the sink, and gets `true`.
    pub fn hand_in(
        &self,
        reading: Reading<R>,
        gap: Option<String>,
        kernel: Arc<Kernel>,
        sink: &impl Sink<Reader = R>,
    ) -> bool {
        let mut gathered = self.gathered.lock().unwrap_or_else(PoisonError::into_inner);
        gathered.readings.push(reading);
        gathered.gap = gathered.gap.take().or(gap);
        gathered.threads_left -= 1;
        if gathered.threads_left > 0 {
            return false;
        }
        let landing = self.landing.get_or_init(Landing::default);
        if landing.cancelled {
            return true;
        }
        let (mut readers, mut held) = (Vec::new(), Vec::new());
        for reading in gathered.readings.drain(..) {
            match reading {
                Reading::Held(words) => held.push(words),
                Reading::Passed(reader) => readers.push(reader),
            }
        }
        let unread = held.iter().chain([&landing.records]).filter(|words| !words.is_empty());
        let unread = unread.map(|words| Batch { words, sites: &kernel.sites });
        let dispatch = self.introduced.get_or_init(|| {
            let allocations = self.launched.allocations.reached(&self.dispatch().arguments, unread.clone());
            self.launched.introduce(allocations, sink).into()
        });
        for batch in unread {
            let mut reader = readers.pop().unwrap_or_else(|| sink.reader(dispatch));
            sink.read(&mut reader, batch);
            readers.push(reader);
        }
        sink.end(
            dispatch,
            readers,
            &Outcome { kernel, incomplete: landing.incomplete.clone().or(gathered.gap.take()) },
        );
        true
    }
}
