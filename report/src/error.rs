//! Why outputs cannot be opened as they were asked for.

use std::io;
use std::path::PathBuf;

use omniprobe_transport::text::printable;

use crate::flags::{APPEND, LOCATION};

/// Why a session could not be opened. Formats are given by their names.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The format cannot show what the analyzer gives.
    #[error("{analyzer} cannot be written as {format}; choose {choices}{hint}")]
    NoSuchFormat {
        /// The analyzer's name.
        analyzer: String,
        /// The format that was asked for.
        format: &'static str,
        /// The formats that can show it.
        choices: String,
        /// Empty, or a remark in brackets.
        hint: &'static str,
    },
    /// A binary format was to go to the console.
    #[error("{0} is not for the console; name a file with {LOCATION}")]
    BinaryOnConsole(&'static str),
    /// Several binary files were to go to one stream.
    #[error("one stream cannot hold several {0} files; name a file with {LOCATION}, or choose one analyzer")]
    SharedStream(&'static str),
    /// The output named here cannot be appended to.
    #[error("{APPEND} needs a line-based format, and {0} is not one; leave it out, or choose csv or text")]
    NotLineBased(String),
    /// Two analyzers have this name.
    #[error("two analyzers are called {0}; choose one of them")]
    SameName(String),
    /// One of an analyzer's columns has the name of another, or of one that every table has.
    #[error("{analyzer}'s table would have two columns called {column}; rename the analyzer's own")]
    SameColumn {
        /// The analyzer's name.
        analyzer: String,
        /// The column's name.
        column: String,
    },
    /// This size of a page is not a power of two.
    #[error("the page size must be a power of two, such as 4096 or 2M, and {0} is not")]
    PageSize(u64),
    /// A file cannot be written.
    #[error("cannot write {}: {cause}; choose another place for the output", printable(&path.to_string_lossy()))]
    Unwritable {
        /// The file, or `stdout`.
        path: PathBuf,
        /// What stands in the way.
        cause: io::Error,
    },
}
