//! Runs a captured dispatch again, and compares its results with the program's.
//!
//! [`play`] does a [`Job`]. It takes the capture's addresses for itself and runs a kernel that may fault or hang, so
//! it belongs in a process of its own, the *player*. It loads a [`Code`] on a device, works out the state of the memory
//! before and after the kernel, runs the kernel, and compares.
//!
//! Only a device knows a vendor's files and launches. `cuda` is one. `amd` is the other, and gives its packets to the
//! `software` GPU or to a card beneath `hsa`.

#![deny(missing_docs)]

mod addresses;
mod amd;
mod code;
mod compare;
mod cuda;
mod device;
mod finding;
mod hsa;
mod job;
mod loaded;
mod names;
mod outputs;
mod play;
mod software;
mod state;

pub use code::Code;
pub use compare::{Comparison, Difference, DifferenceKind, ElementType};
pub use job::{Job, Outcome, Run, Version};
pub use play::{play, play_with_sequel, rehearse};
