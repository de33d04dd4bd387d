//! BasicBlockAnalysis as text: AMD's table in the order of the source, then the hottest blocks.

use omniprobe_analyzers::blocks::{BlockRow, BlockTable};
use omniprobe_transport::text::printable;
use omniprobe_transport::{Clock, Kernel};

use super::{Grid, Page, count, dispatch_notes, file_name, percent, say, short_name};
use crate::label::Label;
use crate::rows::values;

const HOTTEST_PER_DISPATCH: usize = 10;
const SOURCE_CHARS: usize = 60;

pub(crate) fn dispatch(label: &Label, table: &BlockTable) -> String {
    report(label.kernel, label.dispatch.id, &dispatch_notes(label), table, HOTTEST_PER_DISPATCH)
}

pub(crate) fn run(page: &Page) -> String {
    let reports = page.kernels().into_iter().filter_map(|kernel| {
        Some(report(&kernel.kernel, kernel.first_dispatch, &page.notes(kernel), kernel.blocks.as_ref()?, page.top))
    });
    let out: String = reports.collect();
    if out.is_empty() { "BasicBlockAnalysis has nothing to report: no blocks were recorded\n".into() } else { out }
}

/// What a block's duration counts.
pub(crate) fn tick_name(clock: Clock) -> &'static str {
    if clock == Clock::Instructions { "instructions" } else { "cycles" }
}

/// `k.hip:10-14`, without the folder.
pub(crate) fn lines(row: &BlockRow) -> String {
    let (location, end) = (&row.site.location, row.block().end_line);
    let file = printable(file_name(location).rsplit('/').next().unwrap_or_default());
    if end > location.line { format!("{file}:{}-{end}", location.line) } else { format!("{file}:{}", location.line) }
}

fn report(kernel: &Kernel, dispatch: u64, notes: &[String], table: &BlockTable, top: usize) -> String {
    let mut out = format!("\nKernel: {}\nDispatch: {dispatch}\n", short_name(&kernel.display_name()));
    if table.rows.is_empty() {
        say!(out, "No blocks were recorded");
    } else {
        say!(out, "Branchiness: {:.6}", table.branchiness(&table.rows));
        say!(out, "Start Line, End Line, Duration, FileName, Branchiness, Overhead, Count");
        for (row, share) in table.shares() {
            let mut file = Vec::new();
            values::csv_text(&mut file, file_name(&row.site.location), false, true);
            let (start, end, file) = (row.site.location.line, row.block().end_line, String::from_utf8_lossy(&file));
            let (duration, idle, count) = (row.duration(), table.branchiness([row]), row.executions.count);
            say!(out, "{start},{end},{duration},{file},{idle:.6},{share:.6},{count}");
        }
        say!(
            out,
            "\nHottest blocks, with {} per execution:\n{}",
            tick_name(kernel.gpu.clock),
            hottest(kernel, table, top)
        );
        let mut waves: Vec<u64> = table.units.values().map(|unit| unit.waves).collect();
        waves.sort_unstable();
        if let (Some(least), Some(most)) = (waves.first(), waves.last()) {
            let (units, median) = (count(waves.len() as u64, "compute unit"), waves[waves.len() / 2]);
            say!(out, "Waves on each of {units}: least {least}, median {median}, most {most}");
        }
    }
    notes.iter().for_each(|note| say!(out, "{note}"));
    out
}

fn hottest(kernel: &Kernel, table: &BlockTable, top: usize) -> String {
    let numbers = ["share", "block", "count", "min", "p50", "p90", "p99", "max", "idle lanes"].map(|name| (name, true));
    let mut grid = Grid::new(numbers.into_iter().chain([("lines", false), ("", false)]));
    let mut rows: Vec<_> = table.shares().collect();
    rows.sort_by_key(|(row, _)| std::cmp::Reverse(row.duration()));
    for &(row, share) in rows.iter().take(top) {
        let source = kernel.sources.line(&row.site.location.file, row.site.location.line).unwrap_or_default();
        let durations = row.executions.durations.five_figures().map(|it| it.map_or("-".into(), |it| it.to_string()));
        let first = [percent(share), row.block().index.to_string(), row.executions.count.to_string()];
        let last = [percent(table.branchiness([row])), lines(row), source.trim().chars().take(SOURCE_CHARS).collect()];
        grid.push(first.into_iter().chain(durations).chain(last));
    }
    grid.take()
}
