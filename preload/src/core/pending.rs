//! Work that has been submitted and not yet reported, and the thread that looks for its end.
//!
//! Nothing waits for a kernel in the program's own threads. They only add to an inbox, so that they are never held up
//! by the runtime or the daemon.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::thread::Thread;
use std::time::Duration;

use super::guard::{lock, shielded, spawn};

const LONGEST_NAP: Duration = Duration::from_millis(1);

/// Each queue that has work, with that work in the order in which it was submitted and will end.
pub type Queues<Q, W> = Vec<(Q, VecDeque<W>)>;

pub struct Pending<Q, W> {
    inbox: Mutex<Vec<(Q, W)>>,
    queues: Mutex<Queues<Q, W>>,
    watcher: OnceLock<Result<Thread, String>>,
}

/// What one look at the pending work found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Poll {
    /// Something ended.
    Progress,
    /// There is work, and none of it has ended.
    Waiting,
    /// There is no work, or only such as can wait.
    Idle,
    /// There will be no more looks.
    Closed,
}

/// How eagerly the watcher looks.
#[derive(Clone, Copy)]
pub struct Pace {
    /// The nap after progress. Naps grow while nothing ends.
    pub shortest_nap: Duration,
    /// After this many idle looks in a row it sleeps until new work wakes it, which costs that launch a system call.
    pub idle_polls: u32,
    /// That sleep ends after so long, for the sake of work that was added quietly.
    pub longest_sleep: Duration,
}

impl<Q: PartialEq, W> Pending<Q, W> {
    pub const fn new() -> Self {
        Self { inbox: Mutex::new(Vec::new()), queues: Mutex::new(Vec::new()), watcher: OnceLock::new() }
    }

    /// Starts a thread that calls `poll` for as long as there is work, unless that has been tried.
    pub fn watch(&self, name: &str, pace: Pace, poll: impl Fn() -> Poll + Send + 'static) -> Result<(), String> {
        let start = || {
            let watcher = spawn(name, move || keep_polling(pace, poll));
            watcher.map(|watcher| watcher.thread().clone()).map_err(|error| format!("no thread could start: {error}"))
        };
        self.watcher.get_or_init(start).as_ref().map(drop).map_err(Clone::clone)
    }

    pub fn add(&self, queue: Q, work: W) {
        self.add_quietly(queue, work);
        self.wake();
    }

    /// For work that can wait until the watcher wakes by itself.
    pub fn add_quietly(&self, queue: Q, work: W) {
        lock(&self.inbox).push((queue, work));
    }

    /// Makes the watcher look again.
    pub fn wake(&self) {
        if let Some(Ok(watcher)) = self.watcher.get() {
            watcher.unpark();
        }
    }

    /// All the work, for one thread at a time. Queues that the last one emptied are gone.
    pub fn lock(&self) -> MutexGuard<'_, Queues<Q, W>> {
        let mut queues = lock(&self.queues);
        // The inbox keeps its room, so that launches need not allocate.
        for (queue, work) in lock(&self.inbox).drain(..) {
            match queues.iter_mut().find(|(known, _)| *known == queue) {
                Some((_, works)) => works.push_back(work),
                None => queues.push((queue, [work].into())),
            }
        }
        queues.retain(|(_, works)| !works.is_empty());
        queues
    }
}

fn keep_polling(pace: Pace, poll: impl Fn() -> Poll) {
    let (mut nap, mut idle_polls) = (pace.shortest_nap, 0u32);
    loop {
        let found = shielded(&poll).unwrap_or(Poll::Waiting);
        idle_polls = if found == Poll::Idle { idle_polls.saturating_add(1) } else { 0 };
        nap = if found == Poll::Waiting { (nap + nap / 4).min(LONGEST_NAP) } else { pace.shortest_nap };
        match found {
            Poll::Closed => return,
            Poll::Idle if idle_polls > pace.idle_polls => std::thread::park_timeout(pace.longest_sleep),
            _ => std::thread::sleep(nap),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn each_queue_keeps_its_order_and_goes_when_it_is_empty() {
        let pending = Pending::new();
        for (queue, work) in [('a', 1), ('b', 2), ('a', 3)] {
            pending.add(queue, work);
        }
        assert_eq!(*pending.lock(), [('a', [1, 3].into()), ('b', [2].into())]);
        pending.lock()[1].1.clear();
        pending.add('a', 4);
        assert_eq!(*pending.lock(), [('a', [1, 3, 4].into())]);
    }

    #[test]
    fn new_work_wakes_the_watcher_and_a_panic_does_not_end_it() {
        static PENDING: Pending<(), u32> = Pending::new();
        let (report, reported) = mpsc::channel();
        let poll = move || {
            let work = PENDING.lock().first_mut().and_then(|(_, works)| works.pop_front());
            let Some(work) = work else { return Poll::Idle };
            assert_ne!(work, 13);
            report.send(work).unwrap();
            if work == 0 { Poll::Closed } else { Poll::Progress }
        };
        let pace = Pace { shortest_nap: Duration::ZERO, idle_polls: 0, longest_sleep: Duration::MAX };
        PENDING.watch("test", pace, poll).unwrap();
        PENDING.add((), 1);
        assert_eq!(reported.recv(), Ok(1));
        PENDING.add((), 13);
        PENDING.add((), 0);
        assert_eq!(reported.iter().collect::<Vec<_>>(), [0]);
    }

    #[test]
    fn a_sleeping_watcher_finds_work_that_was_added_quietly() {
        static PENDING: Pending<(), ()> = Pending::new();
        let (report, has_work) = mpsc::channel();
        let poll = move || report.send(!PENDING.lock().is_empty()).map_or(Poll::Closed, |()| Poll::Idle);
        let pace = Pace { shortest_nap: Duration::ZERO, idle_polls: 0, longest_sleep: Duration::from_millis(1) };
        PENDING.watch("test", pace, poll).unwrap();
        assert_eq!(has_work.recv(), Ok(false));
        PENDING.add_quietly((), ());
        while !has_work.recv_timeout(Duration::from_secs(60)).expect("the watcher sleeps on") {}
    }
}
