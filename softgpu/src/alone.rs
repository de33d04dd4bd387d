//! Runs one workgroup alone, a turn at a time, so that the caller can give up on it.

use std::cell::Cell;
use std::sync::Arc;

use omniprobe_isa::{Interpreter, Wave};

use crate::dispatch::Dispatch;
use crate::error::Error;
use crate::gpu::Gpu;
use crate::launch::Launch;
use crate::workgroup::{Turn, Workgroup};

/// One thread's place for a workgroup. It keeps decoded code from one workgroup to the next.
pub struct Runner<'gpu> {
    gpu: &'gpu Gpu,
    interpreter: Interpreter<'gpu>,
    spare_waves: Vec<Wave>,
    workgroup: Option<Workgroup>,
}

/// What a workgroup was doing at the end of a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// It has more to do.
    Running,
    /// All its waves sleep, or wait at the grid's barrier.
    Asleep,
    /// A wave has sent the host an interrupt, as `printf` and `malloc` do.
    CallsHost,
    /// It has ended.
    Ended,
}

impl<'gpu> Runner<'gpu> {
    /// A place with no workgroup in it.
    pub fn new(gpu: &'gpu Gpu) -> Self {
        Self { gpu, interpreter: gpu.interpreter(), spare_waves: Vec::new(), workgroup: None }
    }

    /// Puts the workgroup of this number in the place of the last one.
    pub fn start(&mut self, launch: &Launch, number: u64) -> Result<(), Error> {
        self.spare_waves.extend(self.workgroup.take().into_iter().flat_map(Workgroup::into_waves));
        let dispatch = Arc::new(Dispatch::new(self.gpu, &launch.clone().only_workgroups([number]))?);
        self.workgroup = Some(Workgroup::new(dispatch, &mut self.spare_waves));
        Ok(())
    }

    /// Runs for a short while. The records that a launch [keeps](Launch::keeping_records) are added to `records`.
    pub fn turn(&mut self, records: &mut Vec<u64>) -> Result<Progress, Error> {
        let Some(workgroup) = &mut self.workgroup else { return Ok(Progress::Ended) };
        let calls_host = Cell::new(false);
        let turn = workgroup.run(self.gpu, &mut self.interpreter, &|| calls_host.set(true))?;
        workgroup.dispatch.observation.iter().for_each(|observation| observation.take_records(records));
        Ok(match turn {
            _ if calls_host.get() => Progress::CallsHost,
            Turn::Preempted => Progress::Running,
            Turn::Slept { .. } => Progress::Asleep,
            Turn::Finished => Progress::Ended,
        })
    }
}
