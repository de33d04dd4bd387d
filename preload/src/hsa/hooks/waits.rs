//! Has the program's threads sleep while they wait, since spinning would take the cores that we need.

use std::time::{Duration, Instant};

use crate::hsa::runtime::runtime;
use crate::hsa::sys::{self, Handle, Signal, WAIT_STATE_BLOCKED};

const SHORTEST_NAP: Duration = Duration::from_micros(20);
const LONGEST_NAP: Duration = Duration::from_millis(20);

/// For the software GPU, which needs the core even if HIP asks to spin.
pub unsafe extern "C" fn sleep(signal: Handle, condition: u32, value: i64, timeout: u64, _hint: u32) -> i64 {
    // SAFETY: the program's arguments are passed on, but for one that is only a hint.
    unsafe { wait(signal, condition, value, timeout, WAIT_STATE_BLOCKED) }
}

/// The driver has events for 4096 signals, which some 100 streams use up. The runtime spins on any further signal,
/// whatever the hint says, and starves the thread that lets a held queue go on.
pub unsafe extern "C" fn wait(signal: Handle, condition: u32, value: i64, timeout: u64, hint: u32) -> i64 {
    let api = &runtime().session.api;
    // SAFETY: the program waits for a signal that exists, and a signal's handle is its address.
    let has_no_event = signal != 0 && unsafe { (*(signal as *const Signal)).mailbox } == 0;
    let Some(timeout) = (hint == WAIT_STATE_BLOCKED && has_no_event).then(|| api.nanoseconds(timeout)).flatten() else {
        // SAFETY: the program's arguments are passed on as they came.
        return unsafe { (api.core.hsa_signal_wait_scacquire)(signal, condition, value, timeout, hint) };
    };
    let (start, timeout) = (Instant::now(), Duration::from_nanos(timeout));
    loop {
        let (seen, waited) = (api.load_signal(signal), start.elapsed());
        let goes_on = match condition {
            sys::SIGNAL_CONDITION_EQ => seen != value,
            sys::SIGNAL_CONDITION_NE => seen == value,
            sys::SIGNAL_CONDITION_LT => seen >= value,
            sys::SIGNAL_CONDITION_GTE => seen < value,
            _ => false,
        };
        if !goes_on || waited >= timeout {
            return seen;
        }
        std::thread::sleep((waited / 4).clamp(SHORTEST_NAP, LONGEST_NAP).min(timeout - waited));
    }
}
