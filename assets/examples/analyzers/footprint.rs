//! A program with an analyzer of its own, which counts the distinct 4 KiB pages that each dispatch touches.
//!
//!     omniprobe --record run.trace -- ./app
//!     cargo run -p omniprobe --example footprint -- run.trace footprint.csv

use std::collections::HashSet;
use std::error::Error;
use std::fs::File;
use std::process::ExitCode;

use omniprobe_analyzers::{Analyzer, Column, ColumnKind, Rows, Value};
use omniprobe_report::{Options, Selected, Session};
use omniprobe_transport::trace::Trace;
use omniprobe_transport::{Batch, Dispatch, Kernel, Needs, Probes, Record, Space};

struct Footprint;

impl Analyzer for Footprint {
    type State = HashSet<u64>;
    type Table = Vec<Vec<Value<'static>>>;

    fn name(&self) -> &str {
        "Footprint"
    }

    fn columns(&self) -> Vec<Column> {
        vec![Column::new("pages", ColumnKind::Unsigned)]
    }

    fn needs(&self) -> Needs {
        Needs { probes: Probes::ACCESSES, every_access: true, file_order: false }
    }

    fn begin(&self, _: &Dispatch) -> Self::State {
        HashSet::new()
    }

    fn read(&self, pages: &mut Self::State, batch: Batch, _: &mut Rows) {
        for record in batch.records() {
            if let Record::Access(access) = record
                && access.space == Space::Global
            {
                pages.extend(access.active().map(|(_, address)| address / 4096));
            }
        }
    }

    fn end(&self, _: &Dispatch, _: &Kernel, states: Vec<Self::State>) -> Self::Table {
        let pages: HashSet<u64> = states.into_iter().flatten().collect();
        vec![vec![Value::Unsigned(pages.len() as u64)]]
    }
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let trace = Trace::open(File::open(arguments.next().ok_or("usage: footprint TRACE [OUTPUT]")?)?)?;
    let options = Options { location: arguments.next().map(Into::into), ..Options::default() };
    let session = Session::open(&options, vec![Selected::custom(Footprint)])?;
    let coverage = trace.replay(&session, std::thread::available_parallelism()?.get());
    Ok(session.finish(&coverage).exit_code().into())
}
