//! Reads MemoryAnalysis's stored results back, as `sums` that can be merged, and compares two of them as a `diff`.

mod diff;
mod single;
mod sums;

pub use self::diff::{Diff, Leniency};
pub use self::single::{Single, WriteError};
pub use self::sums::{ReadError, Sums};
