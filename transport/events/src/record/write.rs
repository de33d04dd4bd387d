//! Writes records on the host, for sources that are not a probe.

use super::{
    Access, Batch, EXTENSION_KIND, Extension, Header, Kind, Lanes, MAX_RECORD_WORDS, Record, Space, WAVE_WORDS, Wave,
};
use crate::SiteTable;

/// A reusable run of records.
#[derive(Clone, Debug, Default)]
pub struct RecordBuffer {
    words: Vec<u64>,
    tag: u16,
}

impl RecordBuffer {
    /// A buffer whose records carry a dispatch's tag, as those in a ring must.
    pub fn with_tag(tag: u16) -> Self {
        Self { words: Vec::new(), tag }
    }

    /// The records so far.
    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// The records so far, as a batch whose site ids index `sites`.
    #[inline]
    pub fn batch<'a>(&'a self, sites: &'a SiteTable) -> Batch<'a> {
        Batch { words: &self.words, sites }
    }

    /// Removes all records, and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.words.clear();
    }

    /// Appends a record in the form that it has.
    ///
    /// # Panics
    ///
    /// If an access has no lanes or more than 64, or an extension's body is too long.
    #[inline]
    pub fn push(&mut self, record: &Record) {
        match *record {
            Record::Access(ref access) => self.push_access(access),
            Record::Block(span) => self.push_parts(Kind::Block, Space::Global, span.site, &span.wave, &[span.ticks]),
            Record::Interval(span) => {
                self.push_parts(Kind::Interval, Space::Global, span.site, &span.wave, &[span.ticks])
            }
            Record::BlockEntry { site, wave } => self.push_parts(Kind::BlockEntry, Space::Global, site, &wave, &[]),
            Record::Totals(totals) => {
                let header =
                    Header { words: 5, kind: Kind::Totals, space: totals.space, tag: self.tag, site: totals.site };
                let sums = [totals.executions, totals.lines_needed, totals.lines_used, totals.bank_conflicts];
                self.words.push(header.encode());
                self.words.extend_from_slice(&sums);
            }
            Record::Extension(ref extension) => self.push_extension(extension),
        }
    }

    /// Pushes an access in its shortest form. `addresses` is indexed by lane; a wave with no active lane is left out.
    pub fn push_lanes(&mut self, site: u32, space: Space, wave: Wave, addresses: &[u64]) {
        let plain = Access {
            site,
            space,
            wave,
            lanes: Lanes::Addresses(&addresses[..64 - wave.mask.leading_zeros() as usize]),
        };
        let mut active = plain.active();
        let Some((first_lane, first)) = active.next() else { return };
        let stride =
            active.next().map_or(0, |(lane, next)| next.wrapping_sub(first) as i64 / (lane - first_lane) as i64);
        let base = first.wrapping_sub((first_lane as u64).wrapping_mul(stride as u64));
        let strided = Access { lanes: Lanes::Strided { base, stride }, ..plain };
        if plain.active().all(|(lane, address)| strided.address(lane) == address) {
            return self.push_access(&strided);
        }
        let mut offsets = [0; 64];
        for (lane, address) in plain.active() {
            let Ok(offset) = i32::try_from(address.wrapping_sub(first) as i64) else { return self.push_access(&plain) };
            offsets[lane] = offset;
        }
        let offsets = &offsets[..64 - wave.mask.leading_zeros() as usize];
        self.push_access(&Access { lanes: Lanes::Offsets { base: first, offsets }, ..plain });
    }

    #[inline]
    fn push_access(&mut self, &Access { site, space, ref wave, lanes }: &Access) {
        match lanes {
            Lanes::Strided { base, stride } => {
                self.push_parts(Kind::Strided, space, site, wave, &[base, stride as u64])
            }
            Lanes::Addresses(addresses) => {
                assert!((1..=64).contains(&addresses.len()));
                self.push_parts(Kind::Addresses, space, site, wave, addresses);
            }
            Lanes::Offsets { base, offsets } => {
                assert!(!offsets.is_empty());
                let mut body = [0; 33];
                body[0] = base;
                bytemuck::cast_slice_mut(&mut body[1..])[..offsets.len()].copy_from_slice(offsets);
                self.push_parts(Kind::Offsets, space, site, wave, &body[..1 + offsets.len().div_ceil(2)]);
            }
        }
    }

    #[cold]
    fn push_extension(&mut self, &Extension { site, wave, meaning, body }: &Extension) {
        let words = WAVE_WORDS + 1 + body.len();
        assert!(words <= MAX_RECORD_WORDS);
        self.words.push(words as u64 | EXTENSION_KIND << 8 | u64::from(self.tag) << 16 | u64::from(site) << 32);
        self.words.extend(wave.encode());
        self.words.push(meaning);
        self.words.extend_from_slice(body);
    }

    #[inline(always)]
    fn push_parts(&mut self, kind: Kind, space: Space, site: u32, wave: &Wave, body: &[u64]) {
        let header = Header { words: WAVE_WORDS + body.len(), kind, space, tag: self.tag, site };
        let [mask, time, xy, rest] = wave.encode();
        self.words.extend_from_slice(&[header.encode(), mask, time, xy, rest]);
        self.words.extend_from_slice(body);
    }
}
