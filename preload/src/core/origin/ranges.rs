//! The NVTX and ROCTX ranges that are open, and whether the program has started its profiler.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, Once};

use crate::core::guard::lock;

/// Of more ranges than this, a launch names only the innermost. A program may never close its own.
const MOST_RANGES: usize = 64;

static OPEN: Mutex<Vec<Range>> = Mutex::new(Vec::new());
/// Set in the child of a fork if a thread of the parent had [`OPEN`] locked.
static IS_STUCK: AtomicBool = AtomicBool::new(false);
static LAST_ID: AtomicU64 = AtomicU64::new(0);
static IS_PROFILING: AtomicBool = AtomicBool::new(false);

thread_local! {
    static THIS_THREAD: Thread = Thread::current();
}

/// Each has its own stacks and its own ids.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Domain {
    Roctx,
    /// By its handle, which is 0 for the default one.
    Nvtx(usize),
}

struct Range {
    domain: Domain,
    extent: Extent,
    name: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Pushed(Thread),
    /// It has this id, and holds for every thread.
    Started(u64),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Thread {
    Main,
    /// PyTorch runs a backward pass on such a thread, while the caller of `backward` waits.
    Autograd(i32),
    Other(i32),
}

impl Thread {
    fn current() -> Self {
        let id = rustix::thread::gettid();
        if id == rustix::process::getpid() {
            Self::Main
        } else if rustix::thread::name().is_ok_and(|name| name.to_bytes().starts_with(b"pt_autograd")) {
            Self::Autograd(id.as_raw_pid())
        } else {
            Self::Other(id.as_raw_pid())
        }
    }

    fn this() -> Self {
        THIS_THREAD.with(|thread| *thread)
    }

    fn is_inside(self, extent: Extent) -> bool {
        match extent {
            Extent::Pushed(owner) => owner == self || matches!((owner, self), (Self::Main, Self::Autograd(_))),
            Extent::Started(_) => true,
        }
    }
}

fn open() -> Option<MutexGuard<'static, Vec<Range>>> {
    extern "C" fn check_in_child() {
        IS_STUCK.store(OPEN.try_lock().is_err(), Ordering::Relaxed);
    }
    static WATCH_FORKS: Once = Once::new();
    // SAFETY: the handler is a plain function that lives as long as the process.
    WATCH_FORKS.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(check_in_child)) });
    (!IS_STUCK.load(Ordering::Relaxed)).then(|| lock(&OPEN))
}

pub fn push(domain: Domain, name: String) -> Option<()> {
    open().map(|mut open| open.push(Range { domain, extent: Extent::Pushed(Thread::this()), name }))
}

pub fn pop(domain: Domain) -> Option<()> {
    close(domain, Extent::Pushed(Thread::this()))
}

pub fn new_id() -> u64 {
    LAST_ID.fetch_add(1, Ordering::Relaxed) + 1
}

pub fn start(domain: Domain, id: u64, name: String) -> Option<()> {
    open().map(|mut open| open.push(Range { domain, extent: Extent::Started(id), name }))
}

pub fn end(domain: Domain, id: u64) -> Option<()> {
    close(domain, Extent::Started(id))
}

fn close(domain: Domain, extent: Extent) -> Option<()> {
    let mut open = open()?;
    let innermost = open.iter().rposition(|range| range.domain == domain && range.extent == extent)?;
    open.remove(innermost);
    Some(())
}

/// The ranges around a launch by this thread, from the outside in.
pub fn around_launch() -> Vec<String> {
    let (Some(open), thread) = (open(), Thread::this()) else { return Vec::new() };
    let around = open.iter().rev().filter(|range| thread.is_inside(range.extent));
    let mut names: Vec<_> = around.take(MOST_RANGES).map(|range| range.name.clone()).collect();
    names.reverse();
    names
}

pub fn set_profiling(is_on: bool) {
    IS_PROFILING.store(is_on, Ordering::Relaxed);
}

pub fn is_profiling() -> bool {
    IS_PROFILING.load(Ordering::Relaxed)
}
