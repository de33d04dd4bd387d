//! Has the launching thread wait for the GPU, with a limit.

use std::time::{Duration, Instant};

use super::api::Api;
use super::sys::{Handle, Packet};

/// A small copy takes less time than the shortest sleep.
const SPIN_TIME: Duration = Duration::from_micros(200);

/// Says whether one of our signals has reached 0 in time.
pub fn wait_for(api: &Api, signal: Handle, patience: Duration) -> bool {
    let began = Instant::now();
    while api.is_open() {
        match began.elapsed() {
            _ if api.load_signal(signal) <= 0 => return true,
            waited if waited > patience => break,
            waited if waited < SPIN_TIME => std::thread::yield_now(),
            waited => std::thread::sleep((waited / 8).min(Duration::from_millis(1))),
        }
    }
    false
}

/// Says whether the work in the queue of `pass_on` has ended in time, and has written its results to memory. If not,
/// `signal` reaches 0 when it has.
pub fn drain(api: &Api, signal: Handle, pass_on: &mut dyn FnMut(&[Packet]), patience: Duration) -> bool {
    api.store_signal(signal, 1);
    pass_on(&[Packet::fence(signal)]);
    wait_for(api, signal, patience)
}
