//! One HTML page of a whole run, which needs nothing but itself.
//!
//! It has an `overview` and a section for each `kernel`, of which the style sheet shows the one that the address names.
//! The scripts draw the lanes of each `finding`, sort and filter tables, and colour the `source`. Each kernel has a
//! share of a budget of bytes, and says what it had to leave out.

mod advice;
mod entry;
mod finding;
mod kernel;
mod launched;
mod listing;
mod markup;
mod overview;
mod picture;
mod source;
#[cfg(test)]
mod tests;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use omniprobe_analyzers::instance::Instance;
use omniprobe_analyzers::section::Hint;
use omniprobe_analyzers::words::{compact, count, duration};
use omniprobe_transport::text::printable;

use self::entry::Entry;
use self::markup::{class, clipped, left_out};
use super::output::{Definition, Output, Place, Shape};
use super::run::Run;
use crate::error::SetupError;
use crate::flags;

/// For the text of all the kernels' sections, and for all their pictures.
const TEXT_BYTES: usize = 6_000_000;
const PICTURE_BYTES: usize = 2_500_000;
/// As much of a kernel's whole name as the filter searches.
const FILTERED_CHARS: usize = 600;
const SCRIPT: &str =
    concat!("'use strict';\n", include_str!("lanes.js"), include_str!("tables.js"), include_str!("page.js"));
const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

pub(super) const FORMAT: Definition = Definition {
    other_endings: &["htm"],
    is_document: true,
    shape: Shape::OneFile,
    can_show: |instance| instance.summary.is_some(),
    configure: |settings, _| (settings.findings, settings.pictures, settings.first_rows) = (true, true, true),
    ..Definition::new("html", open)
};

fn open(place: &Place, _: &Instance) -> Result<Output, SetupError> {
    if place.waits { Ok(Output::Shared) } else { Output::document(place, document) }
}

fn document(run: &Run) -> String {
    let entries = entry::ranked(run);
    let mut room = kernel::Room { text: TEXT_BYTES, pictures: PICTURE_BYTES, kernels: entries.len() };
    let program = run.kernels.iter().min_by_key(|kernel| kernel.index).map_or("", |kernel| &kernel.process.program);
    let program = program.rsplit('/').next().unwrap_or_default();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            meta http-equiv="Content-Security-Policy" content=(POLICY);
            meta name="generator" content={ "omniprobe " (env!("CARGO_PKG_VERSION")) };
            link rel="icon" href="data:,";
            title { "Omniprobe " (printable(program)) @if run.coverage.has_failed() { " (incomplete)" } }
            style { (PreEscaped(include_str!("page.css"))) }
            (on_own_line(navigation(run, &entries)))
            main {
                (on_own_line(overview::section(run, &entries, program)))
                @for entry in &entries { (on_own_line(kernel::section(run, entry, &mut room))) }
            }
            dialog {}
            script { (PreEscaped(SCRIPT)) }
        }
    };
    page.into_string()
}

/// Also spells out control characters, which can only have come from users' text, since our markup has none.
fn on_own_line(markup: Markup) -> Markup {
    PreEscaped(format!("\n{}", printable(&markup.0)))
}

fn navigation(run: &Run, entries: &[Entry]) -> Markup {
    let terms = run.terms();
    let link = |entry: &Entry| {
        let forecasts = run.summaries.iter().flat_map(|summary| summary.forecasts(entry.kernel));
        let saved: f64 = forecasts.map(|forecast| forecast.saved() * forecast.launches).sum();
        let counts = run.summaries.iter().zip(&entry.measures).filter(|(it, _)| it.forecasts(entry.kernel).is_empty());
        let wastes = counts.flat_map(|(_, measures)| measures).filter(|it| it.value > 0);
        let wastes = wastes.filter_map(|it| Some((it, it.tone.filter(|tone| tone.is_waste())?)));
        html! {
            a href={ "#" (entry.id()) } title=(clipped(&entry.kernel.kernel.name, FILTERED_CHARS)) {
                (entry.name.trim_start_matches("void ")) br;
                @if let Some(variant) = entry.variant() { small { (variant) } }
                @if saved > 0.0 { small.global { (duration(saved)) " to save" } }
                @for (measure, tone) in wastes {
                    small class=(class(tone)) { (compact(measure.value)) " " (terms.say(measure.heading).to_lowercase()) }
                }
            }
        }
    };
    html! {
        nav {
            a.skip href="#" { "Skip to the report" }
            a.home href="#overview" { "Omniprobe" small { "Overview" } }
            input type="search" placeholder="Filter kernels (/)" aria-label="Filter kernels";
            span role="status" {}
            details open {
                summary { (count(entries.len() as u64, "kernel")) ", the most wasteful first" }
                div { @for entry in entries { (link(entry)) } }
                (left_out((run.kernels.len() - entries.len()) as u64, "kernel", flags::hint(Hint::ChooseKernels)))
            }
        }
    }
}
