//! One analyzer and its output. A job survives its analyzer's panic.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use omniprobe_analyzers::instance::{AnalyzerSummary, AnyAnalyzer, AnyState, AnyTable, Hold, Instance};
use omniprobe_analyzers::summary::{Gap, Omission, Summary};
use omniprobe_analyzers::{Column, ColumnKind, Value};
use omniprobe_transport::{Batch, Dispatch, Kernel, Needs, Probes, Provenance};

use crate::destination::Closed;
use crate::format::{Encoder, Label, Output, Run, advice, text};
use crate::lock::{into_inner, lock};
use crate::shape_times::ShapeTimes;

pub(super) struct Job {
    analyzer: Box<dyn AnyAnalyzer>,
    pub needs: Needs,
    columns: Vec<Column>,
    summary: Option<Mutex<AnalyzerSummary>>,
    output: Output,
    rank: usize,
    /// After a panic the analyzer is not called again.
    failure: OnceLock<String>,
    has_rows: AtomicBool,
    hold: Option<Hold>,
    held: Mutex<Vec<Held>>,
}

/// A table that waits for the times of the run, with what its [`Label`] is made of.
struct Held {
    table: Box<dyn AnyTable + Send>,
    running: Running,
    kernel: Arc<Kernel>,
    omissions: Vec<Omission>,
    /// The index of its kernel in the run's summary.
    index: usize,
}

/// One thread's state for one dispatch in one job.
#[derive(Default)]
pub(super) struct JobReader {
    state: Option<AnyState>,
    encoder: Option<Box<dyn Encoder>>,
    /// Whether the analyzer has handed over a row while reading.
    streamed: bool,
}

/// A dispatch that has not ended yet.
pub(super) struct Running {
    pub dispatch: Arc<Dispatch>,
    pub provenance: Arc<Provenance>,
    pub later_process: bool,
}

impl Running {
    fn label(&self) -> Label<'_> {
        let Self { dispatch, provenance, later_process } = self;
        let omissions = Omission::of_launch(dispatch, None, provenance);
        Label { dispatch, kernel: &dispatch.kernel, provenance, omissions, later_process: *later_process }
    }
}

/// A job whose run has ended, and whose output is still open.
pub(super) struct EndedJob {
    pub name: String,
    pub summary: Option<AnalyzerSummary>,
    /// Its place among analyzers that share an output.
    pub rank: usize,
    /// Why the analyzer stopped, if it did.
    pub failure: Option<String>,
    /// Whether it made any row in the whole run.
    pub has_rows: bool,
    /// Whether its analyzer estimates time. Its text then has the kernels' times and the coverage in its own way.
    pub estimates: bool,
    output: Output,
}

impl Job {
    pub fn new(Instance { analyzer, summary, hold, .. }: Instance, output: Output, rank: usize) -> Self {
        Self {
            needs: analyzer.needs(),
            columns: analyzer.columns(),
            analyzer,
            summary: summary.map(Mutex::new),
            output,
            rank,
            failure: OnceLock::new(),
            has_rows: AtomicBool::new(false),
            hold,
            held: Mutex::default(),
        }
    }

    pub fn estimates(&self) -> bool {
        self.hold.is_some()
    }

    pub fn read(&self, reader: &mut JobReader, running: &Running, batch: Batch) {
        let dispatch = &*running.dispatch;
        if !self.is_probed(dispatch) {
            return;
        }
        // What was probed for another analyzer's sake must not change this one's results.
        let has_other_records =
            dispatch.probes.contains(Probes::SCRATCH) && !self.needs.probes.contains(Probes::SCRATCH);
        let own_words = has_other_records.then(|| batch.without_scratch()).flatten();
        let batch = Batch { words: own_words.as_deref().unwrap_or(batch.words), ..batch };
        let JobReader { state, encoder, streamed } = reader;
        self.guarded(|| {
            let state = state.get_or_insert_with(|| self.analyzer.begin_launch(dispatch, &running.provenance));
            self.analyzer.read(state, batch, &mut |row| {
                *streamed = true;
                let Output::Rows(output) = &self.output else { return };
                self.check(row);
                encoder.get_or_insert_with(|| output.encoder(&running.label())).push(row);
            });
        });
    }

    /// `kernel` is the index of the dispatch's kernel in `run`. Gives the dispatch's waste, if the analyzer counts any.
    pub fn end(&self, label: &Label, readers: Vec<JobReader>, run: &Mutex<Summary>, kernel: usize) -> u64 {
        let (mut label, mut waste) = (label.clone(), 0);
        let add_gap = |label: &mut Label, gap: Gap| {
            lock(run).kernels[kernel].add_gap(gap.clone());
            label.omissions.insert(0, gap.into());
        };
        let is_probed = self.is_probed(label.dispatch);
        if !is_probed {
            add_gap(&mut label, Gap::Unprobed(self.analyzer.name().into()));
        }

        let (mut states, mut streamed) = (Vec::new(), false);
        for reader in readers {
            if let Some(mut encoder) = reader.encoder {
                encoder.flush();
            }
            streamed |= reader.streamed;
            states.extend(reader.state);
        }
        let shown = self.guarded(|| {
            let table = self.analyzer.end_launch(label.dispatch, label.kernel, label.provenance, states);
            if let Some(hold) = self.hold {
                self.has_rows.fetch_or(is_probed, Relaxed);
                lock(&self.held).extend(is_probed.then(|| Held::new(hold(table), &label, kernel)));
                return is_probed;
            }
            if !self.has_rows.fetch_or(streamed, Relaxed) {
                table.rows(&mut |_| self.has_rows.store(true, Relaxed));
            }
            let shown = self.write(&label, &*table);
            if let Some(summary) = self.summary.as_ref().filter(|_| is_probed) {
                lock(summary).add(kernel, label.dispatch, &*table);
                let figures = lock(summary).variant_figures(&*table);
                if let Some(figures) = figures {
                    lock(run).variants.add_figures(label.dispatch, figures, !label.omissions.is_empty());
                    waste = figures.waste();
                }
            }
            shown
        });
        if shown.is_none() {
            add_gap(&mut label, Gap::Incomplete(format!("{} failed", self.analyzer.name())));
        }

        if let Output::Rows(output) = &self.output {
            // Rows that were written while the dispatch ran have only the omissions that were known at its start.
            let shown = shown == Some(true)
                || streamed && label.omissions == Omission::of_launch(label.dispatch, None, label.provenance);
            let is_said = label.omissions.is_empty() || shown && output.rows_show_gaps();
            if !is_said {
                output.mark(&label);
            }
            output.end_dispatch();
        } else if let (Output::Pieces { destination, render, is_text: false }, None) = (&self.output, shown) {
            destination.write_with(|out| render(&label, None, out));
        }
        waste
    }

