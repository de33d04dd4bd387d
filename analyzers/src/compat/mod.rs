//! Paths and types of version 0.1 that the rest of the crate no longer uses.

#[cfg(test)]
mod tests;

/// The wasteful rows of a [`Summary`](crate::summary::Summary) whose `memory` tables the caller has filled in.
pub mod findings {
    use std::cmp::Reverse;

    use omniprobe_events::Space;

    use crate::memory::{Example, MemoryRow, WastefulRow};
    pub use crate::memory::{LanePattern, Layout, Proposal, Remedy};
    use crate::model::Model;
    use crate::summary::{KernelSummary, Summary};

    /// A row that has excess lines or conflicts.
    #[derive(Clone, Copy, Debug)]
    pub struct Finding<'a> {
        /// The kernel whose table has the row.
        pub kernel: &'a KernelSummary,
        /// The site and its figures.
        pub row: &'a MemoryRow,
    }

    /// The rows of `space` that have excess lines or conflicts, worst first.
    pub fn ranked(summary: &Summary, space: Space) -> Vec<Finding<'_>> {
        let mut findings = Vec::new();
        for kernel in &summary.kernels {
            let rows = kernel.memory.iter().flat_map(|table| table.wasteful_rows());
            findings.extend(rows.filter(|row| row.space == space).map(|row| Finding { kernel, row }));
        }
        findings.sort_by_key(|it| (Reverse(it.row.figures.waste()), it.kernel.first_dispatch, it.kernel.process.pid));
        findings
    }

    impl<'a> Finding<'a> {
        /// The memory model of the kernel's GPU.
        pub fn model(&self) -> &'static Model {
            Model::of(&self.kernel.kernel.gpu.architecture)
        }

        /// The pattern behind most of the examples' waste, and its worst example. `None` if no example wastes anything.
        pub fn pattern(&self) -> Option<(LanePattern, &'a Example)> {
            LanePattern::of_row(self.model(), self.row)
        }

        /// For a bank conflict, the changes of layout that the model confirms. This searches, so it takes a while.
        pub fn remedy(&self) -> Option<Remedy> {
            let (kernel, table) = (self.kernel.subject(0, Vec::new()), self.kernel.memory.as_ref()?);
            WastefulRow { kernel: &kernel, table, row: self.row, remedies: &Default::default() }.remedy()
        }
    }
}
