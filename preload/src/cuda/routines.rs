//! A *routine* is a kernel and shape whose launches will not be probed any more, and whose time is known.
//!
//! Nearly all of a training loop's launches are of routines. Between two of a kernel's, the program has pushed all that
//! we know of it out of the CPU's caches. So such a launch reads one entry of one table, and appends to a log.

use std::sync::{Arc, Mutex};

use omniprobe_transport::control::Unchanged;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::kernel::Kernel;
use super::repeats::{Repeats, Sampler};
use super::request::Request;
use super::session::Session;
use super::sys::{Handle, Shape};
use crate::core::guard::lock;
use crate::core::launch::{DESCRIBED_BYTES, Reports};
use crate::core::origin::tuning;

/// No more are ever made in one context.
const MOST_ROUTINES: usize = 1 << 14;

/// One context's.
#[derive(Default)]
pub struct Routines {
    /// Empty once its kernel is unloaded. This is locked before the table.
    subjects: Mutex<Vec<Option<Subject>>>,
    table: Mutex<Table>,
}

/// What the reports of a routine's launches need.
struct Subject {
    kernel: Arc<Kernel>,
    shape: Shape,
    repeats: Arc<Repeats>,
}

#[derive(Default)]
struct Table {
    /// By the handle that the program launches.
    routines: FxHashMap<(Handle, Shape), Routine>,
    interruptions: u64,
    log: Log,
}

struct Routine {
    subject: usize,
    /// It holds while there have been this many interruptions.
    holds_at: Option<u64>,
    sampler: Sampler,
    argument_bytes: SmallVec<[u16; 24]>,
}

#[derive(Default)]
struct Log {
    launches: Vec<Logged>,
    /// Those of all the launches, one after the other.
    arguments: Vec<u8>,
}

struct Logged {
    subject: usize,
    id: u64,
    launched: u64,
}

/// What a launch is to its routine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repetition {
    /// It needs only to be [logged](Routines::log).
    Plain,
    /// It is in the sample that is timed.
    Due,
}

fn described_bytes(kernel: &Kernel) -> impl Iterator<Item = usize> {
    kernel.layout.iter().map(|place| place.len().min(DESCRIBED_BYTES))
}

impl Routines {
    /// Counts the launch that this thread is making, if it is of a routine.
    pub fn find(&self, request: &Request) -> Option<Repetition> {
        if request.parameters.is_null() || tuning::is_in_trial() {
            return None;
        }
        let table = lock(&self.table);
        let routine = table.routines.get(&(request.function, request.shape))?;
        let repetition = || if routine.sampler.is_due() { Repetition::Due } else { Repetition::Plain };
        (routine.holds_at == Some(table.interruptions)).then(repetition)
    }

    /// Notes a [`Repetition::Plain`], and says whether it is the first since the last report.
    ///
    /// # Safety
    /// The driver has just accepted the request's parameters.
    pub unsafe fn log(&self, request: &Request, id: u64, launched: u64) -> bool {
        let Table { routines, log, .. } = &mut *lock(&self.table);
        let Some(routine) = routines.get(&(request.function, request.shape)) else { return false };
        for (index, &bytes) in routine.argument_bytes.iter().enumerate() {
            // SAFETY: there is a pointer for each argument, which has at least so many bytes.
            let argument = unsafe { std::slice::from_raw_parts((*request.parameters.add(index)).cast(), bytes.into()) };
            log.arguments.extend_from_slice(argument);
        }
        log.launches.push(Logged { subject: routine.subject, id, launched });
        log.launches.len() == 1
    }

    /// Says whether the launches like `request` are a routine from now on.
    pub fn update(&self, request: &Request, kernel: &Arc<Kernel>, repeats: &Arc<Repeats>, is_routine: bool) {
        let key = (request.function, request.shape);
        {
            let Table { routines, interruptions, .. } = &mut *lock(&self.table);
            if let Some(routine) = routines.get_mut(&key) {
                routine.holds_at = is_routine.then_some(*interruptions);
                return;
            }
        }
        let Some(mut subjects) = is_routine.then(|| lock(&self.subjects)) else { return };
        if subjects.len() < MOST_ROUTINES {
            let Table { routines, interruptions, .. } = &mut *lock(&self.table);
            let (subject, holds_at) = (subjects.len(), Some(*interruptions));
            let argument_bytes = described_bytes(kernel).map(|bytes| bytes as u16).collect();
            routines.insert(key, Routine { subject, holds_at, sampler: Sampler::from(subject), argument_bytes });
            subjects.push(Some(Subject { kernel: kernel.clone(), shape: request.shape, repeats: repeats.clone() }));
        }
    }

    /// Has each routine's next launch looked at in full, since its kernel may have been patched or tuned.
    pub fn interrupt(&self) {
        lock(&self.table).interruptions += 1;
    }

    /// Reports what has been logged.
    pub fn report(&self, session: &Session, reports: &mut Reports) {
        let subjects = lock(&self.subjects);
        let log = lock(&self.table).log.take();
        log.report(session, &subjects, reports);
    }

    /// Ends the routines of `kernels`, whose handles may be given out again.
    pub fn forget(&self, session: &Session, kernels: &[Arc<Kernel>]) {
        let is_gone = |subject: &Subject| kernels.iter().any(|kernel| Arc::ptr_eq(kernel, &subject.kernel));
        let mut subjects = lock(&self.subjects);
        let log = {
            let mut table = lock(&self.table);
            table.routines.retain(|_, routine| !subjects[routine.subject].as_ref().is_some_and(is_gone));
            table.log.take()
        };
        log.report(session, &subjects, &mut Reports::new(session.client));
        subjects.iter_mut().for_each(|subject| drop(subject.take_if(|subject| is_gone(subject))));
    }
}

impl Log {
    /// Leaves as much room as was used, so that launches seldom allocate.
    fn take(&mut self) -> Self {
        let (launches, arguments) = (Vec::with_capacity(self.launches.len()), Vec::with_capacity(self.arguments.len()));
        std::mem::replace(self, Self { launches, arguments })
    }

    fn report(self, session: &Session, subjects: &[Option<Subject>], reports: &mut Reports) {
        let mut arguments = &self.arguments[..];
        for Logged { subject, id, launched } in self.launches {
            let Some(Subject { kernel, shape, repeats }) = &subjects[subject] else { return };
            let values = described_bytes(kernel).filter_map(|bytes| arguments.split_off(..bytes));
            let original = kernel.logged_launch(id, *shape).unchanged(Unchanged::Deselected);
            reports.original(original.with_arguments(kernel.with_names(values)), repeats.estimate(session, launched));
        }
    }
}
