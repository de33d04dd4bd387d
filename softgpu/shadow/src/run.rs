//! Interprets workgroups, each alone and to its end, until all have run or the budget is spent.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};
use omniprobe_arch::Architecture;
use omniprobe_softgpu::{AddressSpace, DispatchPacket, Error, Gpu, Launch, Progress, Runner};
use omniprobe_transport::observation::Request;
use omniprobe_transport::shadow::Job;

use crate::memory::{self, Memory, PAGE_BYTES};
use crate::sample::Candidates;
use crate::writes::{Log, Writes};

/// Records wait in memory until the card has checked the run, and count against the budget too.
const MOST_RECORD_WORDS: usize = (1 << 30) / 8;
/// A workgroup whose waves all sleep through so many turns in a row is not just pausing.
const MOST_SLEEPS: u32 = 20_000;
/// One that spins shows no sign but its time, which is then many times that of any other.
const SPIN_RATIO: u32 = 10;
const WAITS: &str = "it waits for another workgroup or for the host";
/// Where the packet and the arguments lie, behind a queue of zeros.
const PACKET_OFFSET: usize = 1024;
const ARGUMENTS_OFFSET: usize = PAGE_BYTES;

/// The workgroups whose records count, in the order of their numbers.
pub struct Sample {
    pub every: u32,
    pub workgroups: Vec<Finished>,
}

pub struct Finished {
    /// Its place in the order of [`Candidates::spread`].
    turn: usize,
    number: u64,
    took: Duration,
    pub records: Vec<u64>,
}

/// What the threads share.
struct Run<'a, Order> {
    gpu: Gpu,
    launch: Launch,
    memory: &'a Memory,
    deadline: Instant,
    has_failed: AtomicBool,
    record_words: AtomicUsize,
    state: Mutex<State<Order>>,
}

struct State<Order> {
    order: Order,
    finished: Vec<Finished>,
    /// For how long each workgroup had run that the end of the budget cut off.
    unfinished: Vec<Duration>,
    writes: Writes,
}

pub fn run(job: &Job, memory: &Arc<Memory>, threads: usize) -> anyhow::Result<(Sample, Writes)> {
    let (deadline, space) = (Instant::now() + job.budget, memory.address_space());
    let architecture = Architecture::find(&job.architecture).context("the interpreter does not know this GPU")?;
    let (gpu, packet) = (Gpu::new(architecture, space.clone())?, bytemuck::cast::<_, DispatchPacket>(job.packet));
    let launch = prepare(job, packet, &gpu, &space)?;
    let candidates = Candidates::new(packet.workgroups(), job.filter);

    let order = candidates.spread().enumerate();
    let state = State { order, finished: Vec::new(), unfinished: Vec::new(), writes: Writes::default() }.into();
    let run = Run { gpu, launch, memory, deadline, has_failed: false.into(), record_words: 0.into(), state };
    let work = || run.work().inspect_err(|_| run.has_failed.store(true, Relaxed));
    thread::scope(|scope| {
        // With fewer threads the sample is only smaller.
        let others = Vec::from_iter((1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, work)));
        others.into_iter().fold(work(), |all, other| all.and(other.join().unwrap_or(Err(Error::Bug.into()))))
    })?;

    let has_room = run.record_words.into_inner() <= MOST_RECORD_WORDS;
    let State { mut order, mut finished, unfinished, writes } =
        run.state.into_inner().unwrap_or_else(PoisonError::into_inner);
    let mut every = job.filter.sample_every;
    if !unfinished.is_empty() || order.next().is_some() {
        ensure!(has_room || !finished.is_empty(), "one workgroup makes more records than a shadow run can hold");
        let longest = finished.iter().map(|it| it.took).max().unwrap_or_default();
        let spins = |&took: &Duration| took > job.budget / 2 && took > longest * SPIN_RATIO;
        ensure!(
            !finished.is_empty() && !unfinished.iter().any(spins),
            "a workgroup had not ended after {} s; unless {WAITS}, raise --shadow-budget",
            job.budget.as_secs_f64()
        );
        let kept;
        (every, kept) = candidates.cut(finished.len());
        finished.sort_unstable_by_key(|it| it.turn);
        finished.truncate(kept);
    }
    finished.sort_unstable_by_key(|it| it.number);
    Ok((Sample { every, workgroups: finished }, writes))
}

