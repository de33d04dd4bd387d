//! Writes a trace.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use omniprobe_events::{
    Allocation, Batch, Coverage, Dispatch, Kernel, Needs, Outcome, Probes, Process, Provenance, Sink, Timing,
};

use super::columns::Encoder;
use super::{Event, MAGIC, VERSION, chunk};

/// How much is gathered before it is compressed. A trace that is cut short loses at most this much of each thread.
const CHUNK_BYTES: usize = 256 << 10;

/// A [`Sink`] that writes what it gets to `W`. Nothing is written before there is something to record.
pub struct Recorder<W>(Mutex<State<W>>);

struct State<W> {
    file: W,
    started: bool,
    error: Option<io::Error>,
    entries: Vec<u8>,
    process: Weak<Process>,
    allocations: Weak<Vec<Allocation>>,
    /// By process and dispatch id, until the dispatch itself is written.
    provenances: HashMap<(Arc<Process>, u64), Provenance>,
    // Both maps are keyed by address. An address cannot be reused while a weak pointer or a running dispatch holds it.
    kernels: HashMap<usize, (u64, Weak<Kernel>)>,
    running: HashMap<usize, Running>,
    /// When `kernels` has grown to this size, those that are unloaded are dropped from it.
    next_sweep: usize,
    last_number: u64,
}

#[derive(Clone, Copy)]
struct Running {
    number: u64,
    site_count: usize,
}

/// One thread's records of one dispatch that are not yet written.
pub struct Gathered {
    key: usize,
    running: Running,
    encoder: Encoder,
}

impl<W: Write + Send> Recorder<W> {
    /// A recorder that writes to `file`.
    pub fn new(file: W) -> Self {
        Self(Mutex::new(State {
            file,
            started: false,
            error: None,
            entries: Vec::new(),
            process: Weak::new(),
            allocations: Weak::new(),
            provenances: HashMap::new(),
            kernels: HashMap::new(),
            running: HashMap::new(),
            next_sweep: 0,
            last_number: 0,
        }))
    }

    /// Ends the trace, and gives the first error if there was any. The file is readable up to that error.
    pub fn finish(self, coverage: &Coverage) -> io::Result<W> {
        let mut state = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        state.push(&Event::Coverage(coverage.clone()));
        state.flush();
        state.error.map_or_else(|| state.file.flush(), Err).map(|()| state.file)
    }

    fn state(&self) -> MutexGuard<'_, State<W>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<W: Write + Send> Sink for Recorder<W> {
    type Reader = Gathered;

    /// It needs everything, because any analyzer may be run on the trace later.
    fn needs(&self) -> Needs {
        let probes = Probes::ACCESSES | Probes::BLOCKS | Probes::INTERVALS | Probes::SCRATCH;
        Needs { probes, every_access: true, file_order: true }
    }

    fn launched(&self, dispatch: &Dispatch, provenance: &Provenance) {
        self.state().provenances.insert((dispatch.process.clone(), dispatch.id), provenance.clone());
    }

    fn reader(&self, dispatch: &Arc<Dispatch>) -> Gathered {
        Gathered {
            key: Arc::as_ptr(dispatch) as usize,
            running: self.state().begin(dispatch),
            encoder: Encoder::default(),
        }
    }

    fn read(&self, reader: &mut Gathered, batch: Batch) {
        if batch.sites.sites.len() > reader.running.site_count {
            reader.running.site_count = batch.sites.sites.len();
            let mut state = self.state();
            if let Some(known) =
                state.running.get_mut(&reader.key).filter(|known| known.site_count < reader.running.site_count)
            {
                *known = reader.running;
                state.push(&Event::Sites { number: reader.running.number, sites: batch.sites.clone() });
            }
        }
        reader.encoder.push(batch);
        if reader.encoder.bytes() >= CHUNK_BYTES {
            // Compressed outside the lock, so that threads do not wait for each other.
            let mut entries = Vec::new();
            chunk::push_records(&mut entries, reader.running.number, &reader.encoder.take());
            let packed = chunk::pack(&entries);
            let mut state = self.state();
            state.flush();
            state.write(packed);
        }
    }

