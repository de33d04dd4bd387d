//! One version on a device, ready to run.

use omniprobe_capture::{Capture, Launch};

use crate::code::Code;
use crate::device::Device;
use crate::state::{Memory, State};

/// It can run until the device loads another.
pub struct Loaded {
    pub state: State,
}

impl Loaded {
    pub fn new(
        capture: &Capture,
        memory: &Memory,
        code: Code,
        launch: &Launch,
        device: &mut dyn Device,
    ) -> anyhow::Result<Self> {
        let module = device.load(capture, code)?;
        let state = State::new(&capture.description, memory, module, device.memory())?;
        device.prepare(&capture.description, launch, &state.argument_block)?;
        Ok(Self { state })
    }

    /// Restores the pages that `is_stale` names, runs the kernel, and gives its time.
    pub fn run(&self, device: &mut dyn Device, is_stale: impl Fn(u64) -> bool) -> anyhow::Result<u64> {
        let stale = Vec::from_iter(self.state.memory.start.iter().filter(|&(address, _)| is_stale(address)));
        device.memory().write(&stale)?;
        device.run()
    }
}
