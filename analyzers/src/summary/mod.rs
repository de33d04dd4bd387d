//! The kernels of a run, their gaps and their variants. Its size grows with kernels and sites, not with dispatches.

mod gap;
mod omission;
mod variants;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::sync::Arc;

use omniprobe_events::text::printable;
use omniprobe_events::{Dispatch, Kernel, Process};
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use self::gap::Gap;
pub use self::omission::Omission;
pub use self::variants::{Problem, Variant, Variants, code_hash_in, is_shape_name, variant_name};
use crate::blocks::BlockTable;
use crate::heatmap::{HeatTable, Timeline};
use crate::memory::MemoryTable;
use crate::section::Subject;
use crate::words::{count, process_name, short_name, short_names};

/// Distinct gaps that are kept for each kernel.
const MAX_GAPS: usize = 8;
const MAX_NOTED_OMISSIONS: usize = 2 * MAX_GAPS;

/// What a run knows of its kernels, whichever analyzers it has.
///
/// The fields for tables and timelines are for a program that runs the built-in analyzers by itself. A session leaves
/// them empty, since each of its analyzers keeps [sums of its own](crate::section::Summarize).
#[derive(Debug, Default)]
pub struct Summary {
    /// In the order in which they first ended.
    pub kernels: Vec<KernelSummary>,
    /// The times and the waste of each kernel's variants.
    pub variants: Variants,
    /// One for each process, if the heatmap is to be drawn.
    pub timelines: Vec<Timeline>,
    /// Whether data was lost that belongs to no one dispatch.
    pub has_losses: bool,
    /// Indices into `kernels`, by a hash of the process and of the kernel's [`identity`].
    index: FxHashMap<u64, Vec<usize>>,
}

/// One kernel in one process. Kernels that share a name but not their code or variant have one each.
#[derive(Clone, Debug, Default)]
pub struct KernelSummary {
    /// The kernel, with all the sites that have been learnt.
    pub kernel: Arc<Kernel>,
    /// The process that launched it.
    pub process: Arc<Process>,
    /// The id of the first instrumented dispatch.
    pub first_dispatch: u64,
    /// That dispatch's workgroups in each dimension.
    pub grid: [u32; 3],
    /// That dispatch's workgroup size.
    pub workgroup_size: [u32; 3],
    /// That dispatch's static and dynamic LDS.
    pub lds_bytes: u32,
    /// Instrumented dispatches.
    pub dispatches: u64,
    /// Whether any of them counted accesses on the device.
    pub counted: bool,
    /// What dispatches lack, and how many lack it.
    pub gaps: BTreeMap<Gap, u64>,
    /// MemoryAnalysis's sums, if it ran on this kernel.
    pub memory: Option<MemoryTable>,
    /// Heatmap's sums, if it ran on this kernel.
    pub heat: Option<HeatTable>,
    /// BasicBlockAnalysis's sums, if it ran on this kernel.
    pub blocks: Option<BlockTable>,
}

impl Summary {
    /// Counts an instrumented dispatch, and gives its kernel's index in [`Summary::kernels`].
    pub fn count(&mut self, dispatch: &Dispatch, kernel: &Arc<Kernel>, gaps: &[Gap]) -> usize {
        let candidates = self.index.entry(FxBuildHasher.hash_one((&dispatch.process, identity(kernel)))).or_default();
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

    /// The timeline of `process`, which is added to [`Summary::timelines`] if it is new.
    pub fn timeline(&mut self, process: &Arc<Process>) -> &mut Timeline {
        Timeline::of(&mut self.timelines, process)
    }

    /// The kernels as analyzers' summaries are asked about them, by process and first dispatch.
    pub fn subjects(&self) -> Vec<Subject<'_>> {
        self.subjects_of(&Vec::from_iter((0..self.kernels.len()).map(|index| vec![index])))
    }

    /// The indices of the kernels, in groups that are the same kernel in different processes.
    pub fn groups(&self) -> Vec<Vec<usize>> {
        let (mut groups, mut places) = (Vec::<Vec<usize>>::new(), FxHashMap::default());
        for (index, kernel) in self.kernels.iter().enumerate() {
            let place = *places.entry(identity(&kernel.kernel)).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push(index);
        }
        groups
    }

