//! How data gets from a GPU to an analyzer.
//!
//! A probe on the device reads a [`Descriptor`] and writes [`record`]s into a [`ring`]. The preload tells the daemon
//! about each [`Kernel`] and [`Dispatch`] in [`control`] messages. Whatever the source (rings, a file, AMD's
//! sub-buffers), the records reach a [`Sink`] as [`Batch`]es, whose site ids index the kernel's [`SiteTable`].

pub mod control;
mod coverage;
mod descriptor;
pub mod dh_comms;
mod dispatch;
mod liveness;
pub mod observation;
pub mod record;
pub mod ring;
mod shared_memory;
mod sink;
mod site;
mod sources;
mod sub_buffers;
pub mod text;
pub mod trace;

pub use coverage::{Coverage, Skipped};
pub use descriptor::{DEVICE_ABI, Descriptor, Probes, WorkgroupFilter};
pub use dispatch::{Allocation, Argument, Clock, Dispatch, Gpu, Kernel, Outcome, Process, Timing};
pub use liveness::Liveness;
pub use record::{Batch, Record, Space};
pub use shared_memory::SharedMemory;
pub use sink::{Needs, Sink, Tee};
pub use site::{AccessKind, AccessSite, BlockSite, IsaAccess, Location, SharedArray, Site, SiteKind, SiteTable};
pub use sources::Sources;
pub use sub_buffers::SubBuffers;
