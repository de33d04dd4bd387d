//! The text of an analyzer that estimates time: the kernels by time, and then the changes that would save most.

mod changes;
mod kernels;

use omniprobe_analyzers::section::{Forecast, Subject};
use omniprobe_analyzers::words::{count, duration, percent};

pub(super) use self::changes::{Change, gather};
pub(super) use self::kernels::{Kernels, Row};
use super::output::{Output, Place};
use super::run::Run;
use super::text::{self, Style, say};
use crate::error::SetupError;
use crate::flags::TOP;

/// What fits one screen: kernels, changes, and characters in a line.
const CONSOLE_KERNELS: usize = 8;
const CONSOLE_CHANGES: usize = 5;
const WIDTH: usize = 120;
/// On the console, a change must save this share of all kernels' time, unless it is among the first few.
const LEAST_SHARE: f64 = 0.01;
const ALWAYS_SHOWN: usize = 3;

pub(super) fn open(place: &Place) -> Result<Output, SetupError> {
    match place.top {
        Some(_) => text::report(place, |run, style| render(run, style, false)),
        None => text::report(place, |run, style| render(run, style, style.is_console)),
    }
}

/// The coverage. The kernels' times have been given already.
pub(crate) fn ending(run: &Run, is_console: bool) -> String {
    match is_console {
        true => format!(
            "\n{}",
            run.coverage.for_console().remarks.iter().map(|it| clipped(&it.text, 2 * WIDTH) + "\n").collect::<String>()
        ),
        false => format!("\n{}", run.coverage.text()),
    }
}

fn forecasts<'a>(run: &Run<'a>, kernel: &Subject) -> Vec<&'a Forecast> {
    run.summaries.iter().flat_map(|summary| summary.forecasts(kernel)).collect()
}

fn render(run: &Run, style: Style, is_brief: bool) -> String {
    let kernels = Kernels::new(run);
    if kernels.nanoseconds == 0.0 {
        return String::new();
    }
    let mut out = kernels.table(style, if is_brief { CONSOLE_KERNELS } else { style.top });
    if run.kernels.is_empty() {
        return out;
    }
    let changes = changes::gather(run);
    let saved = |changes: &[changes::Change]| changes.iter().map(|change| change.nanoseconds).sum::<f64>();
    let worthwhile =
        changes.iter().take_while(|change| change.nanoseconds >= LEAST_SHARE * kernels.nanoseconds).count();
    let shown = if is_brief { worthwhile.clamp(ALWAYS_SHOWN, CONSOLE_CHANGES) } else { style.top };
    let (shown, rest) = changes.split_at(shown.min(changes.len()));
    if changes.is_empty() {
        say!(out, "\nNo change was found that would save time.");
    } else {
        let (all, share) = (duration(saved(&changes)), percent(saved(&changes) / kernels.nanoseconds));
        say!(out, "\n{}", style.bold(format!("What to fix first, to save about {all} ({share}) in all:")));
    }
    for (index, change) in shown.iter().enumerate() {
        out += &change.describe(&shown[..index], &kernels, style);
    }
    let harmless: u64 =
        run.kernels.iter().filter_map(|kernel| forecasts(run, kernel).iter().map(|it| it.harmless).max()).sum();
    if !changes.is_empty() && (!rest.is_empty() || harmless > 0) {
        out.push('\n');
    }
    if !rest.is_empty() {
        let more = count(rest.len() as u64, "smaller change");
        say!(
            out,
            "{more} would save {} together; {TOP} {} shows all.",
            duration(saved(rest)),
            changes.len().max(kernels.len())
        );
    }
    if harmless > 0 {
        say!(
            out,
            "Not worth fixing: waste at {} would save next to nothing, since something else limits the kernel.",
            count(harmless, "place")
        );
    }
    out
}

/// At most `most` characters of `text`.
fn clipped(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some(_) => text.chars().take(most - 3).chain("...".chars()).collect(),
        None => text.into(),
    }
}
