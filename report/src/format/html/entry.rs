//! The kernels that get a section of the page, in their order.

use std::cmp::Reverse;

use omniprobe_analyzers::section::{Measure, Subject, Tone};

use crate::format::run::{Found, Run};

const MAX_KERNELS: usize = 500;

pub(super) struct Entry<'a> {
    /// Its place in the list, from 1.
    pub number: usize,
    pub kernel: &'a Subject<'a>,
    pub name: String,
    pub notes: String,
    /// A list for each of the run's summaries.
    pub measures: Vec<Vec<Measure>>,
    /// The worst first.
    pub findings: Vec<Found<'a>>,
}

impl Entry<'_> {
    /// The id of its section.
    pub fn id(&self) -> String {
        format!("k{}", self.number)
    }

    /// What tells it from other kernels of its name, if there are any.
    pub fn variant(&self) -> Option<&str> {
        self.kernel.notes.iter().find_map(|note| note.strip_prefix("variant "))
    }

    /// The id of the card of the finding at this index.
    pub fn finding_id(&self, index: usize) -> String {
        format!("k{}f{}", self.number, index + 1)
    }
}

fn sum(measures: &[Vec<Measure>], has_tone: fn(Tone) -> bool) -> u64 {
    let chosen = measures.iter().flatten().filter(|measure| measure.tone.is_some_and(has_tone));
    chosen.fold(0, |sum, measure| measure.value.saturating_add(sum))
}

/// The most wasteful first, and then those that take the most time.
pub(super) fn ranked<'a>(run: &Run<'a>) -> Vec<Entry<'a>> {
    let measures = |kernel| run.summaries.iter().map(|summary| summary.measures(kernel)).collect::<Vec<_>>();
    let mut kernels: Vec<_> = run.kernels.iter().map(|kernel| (kernel, measures(kernel))).collect();
    kernels.sort_by_cached_key(|(kernel, it)| {
        let waste = (sum(it, Tone::is_waste) as f64 * run.launches.scale(kernel.kernel)) as u64;
        Reverse((waste, sum(it, |tone| tone == Tone::Time)))
    });
    let mut entries = Vec::new();
    for (number, (kernel, measures)) in (1..).zip(kernels).take(MAX_KERNELS) {
        let mut findings = run.findings(kernel);
        findings.sort_by_key(|found| Reverse(found.finding.amount));
        let (name, notes) = (kernel.short_name.clone(), run.notes(kernel).join("; "));
        entries.push(Entry { number, kernel, name, notes, measures, findings });
    }
    entries
}
