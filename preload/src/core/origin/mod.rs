//! What the program is doing when it launches a kernel.
//!
//! [`ranges`] and [`tuning`] are told as it happens, and help to choose launches. The launching thread's stacks are
//! read only for a dispatch that is probed: [`python`] gives the user's line, and [`pytorch`] the operator.

mod nvtx;
mod python;
mod pytorch;
pub mod ranges;
mod roctx;
pub mod tuning;

use omniprobe_transport::Provenance;

/// Adds what is known of the launch that this thread is making.
pub fn describe(provenance: &mut Provenance) {
    provenance.ranges = ranges::around_launch();
    (provenance.caller, provenance.module) = python::caller_and_module();
    pytorch::describe(provenance);
}
