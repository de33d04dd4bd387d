//! A whole run, summed per kernel. Its size grows with kernels and sites, not with dispatches.

mod variants;

use std::collections::BTreeMap;
use std::sync::Arc;

use omniprobe_transport::{Dispatch, Kernel, Outcome, Process, WorkgroupFilter};
use rustc_hash::FxHashMap;

pub use self::variants::{Problem, Variant, Variants};
use crate::blocks::BlockTable;
use crate::heatmap::{HeatTable, Timeline};
use crate::memory::MemoryTable;

/// Distinct gaps that are kept for each kernel.
const MAX_GAPS: usize = 8;

#[derive(Debug, Default)]
pub struct Summary {
    /// In the order in which they first ended.
    pub kernels: Vec<KernelSummary>,
    pub variants: Variants,
    /// One for each process, if the heatmap is to be drawn.
    pub timelines: Vec<Timeline>,
    /// Whether data was lost that belongs to no one dispatch.
    pub has_losses: bool,
    /// Indices into `kernels`, by process id and code hash.
    index: FxHashMap<(u32, u64), Vec<usize>>,
}

/// One kernel in one process. Kernels that share a name but not their code or variant have one each.
#[derive(Clone, Debug, Default)]
pub struct KernelSummary {
    pub kernel: Arc<Kernel>,
    pub process: Arc<Process>,
    /// The id, grid, workgroup size and LDS size of the first instrumented dispatch.
    pub first_dispatch: u64,
    pub grid: [u32; 3],
    pub workgroup_size: [u32; 3],
    pub lds_bytes: u32,
    /// Instrumented dispatches.
    pub dispatches: u64,
    /// Whether any of them counted accesses on the device.
    pub counted: bool,
    /// What dispatches lack, and how many lack it.
    pub gaps: BTreeMap<Gap, u64>,
    /// Each analyzer's sums, if it ran on this kernel.
    pub memory: Option<MemoryTable>,
    pub heat: Option<HeatTable>,
    pub blocks: Option<BlockTable>,
}

/// Why a dispatch's figures are not those of the whole dispatch.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    /// Records were lost, for the reason given.
    Incomplete(String),
    /// The kernel's clone has no probes for the analyzer named.
    Unprobed(String),
    /// Only the workgroups in these ranges were kept: `x=0:4 y=1:2`.
    Filtered(String),
    /// One workgroup in so many was kept.
    Sampled(u32),
}

impl Gap {
    /// The gaps that hold for every analyzer.
    pub fn of(dispatch: &Dispatch, outcome: Option<&Outcome>) -> Vec<Self> {
        let WorkgroupFilter { start, end, sample_every } = dispatch.filter;
        let narrowed = (0..3).filter(|&axis| (start[axis], end[axis]) != (0, u32::MAX));
        let ranges: Vec<_> = narrowed.map(|at| format!("{}={}:{}", ["x", "y", "z"][at], start[at], end[at])).collect();
        let incomplete = outcome.and_then(|outcome| outcome.incomplete.clone()).map(Self::Incomplete);
        let filtered = (!ranges.is_empty()).then(|| Self::Filtered(ranges.join(" ")));
        let sampled = (sample_every > 1).then_some(Self::Sampled(sample_every));
        [incomplete, filtered, sampled].into_iter().flatten().collect()
    }

    pub fn is_loss(&self) -> bool {
        matches!(self, Self::Incomplete(_))
    }

    /// Whether the user asked for it.
    pub fn is_chosen(&self) -> bool {
        matches!(self, Self::Filtered(_) | Self::Sampled(_))
    }
}

impl std::fmt::Display for Gap {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Incomplete(reason) => write!(f, "incomplete: {reason}"),
            Self::Unprobed(analyzer) => write!(f, "not analysed: the kernel has no probes for {analyzer}"),
            Self::Filtered(ranges) => write!(f, "filtered: workgroups {ranges}"),
            Self::Sampled(every) => write!(f, "sampled: 1 workgroup in {every}"),
        }
    }
}

impl Summary {
    /// Counts an instrumented dispatch, and gives its kernel's index in [`Summary::kernels`].
    pub fn count(&mut self, dispatch: &Dispatch, kernel: &Arc<Kernel>, gaps: &[Gap]) -> usize {
        let candidates = self.index.entry((dispatch.process.pid, kernel.code_hash)).or_default();
        let index = candidates.iter().copied().find(|&index| self.kernels[index].is(&dispatch.process, kernel));
        let index = index.unwrap_or_else(|| {
            candidates.push(self.kernels.len());
            self.kernels.push(KernelSummary { process: dispatch.process.clone(), ..KernelSummary::default() });
            self.kernels.len() - 1
        });
        let summary = &mut self.kernels[index];
        if summary.dispatches == 0 || dispatch.id < summary.first_dispatch {
            (summary.first_dispatch, summary.lds_bytes) = (dispatch.id, dispatch.lds_bytes);
            (summary.grid, summary.workgroup_size) = (dispatch.grid, dispatch.workgroup_size);
        }
        // A later dispatch may have learnt more sites.
        if kernel.sites.sites.len() >= summary.kernel.sites.sites.len() {
            summary.kernel = kernel.clone();
        }
        summary.dispatches += 1;
        summary.counted |= dispatch.counted;
        gaps.iter().for_each(|gap| summary.add_gap(gap.clone()));
        index
    }

    pub fn timeline(&mut self, process: &Arc<Process>) -> &mut Timeline {
        let index = self.timelines.iter().position(|timeline| timeline.process == *process).unwrap_or_else(|| {
            self.timelines.push(Timeline { process: process.clone(), ..Timeline::default() });
            self.timelines.len() - 1
        });
        &mut self.timelines[index]
    }

    /// Instrumented dispatches.
    pub fn dispatches(&self) -> u64 {
        self.kernels.iter().map(|kernel| kernel.dispatches).sum()
    }

    pub fn has_several_processes(&self) -> bool {
        self.kernels.windows(2).any(|pair| pair[0].process != pair[1].process)
    }
}

impl KernelSummary {
    fn is(&self, process: &Process, kernel: &Kernel) -> bool {
        fn identity(kernel: &Kernel) -> impl PartialEq {
            (&kernel.symbol, &kernel.name, &kernel.variant, &kernel.gpu.architecture)
        }
        *self.process == *process && identity(&self.kernel) == identity(kernel)
    }

    pub fn add_gap(&mut self, gap: Gap) {
        // Reasons can hold counts, and so differ for every dispatch.
        let crowded = self.gaps.len() >= MAX_GAPS && !self.gaps.contains_key(&gap);
        let gap =
            if crowded && matches!(gap, Gap::Incomplete(_)) { Gap::Incomplete("other causes".into()) } else { gap };
        *self.gaps.entry(gap).or_default() += 1;
    }

    pub fn variant(&self) -> String {
        variant_name(&self.kernel, self.grid, self.workgroup_size)
    }
}

/// The autotuner's configuration, or else the grid, the workgroup size and the code hash.
pub fn variant_name(kernel: &Kernel, grid: [u32; 3], workgroup_size: [u32; 3]) -> String {
    let size = |[x, y, z]: [u32; 3]| format!("{x}x{y}x{z}");
    match &kernel.variant {
        Some(variant) => variant.clone(),
        None if grid == [0; 3] && kernel.code_hash == 0 => String::new(),
        None => format!("grid {} workgroup {} code {:016x}", size(grid), size(workgroup_size), kernel.code_hash),
    }
}
