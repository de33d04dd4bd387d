//! One of the program's queues, whose packets pass through this library.

use std::sync::atomic::{AtomicPtr, AtomicU16, Ordering, fence};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::amd_clones::SubBufferChannel;
use super::api::{Api, Result};
use super::backlog::{Backlog, HardwareQueue};
use super::device::Device;
use super::finish::Tally;
use super::session::Session;
use super::sys::{self, Packet, PacketWriter};
use crate::core::guard::lock;

/// By the address that the program knows.
pub type Queues = Mutex<FxHashMap<usize, Arc<Queue>>>;

pub struct Queue {
    pub session: &'static Session,
    pub device: Arc<Device>,
    pub cooperative: bool,
    /// The address of the plain queue that this one replaced, if any. It lasts as long as this one, because ROCr keeps
    /// a pointer to a queue that is destroyed, and follows it when memory runs out.
    ///
    /// The runtime has one cooperative queue for each GPU, so that one is listed as often as it was asked for.
    pub plain: Mutex<Vec<usize>>,
    /// One is enough, since the queue is held after each clone until its results have been read.
    tally: Mutex<Option<Arc<Tally>>>,
    sub_buffers: OnceLock<Result<SubBufferChannel>>,
    pub backlog: Backlog,
    /// Null until the runtime has told us, and again once the queue is being destroyed.
    hardware: AtomicPtr<sys::Queue>,
    asked_for_hardware: OnceLock<()>,
}

impl PartialEq for Queue {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Queue {
    pub fn new(session: &'static Session, device: Arc<Device>, cooperative: bool) -> Arc<Self> {
        Arc::new(Self {
            session,
            device,
            cooperative,
            plain: Mutex::default(),
            tally: Mutex::default(),
            sub_buffers: OnceLock::new(),
            backlog: Backlog::default(),
            hardware: AtomicPtr::default(),
            asked_for_hardware: OnceLock::new(),
        })
    }

    /// Made on first use.
    pub fn sub_buffers(&self) -> Result<&SubBufferChannel> {
        let channel = self.sub_buffers.get_or_init(|| SubBufferChannel::open(self.session, &self.device));
        channel.as_ref().map_err(Clone::clone)
    }

    /// Memory for a clone's counters and results, with room for at least so many bytes of each.
    pub fn tally(&self, counter_bytes: usize, result_bytes: usize) -> Result<Arc<Tally>> {
        let mut tally = lock(&self.tally);
        if let Some(tally) = tally.as_ref().filter(|tally| tally.holds(counter_bytes, result_bytes)) {
            return Ok(tally.clone());
        }
        let (api, device) = (&self.session.api, &self.device);
        let larger = Tally::new(api, device.agent, &device.traits, counter_bytes, result_bytes)?;
        Ok(tally.insert(Arc::new(larger)).clone())
    }

    /// Learns, before the first launch, where the hardware's queue is. Only a marker's handler is told.
    ///
    /// # Safety
    /// The runtime has called this queue's handler with `writer`, on this thread, and that call is under way.
    pub unsafe fn ask_for_hardware(&self, writer: PacketWriter) {
        self.asked_for_hardware.get_or_init(|| {
            // SAFETY: the caller vouches for the writer, which copies the packet.
            unsafe { writer(&Packet::marker(note_hardware, (&raw const self.hardware).cast()), 1) };
            for (start, bytes, name) in self.hardware().iter().flat_map(Hardware::memory) {
                self.session.add_runtime_memory(start, bytes, name);
            }
        });
    }

    /// Sends `packets` on their way, and says whether any are left for [`Self::drain_backlog`].
    ///
    /// # Safety
    /// As for [`Self::ask_for_hardware`].
    pub unsafe fn submit(&self, packets: &[Packet], writer: PacketWriter) -> bool {
        // SAFETY: the caller vouches for the writer, which copies the packets.
        let write = |packets: &[Packet]| unsafe { writer(packets.as_ptr(), packets.len() as u64) };
        let Some(hardware) = self.hardware() else {
            write(packets);
            return false;
        };
        self.backlog.submit(&hardware, packets, write)
    }

    /// Says whether packets may still be left.
    pub fn drain_backlog(&self) -> bool {
        self.hardware().is_some_and(|hardware| self.backlog.drain(&hardware))
    }

    /// The queue is about to be destroyed.
    pub fn forget_hardware(&self) {
        for (start, ..) in self.hardware().iter().flat_map(Hardware::memory) {
            self.session.allocations.release(start..=start);
        }
        self.hardware.store(std::ptr::null_mut(), Ordering::Release);
    }

    fn hardware(&self) -> Option<Hardware<'_>> {
        let queue = self.hardware.load(Ordering::Acquire);
        (!queue.is_null()).then_some(Hardware { api: &self.session.api, queue })
    }
}

unsafe extern "C" fn note_hardware(marker: *const Packet, hardware: *mut sys::Queue, _index: u64) {
    // SAFETY: the marker is the one that `Queue::ask_for_hardware` made, and its queue outlives the runtime's.
    unsafe {
        if let Some(marker) = (*marker).as_marker() {
            (*marker.data[0].cast::<AtomicPtr<sys::Queue>>()).store(hardware, Ordering::Release);
        }
    }
}

/// The hardware's queue. It is valid, since [`Queue::forget_hardware`] comes before its end.
struct Hardware<'a> {
    api: &'a Api,
    queue: *mut sys::Queue,
}

impl Hardware<'_> {
    /// The start, size and name of each part that kernels get a pointer to.
    fn memory(&self) -> [(u64, usize, &'static str); 2] {
        // SAFETY: the queue is valid.
        let packets = unsafe { (*self.queue).base_address };
        [
            (self.queue as u64, sys::WHOLE_QUEUE_BYTES, "the runtime's queue"),
            (packets as u64, self.capacity() as usize * size_of::<Packet>(), "dispatch packets"),
        ]
    }
}

impl HardwareQueue for Hardware<'_> {
    fn capacity(&self) -> u64 {
        // SAFETY: the queue is valid.
        unsafe { (*self.queue).size.into() }
    }

    fn indices(&self) -> (u64, u64) {
        let core = &self.api.core;
        // SAFETY: the queue is valid.
        unsafe {
            (
                (core.hsa_queue_load_read_index_scacquire)(self.queue),
                (core.hsa_queue_load_write_index_relaxed)(self.queue),
            )
        }
    }

    fn push(&self, packet: &Packet) {
        // SAFETY: the queue is valid and has room. The slot is ours from taking its index until its header is valid.
        unsafe {
            if let Some(marker) = packet.as_marker() {
                return marker.handler.into_iter().for_each(|handler| handler(packet, self.queue, self.indices().1));
            }
            let index = (self.api.core.hsa_queue_add_write_index_relaxed)(self.queue, 1);
            let slot = (*self.queue).base_address.add((index % self.capacity()) as usize);
            slot.write(Packet { header: sys::PACKET_TYPE_INVALID, ..*packet });
            // The ring may be in write-combined device memory, where only a full fence orders stores.
            fence(Ordering::SeqCst);
            AtomicU16::from_ptr(slot.cast()).store(packet.header, Ordering::SeqCst);
            self.api.store_signal((*self.queue).doorbell_signal, index as i64);
        }
    }
}
