//! Text for the eye: an analyzer's findings and sections for the whole run, or its rows for each dispatch.

mod aligned;
pub(super) mod findings;
mod style;

use omniprobe_analyzers::instance::{AnalyzerSummary, Instance};
use omniprobe_analyzers::section::{Cell, Note, Part, Table};
use omniprobe_analyzers::words::{count, percent};
use omniprobe_transport::text::printable;

use self::aligned::Aligned;
pub(crate) use self::style::{Style, say};
use super::coverage::Remark;
use super::grid::Grid;
use super::output::{Definition, Output, Place, Render};
use super::run::Run;
use super::times;
use crate::destination::Framing;
use crate::error::SetupError;
use crate::flags;

/// The most of a line of source that a table shows.
pub(super) const SOURCE_CHARS: usize = 60;

pub(super) const FORMAT: Definition = Definition {
    configure: |settings, place| settings.findings = !place.per_dispatch,
    ..Definition::new("text", open)
};

fn open(place: &Place, instance: &Instance) -> Result<Output, SetupError> {
    if instance.summary.as_ref().is_some_and(AnalyzerSummary::is_own) && !place.per_dispatch {
        return report(place, summary);
    }
    Ok(Output::Rows(Box::new(Aligned::open(place, instance.analyzer.name(), instance.analyzer.columns())?)))
}

/// An output whose text `render` makes at the end of the run.
pub(super) fn report(place: &Place, render: fn(&Run, Style) -> String) -> Result<Output, SetupError> {
    let destination = place.open(Framing::default())?;
    let style = Style::new(&destination, place.top);
    let render: Render = Box::new(move |run, destination| {
        // Warnings come once more on stderr, if that goes elsewhere.
        let warnings = run.coverage.for_console().remarks.into_iter().filter(Remark::is_warning);
        let rest = ending(run, true) + &"\n".repeat(warnings.count());
        let text = |run: &Run| render(run, style.for_kernels(run.kernels.len()).after(&rest));
        destination.write(if style.is_console { run.pooled(text) } else { text(run) }.as_bytes());
        Vec::new()
    });
    Ok(Output::Report { destination, render, is_text: true })
}

/// What every text ends with: the kernels by time, and the coverage.
pub(crate) fn ending(run: &Run, is_console: bool) -> String {
    let (times, coverage) = match is_console {
        true => (times::text(run.launches, times::CONSOLE_KERNELS), run.coverage.for_console().text()),
        false => (times::text(run.launches, usize::MAX), run.coverage.text()),
    };
    if times.is_empty() { format!("\n{coverage}") } else { format!("\n{times}\n{coverage}") }
}

fn summary(run: &Run, style: Style) -> String {
    let (mut out, terms) = (String::new(), run.terms());
    for summary in run.summaries {
        if summary.is_empty() {
            say!(out, "{} has nothing to report: nothing that it counts was recorded", printable(summary.name()));
            continue;
        }
        say!(out, "\n{}", printable(summary.name()));
        summary
            .tiles(run.kernels)
            .iter()
            .for_each(|tile| say!(out, "\t{} {}", printable(&tile.figure), terms.say(tile.label)));
        for rule in summary.rules() {
            say!(out, "\nMost {}:", terms.say(rule.noun));
            let wording = findings::Wording {
                clean: &format!("No {}", terms.say(rule.noun)),
                rate_unit: rule.rate_unit,
                statement: &|found| format!("\t{}\n", printable(&terms.say(&found.finding.operation))),
            };
            out += &findings::ranked(run, rule, style.after(&out), &wording);
        }
        for kernel in run.kernels {
            for section in summary.sections(kernel) {
                let subject = [std::slice::from_ref(&kernel.short_name), &kernel.notes[..]].concat().join("; ");
                say!(out, "\n{} in {subject}", printable(&section.title));
                section.parts.iter().for_each(|part| out += &self::part(part, style));
            }
        }
    }
    out
}

/// An indented line for each note.
pub(super) fn notes(notes: &[Note]) -> String {
    notes.iter().map(|note| format!("\t{}\n", printable(&flags::with_hint(note)))).collect()
}

fn part(part: &Part, style: Style) -> String {
    match part {
        Part::Remark(remark) => format!("\t{}\n", printable(remark)),
        Part::Notes(notes) => self::notes(notes),
        Part::Table(table) => self::table(table, style.top),
        _ => String::new(),
    }
}

fn table(table: &Table, top: usize) -> String {
    let mut grid = Grid::new(table.headings.iter().map(|heading| (heading.name.as_str(), heading.is_number)));
    let text = |cell: &Cell| match cell {
        Cell::Text(text) | Cell::Figure(text) => text.clone(),
        Cell::Count(number) => number.to_string(),
        Cell::TimeShare(share) => percent(*share),
        Cell::Source { place, code } => format!("{place}  {}", code.chars().take(SOURCE_CHARS).collect::<String>()),
        _ => "-".into(),
    };
    table.rows.iter().take(top).for_each(|row| grid.push(row.iter().map(text)));
    let mut out = grid.take();
    let hidden = table.rows.len().saturating_sub(top) as u64 + table.omitted;
    if hidden > 0 {
        say!(out, "  and {}", count(hidden, &format!("more {}", table.noun)));
    }
    out
}
