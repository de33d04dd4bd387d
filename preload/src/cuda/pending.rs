//! Notices when launches have ended, and reports them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use super::context::Context;
use super::probed::Probed;
use super::queue::Queue;
use super::session::{Session, session};
use super::sys;
use super::timed::Timed;
use crate::core::guard::shielded;
use crate::core::launch::Reports;
use crate::core::pending::{Pace, Pending, Poll, Queues};

/// No kernel waits for the watcher, so it looks seldom. It stays awake for a while so that launches need not wake it,
/// but not for long: each look slows a program that shares its core.
const PACE: Pace =
    Pace { shortest_nap: Duration::from_millis(1), idle_polls: 8, longest_sleep: Duration::from_millis(100) };
const WAIT_INTERVAL: Duration = Duration::from_micros(100);
/// How long a wait goes on with no sign of progress. Work in another stream may be waiting for the launch at hand,
/// while work in its own stream can only be waiting for the host, which is rare.
const OTHER_STREAM_PATIENCE: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(20);

static PENDING: Pending<Queue, Work> = Pending::new();
/// Set when a wait for an idle context has failed, until something ends.
static STUCK: AtomicBool = AtomicBool::new(false);
static EXITING: AtomicBool = AtomicBool::new(false);

pub enum Work {
    Probed(Probed),
    Unchanged(Timed),
}

pub fn add(session: &'static Session, queue: &Queue, work: Work) {
    static AT_EXIT: Once = Once::new();
    // SAFETY: the handler is a plain function. Being later than the runtime's, it runs before the runtime's.
    AT_EXIT.call_once(|| _ = unsafe { libc::atexit(at_exit) });
    let is_watched = PENDING.watch("omniprobe-cuda", PACE, || poll(session)).is_ok();
    match work.can_wait() {
        true => PENDING.add_quietly(queue.clone(), work),
        false => PENDING.add(queue.clone(), work),
    }
    if EXITING.load(Ordering::Relaxed) {
        // A destructor's launch has no later chance.
        at_exit();
    } else if !is_watched {
        report_ended(session);
    }
}

fn poll(session: &Session) -> Poll {
    if !session.client.is_connected() {
        return Poll::Closed;
    }
    report(session, |_| None).poll
}

pub fn report_ended(session: &Session) {
    report(session, |_| None);
}

/// Reports what has ended, unless all the work can wait for the watcher.
pub fn report_urgent(session: &Session) {
    if is_urgent(&PENDING.lock()) {
        report_ended(session);
    }
}

fn is_urgent(queues: &Queues<Queue, Work>) -> bool {
    queues.iter().flat_map(|(_, works)| works).any(|work| !work.can_wait())
}

/// What [`report`] found.
struct Left {
    poll: Poll,
    /// The queues that still have work, and how much.
    busy: Vec<(Queue, usize)>,
}

/// Reports what has ended, and whatever `give_up` has a reason for.
fn report(session: &Session, give_up: impl Fn(&Queue) -> Option<&'static str>) -> Left {
    let mut queues = PENDING.lock();
    let mut reports = Reports::new(session.client);
    let was_urgent = is_urgent(&queues);
    for (queue, works) in queues.iter_mut() {
        let entered = session.driver.enter(queue.context.handle);
        let mut failure = entered.as_ref().err().map(|_| "its context is gone".to_owned());
        while let Some(work) = works.pop_front() {
            let Some(work) = work.report(session, &queue.context, failure.as_deref(), &mut reports) else { continue };
            works.push_front(work);
            failure = fault(session, &queue.context).or_else(|| give_up(queue).map(String::from));
            if failure.is_none() {
                break;
            }
        }
    }
    if !reports.is_empty() {
        STUCK.store(false, Ordering::Relaxed);
    }
    let busy = queues.iter().filter(|(_, works)| !works.is_empty());
    Left {
        poll: if was_urgent { Poll::Waiting } else { Poll::Idle },
        busy: busy.map(|(queue, works)| (queue.clone(), works.len())).collect(),
    }
}

