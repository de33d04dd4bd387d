//! Which bytes the shadow has written, and which of those the card must have written alike.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use omniprobe_softgpu::{Effect, Watcher};

use crate::memory::PAGE_BYTES;

/// What is known of one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Unwritten,
    /// One workgroup stored it, and ran to its end.
    Certain,
    /// Its value depends on the order of workgroups, or on one that did not end.
    Uncertain,
}

/// One workgroup's writes, while it runs.
#[derive(Default)]
pub struct Log(Mutex<Logged>);

#[derive(Default)]
struct Logged {
    stores: Vec<Range<u64>>,
    atomics: Vec<Range<u64>>,
    has_exchanged: bool,
}

impl Watcher for Log {
    fn access(&self, start: u64, bytes: u64, effect: Effect) {
        if effect != Effect::Read {
            let mut logged = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            logged.has_exchanged |= effect == Effect::Exchange;
            let ranges = if effect == Effect::Write { &mut logged.stores } else { &mut logged.atomics };
            ranges.push(start..start + bytes);
        }
    }
}

/// The writes of all workgroups.
#[derive(Default)]
pub struct Writes {
    pub pages: BTreeMap<u64, Box<[Mark; PAGE_BYTES]>>,
    /// Whether a wave has been given what an atomic replaced.
    pub depends_on_order: bool,
}

impl Writes {
    /// Takes one workgroup's writes out of its log.
    pub fn add(&mut self, log: &Log, has_ended: bool) {
        let Logged { mut stores, atomics, has_exchanged } =
            std::mem::take(&mut *log.0.lock().unwrap_or_else(PoisonError::into_inner));
        self.depends_on_order |= has_exchanged;
        stores.sort_unstable_by_key(|range| range.start);
        // A workgroup may well store to a byte twice.
        let mut reached = 0;
        for Range { start, end } in stores {
            let stored = |mark| if has_ended && mark == Mark::Unwritten { Mark::Certain } else { Mark::Uncertain };
            self.mark(start.max(reached)..end, stored);
            reached = reached.max(end);
        }
        atomics.into_iter().for_each(|range| self.mark(range, |_| Mark::Uncertain));
    }

    fn mark(&mut self, Range { mut start, end }: Range<u64>, change: impl Fn(Mark) -> Mark) {
        while start < end {
            let offset = start as usize % PAGE_BYTES;
            let page = self.pages.entry(start - offset as u64).or_insert_with(|| [Mark::Unwritten; PAGE_BYTES].into());
            let count = (PAGE_BYTES - offset).min((end - start) as usize);
            page[offset..][..count].iter_mut().for_each(|mark| *mark = change(*mark));
            start += count as u64;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Mark::*;
    use super::*;

    #[test]
    fn only_what_one_whole_workgroup_stored_is_certain() {
        let (mut writes, log) = (Writes::default(), Log::default());
        for (start, bytes, effect) in [(4095, 4, Effect::Write), (4096, 1, Effect::Write), (4101, 1, Effect::Read)] {
            log.access(start, bytes, effect);
        }
        writes.add(&log, true);
        log.access(4097, 1, Effect::Write);
        log.access(4098, 1, Effect::Update);
        writes.add(&log, true);
        log.access(4100, 1, Effect::Write);
        writes.add(&log, false);
        assert_eq!(writes.pages[&0][4094..], [Unwritten, Certain]);
        assert_eq!(writes.pages[&4096][..6], [Certain, Uncertain, Uncertain, Unwritten, Uncertain, Unwritten]);
        assert!(!writes.depends_on_order);
    }
}
