//! Writes sums as a table that can be read again, or as text.

use std::sync::Arc;

use omniprobe_analyzers::ColumnKind::{self, Text, Unsigned};
use omniprobe_analyzers::summary::Omission;
use omniprobe_analyzers::{Value, kind_name, space_name};
use omniprobe_transport::text::printable;

use super::{KernelSums, Sums};
use crate::compare::single::{Single, WriteError};
use crate::format::coverage::CoverageReport;
use crate::format::grid::Grid;
use crate::format::table::{self, Layout};
use crate::format::text::say;
use crate::format::{Format, OutputFormat, hash_cell};

/// MemoryAnalysis's columns, with the number of dispatches in the place of the dispatch.
const COLUMNS: [(&str, ColumnKind); 19] = [
    ("kernel", Text),
    ("dispatches", Unsigned),
    ("file", Text),
    ("line", Unsigned),
    ("column", Unsigned),
    ("space", Text),
    ("kind", Text),
    ("bytes", Unsigned),
    ("executions", Unsigned),
    ("lines_needed", Unsigned),
    ("lines_used", Unsigned),
    ("bank_conflicts", Unsigned),
    ("function", Text),
    ("inlined_at", Text),
    ("variant", Text),
    ("coverage", Text),
    ("active_lanes", Unsigned),
    ("code_hash", Text),
    ("probing", Text),
];

impl Sums {
    /// The formats that [`Sums::write`] can write.
    pub const FORMATS: [Format; 4] = [Format::Text, Format::Csv, Format::Json, Format::Parquet];

    /// Writes a row for each kernel and site, and gives what to tell the user of the file.
    pub fn write(&self, output: Single) -> Result<Option<String>, WriteError> {
        let Single { format, destination } = output;
        let Some(syntax) = OutputFormat::from(format).table_syntax() else {
            destination.write(self.text().as_bytes());
            // The console has had these lines as messages.
            let remarks: String =
                self.notes().iter().chain(&self.losses()).map(|it| format!("{}\n", printable(it))).collect();
            if !destination.is_console() && !remarks.is_empty() {
                destination.write(format!("\n{remarks}").as_bytes());
            }
            return destination.close().map_err(WriteError);
        };
        let coverage = CoverageReport { remarks: self.notes.iter().cloned().collect() };
        table::write(Arc::new(destination), syntax, Layout::of_columns(&COLUMNS), &coverage, |rows| self.rows(rows))
            .map_err(WriteError)
    }

    fn rows(&self, mut take: impl FnMut(&[Value])) {
        let marker = |kernel: Value<'static>, dispatches, variant: Value<'static>, coverage: String| {
            let mut row = vec![Value::Null; COLUMNS.len()];
            for (name, value) in
                [("kernel", kernel), ("dispatches", dispatches), ("variant", variant), ("coverage", coverage.into())]
            {
                row[COLUMNS.iter().position(|column| column.0 == name).expect("the table has the column")] = value;
            }
            row
        };
        for (key, kernel) in &self.kernels {
            let coverage = coverage(kernel);
            if kernel.sites.is_empty() {
                take(&marker(key.name.clone().into(), kernel.dispatches.into(), key.variant.clone().into(), coverage));
                continue;
            }
            let hashes = Vec::from_iter(kernel.code_hashes.iter().copied().map(hash_cell)).join(" ");
            let probings = Vec::from_iter(kernel.probings.iter().map(String::as_str)).join(" ");
            for (site, sums) in &kernel.sites {
                let calls = site.inlined_at.iter().map(|call| format!("{}:{}:{}", call.file, call.line, call.column));
                take(&[
                    key.name.as_str().into(),
                    kernel.dispatches.into(),
                    site.location.file.as_str().into(),
                    site.location.line.into(),
                    site.location.column.into(),
                    space_name(site.space).into(),
                    kind_name(site.kind).into(),
                    site.bytes.into(),
                    sums.figures.executions.into(),
                    sums.figures.lines_needed.into(),
                    sums.figures.lines_used.into(),
                    sums.figures.bank_conflicts.into(),
                    site.location.function.as_str().into(),
                    calls.collect::<Vec<_>>().join(";").into(),
                    key.variant.as_str().into(),
                    coverage.as_str().into(),
                    sums.lanes.into(),
                    hashes.as_str().into(),
                    probings.as_str().into(),
                ]);
            }
        }
        self.losses.iter().for_each(|loss| take(&marker(Value::Null, Value::Null, Value::Null, loss.clone())));
    }

    /// A line for each kernel, the most wasteful first.
    fn text(&self) -> String {
        let mut kernels: Vec<_> = self.analysed().map(|(key, kernel)| (key, kernel, kernel.total())).collect();
        kernels.sort_by_key(|(.., total)| std::cmp::Reverse(total.waste()));
        let figures = ["dispatches", "executions", "lines needed", "lines used", "bank conflicts"];
        let mut grid = Grid::new(figures.map(|name| (name, true)).into_iter().chain([("kernel", false)]));
        let mut sums = [0u64; 5];
        for (key, kernel, total) in kernels {
            let row = [kernel.dispatches, total.executions, total.lines_needed, total.lines_used, total.bank_conflicts];
            sums = std::array::from_fn(|index| sums[index].saturating_add(row[index]));
            grid.push(row.iter().map(u64::to_string).chain([key.title()]));
        }
        grid.push(sums.iter().map(u64::to_string).chain(["total".into()]));
        let mut out = String::new();
        say!(out, "Memory analysis of {}\n", self.extent());
        out + &grid.take()
    }
}

fn coverage(kernel: &KernelSums) -> String {
    match kernel.gaps.is_empty() {
        true => Omission::to_cell(&[]),
        false => kernel.gaps.iter().map(|cell| cell.text.as_str()).collect::<Vec<_>>().join("; "),
    }
}
