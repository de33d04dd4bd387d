//! One entry for each change, with all the lines and kernels that it mends.

use std::collections::BTreeMap;

use omniprobe_analyzers::section::{Forecast, Saving};
use omniprobe_analyzers::words::{base_name, count, duration, percent};
use omniprobe_transport::text::printable;
use omniprobe_transport::{Kernel, Location};

use super::kernels::Kernels;
use super::{WIDTH, clipped, forecasts};
use crate::format::launches::kernel_key;
use crate::format::run::Run;
use crate::format::text::{Style, say};

/// The further lines and kernels of a change that are named.
const NAMED: usize = 4;
const INDENT: &str = "   ";

pub(in crate::format) struct Part<'a> {
    pub kernel: &'a Kernel,
    forecast: &'a Forecast,
    pub saving: &'a Saving,
    /// The operator that launched the kernel.
    operator: Option<&'a str>,
}

pub(in crate::format) struct Change<'a> {
    /// The one that saves most comes first.
    pub parts: Vec<Part<'a>>,
    /// What it saves of the whole run.
    pub nanoseconds: f64,
}

impl Part<'_> {
    fn nanoseconds(&self) -> f64 {
        self.saving.nanoseconds * self.forecast.launches
    }
}

/// The one that saves most comes first.
pub(in crate::format) fn gather<'a>(run: &Run<'a>) -> Vec<Change<'a>> {
    let mut changes = BTreeMap::<_, Vec<Part>>::new();
    for subject in run.kernels {
        let origins = run.launches.of(subject.kernel).map(|launches| launches.origins()).unwrap_or_default();
        for forecast in forecasts(run, subject) {
            for saving in &forecast.savings {
                let at = Some(&saving.site.location);
                let origin = origins.iter().find(|origin| origin.forward.as_ref().or(origin.caller.as_ref()) == at);
                let operator = origin.and_then(|origin| origin.operator.as_deref());
                let owner = (!saving.spans_kernels).then(|| (&subject.kernel.name, kernel_key(subject.kernel)));
                let part = Part { kernel: subject.kernel, forecast, saving, operator };
                changes.entry((owner, saving.cause, &saving.change)).or_default().push(part);
            }
        }
    }
    let change = |mut parts: Vec<Part<'a>>| {
        parts.sort_by(|first, second| second.nanoseconds().total_cmp(&first.nanoseconds()));
        Change { nanoseconds: parts.iter().map(Part::nanoseconds).sum(), parts }
    };
    let mut changes: Vec<_> = changes.into_values().map(change).collect();
    changes.sort_by(|first, second| second.nanoseconds.total_cmp(&first.nanoseconds));
    changes
}

impl Change<'_> {
    pub fn describe(&self, earlier: &[Self], kernels: &Kernels, style: Style) -> String {
        let (Part { kernel, saving, operator, .. }, mut out) = (&self.parts[0], String::new());
        let number = earlier.len() + 1;
        let owners = distinct(self.parts.iter().map(|part| kernels.number(part.kernel)));
        let owner = if owners.len() == 1 { kernels.title(kernel) } else { format!("kernels {}", listed(&owners)) };
        let saves = format!(
            "{number}. Save {} ({})",
            duration(self.nanoseconds),
            percent(self.nanoseconds / kernels.nanoseconds)
        );
        say!(out, "\n{} in {owner}: {}", style.bold(saves), self.each_launch(earlier));

        let location = &saving.site.location;
        if location.line > 0 {
            let (place, code) = (line_name(location), printable(saving.code.as_deref().unwrap_or_default()));
            let by =
                operator.filter(|_| saving.is_at_caller).map(|it| format!("  ({})", printable(it))).unwrap_or_default();
            let room = WIDTH.saturating_sub(INDENT.len() + place.chars().count() + by.chars().count() + 2).max(40);
            say!(out, "{}", format!("{INDENT}{}  {}{by}", style.bold(place), clipped(&code, room)).trim_end());
        }
        // The outermost call tells apart the findings of one inlined function.
        let with_call = |saving: &Saving| match saving.site.inlined_at.last() {
            Some(call) => format!("{} from {}", line_name(&saving.site.location), line_name(call)),
            None => line_name(&saving.site.location),
        };
        let lines =
            distinct(self.parts.iter().filter(|it| it.saving.site.location.line > 0).map(|it| with_call(it.saving)));
        let call = saving.site.inlined_at.last().map(|call| format!("inlined at {}", line_name(call)));
        let others =
            lines.get(1..).filter(|others| !others.is_empty()).map(|others| format!("also at {}", listed(others)));
        if call.is_some() || others.is_some() {
            say!(out, "{INDENT}{}", call.into_iter().chain(others).collect::<Vec<_>>().join("; "));
        }
        say!(out, "{INDENT}why: {}", printable(&saving.reason));
        say!(out, "{INDENT}{} {}", style.green("fix:"), printable(&saving.change));
        out
    }

    /// Such as `530 µs -> 135 µs a launch`, starting from the time that the `earlier` changes leave.
    ///
    /// For several kernels it adds up one launch of each, which is what a step of training has.
    fn each_launch(&self, earlier: &[Self]) -> String {
        let kernels = distinct(self.parts.iter().map(|part| kernel_key(part.kernel)));
        let (mut before, mut saved) = (0.0, 0.0);
        for &kernel in &kernels {
            let parts = || self.parts.iter().filter(|part| kernel_key(part.kernel) == kernel);
            let forecasts: BTreeMap<_, _> =
                parts().map(|part| (std::ptr::from_ref(part.forecast), part.forecast)).collect();
            let launches: f64 = forecasts.values().map(|forecast| forecast.launches).sum();
            let time: f64 = forecasts.values().map(|forecast| forecast.nanoseconds * forecast.launches).sum();
            let made = earlier.iter().flat_map(|change| &change.parts);
            let made = made.filter(|part| forecasts.contains_key(&std::ptr::from_ref(part.forecast)));
            before += (time - made.map(Part::nanoseconds).sum::<f64>()) / launches;
            saved += parts().map(Part::nanoseconds).sum::<f64>() / launches;
        }
        match kernels.len() {
            1 => format!("{} -> {} a launch", duration(before), duration(before - saved)),
            _ => format!("{} of their {} each time they run", duration(saved), duration(before)),
        }
    }
}

fn line_name(location: &Location) -> String {
    format!("{}:{}", printable(base_name(location)), location.line)
}

/// Each item once, where it first comes.
fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut seen, item| {
        seen.extend((!seen.contains(&item)).then_some(item));
        seen
    })
}

fn listed(names: &[String]) -> String {
    match names.split_at_checked(NAMED) {
        Some((named, rest @ [_, ..])) => format!("{} and {}", named.join(", "), count(rest.len() as u64, "other")),
        _ => names.join(", "),
    }
}
