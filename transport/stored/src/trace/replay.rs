//! Reads a trace into a sink.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Read;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use omniprobe_events::{Allocation, Coverage, Dispatch, Kernel, Outcome, Process, Provenance, Sink, SiteTable};

use super::chunk::{self, Damage, Entry, MAX_CONTAINERS};
use super::{Error, Event, MAGIC, VERSION, columns};

/// This many bytes of packed records are gathered before threads are started to decode them.
const ROUND_BYTES: usize = 8 << 20;
/// Less than this is not worth a thread.
const THREAD_BYTES: usize = 64 << 10;
const MAX_RUNNING: usize = 1 << 17;
/// These two limit the [`Weight`] of all kernels and running dispatches together.
const MAX_KEPT_CONTAINERS: usize = 4 * MAX_CONTAINERS;
const MAX_KEPT_BYTES: usize = 1 << 30;

/// Whether a file that starts with `start` is a trace.
pub fn is_trace(start: &[u8]) -> bool {
    start.starts_with(MAGIC)
}

/// A trace whose header has been checked.
pub struct Trace<R> {
    file: R,
    edit_kernel: Option<KernelEdit>,
}

type KernelEdit = Box<dyn Fn(&mut Kernel) + Send + Sync + RefUnwindSafe + UnwindSafe>;

impl<R: Read> Trace<R> {
    /// Reads and checks the header.
    pub fn open(mut file: R) -> Result<Self, Error> {
        let mut header = Vec::new();
        file.by_ref().take(12).read_to_end(&mut header)?;
        let version = header.strip_prefix(MAGIC).and_then(|rest| rest.try_into().ok()).ok_or(Error::NotATrace)?;
        match u32::from_le_bytes(version) {
            1..=VERSION => Ok(Self { file, edit_kernel: None }),
            other => Err(Error::Version(other)),
        }
    }

    /// Has each kernel pass through `edit` as it is read. That may change where sites lie in the source, but not their order.
    pub fn editing_kernels(
        self,
        edit: impl Fn(&mut Kernel) + Send + Sync + RefUnwindSafe + UnwindSafe + 'static,
    ) -> Self {
        Self { edit_kernel: Some(Box::new(edit)), ..self }
    }

    /// Feeds `sink` all that can be read. If that is not all, the coverage says so.
    pub fn replay<S: Sink>(self, sink: &S, threads: usize) -> Coverage {
        self.replay_checked(sink, threads).0
    }

    /// The same, and also what is wrong with the file itself, as a clause: `the trace is cut short`.
    pub fn replay_checked<S: Sink>(mut self, sink: &S, threads: usize) -> (Coverage, Option<String>) {
        let threads = if sink.needs().file_order { 1 } else { threads.max(1) };
        let mut replay = Replay { threads, edit_kernel: self.edit_kernel, ..Replay::new(sink) };
        let damage = replay.read(&mut self.file).err().map(|damage| format!("the trace {damage}"));
        (replay.finish(damage.clone()), damage)
    }
}

struct Running<R> {
    dispatch: Arc<Dispatch>,
    sites: Arc<SiteTable>,
    readers: Vec<R>,
    waiting: Vec<Vec<u8>>,
    weight: Weight,
}

/// The number of maps and arrays, and the number of bytes, that an event had in the file. They bound its size in memory.
type Weight = [usize; 2];

struct Replay<'a, S: Sink> {
    sink: &'a S,
    threads: usize,
    edit_kernel: Option<KernelEdit>,
    process: Arc<Process>,
    allocations: Arc<Vec<Allocation>>,
    allocations_weight: Weight,
    kernels: HashMap<u64, Arc<Kernel>>,
    running: BTreeMap<u64, Running<S::Reader>>,
    /// The running dispatches that have records waiting, and the size of those.
    waiting: BTreeSet<u64>,
    waiting_bytes: usize,
    kept: Weight,
    dispatches: u64,
    coverage: Option<Coverage>,
}

