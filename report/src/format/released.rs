//! The two enums of version 0.1 that name formats. They cannot grow, so [`OutputFormat`] and [`SetupError`] succeed them.

use std::io;
use std::path::{Path, PathBuf};

use super::registry::OutputFormat;
use crate::error::SetupError;

/// The formats of version 0.1. Each converts into an [`OutputFormat`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Text for the eye.
    Text,
    /// A table with commas.
    Csv,
    /// JSON lines, or AMD's array.
    Json,
    /// A table in columns.
    Parquet,
    /// Pictures.
    Png,
    /// One page of the whole run.
    Html,
    /// Findings for code review tools.
    Sarif,
    /// A timeline of basic blocks.
    Perfetto,
}

impl Format {
    /// Every variant.
    pub const ALL: [Self; 8] =
        [Self::Text, Self::Csv, Self::Json, Self::Parquet, Self::Png, Self::Html, Self::Sarif, Self::Perfetto];

    /// The name by which users choose it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Csv => "csv",
            Self::Json => "json",
            Self::Parquet => "parquet",
            Self::Png => "png",
            Self::Html => "html",
            Self::Sarif => "sarif",
            Self::Perfetto => "perfetto",
        }
    }

    /// The format that a file's ending asks for; text if it is none of these.
    pub fn of_path(path: &Path) -> Self {
        Self::named(OutputFormat::of_path(path).name())
    }

    /// Whether it is one document of a whole instrumented run.
    pub fn is_document(self) -> bool {
        OutputFormat::from(self).is_document()
    }

    fn named(name: &str) -> Self {
        name.parse().unwrap_or(Self::Text)
    }
}

impl From<Format> for OutputFormat {
    fn from(format: Format) -> Self {
        format.name().parse().expect("released formats stay in the list")
    }
}

impl std::str::FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|format| format.name().eq_ignore_ascii_case(name));
        known.ok_or_else(|| format!("the formats are {}", Self::ALL.map(Self::name).join(", ")))
    }
}

impl std::fmt::Display for Format {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

/// Why an output in a [`Format`] could not be opened. Each variant but `NotThisCommand` is one of [`SetupError`]'s.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "SetupError describes the same variants")]
pub enum OpenError {
    #[error("{analyzer} cannot be written as {format}; choose text, csv, json or parquet{hint}")]
    NoSuchFormat { analyzer: String, format: Format, hint: &'static str },
    #[error("this command does not write {format}; choose from {choices}")]
    NotThisCommand { format: Format, choices: String },
    #[error("{}", SetupError::BinaryOnConsole(.0.name()))]
    BinaryOnConsole(Format),
    #[error("{}", SetupError::SharedStream(.0.name()))]
    SharedStream(Format),
    #[error("{}", SetupError::NotLineBased(.0.clone()))]
    NotLineBased(String),
    #[error("{}", SetupError::SameName(.0.clone()))]
    SameName(String),
    #[error("{}", SetupError::SameColumn { analyzer: analyzer.clone(), column: column.clone() })]
    SameColumn { analyzer: String, column: String },
    #[error("{}", SetupError::PageSize(*.0))]
    PageSize(u64),
    #[error("{}", SetupError::Unwritable { path: path.clone(), cause: io::Error::other(cause.to_string()) })]
    Unwritable { path: PathBuf, cause: io::Error },
}

impl OpenError {
    /// `error` must come from opening an output in one of the released formats.
    pub(crate) fn from_setup(error: SetupError) -> Self {
        match error {
            SetupError::NoSuchFormat { analyzer, format, hint, .. } => {
                Self::NoSuchFormat { analyzer, format: Format::named(format), hint }
            }
            SetupError::BinaryOnConsole(format) => Self::BinaryOnConsole(Format::named(format)),
            SetupError::SharedStream(format) => Self::SharedStream(Format::named(format)),
            SetupError::NotLineBased(output) => Self::NotLineBased(output),
            SetupError::SameName(name) => Self::SameName(name),
            SetupError::SameColumn { analyzer, column } => Self::SameColumn { analyzer, column },
            SetupError::PageSize(bytes) => Self::PageSize(bytes),
            SetupError::Unwritable { path, cause } => Self::Unwritable { path, cause },
        }
    }
}
