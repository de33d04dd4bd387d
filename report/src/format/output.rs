//! What a format is, and what it opens for an analyzer.

use std::any::Any;
use std::io::{self, Write};
use std::path::PathBuf;

use omniprobe_analyzers::Value;
use omniprobe_analyzers::instance::{Instance, Settings};

use super::coverage::CoverageReport;
use super::label::Label;
use super::run::Run;
use crate::destination::{Closed, Destination, Framing};
use crate::error::SetupError;

/// Opens the output of one analyzer.
pub(super) type Open = fn(&Place, &Instance) -> Result<Output, SetupError>;

/// One format.
pub(super) struct Definition {
    /// The name by which users choose it, and the usual ending of its files.
    pub name: &'static str,
    pub other_endings: &'static [&'static str],
    /// A binary format is not for the console, and cannot be appended to.
    pub is_binary: bool,
    /// A document needs an instrumented run, and cannot be appended to.
    pub is_document: bool,
    pub shape: Shape,
    /// Whether it has anything to show of this analyzer.
    pub can_show: fn(&Instance) -> bool,
    /// Turns on the analyzers' optional work that it shows.
    pub configure: fn(&mut Settings, &Place),
    pub open: Open,
}

impl Definition {
    /// A format of lines, with a file for each analyzer, that shows any analyzer and asks nothing of it.
    pub const fn new(name: &'static str, open: Open) -> Self {
        Self {
            name,
            other_endings: &[],
            is_binary: false,
            is_document: false,
            shape: Shape::FileEach,
            can_show: |_| true,
            configure: |_, _| {},
            open,
        }
    }
}

/// How a format takes several analyzers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Each gets a file, and the format must be able to show them all.
    FileEach,
    /// Each that the format can show gets a file, and the others report as text on the console.
    FileOrConsole,
    /// They share one file, which is opened for the first.
    OneFile,
}

/// Where one analyzer's output goes, and how much of it is wanted.
pub(crate) struct Place {
    /// Without one, it goes to stdout.
    pub path: Option<PathBuf>,
    /// Another analyzer writes to the same stream, so this one's output waits for the end of the run.
    pub waits: bool,
    pub append: bool,
    /// Text is for each dispatch, and not for each kernel.
    pub per_dispatch: bool,
    /// How many entries each ranked list shows, if the user has said.
    pub top: Option<usize>,
}

impl Place {
    /// A file or stdout, for an output that stands alone.
    pub fn at(path: Option<PathBuf>) -> Self {
        Self { path, waits: false, append: false, per_dispatch: false, top: None }
    }

    pub fn open(&self, framing: Framing) -> Result<Destination, SetupError> {
        Destination::open(self.path.as_deref(), framing, self.append, self.waits).map_err(|cause| {
            SetupError::Unwritable { path: self.path.clone().unwrap_or_else(|| "stdout".into()), cause }
        })
    }
}

/// Writes the report of a run, and tells what became of any further files that it made.
pub(crate) type Render = Box<dyn Fn(&Run, &Destination) -> Vec<Closed> + Send + Sync>;

/// Renders one dispatch's table, whose type only the analyzer's own layouts know. Without one, it renders only the label.
pub(crate) type RenderPiece = Box<dyn Fn(&Label, Option<&dyn Any>, &mut dyn Write) -> io::Result<()> + Send + Sync>;

/// An open output. With `is_text`, the session ends it with the run's coverage.
pub(crate) enum Output {
    /// Another analyzer's output shows this one's summary too.
    Shared,
    /// Rows, as they come.
    Rows(Box<dyn RowOutput>),
    /// A piece for each dispatch.
    Pieces { destination: Destination, render: RenderPiece, is_text: bool },
    /// One report, at the end.
    Report { destination: Destination, render: Render, is_text: bool },
}

impl Output {
    /// One file, whose content `render` makes at the end of the run.
    pub(super) fn document(place: &Place, render: fn(&Run) -> String) -> Result<Self, SetupError> {
        let render: Render = Box::new(move |run, destination| {
            destination.write(render(run).as_bytes());
            Vec::new()
        });
        Ok(Self::Report { destination: place.open(Framing::default())?, render, is_text: false })
    }
}

/// One file of rows.
pub(crate) trait RowOutput: Send + Sync {
    /// What one thread writes one dispatch's rows with.
    fn encoder(&self, label: &Label) -> Box<dyn Encoder>;

    /// Writes a row without figures, for a gap that no other row shows.
    fn mark(&self, label: &Label);

    /// Whether each ordinary row says what its dispatch lacks.
    fn rows_show_gaps(&self) -> bool {
        true
    }

    fn end_dispatch(&self) {}

    /// Ends the file, with the run's coverage if the format has a place for it.
    fn close(&self, coverage: &CoverageReport) -> Closed;
}

/// Takes one thread's rows, and may hold some back until it is flushed.
pub(crate) trait Encoder: Send {
    fn push(&mut self, row: &[Value]);
    fn flush(&mut self);
}
