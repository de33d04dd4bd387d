//! Runs analyzers and writes their results, and reads stored results back.
//!
//! A [`Session`] runs the analyzers that are [`Selected`] and writes them in an [`OutputFormat`]. [`Partitioned`] gives
//! each rank a session of its own. [`Sums`] reads stored results, to merge them or to [`Diff`] them.

// Each folder imports only from those that follow it here:
//
// - `session` runs analyzers, splits a run by rank, and judges it against limits.
// - `compare` reads stored results and compares them.
// - `format` renders rows and summaries.
// - `destination` is a file or a stream. It replaces an earlier file only once the new one is whole.
//
// `error`, `flags`, `lock` and `shape_times` serve them all, and `compat` stands above them.

#![deny(missing_docs)]

mod compare;
mod compat;
mod destination;
mod error;
mod flags;
mod format;
mod lock;
mod session;
mod shape_times;

pub use compare::{Diff, Leniency, ReadError, Single, Sums, TimeDiff, WriteError};
pub use compat::Builtin;
pub use error::SetupError;
pub use format::{Format, OpenError, OutputFormat};
pub use session::{Conclusion, Ending, Limit, Options, Partitioned, PathPattern, Selected, Session, default_analyzers};

#[cfg(test)]
mod tests;
