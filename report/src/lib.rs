//! Every output format, and the [`Session`] that runs analyzers and writes their results.
//!
//! A session has one job for each analyzer. A job writes rows as they come (`rows`: CSV, JSON lines, Parquet), or a
//! piece for each dispatch (`json`, `text`), or one report of the run's summary at the end. Each has a `destination`,
//! which replaces an earlier file only once the new one is whole.
//!
//! [`Partitioned`] gives each rank a session of its own. [`Sums`] reads stored results back, to merge or to [`Diff`].

mod builtin;
mod coverage;
mod destination;
mod diff;
mod durations;
mod format;
mod gate;
mod html;
mod job;
mod json;
mod label;
mod options;
mod partition;
mod perfetto;
mod picture;
mod rows;
mod sarif;
mod session;
mod single;
mod sums;
mod text;

pub use builtin::Builtin;
pub use diff::{Diff, Leniency};
pub use format::Format;
pub use gate::Limit;
pub use options::{OpenError, Options, Selected};
pub use partition::{Partitioned, PathPattern};
pub use session::{Ending, Session};
pub use single::{Single, WriteError};
pub use sums::{ReadError, Sums};

#[cfg(test)]
mod tests;
