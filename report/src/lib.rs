//! Every output format, and the [`Session`] that runs analyzers and writes their results.
//!
//! A session has one job for each analyzer. A job writes rows as they come (`rows`: CSV, JSON lines, Parquet), or a
//! piece for each dispatch (`json`, `text`), or one report of the run's summary at the end. Each has a `destination`,
//! which replaces an earlier file only once the new one is whole.

mod builtin;
mod coverage;
mod destination;
mod durations;
mod format;
mod job;
mod json;
mod label;
mod options;
mod picture;
mod rows;
mod session;
mod text;

pub use builtin::Builtin;
pub use format::Format;
pub use options::{OpenError, Options, Selected};
pub use session::{Ending, Session};

#[cfg(test)]
mod tests;
