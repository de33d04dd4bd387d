//! What is known of a kernel's earlier launches of the same shape, so that later ones can cost less.
//!
//! Timing a launch takes longer than making it. So a program that launches many kernels has only a sample timed, and
//! the others count as that sample's mean.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Once, OnceLock};

use omniprobe_transport::control::{SAMPLED_TIMINGS, Unchanged};
use omniprobe_transport::{Account, Timing};
use rustc_hash::FxHashMap;

use super::session::Session;
use super::sys::Shape;
use crate::core::guard::lock;
use crate::core::launch::{Numbered, Original};

/// All launches are timed until the process has timed so many.
const TIMED_IN_FULL: u64 = 256;
/// After that, the first of each kernel and shape are, and then one in so many.
const FIRST_TIMED: u64 = 3;
pub const SAMPLE_EVERY: u64 = 64;
/// A model's layers may give one shape unequal work. So this many of its launches are timed if they come this close
/// to the first, in dispatches.
const EARLY_TIMED: u64 = 8;
const EARLY_DISPATCHES: u64 = 512;
/// Beside such a kernel, events cost next to nothing.
const LONG_NANOSECONDS: u64 = 500_000;
/// A kernel's further shapes are not remembered.
const MOST_SHAPES: usize = 4096;

static ALL_TIMED: AtomicU64 = AtomicU64::new(0);

fn is_sampling(session: &Session) -> bool {
    session.client.choices().sample_timings && ALL_TIMED.load(Relaxed) >= TIMED_IN_FULL
}

/// One kernel's launches, by their shapes.
#[derive(Default)]
pub struct Shapes(Mutex<FxHashMap<Shape, Arc<Repeats>>>);

impl Shapes {
    pub fn of(&self, shape: Shape) -> Arc<Repeats> {
        let mut shapes = lock(&self.0);
        if shapes.len() < MOST_SHAPES {
            return shapes.entry(shape).or_default().clone();
        }
        shapes.get(&shape).cloned().unwrap_or_default()
    }
}

/// Picks the launches to time, of one kernel and shape or of one graph.
#[derive(Default)]
pub struct Sampler(AtomicU64);

impl Sampler {
    /// Counts a launch.
    pub fn takes(&self, session: &Session) -> bool {
        if is_sampling(session) {
            return self.is_due();
        }
        // The last of the first launches is kept back, since only a timing in the sample opens an account.
        let _ = self.0.fetch_update(Relaxed, Relaxed, |number| Some(number + 1).filter(|&next| next < FIRST_TIMED));
        true
    }

    /// The gaps vary, so that the sample does not fall in step with the program's loop.
    fn is_due(&self) -> bool {
        let number = self.0.fetch_add(1, Relaxed);
        number < FIRST_TIMED || fastrand::Rng::with_seed(number).u64(..SAMPLE_EVERY) == 0
    }
}

#[derive(Default)]
pub struct Repeats {
    was_probed: AtomicBool,
    sampler: Sampler,
    /// The number of the first dispatch without probes.
    first: OnceLock<u64>,
    timed: AtomicU64,
    nanoseconds: AtomicU64,
    /// It counts only the launches that run unchanged for this reason.
    account: OnceLock<Option<(Account<'static>, Unchanged)>>,
}

impl Repeats {
    /// Counts a probed launch, and says whether there has been one before.
    pub fn probe_again(&self) -> bool {
        self.was_probed.swap(true, Relaxed)
    }

    /// Counts a `launch` without probes, and says whether to time it.
    pub fn wants_timing(&self, session: &Session, launch: &Numbered) -> bool {
        // Asked even if the sampler takes it, since the first launch starts the early ones.
        let is_early = self.is_early(launch);
        self.sampler.takes(session) || is_early || self.is_long()
    }

    /// Where to count a `launch` that runs unchanged for this reason, if that is all there is to say unless it is timed.
    pub fn account(&self, launch: &Numbered, why: &Unchanged) -> Option<Account<'static>> {
        let (account, reason) = self.account.get()?.as_ref()?;
        (why == reason && launch.is_untuned() && !self.is_long() && !self.is_early(launch)).then_some(*account)
    }

    /// Whether [`Self::wants_timing`] has had the first launches, which are always timed.
    pub fn is_past_first(&self) -> bool {
        self.sampler.0.load(Relaxed) >= FIRST_TIMED
    }

    fn is_early(&self, launch: &Numbered) -> bool {
        let first = self.first.get_or_init(|| launch.id());
        self.timed.load(Relaxed) < EARLY_TIMED && launch.id() < first + EARLY_DISPATCHES
    }

    fn is_long(&self) -> bool {
        self.mean().is_some_and(|mean| mean >= LONG_NANOSECONDS)
    }

    pub fn mean(&self) -> Option<u64> {
        self.nanoseconds.load(Relaxed).checked_div(self.timed.load(Relaxed))
    }

    pub fn add(&self, session: &Session, launch: &Original, timing: Timing) {
        ALL_TIMED.fetch_add(1, Relaxed);
        self.nanoseconds.fetch_add(timing.end.saturating_sub(timing.start), Relaxed);
        let timed = self.timed.fetch_add(1, Relaxed) + 1;
        // In time for the last of the first launches, which can then make a routine.
        if timed >= FIRST_TIMED - 1 && is_sampling(session) {
            let account = self.account.get_or_init(|| launch.open_account());
            account.as_ref().zip(self.mean()).inspect(|&((account, _), mean)| account.set_mean(mean));
        }
    }

    /// The timing of a launch that was left out of the sample.
    pub fn estimate(&self, session: &Session, launched: u64) -> Option<Timing> {
        static SAID: Once = Once::new();
        SAID.call_once(|| session.client.notice(SAMPLED_TIMINGS));
        Some(Timing { launched, start: launched, end: launched.saturating_add(self.mean()?) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_launches_are_timed_and_then_each_place_in_a_loop_now_and_then() {
        let sampler = Sampler::default();
        let timed: Vec<_> = (0..64_000).filter(|_| sampler.is_due()).collect();
        assert_eq!(timed[..3], [0, 1, 2]);
        assert!((900..1100).contains(&timed.len()), "{}", timed.len());
        assert!((0..64).all(|place| timed.iter().any(|number| number % 64 == place)));
    }
}
