//! The host's side of one ring.

use std::sync::Arc;

use super::RingSet;
use super::protocol::{Slot, give_back, index, peek};
use crate::record::{Header, Kind};

/// A batch is read twice and then zeroed, so it should stay in the core's cache.
const BATCH_WORDS: usize = 4096;

/// What the daemon knows of a tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It is that of a dispatch with this many sites.
    Sites(usize),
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
    /// What is at the cursor is no record.
    Garbage,
}

/// Drains one ring. The position is kept here, where no kernel can write.
#[derive(Debug)]
pub struct RingReader {
    set: Arc<RingSet>,
    ring: usize,
    position: u64,
}

impl RingReader {
    pub fn new(set: Arc<RingSet>, ring: usize) -> Self {
        Self { set, ring, position: 0 }
    }

    pub fn ring(&self) -> usize {
        self.ring
    }

    /// Bytes read or skipped so far.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Hands `read` the next run of published records that share a tag, in place, and frees their space.
    pub fn drain(&mut self, mut judge: impl FnMut(u16) -> Verdict, read: impl FnOnce(u16, &[u64])) -> Drained {
        let (words, _) = self.set.ring(self.ring);
        let start = index(words.len(), self.position);
        let first = match peek(&words[start]) {
            Slot::Empty => return Drained::Empty,
            Slot::Garbage => return Drained::Garbage,
            Slot::Published(header) => header,
        };
        if first.kind == Kind::Padding {
            self.consume(start, first.words, |_| ());
            return Drained::Batch;
        }
        let Verdict::Sites(site_count) = judge(first.tag) else { return Drained::UnknownTag };
        let belongs =
            |next: Header| next.kind == Kind::Padding || next.tag == first.tag && (next.site as usize) < site_count;
        if !belongs(first) {
            return Drained::Garbage;
        }

        let limit = (start + BATCH_WORDS).min(self.set.geometry.bytes as usize / 8);
        let mut end = start + first.words;
        while end < limit {
            match peek(&words[end]) {
                Slot::Published(next) if belongs(next) => end += next.words,
                _ => break,
            }
        }
        self.consume(start, end - start, |records| read(first.tag, records));
        Drained::Batch
    }

    /// Steps over one word, to find the records beyond a ticket that will never be published. Says if it held data.
    pub fn skip_word(&mut self) -> bool {
        let mut held_data = false;
        self.consume(index(self.set.ring(self.ring).0.len(), self.position), 1, |word| held_data = word[0] != 0);
        held_data
    }

    fn consume(&mut self, start: usize, words: usize, read: impl FnOnce(&[u64])) {
        let start = self.set.geometry.data_offset(self.ring) / 8 + start;
        self.set.memory.consume(start..start + words, read);
        self.position += words as u64 * 8;
        give_back(self.set.ring(self.ring).1, self.position);
    }
}
