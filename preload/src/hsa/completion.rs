//! Watches dispatches until they end, reports them, and lets their queues go on.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use omniprobe_transport::Timing;
use omniprobe_transport::control::Route;

use super::api::{Api, Result};
use super::finish::Finish;
use super::kernels::LoadedKernel;
use super::memory::ArgumentBlock;
use super::queue::Queue;
use super::session::Session;
use super::sys::Handle;
use crate::core::guard::{PANICKED, lock, shielded};
use crate::core::launch::{InFlight, Original, Reports, Results};
use crate::core::pending::{Pace, Pending, Poll};

/// Queues are held until the watcher has seen their clones end, so it looks often.
const PACE: Pace = Pace { shortest_nap: Duration::from_micros(10), idle_polls: 0, longest_sleep: Duration::MAX };
/// How long the packets that we put behind a kernel may take, once that kernel has ended.
const SETTLING_TIME: Duration = Duration::from_secs(1);

/// The two signals that each dispatch borrows.
#[derive(Clone, Copy)]
pub struct Signals {
    /// Reaches 0 when the queue has finished with the dispatch's packets. For a clone it starts at 2, and is 1 from
    /// when the results are ready until the hold has been passed.
    pub done: Handle,
    /// What a clone's hold waits for, or the signal of the barrier before a timed kernel.
    pub other: Handle,
}

/// A dispatch whose packets are on their way.
pub struct Submitted {
    pub signals: Signals,
    /// Whether the kernel's packet has a signal of the program's, which fires before ours.
    pub program_is_told_first: bool,
    pub stage: Stage,
}

pub enum Stage {
    /// The original runs. `launched` is the host's time of its launch.
    Timed {
        original: Box<Original>,
        launched: u64,
    },
    Probed(Probed),
    /// A clone has been reported, but the daemon is still reading the sub-buffers that the next one will use.
    Draining(Route),
    /// A clone has been reported, and its queue may go on.
    Released,
}

pub struct Probed {
    pub dispatch: InFlight,
    pub outlet: Outlet,
    /// What the GPU uses until the clone has ended.
    pub _kept: (ArgumentBlock, Arc<LoadedKernel>),
}

/// Where a clone writes, and how its results reach the host.
pub enum Outlet {
    Rings(Finish),
    /// The GPU has no finish kernel. Nothing is counted, and the runtime copies the rings' heads.
    RingsAlone,
    SubBuffers,
}

pub struct Completions {
    pending: Pending<Arc<Queue>, Submitted>,
    /// The queues whose backlogs no launch is waiting on.
    backlogged: Mutex<Vec<Arc<Queue>>>,
    spare_signals: Mutex<Vec<Signals>>,
}

impl Completions {
    pub fn new() -> Self {
        Self { pending: Pending::new(), backlogged: Mutex::default(), spare_signals: Mutex::default() }
    }

    /// No queue may be intercepted unless this has succeeded.
    pub fn start_watching(&'static self, session: &'static Session) -> Result<()> {
        self.pending.watch("omniprobe-hsa", PACE, || self.poll(session))
    }

    pub fn signals(&self, api: &Api) -> Result<Signals> {
        let spare = lock(&self.spare_signals).pop();
        spare.map_or_else(|| Ok(Signals { done: api.create_signal()?, other: api.create_signal()? }), Ok)
    }

    pub fn recycle(&self, signals: Signals) {
        lock(&self.spare_signals).push(signals);
    }

    /// Signals that the GPU has yet to use are never taken again.
    pub fn recycle_if_done(&self, api: &Api, signals: Signals) {
        if api.is_open() && api.load_signal(signals.done) <= 0 {
            self.recycle(signals);
        }
    }

    pub fn watch(&self, queue: &Arc<Queue>, submitted: Submitted) {
        self.pending.add(queue.clone(), submitted);
    }

    pub fn watch_backlog(&self, queue: &Arc<Queue>) {
        let mut backlogged = lock(&self.backlogged);
        if !backlogged.contains(queue) {
            backlogged.push(queue.clone());
            self.pending.wake();
        }
    }

    /// Deals with all that has ended.
    pub fn poll(&self, session: &Session) -> Poll {
        let mut queues = self.pending.lock();
        if !session.api.is_open() {
            return Poll::Closed;
        }
        let mut backlogged = lock(&self.backlogged);
        backlogged.retain(|queue| queue.drain_backlog());
        let mut found = if queues.is_empty() && backlogged.is_empty() { Poll::Idle } else { Poll::Waiting };
        drop(backlogged);

        let mut reports = Reports::new(session.client);
        for (queue, dispatches) in queues.iter_mut() {
            while let Some(oldest) = dispatches.front_mut() {
                match (session.api.load_signal(oldest.signals.done), &oldest.stage) {
                    (..=0, _) => {
                        self.recycle(dispatches.pop_front().expect("it is the oldest").leave(queue, &mut reports));
                    }
                    (1, Stage::Probed(_)) => oldest.report_clone(queue, &mut reports),
                    (1, &Stage::Draining(route)) if is_drained(queue, route) => oldest.release(queue),
                    _ => break,
                }
                found = Poll::Progress;
            }
        }
        found
    }

