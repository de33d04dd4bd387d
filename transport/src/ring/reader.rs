//! The host's side of one ring.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use omniprobe_events::record::Frame;

use super::RingSet;
use super::protocol::{Slot, give_back, index, peek};

/// A batch is read twice and then zeroed, so it should stay in the core's cache.
const BATCH_WORDS: usize = 4096;

/// What the daemon knows of a tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The tag belongs to a dispatch whose kernel has this many sites.
    Sites(usize),
    /// No dispatch with this tag has been announced.
    Unknown,
}

/// The result of [`RingReader::drain`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drained {
    /// A batch was read, and there may be more.
    Batch,
    /// Nothing is published at the cursor.
    Empty,
    /// The next record's tag is unknown. Its dispatch may yet be announced.
    UnknownTag,
    /// The word at the cursor cannot start a record.
    Garbage,
}

/// Consecutive records of one dispatch, at the cursor.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// The tag of their dispatch.
    pub tag: u16,
    words: usize,
}

/// Drains one ring. The position is kept here, where no kernel can write.
#[derive(Debug)]
pub struct RingReader {
    set: Arc<RingSet>,
    ring: usize,
    position: u64,
}

impl RingReader {
    /// A reader at the start of ring number `ring`.
    pub fn new(set: Arc<RingSet>, ring: usize) -> Self {
        Self { set, ring, position: 0 }
    }

    /// The ring's number within its set.
    pub fn ring(&self) -> usize {
        self.ring
    }

    /// Bytes read or skipped so far.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Hands `read` the next run and its tag, and frees its space.
    pub fn drain(&mut self, judge: impl FnOnce(u16) -> Verdict, read: impl FnOnce(u16, &[u64])) -> Drained {
        self.next_run(judge).map_or_else(std::convert::identity, |run| {
            self.consume(run, |words| read(run.tag, words));
            Drained::Batch
        })
    }

    /// Finds the published records at the cursor that share a tag.
    pub fn next_run(&mut self, judge: impl FnOnce(u16) -> Verdict) -> Result<Run, Drained> {
        let (words, _) = self.set.ring(self.ring);
        let start = index(words.len(), self.position);
        let first = match peek(&words[start]) {
            Slot::Empty => return Err(Drained::Empty),
            Slot::Garbage => return Err(Drained::Garbage),
            Slot::Published(header) => header,
        };
        if first.is_padding() {
            self.consume(Run { tag: 0, words: first.words() }, |_| ());
            return Err(Drained::Batch);
        }
        let Verdict::Sites(site_count) = judge(first.tag()) else { return Err(Drained::UnknownTag) };
        let belongs =
            |next: Frame| next.is_padding() || next.tag() == first.tag() && (next.site() as usize) < site_count;
        if !belongs(first) {
            return Err(Drained::Garbage);
        }

        let limit = (start + BATCH_WORDS).min(self.set.geometry.bytes as usize / 8);
        let mut end = start + first.words();
        let shape = first.encode() as u32;
        while end < limit {
            // The CPU can guess that a record is shaped like the first, and load the next header before this one.
            let word = words[end].load(Ordering::Acquire);
            if word as u32 == shape && ((word >> 32) as usize) < site_count {
                end += first.words();
                continue;
            }
            match peek(&words[end]) {
                Slot::Published(next) if belongs(next) => end += next.words(),
                _ => break,
            }
        }
        Ok(Run { tag: first.tag(), words: end - start })
    }

    /// Lends `read` the run that was just found, in place, then gives its space back to the waves.
    pub fn consume(&mut self, run: Run, read: impl FnOnce(&[u64])) {
        let (words, cursor) = self.set.ring(self.ring);
        let start = self.set.geometry.data_offset(self.ring) / 8 + index(words.len(), self.position);
        self.set.memory.read_and_zero(start..start + run.words, read);
        self.position += run.words as u64 * 8;
        give_back(cursor, self.position);
    }

    /// Steps over one word, to find the records beyond a ticket that will never be published.
    pub fn skip_word(&mut self) {
        self.consume(Run { tag: 0, words: 1 }, |_| ());
    }

    /// Whether data lies at or just beyond the cursor. If that lasts while nothing can be drained, waves may be
    /// waiting for ever. The cursor is written again too, in case a faulty kernel changed it.
    pub fn is_blocked(&self) -> bool {
        let (words, cursor) = self.set.ring(self.ring);
        give_back(cursor, self.position);
        let ahead = (0..BATCH_WORDS as u64).map(|word| &words[index(words.len(), self.position + word * 8)]);
        ahead.map(peek).any(|slot| !matches!(slot, Slot::Empty))
    }
}
