//! Reads records in place.

use super::{Frame, Header, Kind, Space, WAVE_WORDS};
use crate::SiteTable;

/// Consecutive records of one dispatch.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    /// The records, as they lie in a ring.
    pub words: &'a [u64],
    /// The sites known so far. AMD's messages bring their sites with them, so a later batch may know more.
    pub sites: &'a SiteTable,
}

impl<'a> Batch<'a> {
    /// The records, each with a site id that is in [`Batch::sites`].
    #[inline]
    pub fn records(&self) -> Records<'a> {
        Records { words: self.words, site_count: self.sites.sites.len() }
    }

    /// A copy of the words, without the accesses to scratch memory. `None` if there are none.
    pub fn without_scratch(&self) -> Option<Vec<u64>> {
        let records = || {
            let mut rest = self.words;
            std::iter::from_fn(move || rest.split_off(..Frame::decode(*rest.first()?)?.words()))
        };
        let is_scratch = |record: &&[u64]| Header::decode(record[0]).is_some_and(|it| it.space == Space::Scratch);
        records().find(is_scratch)?;
        Some(records().filter(|record| !is_scratch(record)).flatten().copied().collect())
    }
}

/// The wave that made a record, where it ran, and when.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wave {
    /// A bit for each lane that took part.
    pub mask: u64,
    /// The time, in the units of the GPU's [`Clock`](crate::Clock).
    pub time: u64,
    /// The index of its workgroup in x, y and z.
    pub workgroup: [u32; 3],
    /// The wave's number within its workgroup.
    pub index: u8,
    /// The die that it ran on.
    pub xcc: u8,
    /// The shader engine that it ran on.
    pub shader_engine: u8,
    /// The compute unit or SM that it ran on.
    pub compute_unit: u16,
}

impl Wave {
    /// Words 1 to 4 of a record.
    #[inline(always)]
    pub fn encode(&self) -> [u64; 4] {
        let [x, y, z] = self.workgroup.map(u64::from);
        let place =
            u64::from(self.shader_engine & 15) | u64::from(self.xcc & 15) << 4 | u64::from(self.compute_unit) << 8;
        [self.mask, self.time, x | y << 32, z | u64::from(self.index) << 32 | place << 40]
    }

    /// Undoes [`Wave::encode`].
    #[inline(always)]
    pub fn decode([mask, time, xy, rest]: [u64; 4]) -> Self {
        Self {
            mask,
            time,
            workgroup: [xy as u32, (xy >> 32) as u32, rest as u32],
            index: (rest >> 32) as u8,
            shader_engine: (rest >> 40) as u8 & 15,
            xcc: (rest >> 44) as u8 & 15,
            compute_unit: (rest >> 48) as u16,
        }
    }
}

/// The lanes' addresses. Slices are indexed by lane and reach every active lane; other entries are arbitrary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes<'a> {
    /// Lane L accesses `base + L * stride`.
    Strided {
        /// The address that lane 0 would access, whether or not it is active.
        base: u64,
        /// The bytes from one lane's address to the next lane's.
        stride: i64,
    },
    /// Lane L accesses `base + offsets[L]`.
    Offsets {
        /// The address that the offsets count from.
        base: u64,
        /// An offset in bytes for each lane.
        offsets: &'a [i32],
    },
    /// An address for each lane.
    Addresses(&'a [u64]),
}

/// One wave's execution of one memory access. The site gives its kind and width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access<'a> {
    /// The id of the site.
    pub site: u32,
    /// The memory that it reached.
    pub space: Space,
    /// The wave and its active lanes.
    pub wave: Wave,
    /// The addresses.
    pub lanes: Lanes<'a>,
}

impl Access<'_> {
    /// The address of an active lane.
    #[inline(always)]
    pub fn address(&self, lane: usize) -> u64 {
        match self.lanes {
            Lanes::Strided { base, stride } => base.wrapping_add((lane as u64).wrapping_mul(stride as u64)),
            Lanes::Offsets { base, offsets } => base.wrapping_add_signed(offsets[lane].into()),
            Lanes::Addresses(addresses) => addresses[lane],
        }
    }

    /// Each active lane and its address, in lane order.
    #[inline]
    pub fn active(&self) -> impl Iterator<Item = (usize, u64)> {
        let mut rest = self.wave.mask;
        std::iter::from_fn(move || {
            let lane = std::num::NonZero::new(rest)?.trailing_zeros() as usize;
            rest &= rest - 1;
            Some((lane, self.address(lane)))
        })
    }
}

/// The time that one wave spent in one block or interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The id of the site.
    pub site: u32,
    /// The wave, and the time of its entry.
    pub wave: Wave,
    /// How long it stayed, in the units of the GPU's [`Clock`](crate::Clock).
    pub ticks: u64,
}

/// Sums over accesses that the device counted. An access is either counted here or sent as an [`Access`], never both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// The id of the site.
    pub site: u32,
    /// The memory that the accesses reached.
    pub space: Space,
    /// How often a wave ran the access.
    pub executions: u64,
    /// The fewest cache lines that could hold the bytes, but no more than were used.
    pub lines_needed: u64,
    /// The distinct cache lines that each execution touched.
    pub lines_used: u64,
    /// The extra passes that LDS took.
    pub bank_conflicts: u64,
}

