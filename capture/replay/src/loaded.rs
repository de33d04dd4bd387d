//! Puts one version on a device, and runs it.

use omniprobe_capture::{Capture, Launch};

use crate::code::Code;
use crate::device::Device;
use crate::state::{Memory, State};

/// Gives the version's state. It can run until the device loads another.
pub fn load(
    capture: &Capture,
    memory: &Memory,
    code: Code,
    launch: &Launch,
    device: &mut dyn Device,
) -> anyhow::Result<State> {
    let module = device.load(capture, code)?;
    let state = State::new(&capture.description, memory, module, device.memory())?;
    device.prepare(&capture.description, launch, &state.argument_block)?;
    Ok(state)
}

/// Restores the pages that `is_stale` names, runs the kernel, and gives its time.
pub fn run(state: &State, device: &mut dyn Device, is_stale: impl Fn(u64) -> bool) -> anyhow::Result<u64> {
    let stale = Vec::from_iter(state.memory.start.iter().filter(|&(address, _)| is_stale(address)));
    device.memory().write(&stale)?;
    device.run()
}
