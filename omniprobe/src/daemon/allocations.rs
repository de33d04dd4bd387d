//! A process's allocations as they were at each launch.
//!
//! A sink takes them as a list. A program can have tens of thousands and change them between any two launches, so
//! making that list for every launch would cost their square. A launch therefore keeps a [`Snapshot`], which shares
//! its memory with the others. It becomes a whole list only for a dispatch with enough records to pay for that.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use omniprobe_transport::control::Route;
use omniprobe_transport::{Allocation, Argument, Batch, Record, Space};
use rpds::RedBlackTreeMapSync;
use rustc_hash::FxHashMap;

/// A list this short is made for any dispatch.
const SHORT_LIST: usize = 256;
/// Listing one allocation costs about as much as reading this many words of records.
const WORDS_FOR_EACH_ALLOCATION: usize = 8;

type ByStart = RedBlackTreeMapSync<u64, Allocation>;

/// The allocations that are live now.
#[derive(Default)]
pub struct Allocations {
    live: ByStart,
    unchanged_since: Option<Arc<Snapshot>>,
}

impl Allocations {
    /// Entries that `new` overlaps must have been freed without our seeing it, and are removed.
    pub fn insert(&mut self, new: Allocation) {
        let end = new.start.saturating_add(new.bytes.max(1));
        while let Some((&start, old)) = self.live.range(..end).next_back()
            && start.saturating_add(old.bytes.max(1)) > new.start
        {
            self.live.remove_mut(&start);
        }
        self.unchanged_since = None;
        self.live.insert_mut(new.start, new);
    }

    pub fn remove(&mut self, start: u64) {
        self.unchanged_since = None;
        self.live.remove_mut(&start);
    }

    pub fn snapshot(&mut self) -> Arc<Snapshot> {
        let take = || Snapshot { live: self.live.clone(), list: OnceLock::new() }.into();
        self.unchanged_since.get_or_insert_with(take).clone()
    }
}

/// The allocations that are made while kernels run which may have asked for them, with `malloc`.
#[derive(Default)]
pub struct LateAllocations {
    log: Vec<Allocation>,
    /// Where in `log` each such dispatch began.
    starts: FxHashMap<Route, usize>,
}

impl LateAllocations {
    pub fn begin(&mut self, route: Route) {
        self.starts.insert(route, self.log.len());
    }

    pub fn add(&mut self, allocation: &Allocation) {
        if !self.starts.is_empty() {
            self.log.push(allocation.clone());
        }
    }

    /// Those since `route` began. There are none if it did not.
    pub fn end(&mut self, route: Route) -> Vec<Allocation> {
        let late = self.starts.remove(&route).map(|start| self.log[start..].to_vec());
        if self.starts.is_empty() {
            self.log.clear();
        }
        late.unwrap_or_default()
    }
}

pub struct Snapshot {
    live: ByStart,
    list: OnceLock<Arc<Vec<Allocation>>>,
}

impl Snapshot {
    pub fn all(&self) -> Arc<Vec<Allocation>> {
        self.list.get_or_init(|| Arc::new(self.live.values().cloned().collect())).clone()
    }

    /// Whether a dispatch with so many words of records should get [`Self::all`].
    pub fn is_paid_for_by(&self, words: usize) -> bool {
        self.live.size() <= SHORT_LIST || words >= self.live.size() * WORDS_FOR_EACH_ALLOCATION
    }

    /// Those that can matter to a dispatch: for each argument and each access, the last one that starts at or below it.
    pub fn reached<'a>(
        &self,
        arguments: &[Argument],
        batches: impl Iterator<Item = Batch<'a>>,
    ) -> Arc<Vec<Allocation>> {
        if self.is_paid_for_by(0) {
            return self.all();
        }
        // An empty list would say that allocations are not known.
        let (mut reached, mut latest) = (BTreeMap::from_iter(self.live.first()), 0..0);
        let mut reach = |address: u64| {
            if !latest.contains(&address)
                && let Some((start, allocation)) = self.live.range(..=address).next_back()
            {
                latest = *start..start.saturating_add(allocation.bytes);
                reached.insert(start, allocation);
            }
        };
        arguments.iter().for_each(|argument| reach(argument.value));
        for record in batches.flat_map(|batch| batch.records()) {
            if let Record::Access(access) = record
                && access.space == Space::Global
            {
                (0..64).filter(|lane| access.wave.mask >> lane & 1 == 1).for_each(|lane| reach(access.address(lane)));
            }
        }
        Arc::new(reached.into_values().cloned().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allocation(start: u64, bytes: u64) -> Allocation {
        Allocation { start, bytes, number: start, label: None }
    }

    #[test]
    fn a_snapshot_stays_as_it_was_and_overlaps_are_removed_as_from_a_list() {
        let (mut random, mut allocations, mut list) = (fastrand::Rng::with_seed(1), Allocations::default(), Vec::new());
        let mut history = Vec::new();
        for _ in 0..500 {
            let new = allocation(random.u64(..400), random.u64(..30));
            if random.u8(..4) == 0 {
                allocations.remove(new.start);
                list.retain(|old: &Allocation| old.start != new.start);
            } else {
                allocations.insert(new.clone());
                Allocation::insert(&mut list, new);
            }
            history.push((allocations.snapshot(), list.clone()));
        }
        history.iter().for_each(|(snapshot, list)| assert_eq!(*snapshot.all(), *list));
    }

    #[test]
    fn of_many_allocations_a_dispatch_gets_those_that_it_reaches_or_overruns() {
        use omniprobe_transport::record::{Access, Lanes, RecordBuffer, Wave};
        use omniprobe_transport::{Site, SiteTable};

        let mut allocations = Allocations::default();
        (1..=1000).for_each(|number| allocations.insert(allocation(number * 1000, 100)));
        let (mut words, sites) =
            (RecordBuffer::default(), SiteTable { sites: vec![Site::default()], ..SiteTable::default() });
        let lanes = Lanes::Addresses(&[7_050, 9_000, 500_100]);
        let access = Access { site: 0, space: Space::Global, wave: Wave { mask: 0b101, ..Wave::default() }, lanes };
        words.push(&Record::Access(access));
        let arguments = [Argument { value: 3_099, ..Argument::default() }];
        let reached = allocations.snapshot().reached(&arguments, [words.batch(&sites)].into_iter());
        assert_eq!(reached.iter().map(|it| it.start).collect::<Vec<_>>(), [1_000, 3_000, 7_000, 500_000]);
    }
}
