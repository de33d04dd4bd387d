//! Runs one launch to its end, with no queue.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use crate::dispatch::Dispatch;
use crate::error::Error;
use crate::gpu::Gpu;
use crate::launch::Launch;
use crate::workgroup::{Turn, Workgroup};

impl Gpu {
    /// Runs a launch to its end, and gives the number of instructions that its waves ran.
    ///
    /// Workgroups take turns, so they can wait for each other. One that waits for something that never happens keeps
    /// this from returning. The completion signal is left alone, and interrupts are ignored.
    pub fn run(&self, launch: &Launch) -> Result<u64, Error> {
        self.run_on_threads(launch, 1)
    }

    /// Like [`Self::run`], with the workgroups shared among so many threads. The calling thread is one of them.
    pub fn run_on_threads(&self, launch: &Launch, threads: usize) -> Result<u64, Error> {
        let dispatch = Arc::new(Dispatch::new(self, launch)?);
        let work = || self.run_share(&dispatch).inspect_err(|_| dispatch.cancelled.store(true, Relaxed));
        thread::scope(|scope| {
            // With fewer threads the launch is only slower.
            let others: Vec<_> = (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, work)).collect();
            others.into_iter().fold(work(), |all, other| all.and(other.join().unwrap_or(Err(Error::Bug))))
        })?;
        self.clock.catch_up(dispatch.last_tick.load(Relaxed));
        Ok(dispatch.instructions.load(Relaxed))
    }

    fn run_share(&self, dispatch: &Arc<Dispatch>) -> Result<(), Error> {
        let mut interpreter = self.interpreter();
        let (mut resident, mut spare_waves) = (VecDeque::new(), Vec::new());
        loop {
            if dispatch.unstarted_workgroups() > 0 && resident.len() < dispatch.most_resident() as usize {
                resident.push_back(Workgroup::new(Arc::clone(dispatch), &mut spare_waves));
            }
            let Some(mut workgroup) = resident.pop_front() else { return Ok(()) };
            match workgroup.run(self, &mut interpreter, &|| {})? {
                Turn::Finished => spare_waves.extend(workgroup.into_waves()),
                Turn::Preempted | Turn::Slept { .. } => resident.push_back(workgroup),
            }
        }
    }
}
