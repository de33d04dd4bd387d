//! The threads of the GPU, one for each core.
//!
//! Any of them reads the queues, so a small dispatch never changes threads. A workgroup that sleeps or runs long is
//! parked, and new ones start beside it, up to what the GPU could hold. Waves can therefore wait for each other across
//! workgroups and queues. Doorbells are plain memory, so one idle thread polls, less often as time passes.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use omniprobe_isa::Wave;

use super::host::Host;
use super::queue::{Queue, Step};
use super::signal::Signal;
use crate::dispatch::Dispatch;
use crate::error::Error;
use crate::gpu::Gpu;
use crate::workgroup::{Turn, Workgroup};

/// For this long after its last work, the polling thread only yields between looks.
const EAGER_POLLING: Duration = Duration::from_micros(100);
const LONGEST_POLL: Duration = Duration::from_millis(20);
/// A workgroup that sleeps again within this many instructions is taken to have found nothing new.
const SPIN_INSTRUCTIONS: u64 = 1_000;
const LONGEST_NAP: Duration = Duration::from_micros(500);
const MOST_SPARE_WAVES: usize = 256;

/// Runs the packets of AQL queues on a GPU. Its threads last as long as the process.
pub struct Scheduler {
    gpu: Gpu,
    host: Arc<dyn Host>,
    state: Mutex<State>,
    /// Wakes the polling thread.
    poll: Condvar,
    /// Wakes one of the other idle threads.
    work: Condvar,
    /// Says that a cancelled dispatch has left the GPU.
    drained: Condvar,
}

#[derive(Default)]
struct State {
    /// By id.
    queues: Vec<Option<Queue>>,
    /// The queue that last started a workgroup.
    last_served: usize,
    parked: VecDeque<Workgroup>,
    /// Whether a parked workgroup goes before a new one next time.
    resume_first: bool,
    spare_waves: Vec<Wave>,
    /// Counts the times that code may have changed.
    code_version: u64,
    /// Turns in a row that did nothing but spin.
    spins: usize,
    has_threads: bool,
    waiting_threads: usize,
    is_polled: bool,
}

impl Scheduler {
    /// A scheduler with no queues and no threads yet.
    pub fn new(gpu: Gpu, host: Arc<dyn Host>) -> Arc<Self> {
        let (state, poll, work, drained) = Default::default();
        Arc::new(Self { gpu, host, state, poll, work, drained })
    }

    /// The GPU that it runs.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// Starts to serve a queue, and gives its id. The first call starts the threads, and fails if none can start.
    pub fn add_queue(self: &Arc<Self>, queue: Queue) -> io::Result<u32> {
        let mut state = self.state.lock().unwrap();
        if !state.has_threads {
            spawn(Arc::clone(self))?;
            state.has_threads = true;
            for _ in 1..thread::available_parallelism().map_or(1, usize::from) {
                // With fewer threads the GPU is only slower.
                let _ = spawn(Arc::clone(self));
            }
        }
        let id = state.queues.iter().position(Option::is_none).unwrap_or(state.queues.len());
        if id == state.queues.len() {
            state.queues.push(None);
        }
        state.queues[id] = Some(queue);
        self.look_at_queues();
        Ok(id as u32)
    }

    /// Cancels what the queue is running, and returns once that has left the GPU.
    pub fn remove_queue(&self, id: u32) {
        let mut state = self.state.lock().unwrap();
        let queue = state.queues.get_mut(id as usize).and_then(Option::take);
        if let Some(dispatch) = queue.and_then(|queue| queue.running) {
            dispatch.cancelled.store(true, Relaxed);
            drop(self.drained.wait_while(state, |_| dispatch.resident.load(Relaxed) > 0));
        }
    }

    /// Has the queues looked at now. An idle GPU looks at them less and less often.
    pub fn look_at_queues(&self) {
        self.poll.notify_one();
    }

    fn serve(&self) -> Result<Infallible, Error> {
        let mut interpreter = self.gpu.interpreter();
        let mut code_version = 0;
        let mut state = self.state.lock().unwrap();
        loop {
            let mut workgroup;
            (state, workgroup) = self.wait_for_workgroup(state)?;
            if state.waiting_threads > 0 && state.has_work_for_another_thread(&workgroup.dispatch) {
                self.work.notify_one();
            }
            if code_version != state.code_version {
                code_version = state.code_version;
                interpreter.invalidate_code();
            }
            drop(state);

            let turn = workgroup.run(&self.gpu, &mut interpreter, &|| self.host.interrupt())?;

            state = self.state.lock().unwrap();
            let spun = matches!(turn, Turn::Slept { instructions } if instructions < SPIN_INSTRUCTIONS);
            state.spins = if spun { state.spins + 1 } else { 0 };
            if turn == Turn::Finished {
                // While parked workgroups keep ending, more of them would only lengthen the line.
                state.resume_first = true;
                self.retire(&mut state, workgroup)?;
                continue;
            }
            state.parked.push_back(workgroup);
            // Once every workgroup has spun, the core is better spent on whoever they wait for.
            let rounds = state.spins / (state.parked.len() + 1);
            if rounds > 0 && state.spins.is_multiple_of(state.parked.len() + 1) {
                drop(state);
                thread::sleep(Duration::from_micros(rounds as u64).min(LONGEST_NAP));
                state = self.state.lock().unwrap();
            }
        }
    }

