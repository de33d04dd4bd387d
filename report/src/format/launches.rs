//! How often each kernel ran, for how long, and who launched it. Its size grows with kernels, not with dispatches.

use std::cmp::Reverse;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use omniprobe_analyzers::section::Subject;
use omniprobe_analyzers::summary::identity;
use omniprobe_transport::{Kernel, Probing, Provenance, Timing, Tuning};
use rustc_hash::FxHashMap;

/// Places that are kept for each kernel. A library's kernel can be launched from hundreds.
const MAX_ORIGINS: usize = 16;

#[derive(Default)]
pub(crate) struct Launches {
    kernels: FxHashMap<u64, KernelLaunches>,
    /// The launches that an autotuner made only to time them. They count for no kernel.
    pub trials: u64,
    has_winner: bool,
}

/// One kernel's launches in all processes.
#[derive(Default)]
pub(crate) struct KernelLaunches {
    pub kernel: Arc<Kernel>,
    pub analysed: u64,
    pub timed: u64,
    timed_ns: u64,
    /// Whether it was patched or had a shadow run, as a library's kernels are.
    is_closed: bool,
    shadow_runs: u64,
    /// The first reason why its figures may be wrong.
    doubt: Option<String>,
    pub is_winner: bool,
    /// Whether the program launched it for its results, and not only in an autotuner's trial.
    is_used: bool,
    origins: Vec<Origin>,
}

/// One place that launches a kernel.
struct Origin {
    provenance: Provenance,
    waste: u64,
}

/// The same for one kernel in every process.
pub(crate) fn kernel_key(kernel: &Kernel) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(identity(kernel))
}

impl Launches {
    /// Counts an instrumented dispatch, with its excess lines and conflicts.
    pub fn add_analysed(&mut self, kernel: &Arc<Kernel>, provenance: &Provenance, waste: u64) {
        let launches = self.entry(kernel, provenance);
        launches.analysed += 1;
        launches.is_closed |= super::CLOSED.contains(&provenance.probing);
        launches.shadow_runs += u64::from(provenance.probing == Probing::Shadow);
        launches.doubt = launches.doubt.take().or_else(|| provenance.doubt.clone());
        launches.add_origin(provenance, waste);
    }

    pub fn add_timed(&mut self, kernel: &Arc<Kernel>, provenance: &Provenance, timing: Timing) {
        if provenance.tuning == Tuning::Trial {
            self.trials += 1;
            return;
        }
        self.add_unprobed(kernel, provenance, 1, timing.end.saturating_sub(timing.start));
    }

    /// Counts so many launches without probes, which took so many `nanoseconds` together.
    pub fn add_unprobed(&mut self, kernel: &Arc<Kernel>, provenance: &Provenance, count: u64, nanoseconds: u64) {
        let launches = self.entry(kernel, provenance);
        launches.timed = launches.timed.saturating_add(count);
        launches.timed_ns = launches.timed_ns.saturating_add(nanoseconds);
    }

    fn entry(&mut self, kernel: &Arc<Kernel>, provenance: &Provenance) -> &mut KernelLaunches {
        let new = || KernelLaunches { kernel: kernel.clone(), ..KernelLaunches::default() };
        let launches = self.kernels.entry(kernel_key(kernel)).or_insert_with(new);
        launches.is_winner |= provenance.tuning == Tuning::Winner;
        launches.is_used |= provenance.tuning != Tuning::Trial;
        self.has_winner |= launches.is_winner;
        launches
    }

    /// A filter may have hidden the winners' launches, and then no candidate is known to have lost.
    fn has_lost(&self, launches: &KernelLaunches) -> bool {
        self.has_winner && !launches.is_used
    }

    /// The kernels that an autotuner tried and threw away.
    pub fn losers(&self) -> usize {
        self.kernels.values().filter(|it| self.has_lost(it)).count()
    }

