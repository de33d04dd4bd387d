//! The findings of all kernels, worst first, in the manner of a compiler's diagnostics.

use std::collections::BTreeMap;

use omniprobe_analyzers::section::{Advice, Rule};
use omniprobe_analyzers::words::{Terms, count, percent, place};
use omniprobe_transport::text::printable;
use omniprobe_transport::{Kernel, Location, Site};

use super::style::{Ink, Style, say};
use crate::flags::{self, TOP};
use crate::format::origin;
use crate::format::run::{Found, Run, SEARCHED_FINDINGS, changes};

const SHOWN_CALLS: usize = 6;
/// The worst entries, from which the calls that are shown must tell a finding apart.
const COMPARED_ENTRIES: usize = 50;
/// The lines around a list: an empty one, its heading, the count of what it leaves out, and its end.
const FRAME_LINES: usize = 4;

/// Said in the place of [`Wording::clean`] when data is missing.
pub(in crate::format) const PARTLY_CLEAN: &str = "Nothing found in the part that was recorded";

/// The words in which AMD's layout differs from ours.
pub(in crate::format) struct Wording<'a> {
    /// Said when a whole run has no finding.
    pub clean: &'a str,
    /// The words after a finding's rate.
    pub rate_unit: &'a str,
    /// The lines under a finding's source, which say what the site does.
    pub statement: &'a dyn Fn(&Found) -> String,
}

pub(in crate::format) fn ranked(run: &Run, rule: &Rule, style: Style, wording: &Wording) -> String {
    let (findings, mut out) = (run.ranked(rule), String::new());
    if findings.is_empty() {
        say!(out, "{}", if run.is_whole() { wording.clean } else { PARTLY_CLEAN });
    }
    let total: f64 = findings.iter().map(|found| found.weight).sum();
    let entries = match style {
        _ if style.is_brief() => grouped(&findings, |found| found.kernel.index),
        _ if style.is_for_the_eye() => grouped(&findings, likeness),
        _ => findings.iter().map(Entry::alone).collect(),
    };
    let (mut shown, mut shown_findings, mut shown_weight, mut given) = (0, 0, 0.0, Vec::new());
    for entry in entries.iter().take(style.top) {
        let mut text = describe(run, entry, &entries[..entries.len().min(COMPARED_ENTRIES)], total, style, wording);
        if let Some(advice) = (shown < SEARCHED_FINDINGS).then(|| entry.found.finding.evidence.advise()).flatten() {
            let advice = (entry.found.kernel.index, advice);
            match given.contains(&advice) {
                true => say!(text, "\tthis line is part of the fix given above for its array"),
                false => text += &advise(&advice.1, style),
            }
            given.push(advice);
        }
        if shown > 0
            && style.lines.is_some_and(|lines| out.lines().count() + text.lines().count() + FRAME_LINES > lines)
        {
            break;
        }
        out += &text;
        shown += 1;
        shown_findings += if style.is_brief() { 1 } else { entry.findings as usize };
        shown_weight += if style.is_brief() { entry.found.weight } else { entry.weight };
    }
    if shown_findings < findings.len() {
        let (more, share) =
            (findings.len() - shown_findings, percent((total - shown_weight).max(f64::EPSILON) / total));
        say!(out, "and {more} more, with {share} of the waste; {TOP} {} shows them", findings.len());
    }
    out
}

/// A finding to show, and the findings that it stands for, itself included.
struct Entry<'a> {
    found: &'a Found<'a>,
    findings: u64,
    weight: f64,
}

impl<'a> Entry<'a> {
    fn alone(found: &'a Found<'a>) -> Self {
        Self { found, findings: 1, weight: found.weight }
    }
}

/// The worst finding of each group, and the group that wastes most first.
fn grouped<'a, Key: Ord>(ranked: &'a [Found<'a>], key: impl Fn(&'a Found<'a>) -> Key) -> Vec<Entry<'a>> {
    let mut entries = BTreeMap::new();
    for (rank, found) in ranked.iter().enumerate() {
        let (_, entry) = entries.entry(key(found)).or_insert((rank, Entry { found, findings: 0, weight: 0.0 }));
        entry.findings += 1;
        entry.weight += found.weight;
    }
    let mut entries: Vec<_> = entries.into_values().collect();
    entries.sort_by(|first, second| second.1.weight.total_cmp(&first.1.weight).then(first.0.cmp(&second.0)));
    entries.into_iter().map(|(_, entry)| entry).collect()
}

/// Equal for the instructions of an unrolled loop that has no source lines. With lines, they are one finding already.
fn likeness<'a>(Found { id, finding, .. }: &'a Found) -> impl Ord + use<'a> {
    if finding.site.location.line > 0 {
        return (id.kernel, Some(id.position), &finding.operation, None, None);
    }
    let explanation = finding.evidence.explain();
    (id.kernel, None, &finding.operation, explanation.cause, explanation.target)
}

