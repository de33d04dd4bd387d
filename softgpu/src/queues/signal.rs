//! HSA signals, as ROCr lays them out in `amd_signal_t`.

use std::sync::atomic::{AtomicI64, AtomicU32, AtomicU64, Ordering::SeqCst};

use super::host::Host;
use crate::error::Error;
use crate::gpu::Gpu;

#[repr(C)]
pub struct Signal {
    _kind: AtomicI64,
    value: AtomicI64,
    mailbox: AtomicU64,
    event_id: AtomicU32,
    start: AtomicU64,
    end: AtomicU64,
}

impl Signal {
    /// Nothing for the null handle.
    pub fn from_handle(gpu: &Gpu, handle: u64) -> Result<Option<&Self>, Error> {
        if handle == 0 {
            return Ok(None);
        }
        if !handle.is_multiple_of(8) || !gpu.memory.contains(handle, size_of::<Self>() as u64) {
            return Err(Error::BadPacket(format!("{handle:#x} is not a signal")));
        }
        // SAFETY: the memory is mapped and aligned, and every field is atomic.
        Ok(Some(unsafe { &*(handle as *const Self) }))
    }

    pub fn value(&self) -> i64 {
        self.value.load(SeqCst)
    }

    /// Marks the end of a packet, and wakes whoever waits for it.
    pub fn complete(&self, host: &dyn Host, start: u64, end: u64) {
        self.start.store(start, SeqCst);
        self.end.store(end, SeqCst);
        // The signal may be destroyed as soon as its value changes.
        let event = (self.mailbox.load(SeqCst) != 0).then(|| self.event_id.load(SeqCst));
        self.value.fetch_sub(1, SeqCst);
        if let Some(id) = event {
            host.set_event(id);
        }
    }
}
