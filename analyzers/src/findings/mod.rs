//! Findings: the rows of a run that waste something, ranked, with what their lanes did and what would mend them.

mod pattern;
mod remedy;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use omniprobe_transport::Space;

pub use self::pattern::LanePattern;
pub use self::remedy::{Layout, Proposal, Remedy};
use crate::memory::{Example, MemoryRow};
use crate::model::Model;
use crate::summary::{KernelSummary, Summary};

#[derive(Clone, Copy, Debug)]
pub struct Finding<'a> {
    pub kernel: &'a KernelSummary,
    pub row: &'a MemoryRow,
}

/// The rows of `space` that have excess lines or conflicts, worst first.
pub fn ranked(summary: &Summary, space: Space) -> Vec<Finding<'_>> {
    let mut findings = Vec::new();
    for kernel in &summary.kernels {
        let rows = kernel.memory.iter().flat_map(|table| &table.rows);
        findings.extend(
            rows.filter(|row| row.space == space && row.figures.waste() > 0).map(|row| Finding { kernel, row }),
        );
    }
    findings.sort_by_key(|it| (Reverse(it.row.figures.waste()), it.kernel.first_dispatch, it.kernel.process.pid));
    findings
}

impl<'a> Finding<'a> {
    pub fn model(&self) -> &'static Model {
        Model::of(&self.kernel.kernel.gpu.architecture)
    }

    /// The pattern behind most of the examples' waste, and its worst example. `None` if no example wastes anything.
    pub fn pattern(&self) -> Option<(LanePattern, &'a Example)> {
        let waste = |example: &Example| example.cost().waste().saturating_mul(example.executions());
        let wasteful = self.row.examples.iter().filter(|example| waste(example) > 0);
        let described: Vec<_> = wasteful.map(|example| (LanePattern::of(self.model(), example), example)).collect();
        let weight = |pattern: LanePattern| -> u128 {
            described.iter().filter(|other| other.0 == pattern).map(|other| u128::from(waste(other.1))).sum()
        };
        described.iter().copied().max_by_key(|&(pattern, example)| (weight(pattern), pattern, waste(example)))
    }

    /// For a bank conflict, the changes of layout that the model confirms. This searches, so it takes a while.
    pub fn remedy(&self) -> Option<Remedy> {
        let (_, example) = self.pattern().filter(|_| self.row.space == Space::Lds)?;
        remedy::search(self.model(), self.kernel, example)
    }
}
