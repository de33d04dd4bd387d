//! Watches dispatches until they end, tells the daemon, and opens their gates.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use omniprobe_instrument::amd::counters;
use omniprobe_transport::control::{Message, Route, Unchanged};
use omniprobe_transport::{Dispatch, Timing};

use super::Runtime;
use super::api::Result;
use super::executables::LoadedKernel;
use super::memory::{ArgumentBlock, DeviceBuffer};
use super::queues::Queue;
use super::sys::Handle;
use crate::guard::{lock, shielded, spawn};

const SHORTEST_NAP: Duration = Duration::from_micros(10);
const LONGEST_NAP: Duration = Duration::from_millis(1);

/// The two signals that each dispatch borrows.
#[derive(Clone, Copy)]
pub struct Signals {
    /// Reaches 0 when the queue has finished with the dispatch's packets.
    pub done: Handle,
    /// A clone's gate, or the signal of the barrier before a timed kernel.
    pub other: Handle,
}

pub struct Pending {
    pub queue: Arc<Queue>,
    pub kernel: Arc<LoadedKernel>,
    pub signals: Signals,
    pub work: Work,
}

pub enum Work {
    Timed {
        dispatch: Box<Dispatch>,
        why: Unchanged,
        launched: u64,
        bracketed: bool,
    },
    Probed(Probed),
    /// Reported, but the daemon is still reading the sub-buffers that the next dispatch will use.
    Draining(Route),
    /// Reported, with its gate open.
    Leaving,
}

pub struct Probed {
    pub route: Route,
    pub outlet: Outlet,
    pub _arguments: ArgumentBlock,
}

/// Where a clone writes.
pub enum Outlet {
    Rings(Option<Counters>),
    SubBuffers,
}

pub struct Counters {
    pub buffer: Arc<DeviceBuffer>,
    pub bytes: usize,
    pub site_count: u32,
}

#[derive(Default)]
pub struct Completions {
    /// Launches only add here, so they never wait for the slow work on `watched`.
    arrived: Mutex<Vec<Pending>>,
    wake: Condvar,
    /// For each queue, in launch order.
    watched: Mutex<Vec<VecDeque<Pending>>>,
    spare_signals: Mutex<Vec<Signals>>,
    thread: OnceLock<Result<()>>,
}

impl Completions {
    /// Fails if nothing could watch them.
    pub fn signals(&self, runtime: &'static Runtime) -> Result<Signals> {
        let start = || spawn("omniprobe-hsa", || runtime.completions.run(runtime));
        self.thread
            .get_or_init(|| start().map(drop).map_err(|error| format!("no thread could be started: {error}")))
            .clone()?;
        let spare = lock(&self.spare_signals).pop();
        spare
            .map_or_else(|| Ok(Signals { done: runtime.api.create_signal()?, other: runtime.api.create_signal()? }), Ok)
    }

    pub fn recycle(&self, signals: Signals) {
        lock(&self.spare_signals).push(signals);
    }

    pub fn watch(&self, pending: Pending) {
        lock(&self.arrived).push(pending);
        self.wake.notify_one();
    }

    /// Deals with all that has ended. Gives `None` if nothing is left to watch, and otherwise whether anything had.
    pub fn reap(&self, runtime: &Runtime) -> Option<bool> {
        let mut watched = self.gather();
        let mut progress = false;
        for pendings in watched.iter_mut().take_while(|_| runtime.is_open()) {
            while let Some(oldest) = pendings.front_mut() {
                match runtime.api.load_signal(oldest.signals.done) {
                    ..=0 => pendings.pop_front().into_iter().for_each(|pending| self.finish(pending)),
                    1 if matches!(oldest.work, Work::Probed(_)) => oldest.land(None),
                    1 if oldest.is_drained() => oldest.open_gate(),
                    _ => break,
                }
                progress = true;
            }
        }
        watched.retain(|pendings| !pendings.is_empty());
        (!watched.is_empty()).then_some(progress)
    }

    /// The runtime has destroyed `queue`, and what was on it will never end.
    pub fn drop_queue(&self, queue: &Arc<Queue>) {
        self.reap(queue.runtime);
        let mut watched = self.gather();
        let left = watched
            .extract_if(.., |pendings| pendings.front().is_some_and(|pending| Arc::ptr_eq(&pending.queue, queue)));
        left.flatten().for_each(|pending| pending.abandon("its queue was destroyed before the kernel ended"));
    }

    /// The runtime is shutting down. None of its functions is called after this.
    pub fn close(&self, runtime: &Runtime) {
        self.reap(runtime);
        let mut watched = self.gather();
        runtime.open.store(false, Ordering::Release);
        watched
            .drain(..)
            .flatten()
            .for_each(|pending| pending.abandon("the runtime was shut down before the kernel ended"));
        let _arrived = lock(&self.arrived);
        self.wake.notify_one();
    }