/// Gives the kernel a queue, a packet and arguments of this process's own, and has it observed.
fn prepare(job: &Job, mut packet: DispatchPacket, gpu: &Gpu, space: &AddressSpace) -> anyhow::Result<Launch> {
    // A kernel may load more dwords at once than its arguments have.
    let mut bytes = vec![0; ARGUMENTS_OFFSET + job.arguments.len() + PAGE_BYTES];
    bytes[ARGUMENTS_OFFSET..][..job.arguments.len()].copy_from_slice(&job.arguments);
    let queue = memory::place(None, &bytes)?;
    let request = Request {
        kernel_object: packet.kernel_object,
        descriptor_offset: job.arguments.len().next_multiple_of(8) as u64,
        linkage: [job.linkage.start, job.linkage.end],
        watches: job.watches.as_ptr(),
        watch_count: job.watches.len(),
    };
    (packet.arguments, packet.completion_signal) = (queue + ARGUMENTS_OFFSET as u64, 0);
    // SAFETY: the watches outlive the call, and a launch that keeps its records needs no descriptor. The mapping has
    // room for the packet, and lasts as long as the process.
    unsafe {
        packet.kernel_object = gpu.observed_kernels().add(&request);
        ((queue + PACKET_OFFSET as u64) as *mut DispatchPacket).write(packet);
        space.map(queue, bytes.len() as u64);
    }
    Ok(Launch::new(queue + PACKET_OFFSET as u64).in_queue(queue, 0).keeping_records(job.probes))
}

impl<Order: Iterator<Item = (usize, u64)>> Run<'_, Order> {
    fn work(&self) -> anyhow::Result<()> {
        let (mut runner, log) = (Runner::new(&self.gpu), Arc::new(Log::default()));
        let launch = self.launch.clone().watched_by(log.clone());
        let state = || self.state.lock().unwrap_or_else(PoisonError::into_inner);
        while !self.is_over() && !self.memory.is_filling() {
            let Some((turn, number)) = state().order.next() else { break };
            let began = Instant::now();
            runner.start(&launch, number).map_err(|error| self.explain(error))?;
            let records = self.finish(&mut runner)?;
            let (took, mut state) = (began.elapsed(), state());
            state.writes.add(&log, records.is_some());
            match records {
                Some(records) => state.finished.push(Finished { turn, number, took, records }),
                None => state.unfinished.push(took),
            }
        }
        Ok(())
    }

    /// The workgroup's records, if it ends in time.
    fn finish(&self, runner: &mut Runner) -> anyhow::Result<Option<Vec<u64>>> {
        let (mut records, mut sleeps) = (Vec::new(), 0);
        while !self.is_over() {
            let before = records.len();
            let progress = runner.turn(&mut records).map_err(|error| self.explain(error))?;
            self.record_words.fetch_add(records.len() - before, Relaxed);
            sleeps = if progress == Progress::Asleep { sleeps + 1 } else { 0 };
            ensure!(sleeps < MOST_SLEEPS, WAITS);
            match progress {
                Progress::CallsHost => bail!("it calls the host, as printf and malloc do"),
                Progress::Ended => {
                    records.shrink_to_fit();
                    return Ok(Some(records));
                }
                _ => {}
            }
        }
        Ok(None)
    }

    fn is_over(&self) -> bool {
        let is_full = self.record_words.load(Relaxed) > MOST_RECORD_WORDS;
        is_full || self.has_failed.load(Relaxed) || Instant::now() > self.deadline
    }

    fn explain(&self, error: Error) -> anyhow::Error {
        match (self.memory.failure(), error) {
            (Some(failure), _) => anyhow!("{failure}"),
            (None, Error::Kernel(fault)) => anyhow!("at offset {:#x}, {}", fault.offset, fault.cause),
            (None, other) => other.into(),
        }
    }
}
