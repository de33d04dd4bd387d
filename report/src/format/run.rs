//! A run that has ended, as the formats see it.

use std::cmp::Reverse;
use std::collections::HashSet;

use omniprobe_analyzers::instance::AnalyzerSummary;
use omniprobe_analyzers::section::{Advice, Finding, Rule, Subject};
use omniprobe_analyzers::summary::Variants;

use super::coverage::CoverageReport;

/// Findings of one rule for which a fix is searched. Each search takes milliseconds, and a file lists every finding.
pub(super) const SEARCHED_FINDINGS: usize = 50;

#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    /// By process and first dispatch.
    pub kernels: &'a [Subject<'a>],
    /// The summaries that this output shows.
    pub summaries: &'a [&'a AnalyzerSummary],
    pub variants: &'a Variants,
    pub coverage: &'a CoverageReport,
    /// Whether data was lost that belongs to no one dispatch.
    pub has_losses: bool,
    /// The findings that are over a limit of the user's, or add to their kernel's being so.
    pub over_limit: &'a HashSet<FindingId>,
}

/// Names a finding within a run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct FindingId {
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
}

impl<'a> Run<'a> {
    pub(super) fn rules(&self) -> impl Iterator<Item = &'static Rule> {
        self.summaries.iter().flat_map(|summary| summary.rules())
    }

    pub(super) fn findings(&self, kernel: &'a Subject<'a>) -> Vec<Found<'a>> {
        let mut all = Vec::new();
        for summary in self.summaries {
            for (position, finding) in summary.findings(kernel).into_iter().enumerate() {
                let id = FindingId { rule: finding.rule.id, kernel: kernel.index, position };
                all.push(Found { id, kernel, finding });
            }
        }
        all
    }

    /// All kernels' findings of one rule, the worst first.
    pub(super) fn ranked(&self, rule: &Rule) -> Vec<Found<'a>> {
        let all = self.kernels.iter().flat_map(|kernel| self.findings(kernel));
        let mut found: Vec<_> = all.filter(|found| found.id.rule == rule.id).collect();
        found.sort_by_key(|it| (Reverse(it.finding.amount), it.kernel.first_dispatch, it.kernel.process.pid));
        found
    }

    /// Whether no analyzer of this output recorded anything.
    pub(super) fn is_empty(&self) -> bool {
        self.summaries.iter().all(|summary| summary.is_empty())
    }

    /// Whether the analyzers saw every kernel and nothing was lost, so that no finding means no waste.
    pub(super) fn is_whole(&self) -> bool {
        let is_whole = |kernel: &Subject| !kernel.has_loss && self.summaries.iter().all(|summary| summary.saw(kernel));
        !self.has_losses && self.kernels.iter().all(is_whole)
    }
}

/// Each change, with the word that leads it. The words are of one width, so that the changes line up.
pub(super) fn changes(advice: &Advice) -> impl Iterator<Item = (&'static str, &String)> {
    std::iter::once("fix:").chain(std::iter::repeat("or: ")).zip(&advice.changes)
}
