//! Launches that have not been reported yet, and the thread that reports them as they end.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{Thread, ThreadId};
use std::time::{Duration, Instant};

use omniprobe_transport::Dispatch;
use omniprobe_transport::control::{Message, Unchanged};

use super::contexts::{self, Context};
use super::driver::{Entered, get};
use super::kernels::Kernel;
use super::launch::Probed;
use super::sys::{self, Handle};
use super::{Session, session};
use crate::guard::{lock, shielded, spawn};

const POLL_INTERVAL: Duration = Duration::from_millis(1);
/// The thread sleeps after this many polls with nothing to wait for.
const IDLE_POLLS: u32 = 200;
/// How long a wait goes on with no sign of progress. Work in another stream may be waiting for the launch at hand,
/// while work in its own stream can only be waiting for the host, which is rare.
const OTHER_STREAM_PATIENCE: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(20);

/// A stream, in which work ends in the order of its launches.
#[derive(Clone)]
pub struct Queue {
    pub context: Arc<Context>,
    pub stream: Handle,
    /// Whose it is, if it is a per-thread stream.
    thread: Option<ThreadId>,
}

impl Queue {
    /// Makes the stream's context current. `None` if the stream is being captured, or is no stream.
    pub fn enter(session: &Session, stream: Handle) -> Option<(Self, Entered<'_>)> {
        session.runs_now(stream).then_some(())?;
        let handle = get(|context| session.driver.stream_context(stream, context)).ok()?;
        let entered = session.driver.enter(handle).ok()?;
        let thread = (stream == Handle::PER_THREAD_STREAM).then(|| std::thread::current().id());
        Some((Self { context: contexts::current(session, handle).ok()?, stream, thread }, entered))
    }

    fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.context, &other.context) && (self.stream, self.thread) == (other.stream, other.thread)
    }
}

pub enum Work {
    Probed(Probed),
    /// One kernel between two events, or a graph's kernels before one.
    Unchanged {
        launches: Vec<(Arc<Kernel>, Dispatch, Unchanged)>,
        launched: u64,
        start: Option<Handle>,
        end: Option<Handle>,
    },
}

#[derive(Default)]
pub struct List {
    /// Launching threads only touch this, so that they never wait for the driver or the daemon.
    incoming: Mutex<Vec<(Queue, Work)>>,
    queues: Mutex<Vec<(Queue, VecDeque<Work>)>>,
    reporter: OnceLock<Option<Thread>>,
    /// Set when a wait for an idle context has failed, until something ends.
    stuck: AtomicBool,
    exiting: AtomicBool,
}

impl List {
    pub fn add(&self, session: &'static Session, queue: &Queue, work: Work) {
        lock(&self.incoming).push((queue.clone(), work));
        let reporter = self.reporter.get_or_init(|| {
            // SAFETY: the handler is a plain function. Being later than the runtime's, it runs before the runtime's.
            unsafe { libc::atexit(at_exit) };
            spawn("omniprobe-cuda", move || report_for_ever(session)).ok().map(|thread| thread.thread().clone())
        });
        match reporter {
            // A destructor's launch has no later chance.
            _ if self.exiting.load(Ordering::Relaxed) => at_exit(),
            Some(thread) => thread.unpark(),
            None => self.report_ended(session),
        }
    }

    pub fn report_ended(&self, session: &Session) {
        self.report(session, |_| None);
    }

    /// Reports what has ended, and whatever `give_up` has a reason for. Returns the queues that still have work.
    fn report(&self, session: &Session, give_up: impl Fn(&Queue) -> Option<&'static str>) -> Vec<(Queue, usize)> {
        let mut queues = lock(&self.queues);
        let incoming = std::mem::take(&mut *lock(&self.incoming));
        for (queue, work) in incoming {
            match queues.iter_mut().find(|(known, _)| known.is(&queue)) {
                Some((_, works)) => works.push_back(work),
                None => queues.push((queue, [work].into())),
            }
        }

        let mut reports = Reports::default();
        for (queue, works) in queues.iter_mut() {
            let entered = session.driver.enter(queue.context.handle);
            let mut failure = entered.as_ref().err().map(|_| "its context is gone".to_owned());
            while let Some(work) = works.pop_front() {
                let Some(work) = reports.add(session, &queue.context, work, failure.as_deref()) else { continue };
                works.push_front(work);
                // A kernel's fault shows in every later call, and the finish kernel never runs.
                let fault = session
                    .driver
                    .query_stream(queue.context.stream)
                    .err()
                    .filter(|fault| fault.status != sys::NOT_READY);
                let fault =
                    fault.map(|fault| format!("it, or a kernel near it, failed with CUDA error {}", fault.status));
                failure = fault.or_else(|| give_up(queue).map(String::from));
                if failure.is_none() {
                    break;
                }
            }
        }
        if !reports.kernels.is_empty() {
            self.stuck.store(false, Ordering::Relaxed);
            session.client.send_with(&reports.messages, None);
        }
        queues.retain(|(_, works)| !works.is_empty());
        queues.iter().map(|(queue, works)| (queue.clone(), works.len())).collect()
    }

