//! What the program is doing when it launches a kernel.
//!
//! [`ranges`] and [`tuning`] are told as it happens, and help to choose launches. The launching thread's stacks are
//! read only for a dispatch that is probed: [`python`] gives the user's line, and [`pytorch`] the operator. In a
//! program without Python, the line is among the [`native`] calls.

mod native;
mod nvtx;
mod python;
mod pytorch;
pub mod ranges;
mod roctx;
pub mod tuning;

use omniprobe_transport::Provenance;

/// Adds what is known of the launch of `kernel` that this thread is making.
pub fn describe(provenance: &mut Provenance, kernel: u64) {
    provenance.ranges = ranges::around_launch();
    (provenance.caller, provenance.module) = python::caller_and_module();
    if !python::is_loaded() {
        provenance.calls = native::calls();
    }
    pytorch::describe(provenance, kernel);
}
