//! An AMD card as the stage of a [rehearsal](crate::core::rehearsal).

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard};

use omniprobe_capture::{Allocation, AllocationKind};
use omniprobe_codeobj::KernelMetadata;

use super::api::Result;
use super::completion::{Completions, Signals};
use super::copy::{Copier, owner};
use super::queue::Queue;
use super::sys::{self, Handle, Packet};
use super::wait::{drain, wait_for};
use crate::core::allocations::Entries;
use crate::core::guard::lock;
use crate::core::rehearsal::{CHUNK_BYTES, Stage};

/// The hidden arguments of a kernel that calls the host, or changes what the runtime keeps for it.
const RUNTIME_ARGUMENTS: [&str; 3] = ["hidden_hostcall_buffer", "hidden_heap_v1", "hidden_printf_buffer"];

static COPIER: LazyLock<Mutex<Copier>> = LazyLock::new(|| Copier::new(CHUNK_BYTES).into());
/// Set once the GPU has not become idle in time. Its kernels may wait for the host, and each try would stall that.
static IS_STUCK: AtomicBool = AtomicBool::new(false);

/// The launch that is to be rehearsed.
pub struct Rehearsed<'a> {
    pub queue: &'a Queue,
    pub packet: &'a Packet,
    pub metadata: &'a KernelMetadata,
    /// Where its code object is loaded.
    pub module: Range<u64>,
    pub values: &'a [u8],
    /// Submits packets at once, behind all earlier ones.
    pub pass_on: &'a mut dyn FnMut(&[Packet]),
}

pub struct Card<'a> {
    launch: Rehearsed<'a>,
    completions: &'a Completions,
    entries: MutexGuard<'a, Entries>,
    signals: Signals,
}

impl<'a> Card<'a> {
    /// Waits until the GPU is idle.
    pub fn new(launch: Rehearsed<'a>, completions: &'a Completions) -> Result<Self> {
        let (queue, session) = (launch.queue, launch.queue.session);
        if queue.device.traits.is_interpreted {
            return Err("the software GPU's times are the model's in any case".into());
        }
        if launch.metadata.arguments.iter().any(|argument| RUNTIME_ARGUMENTS.contains(&argument.kind.as_str())) {
            return Err("it may call printf or malloc".into());
        }
        if queue.cooperative || launch.packet.is_vendor_dispatch() {
            return Err("it is launched cooperatively or in clusters".into());
        }
        let signals = completions.signals(&session.api)?;
        let patience = session.client.patience();
        let is_idle = !IS_STUCK.load(Relaxed)
            && drain(&session.api, signals.done, launch.pass_on, patience)
            && completions.wait_for_all(session, patience);
        if !is_idle {
            IS_STUCK.store(true, Relaxed);
            return Err("other work kept the GPU busy for longer than --patience".into());
        }
        Ok(Self { launch, completions, entries: session.allocations.lock(), signals })
    }

    fn gpu(&self) -> Handle {
        self.launch.queue.device.agent
    }
}

impl Drop for Card<'_> {
    fn drop(&mut self) {
        self.completions.recycle_if_done(&self.launch.queue.session.api, self.signals);
    }
}

impl Stage for Card<'_> {
    /// Memory that the program has mapped itself has no owner, and a buffer may run on into the next mapping.
    fn allocations(&self) -> Vec<Allocation> {
        let api = &self.launch.queue.session.api;
        let mut allocations = Vec::from_iter(self.entries.values().map(|entry| entry.allocation));
        for allocation in allocations.iter_mut().filter(|it| it.kind == AllocationKind::Device) {
            if owner(api, allocation.start).is_none_or(|(agent, _)| agent != self.gpu()) {
                allocation.kind = AllocationKind::Host;
            }
        }
        allocations.push(Allocation::new(self.launch.module.clone(), AllocationKind::Module));
        allocations
    }

    fn arguments(&self) -> &[u8] {
        let end = self.launch.metadata.explicit_arguments().map(|it| it.offset as usize + it.size as usize).max();
        self.launch.values.get(..end.unwrap_or(0)).unwrap_or(self.launch.values)
    }

    fn is_mapped(&self, address: u64) -> bool {
        owner(&self.launch.queue.session.api, address).is_some()
    }

    fn read(&mut self, start: u64, bytes: &mut [u8]) -> Result<()> {
        let (queue, range) = (self.launch.queue, start..start + bytes.len() as u64);
        bytes.copy_from_slice(lock(&COPIER).fetch(
            &queue.session.api,
            self.gpu(),
            range,
            queue.session.client.patience(),
        )?);
        Ok(())
    }

    fn write(&mut self, start: u64, bytes: &[u8]) -> Result<()> {
        let queue = self.launch.queue;
        lock(&COPIER).store(&queue.session.api, self.gpu(), start, bytes, queue.session.client.patience())
    }

    fn launch(&mut self) -> Result<()> {
        let mut packet = Packet { completion_signal: self.signals.done, ..*self.launch.packet };
        packet.header |= 1 << sys::PACKET_HEADER_BARRIER;
        packet.fence_with_host();
        self.launch.queue.session.api.store_signal(self.signals.done, 1);
        (self.launch.pass_on)(&[packet]);
        Ok(())
    }

    fn finish(&mut self) -> Result<u64> {
        let (queue, signal) = (self.launch.queue, self.signals.done);
        if !wait_for(&queue.session.api, signal, queue.session.client.patience()) {
            return Err("it had not ended after --patience".into());
        }
        let [start, end] = queue.session.api.packet_times(self.gpu(), signal).ok_or("the runtime did not time it")?;
        Ok(end.saturating_sub(start))
    }
}
