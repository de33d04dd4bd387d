//! The opening of a page whose analyzer estimates time: the kernels by time, and the changes that would save most.

use maud::{Markup, html};
use omniprobe_analyzers::instance::AnalyzerSummary;
use omniprobe_analyzers::section::{Heading, Tone};
use omniprobe_analyzers::words::{count, duration, grouped, percent};

use super::entry::Entry;
use super::launched::{Links, launcher};
use super::markup::{bar, clipped, left_out, prose, short_place, table, titled};
use super::picture;
use crate::format::advice::{Change, Kernels, Row, gather};
use crate::format::run::Run;

const SHOWN_KERNELS: usize = 500;
/// The changes that are shown at once, and in all.
const OPEN_CHANGES: usize = 3;
const SHOWN_CHANGES: usize = 50;
const NAMED_KERNELS: usize = 4;
const CODE_CHARS: usize = 200;
const ROOFLINE_BYTES: usize = 500_000;

/// `None` if no analyzer made a forecast.
pub(super) fn opening(run: &Run, entries: &[Entry]) -> Option<Markup> {
    let summary = run.summaries.iter().find(|summary| forecasts(run, summary))?;
    let kernels = Kernels::new(run);
    let links = Links::new(entries, kernels.rows.iter().map(|row| row.kernel));
    let roofline =
        html! { @for it in summary.pictures(run.kernels) { (picture::inline(&it, &mut { ROOFLINE_BYTES })) } };
    Some(html! {
        (titled("Kernels by GPU time", by_time(run, &kernels, &links)))
        (titled("What to fix first", changes(run, &kernels, &links)))
        (titled("Roofline", roofline))
    })
}

/// Whether this analyzer estimates time, so that the opening shows all that it found.
pub(super) fn forecasts(run: &Run, summary: &AnalyzerSummary) -> bool {
    run.kernels.iter().any(|kernel| !summary.forecasts(kernel).is_empty())
}

fn by_time(run: &Run, kernels: &Kernels, links: &Links) -> Markup {
    let origin = |row: &Row| run.launches.of(row.kernel).and_then(|launches| launches.origins().first().copied());
    let has_origins = kernels.rows.iter().any(|row| origin(row).is_some());
    let mut headings = Vec::from(["Time", "To save", "Launches"].map(Heading::number));
    headings.extend(["Kernel"].into_iter().chain(has_origins.then_some("Launched by")).map(Heading::text));
    let rows = html! {
        @for row in kernels.rows.iter().take(SHOWN_KERNELS) {
            @let mark = if row.is_model() { "~" } else { "" };
            tr {
                (bar(format!("{mark}{}", duration(row.nanoseconds)), row.nanoseconds / kernels.nanoseconds, Tone::Time))
                @match row.saved() {
                    0.0 => td.n { "–" },
                    saved => (bar(duration(saved), saved / kernels.nanoseconds, Tone::Global)),
                }
                td.n { (grouped(row.launches.round() as u64)) }
                td {
                    (links.to(row.kernel)) br;
                    span.faint { @match row.longest() { Some(it) => { "limited by " (it.limit) }, None => "not analysed", } }
                }
                @if has_origins { td { @if let Some(origin) = origin(row) { (launcher(origin)) } } }
            }
        }
    };
    html! {
        (table(&headings, rows))
        @if kernels.rows.iter().any(Row::is_model) { p.faint { "A time with ~ is a model's, and was not measured." } }
        (left_out(kernels.rows.len().saturating_sub(SHOWN_KERNELS) as u64, "shorter kernel", "CSV has them all"))
    }
}

fn changes(run: &Run, kernels: &Kernels, links: &Links) -> Markup {
    let all = gather(run);
    let cards = |changes: &[Change]| html! { @for change in changes { (card(change, kernels, links)) } };
    let (first, rest) = all[..all.len().min(SHOWN_CHANGES)].split_at(all.len().min(OPEN_CHANGES));
    html! {
        @if all.is_empty() { p.clean { "No change was found that would save time." } }
        (cards(first))
        @if !rest.is_empty() { details { summary { (count(rest.len() as u64, "smaller change")) } (cards(rest)) } }
        (left_out(all.len().saturating_sub(SHOWN_CHANGES) as u64, "further change", "CSV has them all"))
    }
}

fn card(change: &Change, kernels: &Kernels, links: &Links) -> Markup {
    let saving = change.parts[0].saving;
    let mut owners = Vec::new();
    for link in change.parts.iter().map(|part| links.to(part.kernel)) {
        owners.extend((!owners.iter().any(|known: &Markup| known.0 == link.0)).then_some(link));
    }
    let others = owners.len().saturating_sub(NAMED_KERNELS) as u64;
    html! {
        article.global {
            header {
                b { @if saving.site.location.line > 0 { (short_place(&saving.site.location)) } @else { "The whole kernel" } }
                span { "saves about " (duration(change.nanoseconds)) " (" (percent(change.nanoseconds / kernels.nanoseconds)) ")" }
            }
            @if let Some(code) = &saving.code { pre { (clipped(code.trim(), CODE_CHARS)) } }
            p { (prose(&saving.reason)) }
            p.fix { "fix: " (prose(&saving.change)) }
            p.faint {
                "in "
                @for (index, owner) in owners.iter().take(NAMED_KERNELS).enumerate() { @if index > 0 { " · " } (owner) }
                @if others > 0 { " and " (count(others, "other kernel")) }
            }
        }
    }
}
