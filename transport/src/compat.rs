//! The paths of release 0.1 for what now lives in the `events` and `stored` crates.

pub use omniprobe_events::{
    AccessKind, AccessSite, Allocation, Argument, Batch, BlockSite, Clock, Coverage, Dispatch, Gpu, IsaAccess, Kernel,
    Location, Needs, Outcome, Probes, Process, Record, SharedArray, Sink, Site, SiteKind, SiteTable, Skipped, Sources,
    Space, Tee, Timing, WorkgroupFilter, record, text,
};
pub use omniprobe_stored::{dh_comms, trace};
