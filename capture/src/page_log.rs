//! Keeps each page as it was when a kernel first touched it, and what the kernel then did to each byte.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use crate::pages::{Mark, PAGE_BYTES, Page, pieces};

/// Threads that touch different pages seldom wait for each other.
const SHARDS: usize = 61;
const READ: u8 = 1;
const WRITTEN: u8 = 2;

struct Touched {
    before: Page,
    /// [`READ`] and [`WRITTEN`], for each byte.
    uses: Page,
}

/// Any number of threads may add to it. Their `fetch` copies the page at an address from the kernel's memory.
pub struct PageLog([Mutex<FxHashMap<u64, Box<Touched>>>; SHARDS]);

impl Default for PageLog {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Mutex::default()))
    }
}

impl PageLog {
    /// Notes an access that is about to happen.
    pub fn touch(&self, start: u64, bytes: u64, reads: bool, writes: bool, fetch: impl Fn(u64) -> Page) {
        let added = if reads { READ } else { 0 } | if writes { WRITTEN } else { 0 };
        for (page, place) in pieces(start..start + bytes) {
            let mut shard = self.shard(page);
            let touched =
                shard.entry(page).or_insert_with(|| Box::new(Touched { before: fetch(page), uses: [0; PAGE_BYTES] }));
            touched.uses[place].iter_mut().for_each(|uses| *uses |= added);
        }
    }

    /// The addresses of the pages that have been touched, in order.
    pub fn pages(&self) -> Vec<u64> {
        let of_shard = |index| Vec::from_iter(self.shard((index * PAGE_BYTES) as u64).keys().copied());
        let mut pages: Vec<_> = (0..SHARDS).flat_map(of_shard).collect();
        pages.sort_unstable();
        pages
    }

    /// Any page as it was before the kernel, even while that runs.
    pub fn before(&self, page: u64, fetch: impl FnOnce(u64) -> Option<Page>) -> Option<Page> {
        let shard = self.shard(page);
        shard.get(&page).map(|touched| touched.before).or_else(|| fetch(page))
    }

    /// A [`Mark`] for each byte of a page, if any was written.
    pub fn marks(&self, page: u64) -> Option<Page> {
        let mark = |uses| match uses {
            WRITTEN => Mark::Output,
            0 | READ => Mark::Unwritten,
            _ => Mark::Written,
        };
        let marks = self.shard(page).get(&page)?.uses.map(|uses| mark(uses) as u8);
        (marks != [Mark::Unwritten as u8; PAGE_BYTES]).then_some(marks)
    }

    /// Gives the memory back.
    pub fn clear(&self) {
        (0..SHARDS).for_each(|index| *self.shard((index * PAGE_BYTES) as u64) = FxHashMap::default());
    }

    fn shard(&self, page: u64) -> MutexGuard<'_, FxHashMap<u64, Box<Touched>>> {
        self.0[page as usize / PAGE_BYTES % SHARDS].lock().unwrap_or_else(PoisonError::into_inner)
    }
}