    /// Waits for the work in `context`, or in all, until there has been no progress for the `patience` of some queue.
    fn wait(&self, session: &Session, context: Option<&Arc<Context>>, patience: impl Fn(&Queue) -> Duration) -> bool {
        let (mut last, mut since) = (None, Instant::now());
        while session.client.is_connected() {
            let mut busy = self.report(session, |_| None);
            busy.retain(|(queue, _)| context.is_none_or(|context| Arc::ptr_eq(context, &queue.context)));
            let Some(patience) = busy.iter().map(|(queue, _)| patience(queue)).min() else { return true };
            let read = |queue: &Queue| Some(queue.context.rings.get()?.as_ref().ok()?.bytes_read());
            let state = busy.iter().map(|(queue, works)| (*works, read(queue))).collect::<Vec<_>>();
            if last.replace(state) != last {
                since = Instant::now();
            }
            if since.elapsed() >= patience {
                break;
            }
            std::thread::sleep(POLL_INTERVAL / 10);
        }
        false
    }

    /// Waits until a module can be loaded for a launch in `queue` with no risk of a deadlock.
    pub fn wait_until_idle(&self, session: &Session, queue: &Queue) -> Result<(), &'static str> {
        let patience = |busy: &Queue| match self.stuck.load(Ordering::Relaxed) {
            true => Duration::ZERO,
            false if busy.is(queue) => PATIENCE,
            false => OTHER_STREAM_PATIENCE,
        };
        let idle = self.wait(session, Some(&queue.context), patience);
        self.stuck.store(!idle, Ordering::Relaxed);
        idle.then_some(()).ok_or(
            "its clone cannot be loaded while other kernels run, and those may be waiting for it; \
             launch it once while the device is idle",
        )
    }

    /// Reports all the work in `context`, or in all. What does not end is incomplete for this `reason`.
    pub fn finish(&self, session: &Session, context: Option<&Arc<Context>>, reason: &'static str) {
        if !self.wait(session, context, |_| PATIENCE) {
            self.report(session, |queue| {
                context.is_none_or(|context| Arc::ptr_eq(context, &queue.context)).then_some(reason)
            });
        }
    }
}

#[derive(Default)]
struct Reports {
    messages: Vec<Message>,
    /// Kept until the messages are sent, since dropping the last reference says that the kernel is unloaded.
    kernels: Vec<Arc<Kernel>>,
}

impl Reports {
    /// Gives `work` back if it has not ended and has no `failure`.
    fn add(&mut self, session: &Session, context: &Context, work: Work, failure: Option<&str>) -> Option<Work> {
        match work {
            Work::Probed(probed) => {
                let Some(results) = probed.results().map(Ok).or_else(|| failure.map(|why| Err(why.into()))) else {
                    return Some(Work::Probed(probed));
                };
                self.kernels.push(probed.kernel.clone());
                self.messages.push(probed.end(context, results));
            }
            Work::Unchanged { launches, launched, start, end } => {
                let state = end.filter(|_| failure.is_none()).map(|end| session.driver.query_event(end).map(|()| end));
                if matches!(state, Some(Err(busy)) if busy.status == sys::NOT_READY) {
                    return Some(Work::Unchanged { launches, launched, start, end });
                }
                let ended = state.and_then(Result::ok);
                let timing =
                    start.zip(ended).and_then(|(start, end)| context.timing(&session.driver, launched, start, end));
                ended.inspect(|&end| context.give_back(end));
                for (kernel, dispatch, why) in launches {
                    self.messages.push(Message::Original { kernel: kernel.known.id, dispatch, why, timing });
                    self.kernels.push(kernel);
                }
            }
        }
        None
    }
}

fn report_for_ever(session: &'static Session) {
    let mut idle_polls = 0;
    while session.client.is_connected() {
        std::thread::sleep(POLL_INTERVAL);
        let had_none = lock(&session.pending.incoming).is_empty();
        let has_none = shielded(|| session.pending.report(session, |_| None).is_empty()).unwrap_or(true);
        idle_polls = if had_none && has_none { idle_polls + 1 } else { 0 };
        if idle_polls >= IDLE_POLLS {
            std::thread::park();
        }
    }
}

extern "C" fn at_exit() {
    shielded(|| {
        let session = session()?;
        session.pending.exiting.store(true, Ordering::Relaxed);
        session.pending.finish(session, None, "the program ended while it ran");
        Some(())
    });
}
