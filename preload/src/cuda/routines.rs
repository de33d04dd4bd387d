//! A *routine* is a kernel and shape whose launches will not be probed any more, and whose time is known.
//!
//! Nearly all of a training loop's launches are of routines. Each line of code or data that they touch is one that the
//! program has pushed out of the CPU's caches, and pushes out one of the program's. So such a launch reads one entry of
//! one table and is only counted. In the legacy stream it takes a [`shortcut`](super::shortcut).

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};

use omniprobe_transport::Account;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::kernel::Kernel;
use super::repeats::SAMPLE_EVERY;
use super::request::Request;
use super::sys::{Handle, Shape};
use crate::core::origin::tuning;

/// So many launches in a row are timed, since the first brings the code for that into the caches.
const BURST: u64 = 16;
/// In the key of a `CUfunction`, which has its own. A `CUkernel` runs in the one that is current.
const ANY_CONTEXT: u64 = u64::MAX;

/// Goes up each time that all routines are forgotten.
static ERA: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// Each thread finds its own routines, so that it needs no lock.
    static ROUTINES: RefCell<Routines> =
        const { RefCell::new(Routines { era: 0, table: FxHashMap::with_hasher(FxBuildHasher) }) };
}

struct Routines {
    era: u64,
    table: FxHashMap<Key, Routine>,
}

#[derive(Clone, Copy)]
pub struct Routine {
    /// Its id.
    pub context: u64,
    pub account: Account<'static>,
}

#[derive(PartialEq, Eq)]
struct Key {
    context: u64,
    /// The handle that the program launches.
    function: Handle,
    shape: Shape,
}

impl Key {
    #[inline(always)]
    fn new(context: u64, request: &Request) -> Self {
        Self { context, function: request.function, shape: request.shape }
    }
}

impl Hash for Key {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let [x, y, z] = self.shape.grid;
        (self.context, self.function, x, y, z).hash(hasher);
    }
}

/// That of the launch which this thread is making. Asking the driver for the `context` is left until it is needed.
#[inline(always)]
pub fn find(request: &Request, context: impl FnOnce() -> Option<u64>) -> Option<Routine> {
    let look_up = |routines: &RefCell<Routines>| {
        let routines = routines.try_borrow().ok()?;
        if routines.era != ERA.load(Ordering::SeqCst) || tuning::is_in_trial() {
            return None;
        }
        let of_function = routines.table.get(&Key::new(ANY_CONTEXT, request));
        of_function.or_else(|| routines.table.get(&Key::new(context()?, request))).copied()
    };
    ROUTINES.try_with(look_up).ok()?
}

/// From now on, this thread's launches of `kernel` like `request` are a routine only if they have an `account`.
pub fn update(context: u64, kernel: &Kernel, request: &Request, account: Option<Account<'static>>) {
    let key = Key::new(if request.function == kernel.function { ANY_CONTEXT } else { context }, request);
    let _ = ROUTINES.try_with(|routines| {
        let (mut routines, era) = (routines.borrow_mut(), ERA.load(Ordering::SeqCst));
        if std::mem::replace(&mut routines.era, era) != era {
            routines.table.clear();
        }
        match account {
            Some(account) => routines.table.insert(key, Routine { context, account }),
            None => routines.table.remove(&key),
        };
    });
}

/// Has each routine's next launch looked at in full, since its kernel may have been patched, tuned or unloaded.
pub fn forget() {
    ERA.fetch_add(1, Ordering::SeqCst);
}

/// Whether a routine's launch is timed if it is this `dispatch`.
#[inline(always)]
pub fn is_in_sample(dispatch: u64) -> bool {
    /// 2^64 over the golden ratio. Its multiples fall in step with no loop.
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    let (round, place) = (dispatch / BURST / SAMPLE_EVERY, dispatch / BURST % SAMPLE_EVERY);
    place == round.wrapping_mul(GOLDEN) / (u64::MAX / SAMPLE_EVERY + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sample_is_one_launch_in_64_and_fair_to_each_place_in_a_loop() {
        const STEPS: u64 = 6400;
        for launches in [1, 2, 64, 321, 1000, 1024, 2048] {
            let timed = |place| (0..STEPS).filter(|step| is_in_sample(step * launches + place)).count();
            let counts = Vec::from_iter((0..launches).map(timed));
            assert!(counts.iter().all(|count| (70..130).contains(count)), "{launches}: {counts:?}");
        }
    }

    #[test]
    fn the_sample_comes_in_bursts() {
        let timed = Vec::from_iter((0..64_000).filter(|&dispatch| is_in_sample(dispatch)));
        assert!(timed.chunk_by(|a, b| a + 1 == *b).all(|burst| burst.len() >= 16), "{timed:?}");
    }
}
