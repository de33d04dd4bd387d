//! Reads records in place.

use super::{Header, Kind, Space, WAVE_WORDS};
use crate::SiteTable;

/// Consecutive records of one dispatch.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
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
}

/// Which wave, where and when.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wave {
    pub mask: u64,
    pub time: u64,
    pub workgroup: [u32; 3],
    /// The wave's number within its workgroup.
    pub index: u8,
    pub xcc: u8,
    pub shader_engine: u8,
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
    Strided { base: u64, stride: i64 },
    Offsets { base: u64, offsets: &'a [i32] },
    Addresses(&'a [u64]),
}

/// One wave's execution of one memory access. The site gives its kind and width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access<'a> {
    pub site: u32,
    pub space: Space,
    pub wave: Wave,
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

/// One wave's stay in one block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub site: u32,
    pub wave: Wave,
    pub ticks: u64,
}

/// Sums over accesses that the device counted. They add to the site's [`Access`] records; none is in both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub site: u32,
    pub space: Space,
    pub executions: u64,
    pub lines_needed: u64,
    pub lines_used: u64,
    pub bank_conflicts: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Record<'a> {
    Access(Access<'a>),
    Block(Span),
    BlockEntry { site: u32, wave: Wave },
    Interval(Span),
    Totals(Totals),
}

/// Iterates over a [`Batch`].
///
/// Sources check their records before they make a batch. Everything is checked again here, without a panic, because a
/// wild kernel can change a ring between the two readings.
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
            let header = Header::decode(*self.words.first()?)?;
            let (record, rest) = self.words.split_at_checked(header.words)?;
            self.words = rest;
            if header.kind != Kind::Padding {
                return if (header.site as usize) < self.site_count { decode(header, record) } else { None };
            }
        }
    }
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
