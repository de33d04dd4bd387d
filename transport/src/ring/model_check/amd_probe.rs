//! The ring as AMD's probes write it: every access is relaxed, and waves pass on a copy of the cursor.
//!
//! The C11 model has no word for the two things that order those accesses, so fences stand for them. The probe's own
//! comments say why the hardware gives as much. Each can be left out, to show that it is needed.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed, Release};

use loom::sync::atomic::{AtomicU64, fence};
use loom::thread;
use omniprobe_events::record::{Header, Kind, Space};

use super::{RING_WORDS, Shared, index};

#[derive(Clone, Copy)]
struct Probe {
    /// No store is made before the load that a branch depends on has its value.
    branches_order: bool,
    /// `s_waitcnt` lets the body arrive before the header is stored.
    waits_for_body: bool,
}

impl Probe {
    const REAL: Self = Self { branches_order: true, waits_for_body: true };

    /// Sends a record of two words, whose body repeats its site.
    fn send(self, shared: &Shared, copy: &AtomicU64, site: u32) {
        let ticket = shared.head.fetch_add(16, Relaxed);
        let needed = (ticket + 16).saturating_sub(RING_WORDS as u64 * 8);
        if self.load_and_branch(copy) < needed {
            let mut seen = self.load_and_branch(&shared.cursor.word);
            while seen < needed {
                thread::yield_now();
                seen = self.load_and_branch(&shared.cursor.word);
            }
            copy.store(seen, Relaxed);
        }
        let record = &shared.ring[index(shared.ring.len(), ticket)..];
        record[1].word.store(site.into(), Relaxed);
        if self.waits_for_body {
            fence(Release);
        }
        let header = Header { words: 2, kind: Kind::Padding, space: Space::Global, tag: 0, site };
        record[0].word.store(header.encode(), Relaxed);
    }

    fn load_and_branch(self, word: &AtomicU64) -> u64 {
        let value = word.load(Relaxed);
        if self.branches_order {
            fence(AcqRel);
        }
        value
    }
}

/// Two waves wait for a full ring. The second may learn of the room from the first one's copy of the cursor.
fn reuse(probe: Probe) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(2);
    model.check(move || {
        let (shared, copy, mut position) = (Shared::new(RING_WORDS, false, false), Arc::new(AtomicU64::new(0)), 0);
        assert!(shared.send(1, RING_WORDS));
        let (theirs, their_copy) = (shared.clone(), copy.clone());
        let first = thread::spawn(move || probe.send(&theirs, &their_copy, 2));
        let theirs = shared.clone();
        let second = thread::spawn(move || {
            // It starts only once the copy is there, since loom cannot bound two waves that both spin on the cursor.
            if copy.load(Relaxed) == 0 {
                return 0;
            }
            probe.send(&theirs, &copy, 2);
            1
        });
        assert_eq!(shared.receive(&mut position), Some(1));
        first.join().unwrap();
        for _ in 0..1 + second.join().unwrap() {
            assert_eq!(shared.receive(&mut position), Some(2), "the host's zeroes overwrote a new record");
        }
    });
}

/// The host looks while a wave writes.
fn publish(probe: Probe) {
    loom::model(move || {
        let (shared, mut position) = (Shared::new(RING_WORDS, false, false), 0);
        let theirs = shared.clone();
        let wave = thread::spawn(move || probe.send(&theirs, &AtomicU64::new(0), 1));
        let early = shared.receive(&mut position);
        wave.join().unwrap();
        assert_eq!(early.or_else(|| shared.receive(&mut position)), Some(1));
    });
}

#[test]
fn records_arrive_whole_and_after_the_hosts_zeroes() {
    publish(Probe::REAL);
    reuse(Probe::REAL);
}

#[test]
#[should_panic = "a record was torn"]
fn the_wait_is_needed() {
    publish(Probe { waits_for_body: false, ..Probe::REAL });
}

#[test]
#[should_panic = "the host's zeroes overwrote a new record"]
fn the_order_after_a_branch_is_needed() {
    reuse(Probe { branches_order: false, ..Probe::REAL });
}
