//! Time on the GPU, which is counted in instructions.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::size::COMPUTE_UNITS;

/// The host's clock, in nanoseconds. The timestamps of packets are on the same scale.
pub fn host_time() -> u64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::Boottime);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

#[derive(Default)]
pub struct Clock {
    /// What a wave's clock starts from.
    ticks: AtomicU64,
    /// The end of the latest packet, in the host's nanoseconds.
    latest_timestamp: AtomicU64,
}

impl Clock {
    /// When a packet that starts now is said to start.
    pub fn timestamp(&self) -> u64 {
        host_time().max(self.latest_timestamp.load(Relaxed))
    }

    /// When a packet is said to end: a nanosecond after its start for each instruction of each wave.
    pub fn end_timestamp(&self, start: u64, instructions: u64) -> u64 {
        self.latest_timestamp.fetch_max(start + instructions, Relaxed);
        start + instructions
    }

    pub fn ticks(&self) -> u64 {
        self.ticks.load(Relaxed)
    }

    /// Moves on as if workgroups like one that took `ticks` ran on all the compute units at once.
    pub fn pass_workgroup(&self, ticks: u64) {
        self.ticks.fetch_add(ticks.div_ceil(COMPUTE_UNITS.into()), Relaxed);
    }

    pub fn catch_up(&self, ticks: u64) {
        self.ticks.fetch_max(ticks, Relaxed);
    }
}
