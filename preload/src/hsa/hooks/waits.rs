//! Under the software GPU, has the program sleep while it waits. HIP asks to spin, on a core that the GPU needs.

use crate::hsa::runtime::runtime;
use crate::hsa::sys::{Handle, WAIT_STATE_BLOCKED};

pub unsafe extern "C" fn wait(signal: Handle, condition: u32, value: i64, timeout: u64, _hint: u32) -> i64 {
    // SAFETY: the program's arguments are passed on, but for one that is only a hint.
    unsafe {
        (runtime().session.api.core.hsa_signal_wait_scacquire)(signal, condition, value, timeout, WAIT_STATE_BLOCKED)
    }
}
