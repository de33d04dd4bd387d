//! One thread's share of one ring set: reading, checking counts at the end of a dispatch, and saving what can be saved.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use omniprobe_transport::ring::{Drained, RingReader, RingSet, Verdict};
use omniprobe_transport::{Batch, Sink};
use rustc_hash::FxHashMap;

use super::flight::{Flight, Reading};
use super::share::Share;

/// Batches taken from one ring before the next gets its turn.
const BATCHES_PER_TURN: usize = 8;

struct Ring {
    reader: RingReader,
    last_drained: Drained,
    /// For how long there has been something in the ring that could not be read.
    stuck_for: Duration,
    checked_at: u64,
    /// Once set, the ring is given up and every later dispatch has this gap.
    fault: Option<String>,
    salvaged: bool,
}

struct Open<R> {
    flight: Arc<Flight<R>>,
    reading: Reading<R>,
}

pub struct RingShare<R> {
    set: Arc<RingSet>,
    rings: Vec<Ring>,
    open: FxHashMap<u16, Open<R>>,
    /// The tags of the open flights that have ended, oldest first.
    ended: VecDeque<u16>,
    patience: Duration,
}

impl<R> RingShare<R> {
    pub fn new(set: Arc<RingSet>, thread: usize, threads: usize, patience: Duration) -> Self {
        let ring = |index| Ring {
            reader: RingReader::new(set.clone(), index),
            last_drained: Drained::Empty,
            stuck_for: Duration::ZERO,
            checked_at: 0,
            fault: None,
            salvaged: false,
        };
        let rings = (thread..set.geometry().count as usize).step_by(threads).map(ring).collect();
        Self { set, rings, open: FxHashMap::default(), ended: VecDeque::new(), patience }
    }

    fn drain(&mut self, index: usize, sink: &impl Sink<Reader = R>) -> Drained {
        let reader = &mut self.rings[index].reader;
        let judge = |tag| {
            self.open
                .get(&tag)
                .map_or(Verdict::Unknown, |open| Verdict::Sites(open.flight.dispatch().kernel.sites.sites.len()))
        };
        let run = match reader.next_run(judge) {
            Ok(run) => run,
            Err(stopped) => return stopped,
        };
        let open = self.open.get_mut(&run.tag);
        reader.consume(run, |words| {
            if let Some(Open { flight, reading }) = open {
                flight.read(reading, Batch { words, sites: &flight.dispatch().kernel.sites }, sink);
            }
        });
        Drained::Batch
    }

    /// Reads on past the tickets that were never published, for one lap of the ring.
    fn salvage(&mut self, index: usize, sink: &impl Sink<Reader = R>) {
        let lap_end = self.rings[index].reader.position() + u64::from(self.set.geometry().bytes);
        while self.rings[index].reader.position() < lap_end {
            if self.drain(index, sink) != Drained::Batch {
                self.rings[index].reader.skip_word();
            }
        }
        self.rings[index].salvaged = true;
    }

    fn give_up(&mut self, index: usize, fault: impl FnOnce() -> String) {
        self.set.abort();
        self.rings[index].fault.get_or_insert_with(fault);
    }

    /// Whether the oldest dispatch that has ended has been read as far as it ever can be.
    fn has_passed(&mut self, flight: &Flight<R>, sink: &impl Sink<Reader = R>) -> bool {
        let heads = flight.landing.get().map_or(&[][..], |landing| &landing.heads);
        // A ticket below the head may belong to another dispatch, which will publish it if it still runs.
        let nothing_runs = self.ended.len() == self.open.len();
        for index in 0..self.rings.len() {
            let Ring { ref reader, last_drained, ref fault, .. } = self.rings[index];
            let head = heads.get(reader.ring()).copied();
            if fault.is_none() && head.is_none_or(|head| reader.position() < head) {
                if last_drained == Drained::Batch || !(nothing_runs || self.set.is_aborted()) {
                    return false;
                }
                let missing = head.map(|head| head - reader.position());
                self.give_up(index, || match missing {
                    Some(bytes) => format!("a ring stopped {bytes} bytes short of the tickets that were issued"),
                    None => "the tickets that were issued could not be counted".into(),
                });
            }
            if self.rings[index].fault.is_some() && !self.rings[index].salvaged {
                self.salvage(index, sink);
            }
        }
        true
    }
}

impl<S: Sink> Share<S> for RingShare<S::Reader> {
    fn begin(&mut self, tag: u16, flight: Arc<Flight<S::Reader>>) {
        // A wild kernel can mark a tag as free too early. Its earlier dispatch is then reported with what it has.
        if self.open.contains_key(&tag) {
            (0..self.rings.len()).for_each(|index| self.give_up(index, || OVERWRITTEN.into()));
        }
        self.open.entry(tag).or_insert(Open { flight, reading: Reading::default() });
    }

    fn end(&mut self, tag: u16) {
        if !self.set.is_aborted() || !self.ended.contains(&tag) {
            self.ended.push_back(tag);
        }
    }

    fn work(&mut self, sink: &S) -> u64 {
        if self.open.is_empty() {
            return 0;
        }
        let mut bytes = 0;
        for index in 0..self.rings.len() {
            let before = self.rings[index].reader.position();
            let stopped =
                (0..BATCHES_PER_TURN).map(|_| self.drain(index, sink)).find(|&drained| drained != Drained::Batch);
            self.rings[index].last_drained = stopped.unwrap_or(Drained::Batch);
            bytes += self.rings[index].reader.position() - before;
            if stopped == Some(Drained::Garbage) {
                self.give_up(index, || OVERWRITTEN.into());
            }
        }

        while let Some(&tag) = self.ended.front() {
            let flight = self.open.get(&tag).map(|open| open.flight.clone());
            let cancelled =
                flight.as_ref().and_then(|flight| flight.landing.get()).is_some_and(|landing| landing.cancelled);
            if flight.is_some_and(|flight| !cancelled && !self.has_passed(&flight, sink)) {
                break;
            }
            self.ended.pop_front();
            let gap = self.rings.iter().find_map(|ring| ring.fault.clone());
            let Some(Open { flight, reading }) = self.open.remove(&tag) else { continue };
            if flight.hand_in(reading, gap, flight.dispatch().kernel.clone(), sink) {
                self.set.release_tag(tag);
            }
        }
        bytes
    }

    fn check(&mut self, elapsed: Duration) {
        for index in 0..self.rings.len() {
            let ring = &mut self.rings[index];
            let stuck = std::mem::replace(&mut ring.checked_at, ring.reader.position()) == ring.checked_at
                && ring.reader.is_blocked();
            ring.stuck_for = if stuck { ring.stuck_for + elapsed } else { Duration::ZERO };
            if ring.stuck_for > self.patience {
                self.give_up(index, || {
                    "a ring was stuck: a wave stopped while it wrote, or the kernel overwrote it".into()
                });
            }
        }
    }

    fn is_idle(&self) -> bool {
        self.open.is_empty()
    }
}

const OVERWRITTEN: &str = "a ring was overwritten, probably by a kernel that writes out of bounds";
