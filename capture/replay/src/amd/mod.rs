//! An AMD GPU as a [`Device`]: code objects, packets and hidden arguments, on any [`Agent`] that takes those.

mod arguments;
mod bundle;
mod hostcall;
mod idle;
mod kernel;

use std::collections::BTreeMap;

use anyhow::Context;
use omniprobe_capture::{Capture, Description, Launch, PAGE_BYTES, Symbol};
use omniprobe_softgpu::DispatchPacket;
use omniprobe_transport::text;

use self::arguments::{HOSTCALL_BUFFER, Surroundings};
pub use self::bundle::kernels;
use self::hostcall::Hostcalls;
pub use self::idle::Idle;
pub use self::kernel::Kernel;
use crate::code::Code;
use crate::device::{Device, DeviceMemory, Module, Move};

/// The software GPU, or a card.
pub trait Agent: DeviceMemory {
    /// Gives what the loader added to the file's addresses, which is `wish` if that is possible.
    fn load(&mut self, kernel: &Kernel, wish: u64) -> anyhow::Result<u64>;

    /// Gives zeroed memory that both the host and kernels can use, for as long as the process lasts.
    fn share(&mut self, bytes: usize) -> anyhow::Result<u64>;

    /// The address of the `amd_queue_t` that kernels run from.
    fn queue(&self) -> u64;

    /// Runs the kernel that was loaded last, and gives its time in nanoseconds. The error may be a `Fault`.
    fn run(&mut self, kernel: &Kernel, packet: DispatchPacket) -> anyhow::Result<u64>;
}

pub struct Amd<A> {
    agent: A,
    /// With what the loader added to its addresses.
    loaded: Option<(Code, Kernel, u64)>,
    packet: DispatchPacket,
    hostcalls: Option<Hostcalls>,
}

impl<A> Amd<A> {
    pub fn new(agent: A) -> Self {
        Self { agent, loaded: None, packet: DispatchPacket::default(), hostcalls: None }
    }
}

impl<A: Agent> Device for Amd<A> {
    fn memory(&mut self) -> &mut dyn DeviceMemory {
        &mut self.agent
    }

    fn load(&mut self, capture: &Capture, code: Code) -> anyhow::Result<Module> {
        let (kernel, original) = (Kernel::new(&code)?, Kernel::new(&Code::captured(capture))?);
        let (old_delta, end) = (capture.description.code_delta.unwrap_or(0), kernel.addresses()?.end);
        // Estimates depend on addresses, so every version is put where the captured code was, if the agent can.
        let delta = self.agent.load(&kernel, old_delta)?;
        let inside = kernel.object().variables().into_iter().filter(|it| it.address.saturating_add(it.size) <= end);
        let variables = inside.map(|it| Symbol::new(text::from_bytes(it.name), it.address + delta, it.size)).collect();
        let mut module = Module { variables, initial: original.image(old_delta)?, ..Module::default() };
        match kernel.bytes == original.bytes {
            true => module.block = Some(Move { from: old_delta..old_delta + end, to: delta }),
            false => module.functions = moved_functions(&original, old_delta, &kernel, delta),
        }
        self.loaded = Some((code, kernel, delta));
        Ok(module)
    }

    fn prepare(&mut self, description: &Description, launch: &Launch, captured: &[u8]) -> anyhow::Result<()> {
        let (code, kernel, delta) = self.loaded.as_ref().context("no kernel has been loaded")?;
        let mut packet = arguments::packet(description, kernel, code.is_original, launch)?;
        let parameters = Vec::from_iter(kernel.metadata.explicit_arguments().map(|it| (it.offset, it.size)));
        code.check_parameters(description, &parameters)?;

        let calls_host = kernel.metadata.arguments.iter().any(|argument| argument.kind == HOSTCALL_BUFFER);
        self.hostcalls = calls_host.then(|| Hostcalls::new(&mut self.agent)).transpose()?;
        let hostcall_buffer = self.hostcalls.as_ref().map_or(0, |calls| calls.buffer);
        let surroundings = Surroundings { queue: self.agent.queue(), hostcall_buffer };
        let block = arguments::block(description, captured, kernel, &packet, surroundings)?;
        // Kernels load their arguments in wide pieces, and an observed one has a pointer behind them.
        packet.arguments = self.agent.share(block.len() + PAGE_BYTES)?;
        // SAFETY: that memory is the host's, is large enough, and is used by nothing else.
        unsafe { std::ptr::copy_nonoverlapping(block.as_ptr(), packet.arguments as *mut u8, block.len()) };
        packet.kernel_object = kernel.descriptor + delta;
        self.packet = packet;
        Ok(())
    }

    fn run(&mut self) -> anyhow::Result<u64> {
        let (_, kernel, _) = self.loaded.as_ref().context("no kernel has been loaded")?;
        let mut launch = || self.agent.run(kernel, self.packet);
        match &self.hostcalls {
            Some(calls) => calls.serve_during(launch),
            None => launch(),
        }
    }

    fn notes(&self) -> Vec<String> {
        self.hostcalls.iter().flat_map(Hostcalls::notes).collect()
    }
}

/// A pointer to a function points at its first byte.
fn moved_functions(original: &Kernel, old_delta: u64, kernel: &Kernel, delta: u64) -> Vec<Move> {
    let theirs = BTreeMap::from_iter(kernel.object().functions().into_iter().map(|it| (it.name, it.address)));
    let moved = |function: omniprobe_codeobj::Symbol| {
        let from = function.address.checked_add(old_delta)?;
        Some(Move { from: from..from.checked_add(1)?, to: theirs.get(function.name)?.checked_add(delta)? })
    };
    original.object().functions().into_iter().filter_map(moved).collect()
}
