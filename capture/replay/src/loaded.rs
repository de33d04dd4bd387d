//! One version on a device, ready to run.

use omniprobe_capture::{Capture, PAGE_BYTES};
use omniprobe_softgpu::DispatchPacket;

use crate::arguments::{self, HOSTCALL_BUFFER, Surroundings};
use crate::code::Code;
use crate::device::Device;
use crate::hostcall::Hostcalls;
use crate::state::{Memory, State};

pub struct Loaded {
    code: Code,
    packet: DispatchPacket,
    pub state: State,
    pub hostcalls: Option<Hostcalls>,
}

impl Loaded {
    pub fn new(
        capture: &Capture,
        memory: &Memory,
        code: Code,
        launch: &omniprobe_capture::Launch,
        device: &mut dyn Device,
    ) -> anyhow::Result<Self> {
        let description = &capture.description;
        let mut packet = arguments::packet(description, &code, launch)?;
        // Estimates depend on addresses, so every version is put where the captured code was, if the device can.
        let delta = device.load(&code, description.code_delta.unwrap_or(0))?;
        let state = State::new(capture, memory, &code, delta, device)?;

        let calls_host = code.metadata.arguments.iter().any(|argument| argument.kind == HOSTCALL_BUFFER);
        let hostcalls = calls_host.then(|| Hostcalls::new(device)).transpose()?;
        let hostcall_buffer = hostcalls.as_ref().map_or(0, |calls| calls.buffer);
        let surroundings = Surroundings { queue: device.queue(), hostcall_buffer };
        let block = arguments::block(description, &state.argument_block, &code, &packet, surroundings)?;
        // Kernels load their arguments in wide pieces, and an observed one has a pointer behind them.
        packet.arguments = device.share(block.len() + PAGE_BYTES)?;
        // SAFETY: that memory is the host's, is large enough, and is used by nothing else.
        unsafe { std::ptr::copy_nonoverlapping(block.as_ptr(), packet.arguments as *mut u8, block.len()) };
        packet.kernel_object = code.descriptor + delta;
        Ok(Self { code, packet, state, hostcalls })
    }

    /// Restores the pages that `is_stale` names, runs the kernel, and gives its time.
    pub fn run(&self, device: &mut dyn Device, is_stale: impl Fn(u64) -> bool) -> anyhow::Result<u64> {
        device.write(&Vec::from_iter(self.state.memory.start.iter().filter(|&(address, _)| is_stale(address))))?;
        let mut launch = || device.run(&self.code, self.packet);
        match &self.hostcalls {
            Some(calls) => calls.serve_during(launch),
            None => launch(),
        }
    }
}
