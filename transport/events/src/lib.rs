//! The vocabulary that every source of data and every analyzer shares.
//!
//! A [`Dispatch`] is one launch of a [`Kernel`]. What its waves did is a stream of [`record`]s, each of which names a
//! [`Site`] in the kernel's [`SiteTable`]. Every source, live or stored, delivers the records to a [`Sink`] in
//! [`Batch`]es, and ends with the [`Coverage`] of the run.
//!
//! Only [`SourceFile`], [`Sources::read`] and [`Process::rank_from_environment`] look at anything outside the process's memory.

#![deny(missing_docs)]

mod coverage;
mod disassembly;
mod dispatch;
mod provenance;
pub mod record;
mod resources;
mod selection;
mod sink;
mod site;
mod sources;
pub mod text;

pub use coverage::{Coverage, Skipped};
pub use disassembly::MachineLine;
pub use dispatch::{Allocation, Argument, Clock, Dispatch, Gpu, Kernel, Outcome, Process, Timing};
pub use provenance::{Probing, Provenance, ReturnAddress, Tuning};
pub use record::{Batch, Record, Space};
pub use resources::{Device, Resources, Spill, Stretch};
pub use selection::{Probes, WorkgroupFilter};
pub use sink::{Needs, Sink, Tee};
pub use site::{AccessKind, AccessSite, BlockSite, IsaAccess, Location, SharedArray, Site, SiteKind, SiteTable};
pub use sources::{SourceFile, Sources};