/// A kernel's fault shows in every later call, and the finish kernel never runs.
fn fault(session: &Session, context: &Context) -> Option<String> {
    let failure = session.driver.query_stream(context.stream).err().filter(|it| it.status != sys::NOT_READY)?;
    Some(format!("it, or a kernel near it, failed with CUDA error {}", failure.status))
}

impl Work {
    /// Whether the daemon would count it even if it were never reported.
    fn can_wait(&self) -> bool {
        matches!(self, Self::Unchanged(Timed { counted_in: Some(_), .. }))
    }

    /// Gives itself back if it has not ended and has no `failure`.
    fn report(
        self,
        session: &Session,
        context: &Context,
        failure: Option<&str>,
        reports: &mut Reports,
    ) -> Option<Self> {
        match self {
            Self::Probed(probed) => match (probed.results(), failure) {
                (Some(results), _) => probed.end(Ok(results), reports),
                (None, Some(why)) => probed.end(Err(why.into()), reports),
                (None, None) => return Some(Self::Probed(probed)),
            },
            Self::Unchanged(timed) => {
                return timed.report(session, context, failure.is_some(), reports).map(Self::Unchanged);
            }
        }
        None
    }
}

/// Waits for the work in `context`, or in all, until there has been no progress for the `patience` of some queue.
/// Says whether it all ended.
fn wait(session: &Session, context: Option<&Arc<Context>>, patience: impl Fn(&Queue) -> Duration) -> bool {
    let (mut last_state, mut since) = (Vec::new(), Instant::now());
    while session.client.is_connected() {
        let mut busy = report(session, |_| None).busy;
        busy.retain(|(queue, _)| queue.is_in(context));
        let tails = context.into_iter().flat_map(|context| Queue::with_running_tails(session, context));
        busy.extend(tails.map(|queue| (queue, 0)));
        if busy.is_empty() {
            busy.extend(context.and_then(|context| Some((Queue::of(context, context.tails.unmarked()?), 0))));
        }
        let Some(patience) = busy.iter().map(|(queue, _)| patience(queue)).min() else { return true };
        let read = |queue: &Queue| queue.context.rings().map_or(0, |rings| rings.bytes_read());
        let state: Vec<_> = busy.iter().map(|(queue, works)| (*works, read(queue))).collect();
        if state != last_state {
            (last_state, since) = (state, Instant::now());
        }
        if since.elapsed() >= patience {
            break;
        }
        std::thread::sleep(WAIT_INTERVAL);
    }
    false
}

/// Waits until a module can be loaded for a launch in `queue` with no risk of a deadlock.
pub fn wait_until_idle(session: &Session, queue: &Queue) -> Result<(), &'static str> {
    let patience = |busy: &Queue| match STUCK.load(Ordering::Relaxed) {
        true => Duration::ZERO,
        false if busy == queue => PATIENCE,
        false => OTHER_STREAM_PATIENCE,
    };
    let idle = wait(session, Some(&queue.context), patience);
    STUCK.store(!idle, Ordering::Relaxed);
    if idle {
        return Ok(());
    }
    Err("its clone cannot be loaded while other kernels run, and those may be waiting for it; \
         launch it once while the device is idle")
}

/// Waits for the work in all contexts, but not for long, since it may be waiting for this thread.
pub fn wait_briefly(session: &Session) {
    wait(session, None, |_| OTHER_STREAM_PATIENCE);
}

/// Reports all the work in `context`, or in all. What does not end is incomplete for this `reason`.
pub fn finish(session: &Session, context: Option<&Arc<Context>>, reason: &'static str) {
    if !wait(session, context, |_| PATIENCE) {
        report(session, |queue| queue.is_in(context).then_some(reason));
    }
}

extern "C" fn at_exit() {
    shielded(|| {
        if let Some(session) = session() {
            EXITING.store(true, Ordering::Relaxed);
            finish(session, None, "the program ended while it ran");
        }
    });
}
