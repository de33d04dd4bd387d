//! Heatmap as text.

use omniprobe_analyzers::heatmap::{HeatTable, Intervals};
use omniprobe_transport::text::printable;

use super::{Page, count, dispatch_notes, percent, place, say, short_name};
use crate::label::Label;

pub(crate) fn dispatch(label: &Label, table: &HeatTable) -> String {
    report(&label.kernel.display_name(), label.dispatch.id, &dispatch_notes(label), table)
}

pub(crate) fn run(page: &Page) -> String {
    let reports = page.kernels().into_iter().filter_map(|kernel| {
        Some(report(&kernel.kernel.display_name(), kernel.first_dispatch, &page.notes(kernel), kernel.heat.as_ref()?))
    });
    let out: String = reports.collect();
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
        buffers(&mut out, table);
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

pub(crate) fn buffers(out: &mut String, table: &HeatTable) {
    for buffer in &table.buffers {
        let (bytes, untouched) = (buffer.allocation.bytes, buffer.touched.untouched_bytes());
        let share = percent(untouched as f64 / bytes as f64);
        let unused = match (untouched, buffer.touched.block_bytes()) {
            (0, 1) => "every byte touched".into(),
            (0, block) => format!("every block of {block} bytes touched"),
            (_, block) if block == 1 || untouched == bytes => format!("{untouched} bytes never touched ({share})"),
            (_, block) => format!("at least {untouched} bytes never touched ({share}, in blocks of {block})"),
        };
        let (reads, writes) = (count(buffer.accesses.reads(), "read"), count(buffer.accesses.writes(), "write"));
        say!(out, "\tbuffer {}, {bytes} bytes: {reads}, {writes}, {unused}", printable(&buffer.name));
    }
    if table.omits_buffers {
        say!(out, "\tfurther buffers are not listed; --per-dispatch lists them all");
    }
    for stray in &table.strays {
        let near = stray.after.as_ref().filter(|(_, bytes, offset)| offset.saturating_sub(*bytes) < 1 << 20);
        let near =
            near.map(|(name, bytes, offset)| format!(", at offset {offset} of {} ({bytes} bytes)", printable(name)));
        let (accesses, place) = (count(stray.accesses, "access"), place(&stray.site.location));
        say!(
            out,
            "\t{accesses} outside every allocation at {place}, from {:#x}{}",
            stray.lowest_address,
            near.unwrap_or_default()
        );
    }
}
