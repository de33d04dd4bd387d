//! Which kernels and dispatches the user asked for.

use std::collections::BTreeSet;
use std::sync::Mutex;

use omniprobe_selection::{DispatchFilter, History, KernelFilter, PatternError, Shape, sample_step};
use omniprobe_transport::control::{Choices, Settings, Unchanged};
use omniprobe_transport::{Kernel, WorkgroupFilter};

use super::guard::lock;
use super::origin::ranges;

/// Of the ranges that were not asked for, only so many are kept to be suggested.
const MOST_SUGGESTED: usize = 32;
const NEVER_STARTED: &str = "no kernel ran while the program had a profiler started; call cudaProfilerStart, \
                             torch.cuda.profiler.start or roctxProfilerResume, or leave out --from-profiler-start";

/// The daemon's settings, ready to be applied.
pub struct Selection {
    instrument: bool,
    kernels: KernelFilter,
    pub dispatches: DispatchFilter,
    workgroups: WorkgroupFilter,
    fewest_workgroups: Option<u32>,
    needs_range: bool,
    needs_profiler: bool,
    /// `None` until `--range` or `--from-profiler-start` has judged a launch.
    seen: Mutex<Option<Seen>>,
}

/// Where the program has launched kernels.
#[derive(Default)]
struct Seen {
    ranges: BTreeSet<String>,
    while_profiling: bool,
}

impl Selection {
    pub fn new(settings: &Settings, choices: &Choices, seed: u64) -> Result<Self, PatternError> {
        Ok(Self {
            instrument: settings.instrument,
            kernels: KernelFilter::new(settings)?,
            dispatches: DispatchFilter::new(settings, choices, seed),
            workgroups: settings.filter,
            fewest_workgroups: choices.fewest_workgroups,
            needs_range: !choices.ranges.is_empty(),
            needs_profiler: choices.from_profiler_start,
            seen: Mutex::default(),
        })
    }

    /// Whether any dispatch of `kernel`, which came from the file `library`, is to be instrumented.
    pub fn wants(&self, kernel: &Kernel, library: Option<&str>) -> Result<(), Unchanged> {
        match self.kernels.wants(kernel, library) {
            Ok(()) | Err(Unchanged::Skipped(_)) if !self.instrument => Err(Unchanged::Deselected),
            wanted => wanted,
        }
    }

    /// The workgroups of `grid` whose probes are on.
    pub fn workgroups(&self, grid: [u32; 3]) -> WorkgroupFilter {
        let sample = |fewest| WorkgroupFilter { sample_every: sample_step(grid, fewest), ..self.workgroups };
        self.fewest_workgroups.map_or(self.workgroups, sample)
    }

    /// Whether `--range` and `--from-profiler-start` admit the launch that this thread is making.
    pub fn is_in_chosen_step(&self) -> bool {
        if !self.needs_range && !self.needs_profiler {
            return true;
        }
        let around = if self.needs_range { ranges::around_launch() } else { Vec::new() };
        let (is_in_range, is_profiling) = (self.dispatches.admits(&around), ranges::is_profiling());
        let mut seen = lock(&self.seen);
        let seen = seen.get_or_insert_default();
        seen.while_profiling |= is_profiling;
        for range in around {
            if seen.ranges.len() < MOST_SUGGESTED || self.dispatches.admits(&[&range]) {
                seen.ranges.insert(range);
            }
        }
        is_in_range && (is_profiling || !self.needs_profiler)
    }

    /// Whether every launch of a wanted kernel is chosen.
    pub fn is_everything(&self) -> bool {
        !self.needs_profiler && self.dispatches.is_everything()
    }

    /// Whether the launches of a wanted kernel that have this shape no longer matter. A range may still be waiting for
    /// its first launch.
    pub fn is_done_with(&self, history: &History, shape: Shape) -> bool {
        !self.needs_range && self.dispatches.is_done_with(history, shape)
    }

    /// What to tell the user at the end, if kernels ran but the step that was asked for never came.
    pub fn missed_steps(&self) -> Vec<String> {
        let Some(seen) = &*lock(&self.seen) else { return Vec::new() };
        let never_started = (self.needs_profiler && !seen.while_profiling).then(|| NEVER_STARTED.into());
        self.dispatches.missed_ranges(&Vec::from_iter(&seen.ranges)).into_iter().chain(never_started).collect()
    }

    /// Whether the library filter names the file at `path`.
    pub fn excludes(&self, path: &str) -> bool {
        self.kernels.excludes(path)
    }
}
