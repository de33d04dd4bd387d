//! The duration log. Its rows wait for the end of the run, when it is known whether they need to name their process.

use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use omniprobe_analyzers::ColumnKind::{self, Text, Unsigned};
use omniprobe_analyzers::Value;
use omniprobe_transport::{Clock, Dispatch, Process, Timing};
use rustc_hash::FxHashMap;

use super::options::Options;
use super::plan;
use crate::destination::{Closed, Destination, Framing, Spool};
use crate::error::SetupError;
use crate::format::OutputFormat;
use crate::format::coverage::{CoverageReport, Kind};
use crate::format::table::{self, Dialect, Layout, Source, Syntax};
use crate::lock::{into_inner, lock};

/// AMD's columns, in which `dispatch` is the time of the launch, and then ours.
const COLUMNS: [(&str, ColumnKind); 9] = [
    ("kernel", Text),
    ("dispatch", Unsigned),
    ("startNs", Unsigned),
    ("endNs", Unsigned),
    ("host", Text),
    ("rank", Unsigned),
    ("pid", Unsigned),
    ("dispatch_id", Unsigned),
    ("variant", Text),
];
const AMD_COLUMNS: usize = 4;
const WITH_PROCESS: usize = 7;

/// A display name, a variant and a process.
type Launcher = (String, Option<String>, Arc<Process>);

pub(crate) struct DurationLog {
    syntax: Syntax,
    destination: Arc<Destination>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    launchers: FxHashMap<Launcher, u64>,
    /// Five words a row: the launcher's number, the dispatch id and the three times.
    spool: Spool,
    rows: u64,
    counts_instructions: bool,
}

/// As text, the log is CSV. `None` for a format that cannot hold it.
fn syntax(format: OutputFormat) -> Option<Syntax> {
    if format == OutputFormat::TEXT { Some(Syntax::Lines(Dialect::CSV.as_text())) } else { format.table_syntax() }
}

/// The first `columns` of [`COLUMNS`].
fn layout(columns: usize) -> Layout {
    let mut layout = Layout::of_columns(&COLUMNS[..columns]);
    layout.fields[0].source = Source::Quoted(0);
    layout
}

impl DurationLog {
    pub fn open(format: OutputFormat, options: &Options) -> Result<Self, SetupError> {
        let Some(syntax) = syntax(format) else {
            let choices = OutputFormat::all().iter().copied().filter(|&other| self::syntax(other).is_some());
            return Err(plan::no_such_format("the duration log", format, choices));
        };
        plan::check_location(format, options, 1)?;
        // A file that is appended to has its header checked at the start.
        let header = match syntax {
            Syntax::Lines(dialect) if options.append => dialect.header(&layout(AMD_COLUMNS)),
            _ => Vec::new(),
        };
        let destination = Arc::new(plan::place(options).open(Framing { header, ..Framing::default() })?);
        Ok(Self { syntax, destination, state: Mutex::default() })
    }

    pub fn add(&self, dispatch: &Dispatch, timing: Timing) {
        let launcher = (dispatch.kernel.display_name(), dispatch.kernel.variant.clone(), dispatch.process.clone());
        let mut state = lock(&self.state);
        let next = state.launchers.len() as u64;
        let number = *state.launchers.entry(launcher).or_insert(next);
        let words = [number, dispatch.id, timing.launched, timing.start, timing.end].map(u64::to_le_bytes);
        if let Err(error) = state.spool.push(words.as_flattened()) {
            self.destination.fail(error);
        }
        state.rows += 1;
        state.counts_instructions |= dispatch.kernel.gpu.clock == Clock::Instructions;
    }

    pub fn rows(&self) -> u64 {
        lock(&self.state).rows
    }

    pub fn counts_instructions(&self) -> bool {
        lock(&self.state).counts_instructions
    }

    /// Whether there are several processes, and the header of a file that is appended to has no columns for them.
    pub fn mixes_processes(&self) -> bool {
        self.destination.has_header() && lock(&self.state).has_several_processes()
    }

    pub fn close(self, coverage: &CoverageReport) -> Closed {
        let (state, has_fixed_columns) = (into_inner(self.state), self.destination.has_header());
        let columns = match self.syntax {
            Syntax::Lines(dialect) if dialect.is_csv && state.has_several_processes() && !has_fixed_columns => {
                WITH_PROCESS
            }
            Syntax::Lines(dialect) if dialect.is_csv => AMD_COLUMNS,
            _ => COLUMNS.len(),
        };
        table::write(self.destination.clone(), self.syntax, layout(columns), coverage, |rows| {
            state.for_each_row(&mut *rows).unwrap_or_else(|error| self.destination.fail(error));
            for loss in coverage.remarks.iter().filter(|remark| remark.kind == Kind::Loss) {
                rows(&loss_row(&loss.text));
            }
        })
    }
}

/// The log has no column for coverage, so a loss stands in the place of a kernel, and takes no time.
fn loss_row(loss: &str) -> [Value<'static>; COLUMNS.len()] {
    let mut row =
        COLUMNS.map(|(name, kind)| if kind == Unsigned && name != "rank" { 0u64.into() } else { Value::Null });
    row[0] = format!("COVERAGE: {loss}").into();
    row
}

impl State {
    fn has_several_processes(&self) -> bool {
        let mut processes = self.launchers.keys().map(|(.., process)| process);
        let first = processes.next();
        processes.any(|process| Some(process) != first)
    }

    fn for_each_row(self, mut take: impl FnMut(&[Value])) -> io::Result<()> {
        let launchers: FxHashMap<u64, Launcher> = self.launchers.into_iter().map(|(it, number)| (number, it)).collect();
        let mut reader = self.spool.into_reader()?;
        for _ in 0..self.rows {
            let mut words = [[0; 8]; 5];
            reader.read_exact(words.as_flattened_mut())?;
            let [number, id, launched, start, end] = words.map(u64::from_le_bytes);
            let (name, variant, process) = launchers.get(&number).ok_or(io::ErrorKind::InvalidData)?;
            take(&[
                name.as_str().into(),
                launched.into(),
                start.into(),
                end.into(),
                process.host.as_str().into(),
                process.rank.into(),
                process.pid.into(),
                id.into(),
                variant.as_deref().into(),
            ]);
        }
        Ok(())
    }
}
