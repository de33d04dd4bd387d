//! The small parts that the page is made of.

use maud::{Markup, PreEscaped, html};
use omniprobe_analyzers::section::{Heading, Subject, Tile, Tone};
use omniprobe_analyzers::words::{base_name, count};
use omniprobe_transport::Location;

use crate::flags::KERNELS;
use crate::format::run::Run;

/// The style sheet's name for the colour of a tone.
pub(super) fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Global => "global",
        Tone::Lds => "lds",
        Tone::Clean => "clean",
        _ => "time",
    }
}

/// `content` under a heading, or nothing if it is empty.
pub(super) fn titled(heading: &str, content: Markup) -> Markup {
    html! { @if !content.0.is_empty() { h2 { (heading) } (content) } }
}

/// A sentence of ours, in which backticks mark code.
pub(super) fn prose(text: &str) -> Markup {
    let parts: Vec<_> = text.split('`').collect();
    // The user's own code may hold a backtick, which must then stay.
    let is_paired = parts.len() % 2 == 1;
    html! {
        @if is_paired {
            @for (index, part) in parts.iter().enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } }
        } @else { (text) }
    }
}

/// The first part, and as many more as fit in `bytes`, with their number. Later parts are not made.
pub(super) fn fitting(bytes: usize, parts: impl Iterator<Item = Markup>) -> (Markup, usize) {
    let (mut all, mut count) = (String::new(), 0);
    for part in parts {
        if count > 0 && all.len() + part.0.len() > bytes {
            break;
        }
        all += &part.0;
        count += 1;
    }
    (PreEscaped(all), count)
}

pub(super) fn table(headings: &[Heading], rows: Markup) -> Markup {
    html! {
        div.scroll {
            table {
                thead { tr { @for heading in headings { th class=[heading.is_number.then_some("n")] { (heading.name) } } } }
                tbody { (rows) }
            }
        }
    }
}

/// A cell with a figure, over a bar as long as `share`.
pub(super) fn bar(figure: String, share: f64, tone: Tone) -> Markup {
    let width = (share * 100.0).ceil().clamp(0.0, 100.0);
    html! { td class={ "n bar " (class(tone)) } style={ "--w:" (width) "%" } { (figure) } }
}

/// The main figures of these kernels, large.
pub(super) fn tiles(run: &Run, kernels: &[Subject]) -> Markup {
    let tiles: Vec<_> = run.summaries.iter().flat_map(|summary| summary.tiles(kernels)).collect();
    // No waste in a part of the run is no sign of a clean one.
    let is_partial = run.has_losses || kernels.iter().any(Subject::is_partial);
    let tone = |tile: &Tile| tile.tone.filter(|&tone| tone != Tone::Clean || !is_partial);
    html! {
        @if !tiles.is_empty() {
            div.tiles { @for tile in &tiles { div class=(tone(tile).map_or("", class)) { b { (tile.figure) } (run.terms().say(tile.label)) } } }
        }
    }
}

/// Says that a list is longer than it is shown. `cure` is a clause.
pub(super) fn left_out(number: u64, noun: &str, cure: &str) -> Markup {
    html! { @if number > 0 { p.faint { "Left out to keep the page small: " (count(number, noun)) ". " (cure) "." } } }
}

/// Says that a kernel's share of the page is too small for a list.
pub(super) fn out_of_room(number: usize, noun: &str) -> Markup {
    left_out(number as u64, noun, &format!("{KERNELS} chooses fewer kernels, which gives each more room"))
}

pub(super) fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// `FILE:LINE:COLUMN`, without the folder, or the offset of an instruction that has no line.
pub(super) fn short_place(location: &Location) -> String {
    match location.in_machine_code() {
        Some((_, offset)) => format!("instruction +{offset:#x}"),
        None if location.column == 0 => format!("{}:{}", base_name(location), location.line),
        None => format!("{}:{}:{}", base_name(location), location.line, location.column),
    }
}

/// The first `chars` characters, and a mark if there are more.
pub(super) fn clipped(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
