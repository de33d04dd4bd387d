//! The output formats and their names.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Csv,
    Json,
    Parquet,
    Png,
    Html,
    Sarif,
    Perfetto,
}

impl Format {
    pub const ALL: [Self; 8] =
        [Self::Text, Self::Csv, Self::Json, Self::Parquet, Self::Png, Self::Html, Self::Sarif, Self::Perfetto];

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

    /// The format that a file's ending asks for; text if it is none of ours.
    pub fn of_path(path: &Path) -> Self {
        match path.extension().and_then(|ending| ending.to_str()).map(str::to_ascii_lowercase).as_deref() {
            Some("jsonl" | "ndjson") => Self::Json,
            Some("htm") => Self::Html,
            Some("pftrace" | "perfetto-trace") => Self::Perfetto,
            ending => ending.and_then(|ending| ending.parse().ok()).unwrap_or(Self::Text),
        }
    }

    pub(crate) fn is_binary(self) -> bool {
        matches!(self, Self::Parquet | Self::Png | Self::Perfetto)
    }

    /// Whether it is one document of a whole instrumented run.
    pub fn is_document(self) -> bool {
        matches!(self, Self::Html | Self::Sarif | Self::Perfetto)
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
