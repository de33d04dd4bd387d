//! Records: what one wave did at one site. They are runs of little-endian 64-bit words.
//!
//! | Word | Content |
//! |---|---|
//! | 0 | The [`Header`], which is never 0 |
//! | 1 | Mask of the lanes that took part |
//! | 2 | Time |
//! | 3 | Workgroup x (bits 0-31) and y (32-63) |
//! | 4 | Workgroup z (0-31), wave in the workgroup (32-39), shader engine (40-43), XCC (44-47), compute unit or SM (48-63) |
//! | 5.. | The body, which depends on the [`Kind`] |
//!
//! [`Kind::Totals`] and [`Kind::Padding`] have the header only, then their body.
//!
//! Kind 15 is an [`Extension`]: word 5 says what the record means, and any further words are its body. Rings and traces
//! carry extensions without knowing their meaning, so a new sort of record needs no change to either.

mod read;
mod write;

pub use read::{Access, Batch, Extension, Lanes, Record, Records, Span, Totals, Wave};
pub use write::RecordBuffer;

use serde::{Deserialize, Serialize};

/// Words before the body.
pub const WAVE_WORDS: usize = 5;

/// No record is longer, padding included.
pub const MAX_RECORD_WORDS: usize = 128;

/// The kind bits of an [`Extension`]'s header. It is no [`Kind`], because users match on that enum exhaustively.
const EXTENSION_KIND: u64 = 15;

/// What a record's body holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    /// A base and a signed stride: lane L accesses `base + L * stride`, whether or not lane 0 is active.
    Strided = 1,
    /// A base, then a signed 32-bit offset for each lane from 0 to at least the highest active one.
    Offsets = 2,
    /// An address for each lane from 0 to at least the highest active one.
    Addresses = 3,
    /// The ticks that the wave spent in the block, without those in probes and callees. The time is that of entry.
    Block = 4,
    /// No body. The block lasts until the same wave's next entry, as in AMD's block-start messages.
    BlockEntry = 5,
    /// Like [`Kind::Block`], for the time-interval report.
    Interval = 6,
    /// Executions, lines needed, lines used and conflicts of accesses that were counted and not sent.
    Totals = 7,
    /// Fills space in a ring. Readers skip it.
    Padding = 8,
}

/// The memory that an access reached. An LDS address is the offset within the workgroup's LDS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[repr(u8)]
pub enum Space {
    /// Device or host memory, reached through the caches.
    #[default]
    Global = 0,
    /// The workgroup's shared memory.
    Lds = 1,
    /// A thread's private memory. Only AMD's plugins and [`Probes::SCRATCH`](crate::Probes::SCRATCH) report it.
    Scratch = 2,
}

/// A record's first word: length in words (bits 0-7), kind (8-11), space (12-15), dispatch tag (16-31), site (32-63).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The length of the whole record.
    pub words: usize,
    /// What the body holds.
    pub kind: Kind,
    /// The memory that an access reached.
    pub space: Space,
    /// Tells apart the dispatches that share a ring. It means nothing once the record is in a [`Batch`].
    pub tag: u16,
    /// The id of the record's site.
    pub site: u32,
}

impl Header {
    /// Packs the fields into one word.
    pub const fn encode(self) -> u64 {
        self.words as u64
            | (self.kind as u64) << 8
            | (self.space as u64) << 12
            | (self.tag as u64) << 16
            | (self.site as u64) << 32
    }

    /// `None` unless kind, space and length go together.
    #[inline(always)]
    pub fn decode(word: u64) -> Option<Self> {
        let words = usize::from(word as u8);
        let (kind, shortest, longest) = match word >> 8 & 15 {
            1 => (Kind::Strided, WAVE_WORDS + 2, WAVE_WORDS + 2),
            2 => (Kind::Offsets, WAVE_WORDS + 2, WAVE_WORDS + 33),
            3 => (Kind::Addresses, WAVE_WORDS + 1, WAVE_WORDS + 64),
            4 => (Kind::Block, WAVE_WORDS + 1, WAVE_WORDS + 1),
            5 => (Kind::BlockEntry, WAVE_WORDS, WAVE_WORDS),
            6 => (Kind::Interval, WAVE_WORDS + 1, WAVE_WORDS + 1),
            7 => (Kind::Totals, 5, 5),
            8 => (Kind::Padding, 1, MAX_RECORD_WORDS),
            _ => return None,
        };
        let space = match word >> 12 & 15 {
            0 => Space::Global,
            1 => Space::Lds,
            2 => Space::Scratch,
            _ => return None,
        };
        let header = Self { words, kind, space, tag: (word >> 16) as u16, site: (word >> 32) as u32 };
        (shortest..=longest).contains(&words).then_some(header)
    }
}

/// The first word of any record, an [`Extension`] included. It tells enough to carry the record without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame(u64);

impl Frame {
    /// `None` unless `word` can start a record.
    #[inline(always)]
    pub fn decode(word: u64) -> Option<Self> {
        let frame = Self(word);
        (Header::decode(word).is_some() || frame.is_extension()).then_some(frame)
    }

    /// The word itself.
    #[inline(always)]
    pub fn encode(self) -> u64 {
        self.0
    }

    /// The length of the whole record.
    #[inline(always)]
    pub fn words(self) -> usize {
        usize::from(self.0 as u8)
    }

    /// See [`Header::tag`].
    #[inline(always)]
    pub fn tag(self) -> u16 {
        (self.0 >> 16) as u16
    }

    /// The id of the record's site.
    #[inline(always)]
    pub fn site(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// Whether the record only fills space.
    #[inline(always)]
    pub fn is_padding(self) -> bool {
        self.0 >> 8 & 15 == Kind::Padding as u64
    }

    #[inline(always)]
    fn is_extension(self) -> bool {
        self.0 >> 8 & 0xff == EXTENSION_KIND && (WAVE_WORDS + 1..=MAX_RECORD_WORDS).contains(&self.words())
    }
}

#[cfg(test)]
mod tests;
