//! How data gets from a running program to the daemon.
//!
//! A probe on the device reads a [`Descriptor`] and writes [`record`]s into a [`ring`]. The preload tells the daemon
//! about each [`Kernel`] and [`Dispatch`] in [`control`] messages. The daemon gives the records to a [`Sink`].
//!
//! Records, dispatches and sinks are defined in `omniprobe_events`, and files are read and written by
//! `omniprobe_stored`. This crate re-exports both.

#![deny(missing_docs)]

mod compat;
pub mod control;
mod descriptor;
mod ledger;
mod liveness;
pub mod observation;
pub mod ring;
pub mod shadow;
mod shared_memory;
mod sub_buffers;

pub use compat::*;
pub use descriptor::{DEVICE_ABI, Descriptor};
pub use ledger::{Account, Ledger};
pub use liveness::Liveness;
pub use omniprobe_events::{
    Device, MachineLine, Probing, Provenance, Resources, ReturnAddress, SourceFile, Spill, Stretch, Tuning,
};
pub use shared_memory::SharedMemory;
pub use sub_buffers::SubBuffers;