    /// A subject for each group of kernels, with the index of its first member. No group may be empty.
    pub fn subjects_of(&self, groups: &[Vec<usize>]) -> Vec<Subject<'_>> {
        let mut namesakes: FxHashMap<(&Process, &str), u32> = FxHashMap::default();
        for kernel in &self.kernels {
            *namesakes.entry((&kernel.process, &kernel.kernel.name)).or_default() += 1;
        }
        let several_processes = self.has_several_processes();
        let mut subjects = Vec::new();
        for group in groups {
            let (first, members) = (&self.kernels[group[0]], || group.iter().map(|&index| &self.kernels[index]));
            let has_variants = first.kernel.variant.is_some() || namesakes[&(&*first.process, &*first.kernel.name)] > 1;
            let owner = match group.len() {
                1 => several_processes.then(|| process_name(&first.process)),
                processes => Some(format!("{processes} processes")),
            };
            let dispatches = members().map(|member| member.dispatches).sum();
            let omissions: BTreeSet<_> = members().flat_map(KernelSummary::omissions).collect();
            let omissions = omissions.into_iter().take(MAX_NOTED_OMISSIONS);
            subjects.push(Subject {
                dispatches,
                counted: members().any(|member| member.counted),
                has_loss: members().any(|member| member.gaps.keys().any(Gap::is_loss)),
                ..first.subject(group[0], notes(has_variants.then(|| first.variant()), owner, dispatches, omissions))
            });
        }
        let names = short_names(&Vec::from_iter(subjects.iter().map(|subject| subject.kernel.name.as_str())));
        subjects.iter_mut().zip(names).for_each(|(subject, name)| subject.short_name = name);
        subjects.sort_by_key(|subject| (subject.process.pid, subject.first_dispatch));
        subjects
    }

    /// Instrumented dispatches.
    pub fn dispatches(&self) -> u64 {
        self.kernels.iter().map(|kernel| kernel.dispatches).sum()
    }

    /// Whether the kernels belong to more than one process.
    pub fn has_several_processes(&self) -> bool {
        self.kernels.windows(2).any(|pair| pair[0].process != pair[1].process)
    }
}

/// What is equal for one kernel in any process, and differs between kernels whose figures must not be summed.
pub fn identity(kernel: &Kernel) -> (u64, &str, &str, Option<&str>, &str) {
    (kernel.code_hash, &kernel.symbol, &kernel.name, kernel.variant.as_deref(), &kernel.gpu.architecture)
}

/// The notes of a kernel whose figures are summed over `dispatches`. `owner` names its process or processes.
fn notes(
    variant: Option<String>,
    owner: Option<String>,
    dispatches: u64,
    omissions: impl Iterator<Item = Omission>,
) -> Vec<String> {
    let mut notes = Vec::from_iter(variant.map(|variant| format!("variant {variant}")));
    notes.extend(owner);
    notes.extend((dispatches > 1).then(|| format!("sum of {}", count(dispatches, "dispatch"))));
    notes.extend(omissions.map(|omission| omission.to_string()));
    notes.iter().map(|note| printable(note).into()).collect()
}

impl KernelSummary {
    fn omissions(&self) -> impl Iterator<Item = Omission> {
        self.gaps.keys().cloned().map(Omission::from).chain(Omission::of_code(&self.kernel.sites))
    }

    pub(crate) fn subject(&self, index: usize, notes: Vec<String>) -> Subject<'_> {
        Subject {
            index,
            kernel: &self.kernel,
            short_name: short_name(&self.kernel.name),
            process: &self.process,
            first_dispatch: self.first_dispatch,
            grid: self.grid,
            workgroup_size: self.workgroup_size,
            lds_bytes: self.lds_bytes,
            dispatches: self.dispatches,
            counted: self.counted,
            has_loss: self.gaps.keys().any(Gap::is_loss),
            notes,
        }
    }

    fn is(&self, process: &Process, kernel: &Kernel) -> bool {
        *self.process == *process && identity(&self.kernel) == identity(kernel)
    }

    /// Counts one more dispatch that has this gap.
    pub fn add_gap(&mut self, gap: Gap) {
        // Reasons can hold counts, and so differ for every dispatch.
        let crowded = self.gaps.len() >= MAX_GAPS && !self.gaps.contains_key(&gap);
        let gap =
            if crowded && matches!(gap, Gap::Incomplete(_)) { Gap::Incomplete("other causes".into()) } else { gap };
        *self.gaps.entry(gap).or_default() += 1;
    }

    /// The [`variant_name`] of its first dispatch.
    pub fn variant(&self) -> String {
        variant_name(&self.kernel, self.grid, self.workgroup_size)
    }
}
