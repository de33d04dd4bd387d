//! What the user asks a session to run and to write.

use std::path::PathBuf;

use omniprobe_analyzers::Analyzer;
use omniprobe_analyzers::heatmap::RowLength;
use omniprobe_analyzers::instance::{Instance, Settings};
use omniprobe_analyzers::registry::{self, REGISTRY, Registration};
use omniprobe_analyzers::section::Summarize;

use super::gate::Limit;
use crate::format::{Format, OutputFormat, Shape};

/// Where a session writes, and how much.
#[derive(Clone, Debug)]
pub struct Options {
    /// For [`Session::open`](crate::Session::open). Without one, the ending of `location` decides.
    pub format: Option<Format>,
    /// Without one, reports go to stdout.
    pub location: Option<PathBuf>,
    /// Add to the end of the file instead of replacing it.
    pub append: bool,
    /// Text for each dispatch, instead of sums for each kernel.
    pub per_dispatch: bool,
    /// How many entries each ranked list shows; without it, ten on the console and all in a file.
    pub top: Option<usize>,
    /// Where to write the ranking of variants: JSON if the name ends so, and otherwise text.
    pub variants: Option<PathBuf>,
    /// The heatmap's page, a power of two.
    pub page_bytes: u64,
    /// What the findings must stay within.
    pub limits: Vec<Limit>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            format: None,
            location: None,
            append: false,
            per_dispatch: false,
            top: None,
            variants: None,
            page_bytes: Settings::default().page_bytes,
            limits: Vec::new(),
        }
    }
}

impl Options {
    /// The format that was given, or else the one that the file's ending asks for, or else text.
    pub fn format(&self) -> Format {
        self.format.or(self.location.as_deref().map(Format::of_path)).unwrap_or(Format::Text)
    }
}

/// An analyzer that a session is to run. A row of the registry converts into one.
pub struct Selected {
    pub(super) name: String,
    pub(super) builtin: Option<&'static Registration>,
    pub(super) make: Box<dyn FnOnce(&Settings) -> Instance>,
}

impl Selected {
    /// Any analyzer. Its table can be written as text, CSV, JSON lines and Parquet, and its first rows shown in HTML.
    pub fn custom(analyzer: impl Analyzer) -> Self {
        let name = analyzer.name().into();
        Self { name, builtin: None, make: Box::new(|settings| Instance::of_table(analyzer, settings)) }
    }

    /// The built-in Heatmap, whose pictures take these lengths for the rows of buffers.
    pub fn heatmap(row_lengths: Vec<RowLength>) -> Self {
        let row = Registration::find("Heatmap").expect("Heatmap is in the registry");
        Self { make: Box::new(|settings| registry::heatmap(settings, row_lengths)), ..row.into() }
    }

    /// An analyzer with a summary of its own, which text, HTML, SARIF and PNG show.
    pub fn with_summary<A: Analyzer>(analyzer: A, summary: impl Summarize<Table = A::Table>) -> Self {
        Self { name: analyzer.name().into(), builtin: None, make: Box::new(|_| Instance::new(analyzer, summary)) }
    }
}

impl From<&'static Registration> for Selected {
    fn from(row: &'static Registration) -> Self {
        Self { name: row.name.into(), builtin: Some(row), make: Box::new(row.make) }
    }
}

/// The analyzers to run for a user who names none.
pub fn default_analyzers(format: OutputFormat, limits: &[Limit]) -> Vec<&'static Registration> {
    let named = |name| Registration::find(name).expect("the default analyzers are in the registry");
    let can_show = |row: &&Registration| format.can_show(&row.sample());
    // This is the default of AMD's tool too.
    let usual = named("Heatmap");
    if format.shape() == Shape::OneFile {
        vec![named("MemoryAnalysis"), usual]
    } else if !can_show(&usual) {
        REGISTRY.iter().filter(can_show).take(1).collect()
    } else if limits.is_empty() {
        vec![usual]
    } else {
        REGISTRY.iter().filter(|row| limits.iter().any(|limit| limit.analyzer() == row.name)).collect()
    }
}