    fn wait_for_workgroup<'a>(
        &'a self,
        mut state: MutexGuard<'a, State>,
    ) -> Result<(MutexGuard<'a, State>, Workgroup), Error> {
        let mut idle_since = None;
        loop {
            if state.advance_queues(&self.gpu, &*self.host)? {
                idle_since = None;
            }
            if let Some(workgroup) = state.next_workgroup() {
                return Ok((state, workgroup));
            }
            if state.is_polled {
                state.waiting_threads += 1;
                state = self.work.wait(state).unwrap();
                state.waiting_threads -= 1;
                continue;
            }
            state.is_polled = true;
            let idle = idle_since.get_or_insert_with(Instant::now).elapsed();
            if idle < EAGER_POLLING {
                drop(state);
                thread::yield_now();
                state = self.state.lock().unwrap();
            } else {
                state = self.poll.wait_timeout(state, (idle / 8).min(LONGEST_POLL)).unwrap().0;
            }
            state.is_polled = false;
        }
    }

    fn retire(&self, state: &mut State, workgroup: Workgroup) -> Result<(), Error> {
        let dispatch = Arc::clone(&workgroup.dispatch);
        state.spare_waves.extend(workgroup.into_waves());
        state.spare_waves.truncate(MOST_SPARE_WAVES);
        if dispatch.resident.fetch_sub(1, Relaxed) > 1 || dispatch.unstarted_workgroups() > 0 {
            return Ok(());
        }
        let is_running = |queue: &&mut Queue| queue.running.as_ref().is_some_and(|own| Arc::ptr_eq(own, &dispatch));
        let Some(queue) = state.queues.iter_mut().flatten().find(is_running) else {
            self.drained.notify_all();
            return Ok(());
        };
        self.gpu.clock.catch_up(dispatch.last_tick.load(Relaxed));
        let end = self.gpu.clock.end_timestamp(dispatch.start_timestamp, dispatch.instructions.load(Relaxed));
        let signal = Signal::from_handle(&self.gpu, dispatch.packet.completion_signal)?;
        queue.finish(&*self.host, signal, dispatch.start_timestamp, end);
        Ok(())
    }
}

impl State {
    /// Says whether any queue moved.
    fn advance_queues(&mut self, gpu: &Gpu, host: &dyn Host) -> Result<bool, Error> {
        let mut moved = false;
        for queue in self.queues.iter_mut().flatten() {
            while let step @ (Step::Advanced | Step::FlushedCaches) = queue.advance(gpu, host)? {
                moved = true;
                self.code_version += u64::from(step == Step::FlushedCaches);
            }
        }
        Ok(moved)
    }

    fn dispatch_with_room(&self, queue: usize) -> Option<&Arc<Dispatch>> {
        let dispatch = self.queues[queue].as_ref()?.running.as_ref()?;
        // An empty grid gets one turn too, which ends it.
        let resident = dispatch.resident.load(Relaxed);
        (resident == 0 || dispatch.unstarted_workgroups() > 0 && resident < dispatch.most_resident())
            .then_some(dispatch)
    }

    /// New and parked workgroups take turns, and so do the queues.
    fn next_workgroup(&mut self) -> Option<Workgroup> {
        self.resume_first = !self.resume_first;
        if !self.resume_first && !self.parked.is_empty() {
            return self.parked.pop_front();
        }
        let mut queues = (1..=self.queues.len()).map(|step| (self.last_served + step) % self.queues.len());
        let Some((queue, dispatch)) =
            queues.find_map(|queue| Some((queue, Arc::clone(self.dispatch_with_room(queue)?))))
        else {
            return self.parked.pop_front();
        };
        self.last_served = queue;
        dispatch.resident.fetch_add(1, Relaxed);
        Some(Workgroup::new(dispatch, &mut self.spare_waves))
    }

    /// `taken` is about to start one of its workgroups.
    fn has_work_for_another_thread(&self, taken: &Arc<Dispatch>) -> bool {
        let mut dispatches = (0..self.queues.len()).filter_map(|queue| self.dispatch_with_room(queue));
        let more = dispatches.any(|dispatch| !Arc::ptr_eq(dispatch, taken) || dispatch.unstarted_workgroups() > 1);
        more || !self.parked.is_empty() && self.spins == 0
    }
}

/// Starts a thread that takes none of the program's signals.
fn spawn(scheduler: Arc<Scheduler>) -> io::Result<()> {
    let serve = move || {
        // Without a word to the host, the program would wait for ever for a thread that died.
        let Err(error) = panic::catch_unwind(AssertUnwindSafe(|| scheduler.serve())).unwrap_or(Err(Error::Bug));
        scheduler.host.fail(error);
    };
    // SAFETY: both sets are places for the calls to fill, and the thread's own mask is put back.
    unsafe {
        let (mut all, mut before) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::sigdelset(&mut all, libc::SIGSEGV);
        libc::sigdelset(&mut all, libc::SIGBUS);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let spawned = thread::Builder::new().name("software-gpu".into()).spawn(serve);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        spawned.map(drop)
    }
}
