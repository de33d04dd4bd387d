//! The drain threads.

use std::io;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::Scope;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, TryRecvError};
use omniprobe_transport::ring::RingSet;
use omniprobe_transport::{Dispatch, Liveness, Sink, SubBuffers, Timing};
use rustc_hash::FxHashMap;

use super::flight::{Flight, Launched};
use super::rings::RingShare;
use super::share::Share;
use super::sub_buffers::SubBufferShare;

const SHORTEST_NAP: Duration = Duration::from_micros(20);
const LONGEST_NAP: Duration = Duration::from_millis(1);
const CHECK_INTERVAL: Duration = Duration::from_millis(500);
/// Draining goes on between this many jobs, so that a flood of launches cannot stall a kernel.
const JOBS_AT_ONCE: usize = 256;

/// Names a channel among all the daemon's processes.
pub type ChannelId = u64;

/// What a channel's waves write to.
#[derive(Clone)]
pub enum Memory {
    Rings(Arc<RingSet>),
    SubBuffers(Arc<SubBuffers>),
}

impl Memory {
    pub fn liveness(&self) -> Liveness<'_> {
        match self {
            Self::Rings(rings) => rings.liveness(),
            Self::SubBuffers(buffers) => buffers.liveness(),
        }
    }
}

pub enum Job<R> {
    Open {
        channel: ChannelId,
        memory: Memory,
        /// Those that share it.
        threads: Range<usize>,
    },
    Begin {
        channel: ChannelId,
        tag: u16,
        flight: Arc<Flight<R>>,
    },
    /// The dispatch has ended, and its last ring positions are known.
    End {
        channel: ChannelId,
        tag: u16,
    },
    /// The process has gone, and each of its dispatches has had its `End`.
    Close {
        channel: ChannelId,
    },
    Timed(Box<Launched>, Timing),
    /// See [`Sink::untimed`].
    Untimed {
        dispatch: Box<Dispatch>,
        launches: u64,
        nanoseconds: u64,
    },
}

/// Sends jobs to the drain threads. They end once this is dropped and their work is done.
pub struct Drains<R> {
    senders: Vec<Sender<Job<R>>>,
    last_channel: AtomicU64,
    bytes_read: Arc<AtomicU64>,
}

impl<R: Send> Drains<R> {
    pub fn start<'scope, S: Sink<Reader = R>>(
        scope: &'scope Scope<'scope, '_>,
        threads: usize,
        patience: Duration,
        sink: &'scope S,
    ) -> io::Result<Self>
    where
        R: 'scope,
    {
        let bytes_read = Arc::new(AtomicU64::new(0));
        let start_one = |index| {
            let (sender, jobs) = crossbeam_channel::unbounded();
            let bytes_read = bytes_read.clone();
            std::thread::Builder::new().name(format!("drain-{index}")).spawn_scoped(scope, move || {
                let shares = FxHashMap::default();
                let drain = Drain { index, patience, sink, shares, closed: Vec::new(), bytes_read };
                // Waves would wait for ever on a thread that has died, but they notice a daemon that has.
                if catch_unwind(AssertUnwindSafe(|| drain.run(&jobs))).is_err() {
                    std::process::exit(crate::status::TOOL_FAILED.into());
                }
            })?;
            Ok(sender)
        };
        let senders = (0..threads).map(start_one).collect::<io::Result<_>>()?;
        Ok(Self { senders, last_channel: AtomicU64::new(0), bytes_read })
    }

    /// A new channel's id, and its threads, which are no more than `most_threads`.
    pub fn new_channel(&self, most_threads: usize) -> (ChannelId, Range<usize>) {
        let (id, all) = (self.last_channel.fetch_add(1, Ordering::Relaxed), self.senders.len());
        let count = most_threads.min(all);
        // Channels that need few threads take different ones.
        let first = id as usize % (all - count + 1);
        (id, first..first + count)
    }

    /// Gives a job to each of these `threads`.
    pub fn send(&self, threads: &Range<usize>, mut job: impl FnMut() -> Job<R>) {
        for sender in &self.senders[threads.clone()] {
            let _ = sender.send(job());
        }
    }

    /// One thread takes all timings, which keeps them in order.
    pub fn send_timing(&self, launched: Launched, timing: Timing) {
        let _ = self.senders[0].send(Job::Timed(Box::new(launched), timing));
    }

    pub fn send_untimed(&self, dispatch: Dispatch, launches: u64, mean: u64) {
        let nanoseconds = launches.saturating_mul(mean);
        let _ = self.senders[0].send(Job::Untimed { dispatch: Box::new(dispatch), launches, nanoseconds });
    }

    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Ordering::Relaxed)
    }
}

