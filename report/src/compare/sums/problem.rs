//! What can be wrong with a file that is to be summed.

use std::io;

use crate::flags::WRITE_BASELINE;

#[derive(Debug, thiserror::Error)]
pub(super) enum Problem {
    #[error("{0}; give a trace, or a table from {WRITE_BASELINE} (or .json, .parquet)")]
    Foreign(String),
    #[error("{0}")]
    Broken(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Problem {
    /// Says where in the file a cell is wrong.
    pub fn at(self, place: impl std::fmt::Display) -> Self {
        if let Self::Broken(what) = self { Self::Broken(format!("{place}: {what}")) } else { self }
    }
}