    fn run(&self, runtime: &Runtime) {
        let mut nap = SHORTEST_NAP;
        while runtime.is_open() {
            match shielded(|| self.reap(runtime)).unwrap_or(Some(false)) {
                Some(true) => nap = SHORTEST_NAP,
                Some(false) => {
                    std::thread::sleep(nap);
                    nap = (nap + nap / 4).min(LONGEST_NAP);
                }
                None => {
                    nap = SHORTEST_NAP;
                    self.wait_for_launch(runtime);
                }
            }
        }
    }

    fn wait_for_launch(&self, runtime: &Runtime) {
        // Another thread's `reap` may take the new arrival into `watched`, so any wake-up ends the wait.
        let arrived = lock(&self.arrived);
        if arrived.is_empty() && runtime.is_open() && self.watched.try_lock().is_ok_and(|watched| watched.is_empty()) {
            drop(self.wake.wait(arrived).unwrap_or_else(PoisonError::into_inner));
        }
    }

    fn gather(&self) -> std::sync::MutexGuard<'_, Vec<VecDeque<Pending>>> {
        let mut watched = lock(&self.watched);
        for pending in std::mem::take(&mut *lock(&self.arrived)) {
            match watched
                .iter_mut()
                .find(|others| others.front().is_some_and(|other| Arc::ptr_eq(&other.queue, &pending.queue)))
            {
                Some(others) => others.push_back(pending),
                None => watched.push([pending].into()),
            }
        }
        watched
    }

    fn finish(&self, pending: Pending) {
        let times = |signal| pending.queue.runtime.api.packet_times(pending.queue.device.agent, signal);
        let timing = match pending.work {
            Work::Timed { launched, bracketed: false, .. } => {
                times(pending.signals.done).map(|[start, end]| Timing { launched, start, end })
            }
            Work::Timed { launched, bracketed: true, .. } => {
                let barriers = times(pending.signals.other).zip(times(pending.signals.done));
                barriers.map(|([_, start], [_, end])| Timing { launched, start, end })
            }
            _ => None,
        };
        self.recycle(pending.signals);
        pending.report_original(timing);
    }
}

impl Pending {
    /// Reports a clone's end, and lets its queue go on whatever happens.
    fn land(&mut self, cut_short: Option<&str>) {
        let Work::Probed(probed) = std::mem::replace(&mut self.work, Work::Leaving) else { return };
        let runtime = self.queue.runtime;
        // Reading the heads then takes one of the runtime's copies, which may be queued behind this very gate.
        if !self.queue.device.host_reaches_memory && matches!(probed.outlet, Outlet::Rings(_)) {
            self.open_gate();
        }
        shielded(|| {
            let collected = cut_short.map_or_else(|| probed.collect(&self.queue), |reason| Err(reason.into()));
            let (incomplete, (heads, records)) = (collected.as_ref().err().cloned(), collected.unwrap_or_default());
            runtime.client.send(&Message::End { route: probed.route, heads, records, incomplete });
        });
        match probed.outlet {
            Outlet::Rings(_) => self.open_gate(),
            Outlet::SubBuffers => self.work = Work::Draining(probed.route),
        }
    }

    fn is_drained(&self) -> bool {
        let Work::Draining(route) = self.work else { return false };
        !self.queue.runtime.client.is_connected()
            || self.queue.sub_buffers().is_ok_and(|channel| channel.is_drained(route))
    }

    fn open_gate(&mut self) {
        self.work = Work::Leaving;
        if self.queue.runtime.is_open() {
            self.queue.runtime.api.store_signal(self.signals.other, 0);
        }
    }

    fn abandon(mut self, reason: &str) {
        self.land(Some(reason));
        self.report_original(None);
    }

    fn report_original(self, timing: Option<Timing>) {
        if let (Work::Timed { dispatch, why, .. }, Some(paired)) = (self.work, self.kernel.paired.get()) {
            self.queue.runtime.client.send(&Message::Original {
                kernel: paired.known.id,
                dispatch: *dispatch,
                why,
                timing,
            });
        }
    }
}

impl Probed {
    /// The rings' heads, and the counted totals as records.
    fn collect(&self, queue: &Queue) -> Result<(Vec<u64>, Vec<u64>)> {
        let Outlet::Rings(counters) = &self.outlet else { return Ok(Default::default()) };
        let totals =
            counters.as_ref().map(|it| counters::to_records(&it.buffer.take(it.bytes), it.site_count).words().to_vec());
        Ok((queue.device.rings(queue.runtime)?.heads()?, totals.unwrap_or_default()))
    }
}
