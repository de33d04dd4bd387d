//! An AQL queue. Its packets run one at a time, in order, as if each had the barrier bit.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, AtomicU64, Ordering::SeqCst};

use super::dispatch::Dispatch;
use super::fault;
use super::signal::Signal;
use crate::driver::Driver;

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

pub struct Queue {
    ring: u64,
    packets: u64,
    read_index: &'static AtomicU64,
    write_index: &'static AtomicU64,
    /// The dispatch of the packet at the read index, once it has begun.
    pub running: Option<Arc<Dispatch>>,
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
    pub fn advance(&mut self, driver: &Driver) -> Step {
        let Some(packet) = self.running.is_none().then(|| self.packet()).flatten() else { return Step::Waiting };
        let values =
            || packet[1..6].iter().filter_map(|&handle| Signal::from_handle(driver, handle)).map(Signal::value);
        let when = |ready| if ready { Step::Advanced } else { Step::Waiting };
        let step = match (packet[0] as u8, (packet[0] >> 16) as u8) {
            (KERNEL_DISPATCH, _) => {
                let queue = self.read_index.as_ptr() as u64 - READ_INDEX_OFFSET;
                let id = self.read_index.load(SeqCst);
                self.running = Some(Arc::new(Dispatch::new(driver, bytemuck::cast(packet), self.slot(), queue, id)));
                return Step::Advanced;
            }
            (BARRIER_AND, _) => when(values().all(|value| value == 0)),
            (BARRIER_OR, _) => when(values().min_by_key(|&value| value != 0).unwrap_or(0) == 0),
            (VENDOR, VENDOR_BARRIER_VALUE) => when(value_barrier_is_open(driver, &packet)),
            (VENDOR, VENDOR_COMMANDS) => Step::FlushedCaches,
            (kind, format) => fault::bad_packet(format_args!("type {kind} with format {format} is not implemented")),
        };
        if step != Step::Waiting {
            let now = driver.clock.timestamp();
            self.finish(driver, packet[7], now, now);
        }
        step
    }

    /// Hands the current packet's slot back, and completes its signal.
    pub fn finish(&mut self, driver: &Driver, signal: u64, start: u64, end: u64) {
        self.running = None;
        self.header().store(INVALID.into(), SeqCst);
        self.read_index.fetch_add(1, SeqCst);
        if let Some(signal) = Signal::from_handle(driver, signal) {
            signal.complete(driver, start, end);
        }
    }
}

fn value_barrier_is_open(driver: &Driver, &[_, signal, expected, mask, condition, ..]: &Packet) -> bool {
    let Some(signal) = Signal::from_handle(driver, signal) else { return true };
    let (value, expected) = (signal.value() & mask as i64, expected as i64);
    match condition as u32 {
        0 => value == expected,
        1 => value != expected,
        2 => value < expected,
        _ => value >= expected,
    }
}
