//! Reads MemoryAnalysis's stored results back, as `sums` that can be merged, and compares two of them as a `diff`.
//! `time_diff` compares two of CostAnalysis's.

mod diff;
mod single;
mod sums;
mod time_diff;

pub use self::diff::{Diff, Leniency};
pub use self::single::{Single, WriteError};
pub use self::sums::{ReadError, Sums};
pub use self::time_diff::TimeDiff;
