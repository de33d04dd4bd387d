//! A *routine* is a kernel and shape whose launches will not be probed any more, and whose time is known.
//!
//! Nearly all of a training loop's launches are of routines. Between two of a kernel's, the program has pushed all that
//! we know of it out of the CPU's caches. So such a launch reads one entry of one table, and is only counted.

use std::sync::Mutex;

use omniprobe_transport::Account;
use rustc_hash::FxHashMap;

use super::repeats::Sampler;
use super::request::Request;
use super::sys::{Handle, Shape};
use crate::core::guard::lock;
use crate::core::origin::tuning;

/// One context's.
#[derive(Default)]
pub struct Routines(Mutex<Table>);

#[derive(Default)]
struct Table {
    /// By the handle that the program launches.
    routines: FxHashMap<(Handle, Shape), Routine>,
    /// How many there have been.
    made: usize,
}

struct Routine {
    account: Account<'static>,
    sampler: Sampler,
}

/// What a launch is to its routine.
#[derive(Clone, Copy)]
pub enum Repetition {
    /// It need only be counted in this.
    Plain(Account<'static>),
    /// It is in the sample that is timed.
    Due,
}

impl Routines {
    /// `None` unless the launch that this thread is making is of a routine.
    pub fn find(&self, request: &Request) -> Option<Repetition> {
        let table = lock(&self.0);
        let routine = table.routines.get(&(request.function, request.shape)).filter(|_| !tuning::is_in_trial())?;
        Some(if routine.sampler.is_due() { Repetition::Due } else { Repetition::Plain(routine.account) })
    }

    /// The launches like `request` are a routine from now on if they have an `account`, and otherwise not.
    pub fn update(&self, request: &Request, account: Option<Account<'static>>) {
        let (Table { routines, made }, key) = (&mut *lock(&self.0), (request.function, request.shape));
        let Some(account) = account else {
            routines.remove(&key);
            return;
        };
        routines.entry(key).or_insert_with(|| {
            *made += 1;
            Routine { account, sampler: Sampler::apart_from_others(*made) }
        });
    }

    /// Has each routine's next launch looked at in full, since its kernel may have been patched, tuned or unloaded.
    pub fn forget(&self) {
        lock(&self.0).routines.clear();
    }
}
