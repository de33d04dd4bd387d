//! The duration log. Its rows wait for the end of the run, when it is known whether they need to name their process.

use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use omniprobe_analyzers::ColumnKind::{self, Text, Unsigned};
use omniprobe_analyzers::Value;
use omniprobe_transport::{Clock, Dispatch, Process, Timing};
use rustc_hash::FxHashMap;

use crate::destination::{Closed, Destination, Framing, Spool};
use crate::options::Place;
use crate::rows::{ParquetFile, values};
use crate::session::lock;
use crate::{Format, OpenError};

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
    format: Format,
    destination: Arc<Destination>,
    /// An earlier run's file fixes the columns.
    appends: bool,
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

fn header(columns: usize) -> Vec<u8> {
    (COLUMNS[..columns].iter().map(|column| column.0).collect::<Vec<_>>().join(",") + "\n").into()
}

impl DurationLog {
    pub fn open(place: &Place) -> Result<Self, OpenError> {
        let appends = place.options.append && matches!(place.format, Format::Text | Format::Csv);
        let framing = Framing { header: if appends { header(AMD_COLUMNS) } else { Vec::new() }, ..Framing::default() };
        Ok(Self { format: place.format, destination: Arc::new(place.open(framing)?), appends, state: Mutex::default() })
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

    pub fn close(self, coverage: &str) -> Closed {
        let state = std::mem::take(&mut *lock(&self.state));
        let mut processes = state.launchers.keys().map(|launcher| &launcher.2);
        let first = processes.next();
        let several_processes = processes.any(|process| Some(process) != first);
        let columns = if several_processes { WITH_PROCESS } else { AMD_COLUMNS };

        let parquet = ParquetFile::new(self.destination.clone(), COLUMNS.into_iter());
        let mut lines = Vec::new();
        if matches!(self.format, Format::Text | Format::Csv) && !self.appends {
            lines = header(columns);
        }
        let for_eyes = self.format == Format::Text || self.destination.is_terminal();
        let written = state.for_each_row(|row| {
            match self.format {
                Format::Parquet => parquet.push(row.iter()),
                Format::Json => values::json_line(&mut lines, COLUMNS.iter().map(|column| column.0), row),
                _ => csv_line(&mut lines, &row[..columns], for_eyes),
            }
            if lines.len() >= 1 << 16 {
                self.destination.write(&std::mem::take(&mut lines));
            }
        });
        written.unwrap_or_else(|error| self.destination.fail(error));
        self.destination.write(&lines);
        if self.format == Format::Parquet { parquet.close(coverage) } else { self.destination.close() }
    }
}

impl State {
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

fn csv_line(out: &mut Vec<u8>, row: &[Value], for_eyes: bool) {
    for (index, value) in row.iter().enumerate() {
        match value {
            Value::Text(name) if index == 0 => values::csv_text(out, name, true, for_eyes),
            _ => values::csv(out, value, for_eyes),
        }
        out.push(if index + 1 == row.len() { b'\n' } else { b',' });
    }
}