/// A record of a sort that has no [`Kind`] of its own. Readers skip those whose meaning they do not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extension<'a> {
    /// The id of the site.
    pub site: u32,
    /// The wave that made the record.
    pub wave: Wave,
    /// A number that says what the body holds.
    pub meaning: u64,
    /// At most 122 words.
    pub body: &'a [u64],
}

impl<'a> Extension<'a> {
    /// An extension with these fields.
    pub fn new(site: u32, wave: Wave, meaning: u64, body: &'a [u64]) -> Self {
        Self { site, wave, meaning, body }
    }
}

/// One record, decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Record<'a> {
    /// A wave accessed memory.
    Access(Access<'a>),
    /// A wave ran a basic block.
    Block(Span),
    /// A wave entered a basic block, and stays in it until its next entry. AMD's plugins send these.
    BlockEntry {
        /// The id of the block's site.
        site: u32,
        /// The wave, and the time of its entry.
        wave: Wave,
    },
    /// A wave ran an interval that AMD's interval plugin timed.
    Interval(Span),
    /// The device counted accesses and did not send them.
    Totals(Totals),
    /// Any other sort of record.
    Extension(Extension<'a>),
}

/// Iterates over a [`Batch`].
///
/// Sources check their records before they make a batch. Everything is checked again here, without a panic, because a
/// faulty kernel can overwrite a ring between the two readings.
pub struct Records<'a> {
    words: &'a [u64],
    site_count: usize,
}

impl Records<'_> {
    /// Consumes strided accesses to `space` for as long as they come next and `take` accepts them.
    ///
    /// Most records are such, and a loop that meets no other kind is several times as fast as the iterator.
    #[inline(always)]
    pub fn take_strided(&mut self, space: Space, mut take: impl FnMut(Access) -> bool) {
        const WORDS: usize = WAVE_WORDS + 2;
        let form = Header { words: WORDS, kind: Kind::Strided, space, tag: 0, site: 0 }.encode() as u16;
        let mut words = self.words;
        while let Some((&[header, a, b, c, d, base, stride], rest)) = words.split_first_chunk::<WORDS>() {
            let (site, lanes) = ((header >> 32) as u32, Lanes::Strided { base, stride: stride as i64 });
            let is_sound = header as u16 == form && (site as usize) < self.site_count;
            if !is_sound || !take(Access { site, space, wave: Wave::decode([a, b, c, d]), lanes }) {
                break;
            }
            words = rest;
        }
        self.words = words;
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Record<'a>> {
        loop {
            let Some(header) = Header::decode(*self.words.first()?) else {
                let (extension, rest) = split_extension(self.words, self.site_count)?;
                self.words = rest;
                return Some(Record::Extension(extension));
            };
            let (record, rest) = self.words.split_at_checked(header.words)?;
            self.words = rest;
            if header.kind != Kind::Padding {
                return if (header.site as usize) < self.site_count { decode(header, record) } else { None };
            }
        }
    }
}

/// The extension at the start of `words`, and the words that follow it.
///
/// It is inlined although it is rare: a call could make the iterator's callers keep every record in memory.
#[inline(always)]
fn split_extension(words: &[u64], site_count: usize) -> Option<(Extension<'_>, &[u64])> {
    let frame = Frame(*words.first()?);
    if !frame.is_extension() || frame.site() as usize >= site_count {
        return None;
    }
    let (record, rest) = words.split_at_checked(frame.words())?;
    let (&[_, a, b, c, d, meaning], body) = record.split_first_chunk()?;
    Some((Extension::new(frame.site(), Wave::decode([a, b, c, d]), meaning, body), rest))
}

#[inline(always)]
fn decode(Header { kind, space, site, .. }: Header, record: &[u64]) -> Option<Record<'_>> {
    let (&[_, a, b, c, d], body) = record.split_first_chunk::<WAVE_WORDS>()?;
    let mut wave = Wave::decode([a, b, c, d]);
    let (lanes, lane_count) = match kind {
        Kind::Strided => (Lanes::Strided { base: *body.first()?, stride: *body.get(1)? as i64 }, 64),
        Kind::Offsets => {
            let (&base, offsets) = body.split_first()?;
            (Lanes::Offsets { base, offsets: bytemuck::cast_slice(offsets) }, offsets.len() * 2)
        }
        Kind::Addresses => (Lanes::Addresses(body), body.len()),
        Kind::Block => return Some(Record::Block(Span { site, wave, ticks: *body.first()? })),
        Kind::Interval => return Some(Record::Interval(Span { site, wave, ticks: *body.first()? })),
        Kind::BlockEntry => return Some(Record::BlockEntry { site, wave }),
        Kind::Totals => {
            let totals = Totals { site, space, executions: a, lines_needed: b, lines_used: c, bank_conflicts: d };
            return Some(Record::Totals(totals));
        }
        Kind::Padding => return None,
    };
    wave.mask &= u64::MAX >> (64 - lane_count);
    Some(Record::Access(Access { site, space, wave, lanes }))
}