struct Drain<'a, S: Sink> {
    index: usize,
    patience: Duration,
    sink: &'a S,
    shares: FxHashMap<ChannelId, Box<dyn Share<S> + 'a>>,
    closed: Vec<ChannelId>,
    bytes_read: Arc<AtomicU64>,
}

impl<'a, S: Sink> Drain<'a, S>
where
    S::Reader: 'a,
{
    fn run(mut self, jobs: &Receiver<Job<S::Reader>>) {
        let (mut nap, mut last_check) = (Duration::ZERO, Instant::now());
        loop {
            let (mut took_jobs, mut expects_records) = (false, false);
            for _ in 0..JOBS_AT_ONCE {
                let idle = self.closed.is_empty() && self.shares.values().all(|share| share.is_idle());
                match if idle { jobs.recv().map_err(|_| TryRecvError::Disconnected) } else { jobs.try_recv() } {
                    Ok(job) => {
                        expects_records |= matches!(&job, Job::Begin { flight, .. } if !flight.launched.is_repeat);
                        self.take(job);
                    }
                    Err(TryRecvError::Disconnected) if idle => return,
                    Err(_) => break,
                }
                took_jobs = true;
            }

            let bytes: u64 = self.shares.values_mut().map(|share| share.work(self.sink)).sum();
            self.shares.retain(|channel, share| !(share.is_idle() && self.closed.contains(channel)));
            self.closed.retain(|channel| self.shares.contains_key(channel));
            // Looking often for records that do not come would take the CPU from the program.
            if bytes > 0 || expects_records {
                self.bytes_read.fetch_add(bytes, Ordering::Relaxed);
                nap = Duration::ZERO;
            } else if !took_jobs {
                nap = (nap + nap / 4).clamp(SHORTEST_NAP, LONGEST_NAP);
                std::thread::sleep(nap);
            }
            if last_check.elapsed() > CHECK_INTERVAL {
                // Count only the interval. More time may have passed if the program and the daemon were both suspended.
                self.shares.values_mut().for_each(|share| share.check(CHECK_INTERVAL));
                last_check = Instant::now();
            }
        }
    }

    fn take(&mut self, job: Job<S::Reader>) {
        match job {
            Job::Open { channel, memory: Memory::SubBuffers(buffers), .. } => {
                self.shares.insert(channel, Box::new(SubBufferShare::new(buffers)));
            }
            Job::Open { channel, memory: Memory::Rings(rings), threads } => {
                let share = RingShare::new(rings, self.index - threads.start, threads.len(), self.patience);
                self.shares.insert(channel, Box::new(share));
            }
            Job::Begin { channel, tag, flight } => {
                if let Some(share) = self.shares.get_mut(&channel) {
                    share.begin(tag, flight);
                }
            }
            Job::End { channel, tag } => {
                if let Some(share) = self.shares.get_mut(&channel) {
                    share.end(tag);
                }
            }
            Job::Close { channel } => self.closed.push(channel),
            Job::Timed(launched, timing) => launched.report_timing(timing, self.sink),
            Job::Untimed { dispatch, launches, nanoseconds } => self.sink.untimed(&dispatch, launches, nanoseconds),
        }
    }
}
