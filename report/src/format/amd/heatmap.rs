//! Heatmap as AMD's text and as AMD's lines of JSON.

use std::io::{self, Write};

use omniprobe_analyzers::heatmap::{HeatSummary, HeatTable, Intervals};
use omniprobe_analyzers::instance::Instance;
use omniprobe_analyzers::section::Subject;
use omniprobe_analyzers::words::{file_name, short_name};
use serde_json::json;

use super::pieces::{json_output, labelled, summary, text_output};
use crate::destination::Framing;
use crate::error::SetupError;
use crate::format::label::Label;
use crate::format::origin;
use crate::format::output::{Output, Place};
use crate::format::run::Run;
use crate::format::text::{self, Style, say};

pub(super) fn text(place: &Place, _: &Instance) -> Result<Output, SetupError> {
    text_output(place, dispatch_text, run_text)
}

pub(super) fn json(place: &Place, _: &Instance) -> Result<Output, SetupError> {
    json_output(place, Framing::default(), dispatch_json)
}

fn dispatch_text(label: &Label, table: &HeatTable) -> String {
    report(&label.kernel.display_name(), label.dispatch.id, &label.notes(), table)
}

fn run_text(run: &Run, style: Style) -> String {
    let summary: &HeatSummary = summary(run);
    let of_kernel = |kernel: &Subject| {
        let notes = [run.notes(kernel), origin::lines(run.launches, kernel.kernel, style.origins())].concat();
        Some(report(&kernel.kernel.display_name(), kernel.first_dispatch, &notes, summary.table(kernel)?))
    };
    let out: String = run.kernels.iter().filter_map(of_kernel).collect();
    if out.is_empty() {
        "Heatmap has nothing to report: no accesses to global memory were recorded\n".into()
    } else {
        out
    }
}

fn report(name: &str, dispatch: u64, notes: &[String], table: &HeatTable) -> String {
    let mut out = String::new();
    if !table.pages.is_empty() {
        say!(out, "memory heatmap report({}[{dispatch}])\n\tpage size = {}", short_name(name), table.page_bytes);
        for (&page, accesses) in &table.pages {
            say!(out, "\tpage[{page:#x}:{:x}] {} accesses", table.last_address(page), accesses.total());
        }
        out += &text::notes(&table.notes());
    }
    if let Some(Intervals { count, total, first_start, last_stop }) = table.intervals {
        let (average, span) = (total as f64 / count as f64, last_stop - first_start);
        let ratio = if total == 0 { 0.0 } else { span as f64 / average };
        say!(out, "time_interval report:\n\ttotal time for all {count} intervals: {total}");
        say!(out, "\taverage time per interval: {average:.2}\n\tfirst start: {first_start}\n\tlast stop: {last_stop}");
        say!(out, "\ttime from first start to last stop: {span}\t   ({ratio:.2} times the average interval time)");
        say!(out, "\tin {}[{dispatch}]", short_name(name));
    }
    if !out.is_empty() {
        notes.iter().for_each(|note| say!(out, "\t{note}"));
    }
    out
}

/// There can be millions of pages, so they are written one by one.
fn dispatch_json(label: &Label, table: &HeatTable, out: &mut dyn Write) -> io::Result<()> {
    write!(out, r#"{{"kernel":{},"dispatch_id":{},"pages":["#, json!(label.kernel.display_name()), label.dispatch.id)?;
    for (index, (&page, accesses)) in table.pages.iter().enumerate() {
        let (comma, last, accesses) = (if index > 0 { "," } else { "" }, table.last_address(page), accesses.total());
        write!(out, r#"{comma}{{"start_address":{page},"end_address":{last},"accesses":{accesses}}}"#)?;
    }
    out.write_all(b"]")?;
    let mut object = json!({});
    if !label.dispatch.allocations.is_empty() {
        let buffers = table.buffers.iter().map(|buffer| {
            json!({
                "name": buffer.name,
                "start_address": buffer.allocation.start,
                "bytes": buffer.allocation.bytes,
                "reads": buffer.accesses.reads(),
                "writes": buffer.accesses.writes(),
                "untouched_bytes": buffer.touched.untouched_bytes(),
                "untouched_resolution": buffer.touched.block_bytes(),
            })
        });
        object["buffers"] = buffers.collect();
        let strays = table.strays.iter().map(|stray| {
            json!({
                "file": file_name(&stray.site.location),
                "line": stray.site.location.line,
                "column": stray.site.location.column,
                "accesses": stray.accesses,
                "lowest_address": stray.lowest_address,
            })
        });
        object["outside_allocations"] = strays.collect();
    }
    if let Some(it) = table.intervals {
        object["time_intervals"] =
            json!({ "count": it.count, "total": it.total, "first_start": it.first_start, "last_stop": it.last_stop });
    }
    for (key, value) in labelled(label, object).as_object().into_iter().flatten() {
        write!(out, ",\"{key}\":{value}")?;
    }
    out.write_all(b"}\n")
}
