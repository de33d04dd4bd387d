//! A *flight* is an instrumented dispatch between its `Begin` and its report. Its *landing* is what its `End` said.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use omniprobe_transport::{Allocation, Batch, Dispatch, Kernel, Outcome, Provenance, Sink, Timing};

use super::allocations::Snapshot;

/// The most words of records that a thread holds back while the dispatch may still be given memory.
const MOST_HELD_WORDS: usize = 4 << 20;

/// How the dispatch ended, as far as the program's side knows.
#[derive(Default)]
pub struct Landing {
    /// How many bytes each ring had handed out at the end. Empty if that is not known.
    pub heads: Vec<u64>,
    pub records: Vec<u64>,
    pub incomplete: Option<String>,
    pub cancelled: bool,
    /// What was allocated since its launch, if its kernel may have asked for that.
    pub late_allocations: Vec<Allocation>,
}

/// A dispatch, and what came about it in messages of its own.
#[derive(Clone)]
pub struct Launched {
    /// Its list of allocations is empty.
    pub dispatch: Dispatch,
    pub provenance: Option<Arc<Provenance>>,
    pub allocations: Arc<Snapshot>,
    /// Whether its kernel may call `malloc`.
    pub may_allocate: bool,
    /// Whether it counts on the device, as its kernel has before. It then sends hardly any records.
    pub is_repeat: bool,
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

    /// Whether so many words of records can wait for the dispatch's end, when its list of allocations is made.
    fn holds(&self, words: usize) -> bool {
        !self.allocations.is_paid_for_by(words) || self.may_allocate && words <= MOST_HELD_WORDS
    }

    /// Reports a dispatch that ran unchanged.
    pub fn report_timing(self, timing: Timing, sink: &impl Sink) {
        let allocations = self.allocations.reached(&self.dispatch.arguments, std::iter::empty());
        sink.timed(&self.introduce(allocations, sink), timing);
    }
}

/// What one thread has read of one dispatch.
pub enum Reading<R> {
    /// The sink has not seen it yet: see [`Launched::holds`].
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
    pub launched: Launched,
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
            Reading::Held(words) if self.launched.holds(words.len() + batch.words.len()) => words.extend(batch.words),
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
            let mut allocations = self.launched.allocations.reached(&self.dispatch().arguments, unread.clone());
            for late in &landing.late_allocations {
                Allocation::insert(Arc::make_mut(&mut allocations), late.clone());
            }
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