    /// Reports all that the program may have seen end, on `queue` or on every queue. The program can be told of a
    /// kernel's end before the packets that we put behind it have run, so this gives those a moment.
    pub fn settle(&self, session: &Session, queue: Option<&Arc<Queue>>) {
        let is_awaited = |dispatch: &Submitted| dispatch.program_is_told_first;
        let is_settled = || {
            let queues = self.pending.lock();
            let mut concerned = queues.iter().filter(|(other, _)| queue.is_none_or(|queue| queue == other));
            concerned.all(|(_, dispatches)| !dispatches.front().is_some_and(is_awaited))
        };
        let start = Instant::now();
        while self.poll(session) != Poll::Closed && !is_settled() && start.elapsed() < SETTLING_TIME {
            std::thread::sleep(PACE.shortest_nap);
        }
    }

    /// Says whether every dispatch has ended within `patience`.
    pub fn wait_for_all(&self, session: &Session, patience: Duration) -> bool {
        let start = Instant::now();
        while self.poll(session) != Poll::Closed && start.elapsed() < patience {
            if self.pending.lock().iter().all(|(_, dispatches)| dispatches.is_empty()) {
                return true;
            }
            std::thread::sleep(PACE.shortest_nap);
        }
        false
    }

    /// The program is about to destroy `queue`. After this the watcher leaves its hardware alone.
    pub fn prepare_to_drop(&self, queue: &Arc<Queue>) {
        self.settle(queue.session, Some(queue));
        let _not_draining = lock(&self.backlogged);
        queue.forget_hardware();
    }

    /// The runtime has destroyed `queue`, and what was on it will never end.
    pub fn drop_queue(&self, queue: &Arc<Queue>) {
        self.poll(queue.session);
        let mut reports = Reports::new(queue.session.client);
        for (_, dispatches) in self.pending.lock().iter_mut().filter(|(other, _)| other == queue) {
            let reason = "its queue was destroyed before the kernel ended";
            dispatches.drain(..).for_each(|dispatch| dispatch.abandon(reason, &mut reports));
        }
    }

    /// The runtime is shutting down. None of its functions is called after this.
    pub fn close(&self, session: &Session) {
        self.settle(session, None);
        let (mut queues, mut reports) = (self.pending.lock(), Reports::new(session.client));
        session.api.close();
        for dispatch in queues.drain(..).flat_map(|(_, dispatches)| dispatches) {
            dispatch.abandon("the runtime was shut down before the kernel ended", &mut reports);
        }
        self.pending.wake();
    }
}

fn is_drained(queue: &Queue, route: Route) -> bool {
    !queue.session.client.is_connected() || queue.sub_buffers().is_ok_and(|channel| channel.is_drained(route))
}

impl Submitted {
    /// Reports a clone's end, and lets its queue go on whatever happens.
    fn report_clone(&mut self, queue: &Queue, reports: &mut Reports) {
        let Stage::Probed(Probed { dispatch, outlet, _kept }) = std::mem::replace(&mut self.stage, Stage::Released)
        else {
            return;
        };
        let route = dispatch.route();
        let results = shielded(|| match &outlet {
            Outlet::Rings(finish) => Ok(finish.results()),
            Outlet::RingsAlone => {
                // The runtime's copy may be queued behind this very hold.
                self.release(queue);
                let heads = queue.device.rings(queue.session)?.copy_heads(&queue.session.api)?;
                Ok(Results { heads, ..Results::default() })
            }
            Outlet::SubBuffers => Ok(Results::default()),
        });
        reports.end(dispatch, results.unwrap_or_else(|| Err(PANICKED.into())));
        reports.send();
        match outlet {
            Outlet::SubBuffers => self.stage = Stage::Draining(route),
            _ => self.release(queue),
        }
    }

    fn release(&mut self, queue: &Queue) {
        self.stage = Stage::Released;
        queue.session.api.store_signal(self.signals.other, 0);
    }

    /// The queue has finished with the dispatch's packets. Gives its signals back.
    fn leave(self, queue: &Queue, reports: &mut Reports) -> Signals {
        if let Stage::Timed { original, launched } = self.stage {
            let times = |signal| queue.session.api.packet_times(queue.device.agent, signal);
            let span = if self.program_is_told_first {
                times(self.signals.other).zip(times(self.signals.done)).map(|([_, start], [_, end])| [start, end])
            } else {
                times(self.signals.done)
            };
            reports.original(*original, span.map(|[start, end]| Timing { launched, start, end }));
        }
        self.signals
    }

    fn abandon(self, reason: &str, reports: &mut Reports) {
        match self.stage {
            Stage::Timed { original, .. } => reports.original(*original, None),
            Stage::Probed(probed) => reports.end(probed.dispatch, Err(reason.into())),
            Stage::Draining(_) | Stage::Released => {}
        }
    }
}
