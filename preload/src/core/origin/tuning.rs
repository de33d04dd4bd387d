//! Tells an autotuner's trials from the program's other launches. The hook in Python says when a trial runs.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

use omniprobe_transport::Tuning;

static LAST_TRIAL: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// The number of the trial that this thread is running, or 0.
    static TRIAL: Cell<u64> = const { Cell::new(0) };
}

#[unsafe(no_mangle)]
extern "C" fn omniprobe_set_trial(is_running: bool) {
    TRIAL.set(if is_running { LAST_TRIAL.fetch_add(1, Ordering::Relaxed) + 1 } else { 0 });
}

#[inline]
pub fn is_in_trial() -> bool {
    TRIAL.get() != 0
}

/// One launch's part in a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Role {
    pub tuning: Tuning,
    /// Whether the autotuner may be timing it, so that it must run without probes.
    pub is_timed: bool,
}

/// The trial in which a kernel was last launched, or 0.
#[derive(Default)]
pub struct Trials(AtomicU64);

impl Trials {
    /// The role of the launch that this thread is making. Only a kernel that `is_variant` can be a candidate; the
    /// others in a trial clear the caches, or are a library's.
    pub fn next_launch(&self, is_variant: bool) -> Role {
        let trial = TRIAL.get();
        let last = self.0.swap(trial, Ordering::Relaxed);
        if trial == 0 {
            let has_won = is_variant && last != 0;
            return Role { tuning: if has_won { Tuning::Winner } else { Tuning::None }, is_timed: false };
        }
        // Triton's and Inductor's benchmarks discard their first launch.
        let is_warm_up = is_variant && last != trial;
        Role { tuning: Tuning::Trial, is_timed: !is_warm_up }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_candidates_warm_up_may_be_probed_and_the_one_that_runs_again_has_won() {
        let (candidate, helper) = (Trials::default(), Trials::default());
        let launch_both = || [candidate.next_launch(true), helper.next_launch(false)];
        for _ in 0..2 {
            omniprobe_set_trial(true);
            assert_eq!(launch_both().map(|role| role.is_timed), [false, true]);
            assert_eq!(launch_both(), [Role { tuning: Tuning::Trial, is_timed: true }; 2]);
            omniprobe_set_trial(false);
        }
        assert_eq!(
            launch_both().map(|role| (role.tuning, role.is_timed)),
            [(Tuning::Winner, false), (Tuning::None, false)]
        );
    }
}
