//! BasicBlockAnalysis as AMD's text, as AMD's CSV and as AMD's lines of JSON.

use std::io::{self, Write};

use omniprobe_analyzers::blocks::{BlockSummary, BlockTable, Unit, UnitId};
use omniprobe_analyzers::instance::Instance;
use omniprobe_analyzers::section::Subject;
use omniprobe_analyzers::words::{count, file_name, percent, short_name, tick_name};
use omniprobe_transport::Kernel;
use serde_json::{Value, json};

use super::pieces::{json_output, labelled, summary, text_output};
use crate::destination::Framing;
use crate::error::SetupError;
use crate::format::grid::Grid;
use crate::format::label::Label;
use crate::format::origin;
use crate::format::output::{Output, Place};
use crate::format::run::Run;
use crate::format::table::{Dialect, Layout, Lines, values};
use crate::format::text::{SOURCE_CHARS, Style, say};

const HOTTEST_PER_DISPATCH: usize = 10;

pub(super) fn text(place: &Place, _: &Instance) -> Result<Output, SetupError> {
    text_output(place, dispatch_text, run_text)
}

pub(super) fn json(place: &Place, _: &Instance) -> Result<Output, SetupError> {
    json_output(place, Framing::default(), dispatch_json)
}

/// AMD's seven columns under their names, and then ours.
pub(super) fn csv(place: &Place, instance: &Instance) -> Result<Output, SetupError> {
    const AMD: [(&str, &str); 7] = [
        ("start_line", "Start Line"),
        ("end_line", "End Line"),
        ("duration", "Duration"),
        ("file", "FileName"),
        ("branchiness", "Branchiness"),
        ("overhead", "Overhead"),
        ("count", "Count"),
    ];
    let mut layout = Layout::plain(instance);
    layout.fields.sort_by_key(|field| AMD.iter().position(|&(ours, _)| ours == field.name).unwrap_or(AMD.len()));
    layout.fields.iter_mut().zip(AMD).for_each(|(field, (_, theirs))| field.name = theirs.into());
    Ok(Output::Rows(Box::new(Lines::open(place, Dialect::CSV, layout)?)))
}

fn dispatch_text(label: &Label, table: &BlockTable) -> String {
    report(label.kernel, label.dispatch.id, &label.notes(), table, HOTTEST_PER_DISPATCH)
}

fn run_text(run: &Run, style: Style) -> String {
    let summary: &BlockSummary = summary(run);
    let of_kernel = |it: &Subject| {
        let notes = [run.notes(it), origin::lines(run.launches, it.kernel, style.origins())].concat();
        Some(report(it.kernel, it.first_dispatch, &notes, summary.table(it)?, style.top))
    };
    let out: String = run.kernels.iter().filter_map(of_kernel).collect();
    if out.is_empty() { "BasicBlockAnalysis has nothing to report: no blocks were recorded\n".into() } else { out }
}

/// AMD's table in the order of the source, and then the hottest blocks.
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
    for (row, share) in table.hottest().into_iter().take(top) {
        let (location, sources) = (&row.site.location, &kernel.sources);
        let source =
            sources.after_label(location).or_else(|| sources.code(location).map(Into::into)).unwrap_or_default();
        let durations = row.executions.durations.five_figures().map(|it| it.map_or("-".into(), |it| it.to_string()));
        let first = [percent(share), row.block().index.to_string(), row.executions.count.to_string()];
        let last = [percent(table.branchiness([row])), row.lines(), source.trim().chars().take(SOURCE_CHARS).collect()];
        grid.push(first.into_iter().chain(durations).chain(last));
    }
    grid.take()
}

/// A line on where the waves ran, and then a line for each block.
fn dispatch_json(label: &Label, table: &BlockTable, out: &mut dyn Write) -> io::Result<()> {
    let (name, id) = (label.kernel.display_name(), label.dispatch.id);
    let mut placement = json!({ "kernel": name, "dispatch": id, "resources": resources(table) });
    if table.omits_workgroups {
        placement["omits_workgroups"] = true.into();
    }
    writeln!(out, "{}", labelled(label, placement))?;
    let kernel_branchiness = table.branchiness(&table.rows);
    for (row, share) in table.shares() {
        let [min, p50, p90, p99, max] = row.executions.durations.five_figures();
        let block = json!({
            "kernel": name,
            "kernel_file_name": file_name(&row.site.location),
            "block_duration": row.duration(),
            "block_end_line": row.block().end_line,
            "block_start_line": row.site.location.line,
            "dispatch_id": id,
            "block_branchiness": table.branchiness([row]),
            "block_count": row.executions.count,
            "block_overhead": share,
            "kernel_branchiness": kernel_branchiness,
            "instructions": Value::from_iter(row.instructions()),
            "function": row.site.location.function,
            "block": row.block().index,
            "durations": {
                "unit": tick_name(label.kernel.gpu.clock),
                "includes_probe_time": table.includes_probe_time,
                "min": min, "p50": p50, "p90": p90, "p99": p99, "max": max,
            },
        });
        writeln!(out, "{}", labelled(label, block))?;
    }
    Ok(())
}

fn resources(table: &BlockTable) -> Value {
    type Units<'a> = [(&'a UnitId, &'a Unit)];
    let unit = |&(id, unit): &(&UnitId, &Unit)| {
        json!({
            format!("cu_{}", id.compute_unit): Value::from_iter(unit.workgroups.iter().map(|[x, y, z]| format!("({x},{y},{z})"))),
            "avg_wave_count": unit.listed_waves / unit.workgroups.len().max(1) as u64,
        })
    };
    let engine =
        |units: &Units| json!({ format!("se_{}", units[0].0.shader_engine): Value::from_iter(units.iter().map(unit)) });
    let xcc = |units: &Units| {
        let engines = units.chunk_by(|a, b| a.0.shader_engine == b.0.shader_engine);
        json!({ format!("xcc_{}", units[0].0.xcc): Value::from_iter(engines.map(engine)) })
    };
    Vec::from_iter(&table.units).chunk_by(|a, b| a.0.xcc == b.0.xcc).map(xcc).collect()
}
