//! The findings of all kernels, worst first, in the manner of a compiler's diagnostics.

use omniprobe_analyzers::section::{Advice, Rule};
use omniprobe_analyzers::words::{count, percent, place, short_name};
use omniprobe_transport::text::printable;
use omniprobe_transport::{Kernel, Location};

use super::style::{Ink, Style, say};
use crate::flags::{self, TOP};
use crate::format::run::{Found, Run, SEARCHED_FINDINGS, changes};

const SHOWN_CALLS: usize = 6;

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
    let amount = |findings: &[Found]| findings.iter().map(|found| found.finding.amount as f64).sum::<f64>();
    let (total, (shown, hidden)) = (amount(&findings), findings.split_at(findings.len().min(style.top)));
    let mut given = Vec::new();
    for (rank, found) in shown.iter().enumerate() {
        out += &describe(found, total, style, wording);
        let Some(advice) = (rank < SEARCHED_FINDINGS).then(|| found.finding.evidence.advise()).flatten() else {
            continue;
        };
        let advice = (found.kernel.index, advice);
        match given.contains(&advice) {
            true => say!(out, "\tthis line is part of the fix given above for its array"),
            false => out += &advise(&advice.1, style),
        }
        given.push(advice);
    }
    if !hidden.is_empty() {
        let (more, share) = (hidden.len(), percent(amount(hidden) / total));
        say!(out, "and {more} more, with {share} of the waste; {TOP} {} shows them", findings.len());
    }
    out
}

fn describe(found: &Found, total_amount: f64, style: Style, wording: &Wording) -> String {
    let Found { kernel, finding, .. } = found;
    let mut out = String::new();
    let quote = |out: &mut String, location: &Location, indent: &str| {
        if let Some((line, caret)) = excerpt(kernel.kernel, location) {
            say!(out, "{indent}{line}\n{indent}{}", style.paint(Ink::Green, caret));
        }
    };
    say!(out, "{}", style.paint(Ink::Bold, place(&finding.site.location)));
    quote(&mut out, &finding.site.location, "");
    out += &(wording.statement)(found);

    // The outermost call stands in the user's own function, so it is never the one left out.
    if let Some((outermost, inner)) = finding.site.inlined_at.split_last() {
        inner.iter().take(SHOWN_CALLS).for_each(|call| say!(out, "\tinlined at {}", place(call)));
        if inner.len() > SHOWN_CALLS {
            say!(out, "\tand at {}", count((inner.len() - SHOWN_CALLS) as u64, "further call"));
        }
        say!(out, "\tinlined at {}", style.paint(Ink::Bold, place(outermost)));
        quote(&mut out, outermost, "\t");
    }
    let explanation = finding.evidence.explain();
    let mut context = vec![short_name(&kernel.kernel.name)];
    context.extend(explanation.target.as_deref().map(|target| printable(target).into()));
    context.extend_from_slice(&kernel.notes);
    say!(out, "\tin {}", context.join("; "));

    let cause = explanation.cause.map(|cause| style.paint(Ink::Red, printable(&cause)) + ": ").unwrap_or_default();
    let hint = explanation.hint.map(|hint| format!("; {}", flags::hint(hint))).unwrap_or_default();
    let (rate, share) = (finding.rate, percent(finding.amount as f64 / total_amount));
    say!(out, "\t{cause}{rate:.1} {}, {share} of all {}{hint}", wording.rate_unit, finding.rule.short_noun);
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