impl<'a, S: Sink> Replay<'a, S> {
    fn new(sink: &'a S) -> Self {
        Self {
            sink,
            threads: 1,
            edit_kernel: None,
            process: Arc::default(),
            allocations: Arc::default(),
            allocations_weight: [0; 2],
            kernels: HashMap::new(),
            running: BTreeMap::new(),
            waiting: BTreeSet::new(),
            waiting_bytes: 0,
            kept: [0; 2],
            dispatches: 0,
            coverage: None,
        }
    }

    fn read(&mut self, file: &mut impl Read) -> Result<(), Damage> {
        while let Some(entries) = chunk::unpack(file)? {
            let mut rest = &entries[..];
            while !rest.is_empty() {
                if self.coverage.is_some() {
                    return Err("goes on after its end".into());
                }
                let before = rest.len();
                match chunk::next_entry(&mut rest)? {
                    Entry::Event(event, containers) => self.take(*event, [containers, before - rest.len()])?,
                    Entry::Records { dispatch, columns } => self.gather(dispatch, columns)?,
                }
            }
        }
        self.coverage.as_ref().map(drop).ok_or("is cut short".into())
    }

    fn take(&mut self, event: Event, weight: Weight) -> Result<(), Damage> {
        match event {
            Event::Process(process) => {
                (self.process, self.allocations_weight) = (process, add(self.allocations_weight, weight))
            }
            Event::Allocations(mut allocations) => {
                Arc::make_mut(&mut allocations).sort_by_key(|allocation| allocation.start);
                (self.allocations, self.allocations_weight) = (allocations, add(self.allocations_weight, weight));
            }
            Event::Kernel { number, kernel } => {
                self.keep(weight)?;
                self.kernels.insert(number, self.edited(kernel));
            }
            Event::Begin { number, kernel, dispatch, provenance } => {
                if self.running.len() >= MAX_RUNNING || self.running.contains_key(&number) {
                    return Err(format!("has a dispatch twice, or more than {MAX_RUNNING} at once"));
                }
                let (dispatch, weight) = (
                    Arc::new(self.complete(dispatch, kernel)?),
                    add(weight, std::mem::take(&mut self.allocations_weight)),
                );
                self.keep(weight)?;
                self.announce(&dispatch, provenance);
                let sites = dispatch.kernel.sites.clone();
                self.running
                    .insert(number, Running { dispatch, sites, readers: Vec::new(), waiting: Vec::new(), weight });
            }
            Event::Sites { number, sites } => {
                self.keep(weight)?;
                let sites = self.edited(Kernel { sites: sites.into(), ..Kernel::default() }.into()).sites.clone();
                let running = self.running.get_mut(&number).ok_or(NOT_BEGUN)?;
                if !sites.sites.starts_with(&running.sites.sites) {
                    return Err(SITES_CHANGED.into());
                }
                (running.sites, running.weight) = (sites, add(running.weight, weight));
            }
            Event::End { number, kernel, incomplete } => {
                let kernel = kernel.map(|kernel| self.edited(kernel));
                let running = self.running.get_mut(&number).ok_or(NOT_BEGUN)?;
                let kernel = kernel.unwrap_or_else(|| running.dispatch.kernel.clone());
                if kernel.sites.sites.len() < running.sites.sites.len() {
                    return Err(SITES_CHANGED.into());
                }
                self.waiting_bytes -= running.catch_up(self.sink, self.threads)?;
                if let Some(Running { dispatch, readers, weight, .. }) = self.running.remove(&number) {
                    self.kept = [0, 1].map(|index| self.kept[index] - weight[index]);
                    self.sink.end(&dispatch, readers, &Outcome { kernel, incomplete });
                }
            }
            Event::Timed { kernel, dispatch, timing, provenance } => {
                self.allocations_weight = [0; 2];
                let dispatch = self.complete(dispatch, kernel)?;
                self.announce(&dispatch, provenance);
                self.sink.timed(&dispatch, timing);
            }
            Event::Coverage(coverage) if self.running.is_empty() => self.coverage = Some(coverage),
            Event::Coverage(_) => return Err("ends before its dispatches do".into()),
        }
        Ok(())
    }

