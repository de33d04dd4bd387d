//! A *flight* is an instrumented dispatch between its `Begin` and its report. Its *landing* is what its `End` said.

use std::sync::{Arc, Mutex, Once, OnceLock, PoisonError};

use omniprobe_transport::{Batch, Dispatch, Kernel, Outcome, Provenance, Sink};

/// How the dispatch ended, as far as the program's side knows.
#[derive(Default)]
pub struct Landing {
    /// How many bytes each ring had handed out at the end. Empty if that is not known.
    pub heads: Vec<u64>,
    pub records: Vec<u64>,
    pub incomplete: Option<String>,
    pub cancelled: bool,
}

/// Shared by the drain threads that may meet its records. The last to finish reports it.
pub struct Flight<R> {
    pub dispatch: Arc<Dispatch>,
    pub landing: OnceLock<Landing>,
    provenance: Option<Box<Provenance>>,
    introduced: Once,
    gathered: Mutex<Gathered<R>>,
}

struct Gathered<R> {
    threads_left: usize,
    readers: Vec<R>,
    gap: Option<String>,
}

impl<R> Flight<R> {
    pub fn new(dispatch: Dispatch, provenance: Option<Box<Provenance>>, threads: usize) -> Self {
        let gathered = Mutex::new(Gathered { threads_left: threads, readers: Vec::new(), gap: None });
        Self { dispatch: Arc::new(dispatch), landing: OnceLock::new(), provenance, introduced: Once::new(), gathered }
    }

    /// One thread's state in the sink.
    pub fn reader(&self, sink: &impl Sink<Reader = R>) -> R {
        self.introduce(sink);
        sink.reader(&self.dispatch)
    }

    /// Not done before there is something to report, since the sink never hears of a launch that is cancelled.
    fn introduce(&self, sink: &impl Sink) {
        if let Some(provenance) = &self.provenance {
            self.introduced.call_once(|| sink.launched(&self.dispatch, provenance));
        }
    }

    /// Takes what one thread has read, what it found missing, and the kernel as it now knows it.
    /// The last thread to call this ends the dispatch in the sink, and gets `true`.
    pub fn hand_in(
        &self,
        reader: Option<R>,
        gap: Option<String>,
        kernel: Arc<Kernel>,
        sink: &impl Sink<Reader = R>,
    ) -> bool {
        let mut gathered = self.gathered.lock().unwrap_or_else(PoisonError::into_inner);
        gathered.readers.extend(reader);
        gathered.gap = gathered.gap.take().or(gap);
        gathered.threads_left -= 1;
        if gathered.threads_left > 0 {
            return false;
        }
        let landing = self.landing.get_or_init(Landing::default);
        if landing.cancelled {
            return true;
        }
        self.introduce(sink);
        let mut readers = std::mem::take(&mut gathered.readers);
        if !landing.records.is_empty() {
            let mut reader = readers.pop().unwrap_or_else(|| sink.reader(&self.dispatch));
            sink.read(&mut reader, Batch { words: &landing.records, sites: &kernel.sites });
            readers.push(reader);
        }
        sink.end(
            &self.dispatch,
            readers,
            &Outcome { kernel, incomplete: landing.incomplete.clone().or(gathered.gap.take()) },
        );
        true
    }
}
