//! One analyzer and its output. A job survives its analyzer's panic.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use omniprobe_analyzers::summary::{Gap, Summary};
use omniprobe_analyzers::{Analyzer, Column, ColumnKind, Table, Value};
use omniprobe_transport::{Batch, Dispatch, Needs, Probes};

use crate::OpenError;
use crate::coverage::CoverageReport;
use crate::destination::{Closed, Destination};
use crate::label::Label;
use crate::options::Place;
use crate::rows::{self, Encoder, RowOutput};
use crate::session::lock;

/// One thread's state for one dispatch in one job.
#[derive(Default)]
pub(crate) struct JobReader {
    state: Option<Box<dyn Any + Send>>,
    encoder: Option<Box<dyn Encoder>>,
}

/// A run that has ended.
pub(crate) struct Run<'a> {
    pub summary: &'a Summary,
    pub coverage: &'a CoverageReport,
    /// Whether a text report on the console is to end with the coverage. Only the last one does.
    pub console_coverage: bool,
}

/// What became of an analyzer.
pub(crate) enum Status<'a> {
    HasRows,
    /// The analyzer of this name has made no row in the whole run.
    Empty(&'a str),
    Failed(&'a str),
}

pub(crate) trait Job: Send + Sync {
    fn needs(&self) -> Needs;
    fn read(&self, reader: &mut JobReader, dispatch: &Dispatch, later_process: bool, batch: Batch);
    /// `kernel` is the dispatch's index in the summary.
    fn end(&self, label: &Label, readers: Vec<JobReader>, summary: &Mutex<Summary>, kernel: usize);
    fn status(&self) -> Status<'_>;
    fn is_text_on_console(&self) -> bool;
    fn close(&self, run: &Run) -> Vec<Closed>;
}

/// Adds a dispatch's table to the summary, in which its kernel has the index given.
pub(crate) type Summarize<T> = fn(&mut Summary, usize, &Label, T);

/// Writes a run's summary, and gives the fate of any further files that it made.
pub(crate) type Render = Box<dyn Fn(&Run, &Destination) -> Vec<Closed> + Send + Sync>;

pub(crate) enum Output<T> {
    /// Another job's output shows this one's part of the summary.
    None,
    Rows(Box<dyn RowOutput>),
    /// A piece for each dispatch.
    Pieces {
        destination: Destination,
        piece: fn(&Label, &T) -> String,
        is_text: bool,
    },
    /// One report, at the end.
    Summary {
        destination: Destination,
        render: Render,
        is_text: bool,
    },
}

struct Analysis<A: Analyzer> {
    analyzer: A,
    columns: Vec<Column>,
    output: Output<A::Table>,
    summarize: Option<Summarize<A::Table>>,
    /// After a panic the analyzer is not called again.
    failure: OnceLock<String>,
    has_rows: AtomicBool,
}

pub(crate) fn new<A: Analyzer>(
    analyzer: A,
    output: Output<A::Table>,
    summarize: Option<Summarize<A::Table>>,
) -> Box<dyn Job> {
    Box::new(Analysis {
        columns: analyzer.columns(),
        analyzer,
        output,
        summarize,
        failure: OnceLock::new(),
        has_rows: AtomicBool::new(false),
    })
}

pub(crate) fn with_plain_rows<A: Analyzer>(analyzer: A, place: &Place) -> Result<Box<dyn Job>, OpenError> {
    let output = Output::Rows(rows::plain(place, &analyzer)?);
    Ok(new(analyzer, output, None))
}

impl<A: Analyzer> Analysis<A> {
    fn guarded<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        if self.failure.get().is_some() {
            return None;
        }
        let keep = |panic: Box<dyn Any + Send>| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            self.failure
                .get_or_init(|| format!("{} failed: {}", self.analyzer.name(), message.unwrap_or("it panicked")));
        };
        catch_unwind(AssertUnwindSafe(work)).map_err(keep).ok()
    }

    fn is_probed(&self, dispatch: &Dispatch) -> bool {
        dispatch.probes & self.analyzer.needs().probes != Probes::NONE
    }

    /// Stops the analyzer before a row that does not fit its columns can spoil the file.
    fn check(&self, row: &[Value]) {
        let fits = |(value, column): (&Value, &Column)| match value {
            Value::Null => true,
            Value::Text(_) => column.kind == ColumnKind::Text,
            Value::Unsigned(_) => column.kind == ColumnKind::Unsigned,
            Value::Signed(_) => column.kind == ColumnKind::Signed,
            Value::Float(_) => column.kind == ColumnKind::Float,
            Value::List(_) => column.kind == ColumnKind::List,
        };
        assert!(
            row.len() == self.columns.len() && row.iter().zip(&self.columns).all(fits),
            "a row does not fit its columns"
        );
    }

    /// Writes the dispatch's table, and tells whether a row of it shows the label's gaps.
    fn write(&self, label: &Label, table: &A::Table) -> bool {
        match &self.output {
            Output::Rows(output) => {
                let mut encoder = None;
                table.rows(&mut |row| {
                    self.check(row);
                    encoder.get_or_insert_with(|| output.encoder(label)).push(row);
                });
                encoder.map(|mut encoder| encoder.flush()).is_some()
            }
            Output::Pieces { destination, piece, .. } => {
                destination.write(piece(label, table).as_bytes());
                true
            }
            Output::Summary { .. } | Output::None => true,
        }
    }
}