    fn edited(&self, mut kernel: Arc<Kernel>) -> Arc<Kernel> {
        self.edit_kernel.iter().for_each(|edit| edit(Arc::make_mut(&mut kernel)));
        kernel
    }

    fn keep(&mut self, weight: Weight) -> Result<(), Damage> {
        self.kept = add(self.kept, weight);
        let fits = self.kept[0] <= MAX_KEPT_CONTAINERS && self.kept[1] <= MAX_KEPT_BYTES;
        if fits { Ok(()) } else { Err("describes more kernels and sites than can be kept in memory".into()) }
    }

    fn complete(&mut self, dispatch: Dispatch, kernel: u64) -> Result<Dispatch, Damage> {
        let kernel = self.kernels.get(&kernel).ok_or("has a dispatch of a kernel that it does not describe")?.clone();
        self.dispatches += 1;
        let allocations = self.allocations.clone();
        Ok(Dispatch { kernel, process: self.process.clone(), allocations, ..dispatch })
    }

    fn announce(&self, dispatch: &Dispatch, provenance: Option<Provenance>) {
        if let Some(provenance) = provenance {
            self.sink.launched(dispatch, &provenance);
        }
    }

    fn gather(&mut self, dispatch: u64, columns: &[u8]) -> Result<(), Damage> {
        self.running.get_mut(&dispatch).ok_or(NOT_BEGUN)?.waiting.push(columns.to_vec());
        self.waiting.insert(dispatch);
        self.waiting_bytes += columns.len();
        if self.waiting_bytes >= ROUND_BYTES || self.threads == 1 {
            for number in std::mem::take(&mut self.waiting) {
                let Some(running) = self.running.get_mut(&number) else { continue };
                self.waiting_bytes -= running.catch_up(self.sink, self.threads)?;
            }
        }
        Ok(())
    }

    fn finish(self, loss: Option<String>) -> Coverage {
        for mut running in self.running.into_values() {
            let _ = running.catch_up(self.sink, self.threads);
            let kernel = Arc::new(Kernel { sites: running.sites, ..Kernel::clone(&running.dispatch.kernel) });
            self.sink.end(&running.dispatch, running.readers, &Outcome { kernel, incomplete: loss.clone() });
        }
        let mut coverage =
            self.coverage.unwrap_or(Coverage { instrumenting: true, seen: self.dispatches, ..Coverage::default() });
        coverage.losses.extend(loss.map(|loss| format!("{loss}, and was read up to there")));
        coverage
    }
}

const NOT_BEGUN: &str = "speaks of a dispatch that has not begun";
const SITES_CHANGED: &str = "changes the sites of a dispatch";

fn add(a: Weight, b: Weight) -> Weight {
    [a[0] + b[0], a[1] + b[1]]
}

impl<R: Send> Running<R> {
    /// Decodes the records that are waiting, and gives their packed size.
    fn catch_up(&mut self, sink: &impl Sink<Reader = R>, threads: usize) -> Result<usize, Damage> {
        let waiting = std::mem::take(&mut self.waiting);
        let bytes: usize = waiting.iter().map(Vec::len).sum();
        let threads = threads.min(waiting.len()).min(bytes / THREAD_BYTES + 1);
        self.readers.resize_with(threads.max(self.readers.len()), || sink.reader(&self.dispatch));

        let (queue, sound, sites) = (Mutex::new(waiting.iter()), AtomicBool::new(true), &self.sites);
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let work = |reader: &mut R| {
            while let Some(packed) = next() {
                sound.fetch_and(
                    columns::decode(packed, sites, |batch| sink.read(reader, batch)).is_some(),
                    Ordering::Relaxed,
                );
            }
        };
        if let Some((first, others)) = self.readers[..threads].split_first_mut() {
            std::thread::scope(|scope| {
                others.iter_mut().for_each(|reader| drop(scope.spawn(|| work(reader))));
                work(first);
            });
        }
        if sound.into_inner() { Ok(bytes) } else { Err("has records that make no sense".into()) }
    }
}