    /// Gives the tables that were held their times, and writes them.
    pub fn release(&self, times: &ShapeTimes) {
        let mut held = std::mem::take(&mut *lock(&self.held));
        held.sort_by_key(|it| (it.running.dispatch.process.pid, it.running.dispatch.id));
        for Held { mut table, running, kernel, omissions, index } in held {
            self.guarded(|| {
                table.take_time(times.of(&running.dispatch));
                self.write(&Label { kernel: &kernel, omissions, ..running.label() }, &*table);
                self.summary.as_ref().inspect(|summary| lock(summary).add(index, &running.dispatch, &*table));
            });
        }
    }

    pub fn into_ended(self) -> EndedJob {
        EndedJob {
            name: self.analyzer.name().into(),
            summary: self.summary.map(into_inner),
            rank: self.rank,
            failure: self.failure.into_inner(),
            has_rows: self.has_rows.into_inner(),
            estimates: self.hold.is_some(),
            output: self.output,
        }
    }

    /// `None` if the analyzer panics, or has done so before.
    fn guarded<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        if self.failure.get().is_some() {
            return None;
        }
        guarded(self.analyzer.name(), work).map_err(|failure| self.failure.set(failure)).ok()
    }

    fn is_probed(&self, dispatch: &Dispatch) -> bool {
        dispatch.probes & self.needs.probes != Probes::NONE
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

    /// Writes the dispatch's table, and tells whether the output now shows the dispatch.
    fn write(&self, label: &Label, table: &dyn AnyTable) -> bool {
        match &self.output {
            Output::Rows(output) => {
                let mut encoder = None;
                table.rows(&mut |row| {
                    self.check(row);
                    encoder.get_or_insert_with(|| output.encoder(label)).push(row);
                });
                let Some(mut encoder) = encoder else { return false };
                encoder.flush();
            }
            Output::Pieces { destination, render, .. } => destination.write_with(|out| render(label, Some(table), out)),
            Output::Report { .. } | Output::Shared => {}
        }
        true
    }
}

impl Held {
    fn new(table: Box<dyn AnyTable + Send>, label: &Label, index: usize) -> Self {
        // The lists of sites and allocations are shared, and the rest of each is small.
        let (dispatch, provenance) = (label.dispatch.clone().into(), label.provenance.clone().into());
        let is_described = std::ptr::eq(label.kernel, &*label.dispatch.kernel);
        let kernel = if is_described { label.dispatch.kernel.clone() } else { label.kernel.clone().into() };
        let running = Running { dispatch, provenance, later_process: label.later_process };
        Self { table, running, kernel, omissions: label.omissions.clone(), index }
    }
}

/// Runs an analyzer's code, and turns its panic into a line for the user.
pub(super) fn guarded<T>(analyzer: &str, work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic: Box<dyn Any + Send>| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        format!("{analyzer} failed: {}", message.unwrap_or("it panicked"))
    })
}

impl EndedJob {
    /// Whether another job's output shows this one's summary.
    pub fn is_shared(&self) -> bool {
        matches!(self.output, Output::Shared)
    }

    pub fn is_text_on_console(&self) -> bool {
        match &self.output {
            Output::Rows(_) | Output::Shared => false,
            Output::Pieces { destination, is_text, .. } | Output::Report { destination, is_text, .. } => {
                *is_text && destination.is_console()
            }
        }
    }

    /// Writes a row without figures for what the run lacks outside any dispatch. Reports say it with their coverage.
    pub fn mark(&self, label: &Label) {
        match &self.output {
            Output::Rows(output) => output.mark(label),
            Output::Pieces { destination, render, is_text: false } => {
                destination.write_with(|out| render(label, None, out))
            }
            Output::Pieces { .. } | Output::Report { .. } | Output::Shared => {}
        }
    }

    /// Text ends with the coverage. Of several texts on the console, only the last one does.
    pub fn close(&self, run: &Run, is_last_on_console: bool) -> Vec<Closed> {
        let (destination, is_text, mut files) = match &self.output {
            Output::Shared => return Vec::new(),
            Output::Rows(output) => return vec![output.close(run.coverage)],
            Output::Pieces { destination, is_text, .. } => (destination, *is_text, Vec::new()),
            Output::Report { destination, render, is_text } => {
                let further = guarded(&self.name, || render(run, destination)).unwrap_or_else(|_| {
                    destination.fail(std::io::Error::other("the report could not be made"));
                    Vec::new()
                });
                (destination, *is_text, further)
            }
        };
        if is_text && (is_last_on_console || !destination.is_console()) {
            let ending = if self.estimates { advice::ending } else { text::ending };
            destination.write(ending(run, destination.is_console()).as_bytes());
        }
        files.insert(0, destination.close());
        files
    }
}