impl<A: Analyzer> Job for Analysis<A> {
    fn needs(&self) -> Needs {
        self.analyzer.needs()
    }

    fn read(
        &self,
        JobReader { state, encoder }: &mut JobReader,
        dispatch: &Dispatch,
        later_process: bool,
        batch: Batch,
    ) {
        if !self.is_probed(dispatch) {
            return;
        }
        self.guarded(|| {
            let state = state.get_or_insert_with(|| Box::new(self.analyzer.begin(dispatch)));
            let state = state.downcast_mut().expect("a reader serves one job");
            self.analyzer.read(state, batch, &mut |row| {
                let Output::Rows(output) = &self.output else { return };
                self.check(row);
                let label =
                    || Label { dispatch, kernel: &dispatch.kernel, gaps: Gap::of(dispatch, None), later_process };
                encoder.get_or_insert_with(|| output.encoder(&label())).push(row);
            });
        });
    }

    fn end(&self, label: &Label, readers: Vec<JobReader>, summary: &Mutex<Summary>, kernel: usize) {
        let mut label = label.clone();
        let add_gap = |label: &mut Label, gap: Gap| {
            lock(summary).kernels[kernel].add_gap(gap.clone());
            label.gaps.insert(0, gap);
        };
        let is_probed = self.is_probed(label.dispatch);
        if !is_probed {
            add_gap(&mut label, Gap::Unprobed(self.analyzer.name().into()));
        }

        let (mut states, mut streamed) = (Vec::new(), false);
        for reader in readers {
            streamed |= reader.encoder.map(|mut encoder| encoder.flush()).is_some();
            states.extend(reader.state.and_then(|state| Some(*state.downcast().ok()?)));
        }
        let shown = self.guarded(|| {
            let table = self.analyzer.end(label.dispatch, label.kernel, states);
            if !self.has_rows.fetch_or(streamed, Relaxed) {
                table.rows(&mut |_| self.has_rows.store(true, Relaxed));
            }
            let shown = self.write(&label, &table);
            if let Some(summarize) = self.summarize.filter(|_| is_probed) {
                summarize(&mut lock(summary), kernel, &label, table);
            }
            shown
        });
        if shown.is_none() {
            add_gap(&mut label, Gap::Incomplete(format!("{} failed", self.analyzer.name())));
        }

        if let Output::Rows(output) = &self.output {
            // Rows that were written while the dispatch ran knew only of the gaps that the user chose.
            let shown = shown == Some(true) || streamed && label.gaps.iter().all(Gap::is_chosen);
            let is_said = label.gaps.is_empty() || shown && output.rows_show_gaps();
            if !is_said {
                output.mark(&label);
            }
            output.end_dispatch();
        }
    }

    fn status(&self) -> Status<'_> {
        match self.failure.get() {
            Some(reason) => Status::Failed(reason),
            None if self.has_rows.load(Relaxed) => Status::HasRows,
            None => Status::Empty(self.analyzer.name()),
        }
    }

    fn is_text_on_console(&self) -> bool {
        match &self.output {
            Output::Rows(_) | Output::None => false,
            Output::Pieces { destination, is_text, .. } | Output::Summary { destination, is_text, .. } => {
                *is_text && destination.is_console()
            }
        }
    }

    fn close(&self, run: &Run) -> Vec<Closed> {
        let (destination, is_text, mut further) = match &self.output {
            Output::None => return Vec::new(),
            Output::Rows(output) => return vec![output.close(&run.coverage.text())],
            Output::Pieces { destination, is_text, .. } => (destination, *is_text, Vec::new()),
            Output::Summary { destination, render, is_text } => {
                let further = catch_unwind(AssertUnwindSafe(|| render(run, destination))).unwrap_or_else(|_| {
                    destination.fail(std::io::Error::other("the report could not be made"));
                    Vec::new()
                });
                (destination, *is_text, further)
            }
        };
        if is_text && (run.console_coverage || !destination.is_console()) {
            destination.write(format!("\n{}", run.coverage.text()).as_bytes());
        }
        further.insert(0, destination.close());
        further
    }
}
