//! The ring's loads and stores with their orderings, written once for real memory and for the model checker.

use std::sync::atomic::{AtomicU64, Ordering};

use omniprobe_events::record::{Frame, MAX_RECORD_WORDS};

/// A 64-bit word of shared memory. The model checker has words of its own.
pub trait Word {
    /// Loads the word atomically.
    fn load(&self, order: Ordering) -> u64;
    /// Stores the word atomically.
    fn store(&self, value: u64, order: Ordering);
}

impl Word for AtomicU64 {
    #[inline(always)]
    fn load(&self, order: Ordering) -> u64 {
        self.load(order)
    }

    #[inline(always)]
    fn store(&self, value: u64, order: Ordering) {
        self.store(value, order);
    }
}

/// The index of the word at byte `position`, in a ring of `words` words with its slack.
#[inline(always)]
pub(super) fn index(words: usize, position: u64) -> usize {
    (position / 8) as usize & (words - MAX_RECORD_WORDS - 1)
}

/// A wave's part, for producers on the CPU: writes `record` at `ticket` if there is room, and says whether there was.
pub fn try_publish<W: Word>(ring: &[W], cursor: &W, ticket: u64, record: &[u64]) -> bool {
    let capacity = (ring.len() - MAX_RECORD_WORDS) as u64 * 8;
    if (ticket + record.len() as u64 * 8).saturating_sub(cursor.load(Ordering::Acquire)) > capacity {
        return false;
    }
    let place = &ring[index(ring.len(), ticket)..][..record.len()];
    for (word, &value) in place.iter().zip(record).skip(1) {
        word.store(value, Ordering::Relaxed);
    }
    place[0].store(record[0], Ordering::Release);
    true
}

/// What the host finds where a record should start.
pub(super) enum Slot {
    Empty,
    Published(Frame),
    Garbage,
}

#[inline(always)]
pub(super) fn peek<W: Word>(word: &W) -> Slot {
    match word.load(Ordering::Acquire) {
        0 => Slot::Empty,
        header => Frame::decode(header).map_or(Slot::Garbage, Slot::Published),
    }
}

/// Gives the zeroed bytes before `position` back to the waves.
pub(super) fn give_back<W: Word>(cursor: &W, position: u64) {
    cursor.store(position, Ordering::Release);
}
