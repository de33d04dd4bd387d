//! A card for each finding: the line, what it costs, a picture of its lanes, and the fix.

use maud::{Markup, html};
use omniprobe_analyzers::section::{Advice, LaneDiagram, LaneGroup, LaneTarget};
use omniprobe_analyzers::words::{Terms, count, file_name, grouped, place};
use omniprobe_transport::{Kernel, Location};
use serde_json::{Value, json};

use super::entry::Entry;
use super::markup::{class, clipped, fitting, out_of_room, prose, short_place};
use crate::flags;
use crate::format::run::{Found, Run, changes};

/// Each search for a fix takes milliseconds, so only the first kernels' worst findings get one.
const SEARCHED_KERNELS: usize = 50;
const SEARCHED_PER_KERNEL: usize = 4;
/// The others are folded away. An unrolled loop can have a hundred, which would bury the source and the plots.
const OPEN_FINDINGS: usize = 8;
const LINE_CHARS: usize = 200;

pub(super) fn all(run: &Run, entry: &Entry, bytes: usize) -> Markup {
    if entry.findings.is_empty() {
        return clean(run, entry);
    }
    let mut searches = if entry.number <= SEARCHED_KERNELS { SEARCHED_PER_KERNEL } else { 0 };
    let mut cards = entry.findings.iter().enumerate().map(|(index, found)| {
        let mut advice = None;
        if found.finding.rule.has_advice && searches > 0 {
            searches -= 1;
            advice = found.finding.evidence.advise();
        }
        card(found, &entry.finding_id(index), advice.unwrap_or_default())
    });
    let (first, open) = fitting(bytes, cards.by_ref().take(OPEN_FINDINGS));
    let (rest, folded) = fitting(bytes.saturating_sub(first.0.len()), cards.take_while(|_| open == OPEN_FINDINGS));
    html! {
        (first)
        @if folded > 0 { details { summary { (count(folded as u64, "lesser finding")) } (rest) } }
        (out_of_room(entry.findings.len() - open - folded, "lesser finding"))
    }
}

/// Names the rules that the kernel was judged by and keeps to.
fn clean(run: &Run, entry: &Entry) -> Markup {
    let judges = run.summaries.iter().filter(|summary| summary.has_rows(entry.kernel));
    let nouns: Vec<_> = judges.flat_map(|summary| summary.rules()).map(|rule| rule.noun).collect();
    let extent = if entry.kernel.is_partial() || run.has_losses { " in the part that was recorded" } else { "" };
    html! { @if !nouns.is_empty() { p.clean { "No " (run.terms().say(&nouns.join(" and no "))) (extent) "." } } }
}

fn card(Found { kernel, finding, .. }: &Found, id: &str, advice: Advice) -> Markup {
    let (rule, location, explanation) = (finding.rule, &finding.site.location, finding.evidence.explain());
    let terms = Terms::of(kernel.kernel);
    let facts: Vec<_> = [&terms.say(&finding.operation)]
        .into_iter()
        .chain(&explanation.facts)
        .chain(&explanation.target)
        .cloned()
        .collect();
    html! {
        article id=(id) class=(class(rule.tone)) {
            header {
                b title=(clipped(file_name(location), LINE_CHARS)) { (short_place(location)) }
                span { (grouped(finding.amount)) " " (terms.say(rule.short_noun)) }
            }
            (quote(kernel.kernel, location))
            @if let Some(call) = finding.site.inlined_at.last() {
                p.faint { "inlined at " (place(call)) }
                (quote(kernel.kernel, call))
            }
            p {
                b { @if let Some(cause) = &explanation.cause { (prose(cause)) ": " } (terms.say(&rule.spell_rate(finding.rate))) }
                br;
                span.faint { (facts.join(" · ")) }
            }
            @if let Some(diagram) = &explanation.lanes { (lanes(diagram, terms)) }
            @if let Some(hint) = explanation.hint { p.faint { (flags::hint(hint)) "." } }
            @for (word, change) in changes(&advice) { p.fix { (word) " " (prose(change)) } }
            @if let Some(caveat) = &advice.caveat { p.fix { (prose(caveat)) } }
        }
    }
}

/// The source line, with a mark on the word at the column.
fn quote(kernel: &Kernel, location: &Location) -> Markup {
    let Some(line) = kernel.sources.code(location) else { return html! {} };
    let label = kernel.sources.after_label(location).map(|label| clipped(&label, LINE_CHARS) + ": ");
    let (before, rest) = line.split_at(line.floor_char_boundary((location.column as usize).saturating_sub(1)));
    let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
    let (word, after) = rest.split_at(if location.column == 0 { 0 } else { rest.ceil_char_boundary(word.max(1)) });
    let [before, word, after] = [before.trim_start(), word, after].map(|part| clipped(part, LINE_CHARS));
    html! { pre { (label.unwrap_or_default()) (before) mark { (word) } (after) } }
}

/// One execution's addresses, for the script to draw. Inactive lanes have none.
fn lanes(diagram: &LaneDiagram, terms: Terms) -> Markup {
    let group = |it: &LaneGroup| json!({ "lanes": lane_ranges(it.lanes), "passes": it.passes, "conflicts": it.conflicts, "times": it.times });
    let (unit, groups, banks) = match &diagram.target {
        LaneTarget::Lines(bytes) => (Some(bytes), None, None),
        LaneTarget::Banks { of_lanes, .. } if !diagram.groups.is_empty() => {
            (None, Some(Value::from_iter(diagram.groups.iter().map(group))), Some(list(of_lanes.iter().copied())))
        }
        _ => return html! {},
    };
    html! {
        figure data-bytes=(diagram.bytes) data-unit=[unit] data-noun=(terms.line)
            data-offsets=(list(diagram.offsets.iter().copied())) data-groups=[groups] data-banks=[banks] {
            figcaption { (diagram.caption) }
        }
    }
}

/// Such as `0–3, 20–23`.
fn lane_ranges(mask: u64) -> String {
    let lanes: Vec<_> = (0..64).filter(|lane| mask >> lane & 1 == 1).collect();
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}–{last}"),
        _ => run[0].to_string(),
    };
    match &lanes.chunk_by(|first, second| first + 1 == *second).map(range).collect::<Vec<_>>()[..] {
        [first, _, _, ..] => format!("{first}, …"),
        few => few.join(", "),
    }
}

/// Numbers with commas between them, and nothing for a missing one.
fn list(numbers: impl Iterator<Item = Option<impl ToString>>) -> String {
    numbers.map(|number| number.map(|number| number.to_string()).unwrap_or_default()).collect::<Vec<_>>().join(",")
}
