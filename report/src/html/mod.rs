//! One HTML page of a whole run, which needs nothing but itself.
//!
//! It has an `overview` and a section for each `kernel`, of which the style sheet shows the one that the address names.
//! The script only draws the lanes of each `finding`, and filters the list of kernels. Each kernel has a share of a
//! budget of bytes, and says what it had to leave out.

mod finding;
mod kernel;
mod markup;
mod overview;
mod source;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use omniprobe_analyzers::model::Figures;
use omniprobe_analyzers::summary::KernelSummary;

use self::markup::{Html, grouped, html, left_out, share};
use crate::OpenError;
use crate::destination::Framing;
use crate::job::{Output, Render, Run};
use crate::options::Place;
use crate::text::{Page, short_name};

/// For the text of all the kernels' sections, and for all their heatmaps.
const TEXT_BYTES: usize = 6_000_000;
const PICTURE_BYTES: usize = 2_500_000;
const MAX_KERNELS: usize = 500;
const CHOOSE_KERNELS: &str = "-k chooses fewer kernels, which gives each more room.";

/// The first analyzer's output is the page. The others only add to the summary that it shows.
pub(crate) fn output<T>(place: &Place) -> Result<Output<T>, OpenError> {
    if place.waits {
        return Ok(Output::None);
    }
    let render: Render = Box::new(|run, destination| {
        destination.write(document(run).0.as_bytes());
        Vec::new()
    });
    Ok(Output::Summary { destination: place.open(Framing::default())?, render, is_text: false })
}

/// A kernel that has a section.
struct Entry<'a> {
    /// Its section's id is `k` and this.
    number: usize,
    kernel: &'a KernelSummary,
    name: String,
    notes: String,
    total: Figures,
    ticks: u64,
}

/// The most wasteful first.
fn entries<'a>(page: &Page<'a>) -> Vec<Entry<'a>> {
    let total = |kernel: &KernelSummary| kernel.memory.as_ref().map(|table| table.total()).unwrap_or_default();
    let ticks = |kernel: &KernelSummary| kernel.blocks.as_ref().map_or(0, |table| table.duration());
    let mut kernels = page.kernels();
    kernels.sort_by_cached_key(|kernel| Reverse((total(kernel).waste(), ticks(kernel))));
    let entry = |(number, kernel): (usize, &'a KernelSummary)| {
        let (name, notes) = (short_name(&kernel.kernel.name), page.notes(kernel).join("; "));
        Entry { number, kernel, name, notes, total: total(kernel), ticks: ticks(kernel) }
    };
    (1..).zip(kernels).take(MAX_KERNELS).map(entry).collect()
}

fn document(run: &Run) -> Html {
    let page = Page::plain(run.summary);
    let entries = entries(&page);
    let mut room = kernel::Room { text: TEXT_BYTES, pictures: PICTURE_BYTES, kernels: entries.len() };
    let sections: Html = entries.iter().map(|entry| kernel::section(&page, entry, &mut room)).collect();
    let program = run.summary.kernels.first().map_or("", |kernel| &kernel.process.program);
    let program = program.rsplit('/').next().unwrap_or_default();
    html!(
        "<!doctype html>\n<html lang=en><meta charset=utf-8>\n\
         <meta name=viewport content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; img-src data:; \
         style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n\
         <meta name=generator content=\"omniprobe {}\"><link rel=icon href=\"data:,\">\n\
         <title>Omniprobe {}</title>\n<style>\n{}</style>\n{}\n<main>{}\n{}</main>\n<script>\n{}</script>\n",
        env!("CARGO_PKG_VERSION"),
        program,
        Html(include_str!("page.css").into()),
        navigation(&entries, run.summary.kernels.len()),
        overview::section(&page, run, &entries, program),
        sections,
        Html(include_str!("page.js").into()),
    )
}

fn navigation(entries: &[Entry], kernels: usize) -> Html {
    let most = entries.first().map_or(0, |entry| entry.total.waste());
    let link = |entry: &Entry| {
        let waste = entry.total.waste();
        html!(
            "<a href=#k{} style=\"--w:{}%\" title=\"{} {}\"><span>{}</span><b>{}</b></a>",
            entry.number,
            (share(waste, most) * 100.0).ceil(),
            entry.name,
            entry.notes,
            entry.name.trim_start_matches("void "),
            if waste > 0 { grouped(waste) } else { String::new() },
        )
    };
    html!(
        "<nav><a class=home href=#overview>Omniprobe<small>Overview</small></a>\
         <input type=search placeholder=\"Filter kernels\" aria-label=\"Filter kernels\"><div>{}</div>{}</nav>",
        entries.iter().map(link).collect::<Html>(),
        left_out(kernels - entries.len(), "kernel", "-k chooses others."),
    )
}