    pub fn without_losers<'a>(&self, mut kernels: Vec<Subject<'a>>) -> Vec<Subject<'a>> {
        kernels.retain(|subject| !self.of(subject.kernel).is_some_and(|it| self.has_lost(it)));
        kernels
    }

    pub fn of(&self, kernel: &Kernel) -> Option<&KernelLaunches> {
        self.kernels.get(&kernel_key(kernel))
    }

    pub fn is_closed(&self, kernel: &Kernel) -> bool {
        self.of(kernel).is_some_and(|launches| launches.is_closed)
    }

    pub fn shadow_runs(&self, kernel: &Kernel) -> u64 {
        self.of(kernel).map_or(0, |launches| launches.shadow_runs)
    }

    pub fn doubt(&self, kernel: &Kernel) -> Option<&str> {
        self.of(kernel)?.doubt.as_deref()
    }

    pub fn is_winner(&self, kernel: &Kernel) -> bool {
        self.of(kernel).is_some_and(|launches| launches.is_winner)
    }

    /// How many of a kernel's dispatches each analysed one stands for.
    pub fn scale(&self, kernel: &Kernel) -> f64 {
        self.of(kernel).map_or(1.0, |it| it.dispatches() as f64 / it.analysed.max(1) as f64)
    }

    /// The kernels that were timed, each with its share of the GPU's time, the largest first.
    pub fn by_time(&self) -> Vec<(&KernelLaunches, f64)> {
        let mut timed: Vec<_> = self.kernels.values().filter(|it| it.timed > 0).collect();
        timed.sort_by_key(|it| (Reverse(it.nanoseconds()), identity(&it.kernel)));
        let total: f64 = timed.iter().map(|it| it.nanoseconds() as f64).sum();
        timed.into_iter().map(|it| (it, it.nanoseconds() as f64 / total.max(1.0))).collect()
    }

    /// The kernels that only ever ran with probes, so that their own time is not known.
    pub fn untimed(&self) -> usize {
        self.kernels.values().filter(|it| it.timed == 0 && !self.has_lost(it)).count()
    }
}

impl KernelLaunches {
    pub fn dispatches(&self) -> u64 {
        self.analysed + self.timed
    }

    /// The time of all its dispatches. One that ran with probes counts as the mean of those that did not.
    pub fn nanoseconds(&self) -> u64 {
        let all = u128::from(self.timed_ns) * u128::from(self.dispatches()) / u128::from(self.timed.max(1));
        all.try_into().unwrap_or(u64::MAX)
    }

    /// Where it was launched, the place whose launches waste most first.
    pub fn origins(&self) -> Vec<&Provenance> {
        let mut origins: Vec<_> = self.origins.iter().collect();
        origins.sort_by_key(|origin| Reverse(origin.waste));
        origins.into_iter().map(|origin| &origin.provenance).collect()
    }

    fn add_origin(&mut self, provenance: &Provenance, waste: u64) {
        if !names_origin(provenance) {
            return;
        }
        if let Some(known) = self.origins.iter_mut().find(|known| is_same_place(&known.provenance, provenance)) {
            known.waste = known.waste.saturating_add(waste);
        } else if self.origins.len() < MAX_ORIGINS {
            self.origins.push(Origin { provenance: provenance.clone(), waste });
        } else if let Some(least) = self.origins.iter_mut().min_by_key(|it| it.waste).filter(|it| it.waste < waste) {
            *least = Origin { provenance: provenance.clone(), waste };
        }
    }
}

/// Whether it says anything of who launched the dispatch.
pub(crate) fn names_origin(it: &Provenance) -> bool {
    it.caller.is_some() || it.forward.is_some() || it.operator.is_some() || it.module.is_some() || !it.ranges.is_empty()
}

/// Ranges often hold the number of a step, so they tell places apart only where nothing else is known.
fn is_same_place(first: &Provenance, second: &Provenance) -> bool {
    fn place(it: &Provenance) -> impl PartialEq {
        (&it.caller, &it.forward, &it.operator, &it.module, it.caller.is_none().then_some(&it.ranges))
    }
    place(first) == place(second)
}
