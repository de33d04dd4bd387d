//! Keeps several threads from piling packets up across the end of an intercepted queue's ring.
//!
//! ROCr 7.2 hands a handler all the packets that are ready. If they wrap around the ring, it first copies them into a
//! buffer of 256 packets, without checking that they fit. HIP writes no more than that at once, but several threads
//! together can. So a thread whose slots could make such a run waits until the packets before its own have been taken.

use std::time::{Duration, Instant};

use crate::core::guard::{lock, shielded};
use crate::hsa::runtime::runtime;
use crate::hsa::sys::{self, TakeSlots};

const LONGEST_SAFE_RUN: u64 = 256;
/// A program may take slots several times before it rings the doorbell, and would then be waiting for itself.
const PATIENCE: Duration = Duration::from_secs(1);
const WAIT_INTERVAL: Duration = Duration::from_micros(50);

macro_rules! hook {
    ($name:ident, $real:ident) => {
        pub unsafe extern "C" fn $name(queue: *const sys::Queue, count: u64) -> u64 {
            // SAFETY: the arguments are the program's.
            unsafe { take(runtime().session.api.core.$real, queue, count) }
        }
    };
}

hook!(take_with_both_fences, hsa_queue_add_write_index_scacq_screl);
hook!(take_with_acquire, hsa_queue_add_write_index_scacquire);
hook!(take_relaxed, hsa_queue_add_write_index_relaxed);
hook!(take_with_release, hsa_queue_add_write_index_screlease);

/// # Safety
/// `handle` is a live queue.
unsafe fn take(real: TakeSlots, handle: *const sys::Queue, count: u64) -> u64 {
    let runtime = runtime();
    // SAFETY: the caller vouches for the queue.
    let (first, size) = unsafe { (real(handle, count), u64::from((*handle).size)) };
    let must_wait = || {
        // SAFETY: as above.
        let taken = unsafe { (runtime.session.api.core.hsa_queue_load_read_index_scacquire)(handle) };
        taken < first && is_unsafe_run(taken..first.saturating_add(count), size)
    };
    if must_wait() && runtime.is_live() {
        shielded(|| {
            let queue = lock(&runtime.queues).get(&(handle as usize)).cloned()?;
            let mut since = Instant::now();
            while must_wait() && since.elapsed() < PATIENCE {
                if queue.backlog.is_busy() {
                    since = Instant::now();
                }
                std::thread::sleep(WAIT_INTERVAL);
            }
            Some(())
        });
    }
    first
}

fn is_unsafe_run(run: std::ops::Range<u64>, ring_size: u64) -> bool {
    run.end - run.start > LONGEST_SAFE_RUN && run.start / ring_size != (run.end - 1) / ring_size
}

#[cfg(test)]
mod tests {
    use super::is_unsafe_run;

    #[test]
    fn only_long_runs_that_wrap_are_unsafe() {
        assert!(is_unsafe_run(1000..1257, 1024));
        assert!(!is_unsafe_run(1000..1256, 1024));
        assert!(!is_unsafe_run(0..1024, 1024));
        assert!(is_unsafe_run(1024..2049, 1024));
    }
}