    fn end(&self, dispatch: &Arc<Dispatch>, readers: Vec<Gathered>, outcome: &Outcome) {
        let mut state = self.state();
        let number = state.begin(dispatch).number;
        for mut reader in readers.into_iter().filter(|reader| reader.encoder.bytes() > 0) {
            chunk::push_records(&mut state.entries, number, &reader.encoder.take());
            state.flush_if_full();
        }
        let kernel = (!Arc::ptr_eq(&outcome.kernel, &dispatch.kernel)).then(|| outcome.kernel.clone());
        state.push(&Event::End { number, kernel, incomplete: outcome.incomplete.clone() });
        state.running.remove(&(Arc::as_ptr(dispatch) as usize));
    }

    fn timed(&self, dispatch: &Dispatch, timing: Timing) {
        let mut state = self.state();
        let (kernel, provenance) = (state.introduce(dispatch), state.take_provenance(dispatch));
        state.push(&Event::Timed { kernel, dispatch: dispatch.clone(), timing, provenance });
    }
}

impl<W: Write> State<W> {
    fn begin(&mut self, dispatch: &Arc<Dispatch>) -> Running {
        let key = Arc::as_ptr(dispatch) as usize;
        if let Some(&running) = self.running.get(&key) {
            return running;
        }
        let (kernel, number) = (self.introduce(dispatch), self.next_number());
        let provenance = self.take_provenance(dispatch);
        self.push(&Event::Begin { number, kernel, dispatch: Dispatch::clone(dispatch), provenance });
        *self.running.entry(key).or_insert(Running { number, site_count: dispatch.kernel.sites.sites.len() })
    }

    /// Writes what `dispatch` shares with others, unless it is written already, and gives its kernel's number.
    fn introduce(&mut self, dispatch: &Dispatch) -> u64 {
        if replaced(&mut self.process, &dispatch.process) {
            self.push(&Event::Process(dispatch.process.clone()));
        }
        if replaced(&mut self.allocations, &dispatch.allocations) {
            self.push(&Event::Allocations(dispatch.allocations.clone()));
        }
        let key = Arc::as_ptr(&dispatch.kernel) as usize;
        if let Some(&(number, _)) = self.kernels.get(&key) {
            return number;
        }
        if self.kernels.len() >= self.next_sweep {
            self.kernels.retain(|_, (_, kernel)| kernel.strong_count() > 0);
            self.next_sweep = 2 * self.kernels.len();
        }
        let number = self.next_number();
        self.kernels.insert(key, (number, Arc::downgrade(&dispatch.kernel)));
        self.push(&Event::Kernel { number, kernel: dispatch.kernel.clone() });
        number
    }

    fn take_provenance(&mut self, dispatch: &Dispatch) -> Option<Provenance> {
        self.provenances.remove(&(dispatch.process.clone(), dispatch.id))
    }

    fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    fn push(&mut self, event: &Event) {
        if let Err(error) = chunk::push_event(&mut self.entries, event) {
            self.flush();
            self.write(Err(error));
        }
        self.flush_if_full();
    }

    fn flush_if_full(&mut self) {
        if self.entries.len() >= CHUNK_BYTES {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if !self.entries.is_empty() {
            self.write(chunk::pack(&self.entries));
            self.entries.clear();
        }
    }

    fn write(&mut self, chunk: io::Result<Vec<u8>>) {
        if self.error.is_none() {
            let header = if std::mem::replace(&mut self.started, true) {
                Vec::new()
            } else {
                [&MAGIC[..], &VERSION.to_le_bytes()].concat()
            };
            self.error = self.file.write_all(&header).and(chunk).and_then(|chunk| self.file.write_all(&chunk)).err();
        }
    }
}

/// Makes `last` point at `now`, and says whether it pointed elsewhere before.
fn replaced<T>(last: &mut Weak<T>, now: &Arc<T>) -> bool {
    let before = std::mem::replace(last, Arc::downgrade(now));
    !before.ptr_eq(last)
}
