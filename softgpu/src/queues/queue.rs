//! An AQL queue. Its packets run one at a time, in order, as if each had the barrier bit.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, AtomicU64, Ordering::SeqCst};

use super::host::Host;
use super::signal::Signal;
use crate::dispatch::Dispatch;
use crate::error::Error;
use crate::gpu::Gpu;
use crate::launch::Launch;

const PACKET_BYTES: u64 = 64;
const VENDOR: u8 = 0;
const INVALID: u8 = 1;
const KERNEL_DISPATCH: u8 = 2;
const BARRIER_AND: u8 = 3;
const BARRIER_OR: u8 = 5;
const VENDOR_COMMANDS: u8 = 1;
const VENDOR_BARRIER_VALUE: u8 = 2;
/// Where `read_dispatch_id` lies in `amd_queue_t`.
const READ_INDEX_OFFSET: u64 = 128;

/// The last word of every kind of packet is its completion signal.
type Packet = [u64; 8];

/// A ring of packets with its two indices, all in memory that the caller owns.
pub struct Queue {
    ring: u64,
    packets: u64,
    read_index: &'static AtomicU64,
    write_index: &'static AtomicU64,
    /// The dispatch of the packet at the read index, once it has begun.
    pub(super) running: Option<Arc<Dispatch>>,
}

/// What [`Queue::advance`] did.
#[derive(PartialEq, Eq)]
pub enum Step {
    Waiting,
    Advanced,
    /// The runtime flushed the caches, as it does after it has loaded code.
    FlushedCaches,
}

impl Queue {
    /// The queue whose ring and indices lie at these addresses. The ring must be in the GPU's memory.
    ///
    /// # Safety
    /// The addresses must be those of an `amd_queue_t` and its ring, and stay valid until the queue is dropped.
    pub unsafe fn new(ring: u64, ring_bytes: u32, read_index: u64, write_index: u64) -> Self {
        // SAFETY: the caller's promise.
        let [read_index, write_index] =
            [read_index, write_index].map(|index| unsafe { AtomicU64::from_ptr(index as _) });
        Self { ring, packets: u64::from(ring_bytes) / PACKET_BYTES, read_index, write_index, running: None }
    }

    fn slot(&self) -> u64 {
        self.ring + self.read_index.load(SeqCst) % self.packets * PACKET_BYTES
    }

    fn header(&self) -> &AtomicU16 {
        // SAFETY: the slot is in the ring, and producers write its header atomically.
        unsafe { AtomicU16::from_ptr(self.slot() as _) }
    }

    fn packet(&self) -> Option<Packet> {
        let written = self.read_index.load(SeqCst) < self.write_index.load(SeqCst);
        // SAFETY: the slot is in the ring, and a valid header hands it over.
        (written && self.header().load(SeqCst) as u8 != INVALID)
            .then(|| unsafe { (self.slot() as *const Packet).read() })
    }

    /// Begins the next packet if it can, and finishes it unless it is a dispatch.
    pub(super) fn advance(&mut self, gpu: &Gpu, host: &dyn Host) -> Result<Step, Error> {
        if self.running.is_some() {
            return Ok(Step::Waiting);
        }
        let Some(packet) = self.packet() else { return Ok(Step::Waiting) };
        let when = |ready| if ready { Step::Advanced } else { Step::Waiting };
        let step = match (packet[0] as u8, (packet[0] >> 16) as u8) {
            (KERNEL_DISPATCH, _) => {
                let queue = self.read_index.as_ptr() as u64 - READ_INDEX_OFFSET;
                let launch = Launch::new(self.slot()).in_queue(queue, self.read_index.load(SeqCst));
                self.running = Some(Arc::new(Dispatch::new(gpu, &launch)?));
                return Ok(Step::Advanced);
            }
            (kind @ (BARRIER_AND | BARRIER_OR), _) => {
                let (mut complete, mut pending) = (0, 0);
                for &handle in &packet[1..6] {
                    match Signal::from_handle(gpu, handle)?.map(Signal::value) {
                        Some(0) => complete += 1,
                        Some(_) => pending += 1,
                        None => {}
                    }
                }
                when(pending == 0 || kind == BARRIER_OR && complete > 0)
            }
            (VENDOR, VENDOR_BARRIER_VALUE) => {
                when(Signal::from_handle(gpu, packet[1])?.is_none_or(|signal| meets_condition(signal, &packet)))
            }
            (VENDOR, VENDOR_COMMANDS) => Step::FlushedCaches,
            (kind, format) => {
                return Err(Error::BadPacket(format!("type {kind} with format {format} is not implemented")));
            }
        };
        if step != Step::Waiting {
            let now = gpu.clock.timestamp();
            self.finish(host, Signal::from_handle(gpu, packet[7])?, now, now);
        }
        Ok(step)
    }

    /// Hands the current packet's slot back, and completes its signal.
    pub(super) fn finish(&mut self, host: &dyn Host, signal: Option<&Signal>, start: u64, end: u64) {
        self.running = None;
        self.header().store(INVALID.into(), SeqCst);
        self.read_index.fetch_add(1, SeqCst);
        if let Some(signal) = signal {
            signal.complete(host, start, end);
        }
    }
}

/// Whether a barrier on a signal's value lets the queue go on.
fn meets_condition(signal: &Signal, &[_, _, expected, mask, condition, ..]: &Packet) -> bool {
    let (value, expected) = (signal.value() & mask as i64, expected as i64);
    match condition as u32 {
        0 => value == expected,
        1 => value != expected,
        2 => value < expected,
        _ => value >= expected,
    }
}
