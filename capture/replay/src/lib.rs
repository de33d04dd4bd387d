//! Runs a captured dispatch again, and compares its results with the program's.
//!
//! [`play`] does a [`Job`]. It takes the capture's addresses for itself and runs a kernel that may fault or hang, so
//! it belongs in a process of its own, the *player*. It loads a [`Code`] on a device, which is the software GPU or a
//! card beneath the HSA runtime. It then works out the state of the memory before and after the kernel, runs the
//! kernel, and compares.

#![deny(missing_docs)]

mod addresses;
mod arguments;
mod bundle;
mod code;
mod compare;
mod device;
mod hostcall;
mod hsa;
mod job;
mod loaded;
mod outputs;
mod play;
mod software;
mod state;

pub use code::Code;
pub use compare::{Comparison, Difference, DifferenceKind, ElementType};
pub use job::{Job, Outcome, Run, Version};
pub use play::{play, rehearse};
