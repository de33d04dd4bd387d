//! Which launches of a kernel the user asked for.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use omniprobe_transport::Dispatch;
use omniprobe_transport::control::{Choices, DispatchChoice, Settings};
use rustc_hash::FxHashSet;

/// `-d` and `--range`.
pub struct DispatchFilter {
    choice: DispatchChoice,
    once: bool,
    ranges: Vec<String>,
    /// Our own, since a thread's generator would repeat itself in the children of a fork.
    random: Mutex<fastrand::Rng>,
}

/// The launches of one kernel so far.
#[derive(Default)]
pub struct History {
    launches: AtomicU64,
    shapes: Mutex<FxHashSet<Shape>>,
}

/// The grid, the size of a workgroup, and its LDS.
pub type Shape = ([u32; 3], [u32; 3], u32);

impl DispatchFilter {
    /// `seed` starts the choices of `-d random`.
    pub fn new(settings: &Settings, choices: &Choices, seed: u64) -> Self {
        Self {
            choice: settings.dispatches,
            once: choices.once,
            ranges: choices.ranges.clone(),
            random: Mutex::new(fastrand::Rng::with_seed(seed)),
        }
    }

    /// Whether every launch is chosen.
    pub fn is_everything(&self) -> bool {
        self.choice == DispatchChoice::All && !self.once && self.ranges.is_empty()
    }

    /// Whether a launch inside the ranges of these names counts at all.
    pub fn admits(&self, ranges: &[impl AsRef<str>]) -> bool {
        let is_wanted = |range: &str| self.ranges.iter().any(|wanted| names(wanted, range));
        self.ranges.is_empty() || ranges.iter().any(|range| is_wanted(range.as_ref()))
    }

    /// Adds a launch that counts to its kernel's `history`, and says whether it is chosen.
    pub fn chooses(&self, history: &History, dispatch: &Dispatch) -> bool {
        self.chooses_shape(history, (dispatch.grid, dispatch.workgroup_size, dispatch.lds_bytes))
    }

    /// The same, for a launch that has not been described.
    pub fn chooses_shape(&self, history: &History, shape: Shape) -> bool {
        if self.once {
            return history.shapes.lock().unwrap_or_else(PoisonError::into_inner).insert(shape);
        }
        let number = history.launches.fetch_add(1, Ordering::Relaxed) + 1;
        match self.choice {
            DispatchChoice::All => true,
            DispatchChoice::Range { start, end } => (start..end).contains(&number),
            DispatchChoice::Random => self.random.lock().unwrap_or_else(PoisonError::into_inner).u32(..100) == 0,
        }
    }

    /// Whether no later launch of this shape will be chosen.
    pub fn is_done_with(&self, history: &History, shape: Shape) -> bool {
        match self.choice {
            _ if self.once => history.shapes.lock().unwrap_or_else(PoisonError::into_inner).contains(&shape),
            DispatchChoice::Range { end, .. } => history.launches.load(Ordering::Relaxed) + 1 >= end,
            DispatchChoice::All | DispatchChoice::Random => false,
        }
    }

    /// What to tell the user, if a range that was asked for is not among those in which there were launches.
    pub fn missed_ranges(&self, entered: &[impl AsRef<str>]) -> Option<String> {
        const MOST_SHOWN: usize = 8;
        let was_entered = |wanted: &str| entered.iter().any(|range| names(wanted, range.as_ref()));
        let missed: Vec<_> = self.ranges.iter().filter(|it| !was_entered(it)).map(|it| format!("'{it}'")).collect();
        let mut others: Vec<_> = entered.iter().take(MOST_SHOWN).map(|it| format!("'{:.80}'", it.as_ref())).collect();
        others.extend((entered.len() > MOST_SHOWN).then(|| "others".into()));
        let cure = match others.is_empty() {
            true => "no kernel ran in any range, so mark one with NVTX or ROCTX, or leave out --range".into(),
            false => format!("kernels ran in {}, so give --range one of those", others.join(", ")),
        };
        let missed = (!missed.is_empty()).then(|| missed.join(", "))?;
        Some(format!("the range {missed} was never entered, or no kernel was launched in it; {cure}"))
    }
}

/// A range in an NVTX domain is `domain@name`, and its name alone will do. A variable lists names with commas.
fn names(wanted: &str, range: &str) -> bool {
    let is_named = |name: &str| range == name || range.split_once('@').is_some_and(|(_, plain)| plain == name);
    is_named(wanted) || wanted.split(',').any(is_named)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filter(dispatches: DispatchChoice, choose: impl FnOnce(&mut Choices)) -> DispatchFilter {
        let mut choices = Choices::default();
        choose(&mut choices);
        DispatchFilter::new(&Settings { dispatches, ..Settings::default() }, &choices, 7)
    }

    #[test]
    fn random_takes_about_one_in_a_hundred() {
        let (filter, history) = (filter(DispatchChoice::Random, |_| ()), History::default());
        let chosen = (0..100_000).filter(|_| filter.chooses(&history, &Dispatch::default())).count();
        assert!((700..1300).contains(&chosen), "{chosen}");
    }

    #[test]
    fn once_takes_the_first_launch_of_each_shape() {
        let (filter, history) = (filter(DispatchChoice::All, |choices| choices.once = true), History::default());
        let chosen =
            [(1, 64, 0), (1, 64, 0), (2, 64, 0), (1, 32, 0), (1, 64, 8), (2, 64, 0)].map(|(x, threads, lds_bytes)| {
                let dispatch =
                    Dispatch { grid: [x, 1, 1], workgroup_size: [threads, 1, 1], lds_bytes, ..Dispatch::default() };
                filter.chooses(&history, &dispatch)
            });
        assert_eq!(chosen, [true, false, true, true, true, false]);
    }

    #[test]
    fn a_filter_is_done_with_a_shape_only_after_the_last_launch_that_it_chooses() {
        let (shape, other) = (([1; 3], [32, 1, 1], 0), ([2; 3], [32, 1, 1], 0));
        let launches_until_done = |filter: DispatchFilter, asked| {
            let history = History::default();
            (1..9).find(|_| {
                filter.chooses_shape(&history, shape);
                filter.is_done_with(&history, asked)
            })
        };
        let once = || filter(DispatchChoice::All, |choices| choices.once = true);
        assert_eq!([shape, other].map(|asked| launches_until_done(once(), asked)), [Some(1), None]);
        let choices = [DispatchChoice::Range { start: 2, end: 4 }, DispatchChoice::All, DispatchChoice::Random];
        assert_eq!(choices.map(|choice| launches_until_done(filter(choice, |_| ()), shape)), [Some(3), None, None]);
    }

    #[test]
    fn ranges_are_named_whole_with_or_without_their_domain() {
        let filter = filter(DispatchChoice::All, |choices| choices.ranges = vec!["step".into(), "a,NCCL@b".into()]);
        for range in ["step", "mine@step", "a", "NCCL@b", "a,NCCL@b"] {
            assert!(filter.admits(&["outer", range]), "{range}");
        }
        assert!(!filter.admits(&["steps", "b", "step@x"]) && !filter.admits(&[""; 0]));
        assert_eq!(filter.missed_ranges(&["step", "a"]), None);
        let message = filter.missed_ranges(&["a", "stop"]).unwrap();
        assert!(message.starts_with("the range 'step' was never") && message.contains("'a', 'stop'"), "{message}");
    }
}
