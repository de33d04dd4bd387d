//! The one output of a command that is not a run.

use std::path::Path;

use crate::destination::{Destination, Framing};
use crate::format::{Format, OpenError, OutputFormat};

/// An open output. Dropped unwritten, it leaves an earlier file as it was.
pub struct Single {
    pub(super) format: Format,
    pub(super) destination: Destination,
}

/// Why an output could not be written.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WriteError(pub(super) String);

impl Single {
    /// Opens `path`, or else stdout, for one of the formats `known`. Without a `format`, the file's ending decides.
    pub fn open(format: Option<Format>, path: Option<&Path>, known: &[Format]) -> Result<Self, OpenError> {
        let format = format.or(path.map(Format::of_path)).unwrap_or(Format::Text);
        if !known.contains(&format) {
            let choices: Vec<_> = known.iter().map(|format| format.name()).collect();
            return Err(OpenError::NotThisCommand { format, choices: choices.join(", ") });
        }
        if OutputFormat::from(format).is_binary() && path.is_none() {
            return Err(OpenError::BinaryOnConsole(format));
        }
        let unwritable = |cause| OpenError::Unwritable { path: path.unwrap_or("stdout".as_ref()).into(), cause };
        Ok(Self { format, destination: Destination::open(path, Framing::default(), false, false).map_err(unwritable)? })
    }

    /// Writes the form of a comparison that its format asks for, and gives what to tell the user of the file.
    pub(super) fn write_comparison(
        self,
        text: impl FnOnce() -> String,
        json: impl FnOnce() -> serde_json::Value,
        sarif: impl FnOnce() -> String,
    ) -> Result<Option<String>, WriteError> {
        let content = match self.format {
            Format::Json => format!("{:#}\n", json()),
            Format::Sarif => sarif(),
            _ => text(),
        };
        self.destination.write(content.as_bytes());
        self.destination.close().map_err(WriteError)
    }

    /// Whether it is stdout.
    pub fn is_console(&self) -> bool {
        self.destination.is_console()
    }
}
