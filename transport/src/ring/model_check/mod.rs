//! The protocol under every interleaving and reordering that the C11 memory model allows, by loom.
//!
//! The waves run [`try_publish`], and the host uses the same loads and stores as [`super::RingReader`].

mod amd_probe;
mod chunks;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use loom::sync::atomic::AtomicU64;
use loom::thread;
use omniprobe_events::record::{Header, Kind, MAX_RECORD_WORDS, Space};

use super::protocol::{Slot, Word, give_back, index, peek, try_publish};

const RING_WORDS: usize = 4;

/// A word whose accesses can be weakened, to show that the check can fail.
struct Modelled {
    word: AtomicU64,
    relaxed: bool,
}

impl Word for Modelled {
    fn load(&self, order: Ordering) -> u64 {
        self.word.load(if self.relaxed { Ordering::Relaxed } else { order })
    }

    fn store(&self, value: u64, order: Ordering) {
        self.word.store(value, if self.relaxed { Ordering::Relaxed } else { order });
    }
}

struct Shared {
    ring: Vec<Modelled>,
    cursor: Modelled,
    head: AtomicU64,
    abort: AtomicU64,
}

impl Shared {
    fn new(words: usize, relaxed_ring: bool, relaxed_cursor: bool) -> Arc<Self> {
        let word = |relaxed| Modelled { word: AtomicU64::new(0), relaxed };
        let ring = (0..words + MAX_RECORD_WORDS).map(|_| word(relaxed_ring)).collect();
        Arc::new(Self { ring, cursor: word(relaxed_cursor), head: AtomicU64::new(0), abort: AtomicU64::new(0) })
    }

    /// Sends a record whose body repeats its site. Says whether it did, or was aborted.
    fn send(&self, site: u32, words: usize) -> bool {
        let mut record = vec![u64::from(site); words];
        record[0] = Header { words, kind: Kind::Padding, space: Space::Global, tag: 0, site }.encode();
        let ticket = self.head.fetch_add(words as u64 * 8, Ordering::Relaxed);
        while !try_publish(&self.ring, &self.cursor, ticket, &record) {
            if self.abort.load(Ordering::Acquire) != 0 {
                return false;
            }
            thread::yield_now();
        }
        true
    }

    /// Takes the record at `position` if it is published, checks that it is whole, and gives its site.
    fn receive(&self, position: &mut u64) -> Option<u32> {
        let start = index(self.ring.len(), *position);
        let header = match peek(&self.ring[start]) {
            Slot::Empty => return None,
            Slot::Garbage => panic!("a stale word was taken for a header"),
            Slot::Published(header) => header,
        };
        let record = &self.ring[start..start + header.words()];
        assert!(
            record[1..].iter().all(|word| word.load(Ordering::Relaxed) == u64::from(header.site())),
            "a record was torn"
        );
        record.iter().for_each(|word| word.store(0, Ordering::Relaxed));
        *position += header.words() as u64 * 8;
        give_back(&self.cursor, *position);
        Some(header.site())
    }
}

/// Two waves send more than the ring holds: one must wait, and its record runs over the end into the slack.
fn two_waves(relaxed_ring: bool, records: [&'static [(u32, usize)]; 2]) {
    let mut model = loom::model::Builder::new();
    (model.preemption_bound, model.max_branches) = (Some(3), 5000);
    model.check(move || {
        let shared = Shared::new(RING_WORDS, relaxed_ring, false);
        let waves = records.map(|records| {
            let shared = shared.clone();
            thread::spawn(move || records.iter().all(|&(site, words)| shared.send(site, words)))
        });
        let (mut position, mut sites) = (0, Vec::new());
        while sites.len() < records.concat().len() {
            match shared.receive(&mut position) {
                Some(site) => sites.push(site),
                None => thread::yield_now(),
            }
        }
        assert!(waves.into_iter().all(|wave| wave.join().unwrap()));
        assert_eq!(position, shared.head.load(Ordering::Relaxed));
        for sent in records {
            let received = sites.iter().filter(|site| sent.iter().any(|(ours, _)| ours == *site));
            assert!(received.eq(sent.iter().map(|(site, _)| site)), "a wave's records were reordered");
        }
    });
}

#[test]
fn records_arrive_whole_and_once() {
    two_waves(false, [&[(1, 3)], &[(2, 3)]]);
}

#[test]
fn space_is_used_again_only_after_it_was_read_and_zeroed() {
    two_waves(false, [&[(1, 2), (2, 2), (3, 2)], &[]]);
}

#[test]
#[should_panic = "a record was torn"]
fn the_headers_release_and_acquire_are_needed() {
    two_waves(true, [&[(1, 3)], &[]]);
}

/// A wave waits for the place of a record that the host is reading. The host looks again only once the wave has ended,
/// so that a lost record fails an assertion and does not make the host spin.
fn reuse(relaxed_cursor: bool) {
    loom::model(move || {
        let (shared, mut position) = (Shared::new(RING_WORDS, false, relaxed_cursor), 0);
        assert!(shared.send(1, RING_WORDS));
        let theirs = shared.clone();
        let wave = thread::spawn(move || theirs.send(2, RING_WORDS));
        assert_eq!(shared.receive(&mut position), Some(1));
        assert!(wave.join().unwrap());
        assert_eq!(shared.receive(&mut position), Some(2), "the host's zeroes overwrote a new record");
    });
}

#[test]
fn the_hosts_zeroes_come_before_the_next_record() {
    reuse(false);
}

#[test]
#[should_panic = "the host's zeroes overwrote a new record"]
fn the_cursors_release_and_acquire_are_needed() {
    reuse(true);
}

#[test]
fn the_abort_word_ends_a_wait_and_nothing_is_overwritten() {
    loom::model(|| {
        let shared = Shared::new(RING_WORDS, false, false);
        let theirs = shared.clone();
        let wave = thread::spawn(move || [theirs.send(1, 3), theirs.send(2, 3)]);
        shared.abort.store(1, Ordering::Release);
        assert_eq!(wave.join().unwrap(), [true, false]);
        let mut position = 0;
        assert_eq!([shared.receive(&mut position), shared.receive(&mut position)], [Some(1), None]);
    });
}
