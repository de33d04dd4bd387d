//! A run that has ended, as the formats see it.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Mutex;

use omniprobe_analyzers::instance::AnalyzerSummary;
use omniprobe_analyzers::section::{Advice, Finding, Rule, Subject};
use omniprobe_analyzers::summary::{Summary, identity};
use omniprobe_analyzers::words::Terms;

use super::coverage::CoverageReport;
use super::launches::Launches;
use crate::destination::Claims;

/// Findings of one rule for which a fix is searched. Each search takes milliseconds, and a file lists every finding.
pub(super) const SEARCHED_FINDINGS: usize = 50;

pub(super) const WINNER: &str = "the autotuner's choice";

#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    /// By process and first dispatch.
    pub kernels: &'a [Subject<'a>],
    /// The summaries that this output shows.
    pub summaries: &'a [&'a AnalyzerSummary],
    /// The kernels' groups and variants.
    pub summary: &'a Summary,
    pub launches: &'a Launches,
    /// The files that are taken, for an output that makes further ones.
    pub claims: &'a Mutex<Claims>,
    pub coverage: &'a CoverageReport,
    /// Whether data was lost that belongs to no one dispatch.
    pub has_losses: bool,
    /// The findings that are over a limit of the user's, or add to their kernel's being so.
    pub over_limit: &'a HashSet<FindingKey>,
}

/// The same for one finding of one kernel in every process.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct FindingKey(u64);

impl FindingKey {
    pub fn new(kernel: &Subject, Finding { rule, site, operation, .. }: &Finding) -> Self {
        let parts = (identity(kernel.kernel), rule.id, &site.location, &site.inlined_at, operation);
        Self(BuildHasherDefault::<DefaultHasher>::default().hash_one(parts))
    }
}

/// Names a finding within a run.
#[derive(Clone, Copy)]
pub(super) struct FindingId {
    pub rule: &'static str,
    /// Its kernel's [`Subject::index`].
    pub kernel: usize,
    /// Its place in the list that its analyzer gives for that kernel.
    pub position: usize,
}

/// A finding with its kernel.
pub(super) struct Found<'a> {
    pub id: FindingId,
    pub kernel: &'a Subject<'a>,
    pub finding: Finding<'a>,
    /// Its amount, had every dispatch of its kernel been analysed.
    pub weight: f64,
}

impl Found<'_> {
    pub fn key(&self) -> FindingKey {
        FindingKey::new(self.kernel, &self.finding)
    }
}

impl<'a> Run<'a> {
    pub(super) fn rules(&self) -> impl Iterator<Item = &'static Rule> {
        self.summaries.iter().flat_map(|summary| summary.rules())
    }

    /// NVIDIA's words if all kernels are NVIDIA's, and otherwise AMD's.
    pub(super) fn terms(&self) -> Terms {
        let mut all = self.kernels.iter().map(|kernel| Terms::of(kernel.kernel));
        all.next().filter(|&first| all.all(|terms| terms == first)).unwrap_or(Terms::AMD)
    }

    pub(super) fn findings(&self, kernel: &'a Subject<'a>) -> Vec<Found<'a>> {
        let (mut all, scale) = (Vec::new(), self.launches.scale(kernel.kernel));
        for summary in self.summaries {
            for (position, finding) in summary.findings(kernel).into_iter().enumerate() {
                let id = FindingId { rule: finding.rule.id, kernel: kernel.index, position };
                all.push(Found { id, kernel, weight: finding.amount as f64 * scale, finding });
            }
        }
        all
    }

    /// All kernels' findings of one rule, the worst first.
    pub(super) fn ranked(&self, rule: &Rule) -> Vec<Found<'a>> {
        let all = self.kernels.iter().flat_map(|kernel| self.findings(kernel));
        let mut found: Vec<_> = all.filter(|found| found.id.rule == rule.id).collect();
        let order = |it: &Found| (it.kernel.first_dispatch, it.kernel.process.pid);
        found.sort_by(|first, second| second.weight.total_cmp(&first.weight).then(order(first).cmp(&order(second))));
        found
    }

    /// Calls `render` with the run in which each kernel is summed over its processes, if the analyzers can do that.
    pub(super) fn pooled<T>(&self, render: impl FnOnce(&Run) -> T) -> T {
        let groups = self.summary.groups();
        let pool = || self.summaries.iter().map(|summary| summary.pooled(&groups)).collect::<Option<Vec<_>>>();
        let Some(summaries) = (groups.len() < self.summary.kernels.len()).then(pool).flatten() else {
            return render(self);
        };
        let kernels = self.launches.without_losers(self.summary.subjects_of(&groups));
        render(&Run { kernels: &kernels, summaries: &Vec::from_iter(&summaries), ..*self })
    }

    /// A kernel's notes, and whether an autotuner chose it.
    pub(super) fn notes(&self, kernel: &Subject) -> Vec<String> {
        let winner = self.launches.is_winner(kernel.kernel).then(|| WINNER.into());
        kernel.notes.iter().cloned().chain(winner).collect()
    }

    /// Whether no analyzer of this output recorded anything.
    pub(super) fn is_empty(&self) -> bool {
        self.summaries.iter().all(|summary| summary.is_empty())
    }

    /// Whether the analyzers saw all of every kernel and nothing was lost, so that no finding means no waste.
    pub(super) fn is_whole(&self) -> bool {
        let is_whole =
            |kernel: &Subject| !kernel.is_partial() && self.summaries.iter().all(|summary| summary.saw(kernel));
        !self.has_losses && self.kernels.iter().all(is_whole)
    }
}

/// Each change, with the word that leads it. The words are of one width, so that the changes line up.
pub(super) fn changes(advice: &Advice) -> impl Iterator<Item = (&'static str, &String)> {
    std::iter::once("fix:").chain(std::iter::repeat("or: ")).zip(&advice.changes)
}