/// The calls through which a site was inlined, but for the outermost. Those that tell it from other findings on its
/// line are the last to be left out, and each stretch that is left out is counted.
fn inner_calls(inner: &[Location], site: &Site, others: &[Entry]) -> String {
    let alike = others.iter().map(|other| other.found.finding.site).filter(|other| other.location == site.location);
    let differs = |&index: &usize| alike.clone().any(|other| !other.inlined_at.contains(&inner[index]));
    let (telling, rest): (Vec<_>, Vec<_>) = (0..inner.len()).partition(differs);
    let shown: Vec<_> = telling.into_iter().chain(rest).take(SHOWN_CALLS).collect();
    let mut out = String::new();
    for stretch in
        Vec::from_iter(0..inner.len()).chunk_by(|first, second| !shown.contains(first) && !shown.contains(second))
    {
        match shown.contains(&stretch[0]) {
            true => say!(out, "\tinlined at {}", place(&inner[stretch[0]])),
            false => say!(out, "\tand at {}", count(stretch.len() as u64, "further call")),
        }
    }
    out
}

fn describe(run: &Run, entry: &Entry, others: &[Entry], total_weight: f64, style: Style, wording: &Wording) -> String {
    let Found { kernel, finding, weight, .. } = entry.found;
    let mut out = String::new();
    let quote = |out: &mut String, location: &Location, indent: &str| {
        if let Some((line, caret)) = excerpt(kernel.kernel, location) {
            say!(out, "{indent}{line}\n{indent}{}", style.paint(Ink::Green, caret));
        } else if let Some(instruction) = kernel.kernel.sources.code(location) {
            let label = kernel.kernel.sources.after_label(location).map(|label| label + ": ").unwrap_or_default();
            say!(out, "{indent}    {}", printable(&(label + instruction)));
        }
    };
    say!(out, "{}", style.paint(Ink::Bold, place(&finding.site.location)));
    quote(&mut out, &finding.site.location, "");
    out += &(wording.statement)(entry.found);

    // The outermost call stands in the user's own function, so it is never the one left out.
    if let Some((outermost, inner)) = finding.site.inlined_at.split_last() {
        out += &inner_calls(if style.is_brief() { &[] } else { inner }, finding.site, others);
        say!(out, "\tinlined at {}", style.paint(Ink::Bold, place(outermost)));
        quote(&mut out, outermost, "\t");
    }
    let explanation = finding.evidence.explain();
    let mut context = vec![kernel.short_name.clone()];
    context.extend(explanation.target.as_deref().map(|target| printable(target).into()));
    context.extend(run.notes(kernel));
    say!(out, "\tin {}", context.join("; "));
    origin::lines(run.launches, kernel.kernel, style.origins()).iter().for_each(|line| say!(out, "\t{line}"));

    let cause = explanation.cause.map(|cause| style.paint(Ink::Red, printable(&cause)) + ": ").unwrap_or_default();
    let hint = explanation.hint.map(|hint| format!("; {}", flags::hint(hint))).unwrap_or_default();
    let (rate, share) = (finding.rate, percent(weight / total_weight));
    let others = match entry.findings {
        1 => String::new(),
        all => format!(" ({} in the kernel's {all} such places)", percent(entry.weight / total_weight)),
    };
    let [unit, noun] = [wording.rate_unit, finding.rule.short_noun].map(|it| Terms::of(kernel.kernel).say(it));
    say!(out, "\t{cause}{rate:.1} {unit}, {share} of all {noun}{others}{hint}");
    out
}

fn advise(advice: &Advice, style: Style) -> String {
    let mut out = String::new();
    changes(advice).for_each(|(word, change)| say!(out, "\t{} {}", style.paint(Ink::Green, word), printable(change)));
    if let Some(caveat) = &advice.caveat {
        say!(out, "\t{}", printable(caveat));
    }
    out
}

/// The source line with tabs as 8 spaces, and a line with a caret under the column.
pub(in crate::format) fn excerpt(kernel: &Kernel, location: &Location) -> Option<(String, String)> {
    let line = kernel.sources.line(&location.file, location.line)?;
    let shown = |text: &str| printable(text).replace('\t', "        ");
    // Columns count bytes.
    let before = &line[..line.floor_char_boundary((location.column as usize).saturating_sub(1))];
    Some((shown(line), " ".repeat(shown(before).chars().count()) + "^"))
}
