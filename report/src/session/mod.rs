//! Runs analyzers on a source's dispatches, and hands their results to the formats.
//!
//! `plan` gives each analyzer its output, and a `job` then runs the two. At the end, `coverage` says what the run
//! lacks and `gate` judges it. `partition` gives each rank a session of its own.

mod coverage;
mod durations;
mod gate;
mod job;
mod options;
mod partition;
mod plan;
mod sink;

pub use self::gate::Limit;
pub use self::options::{Options, Selected, default_analyzers};
pub use self::partition::{Partitioned, PathPattern};
pub use self::sink::{Conclusion, Ending, Session};
