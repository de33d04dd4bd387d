//! Turns messages into records, in their shortest form.

use std::sync::Arc;

use omniprobe_events::record::{Access, Lanes, RecordBuffer, Span, Wave};
use omniprobe_events::{Batch, Record, SiteTable, Space, WorkgroupFilter};
use rustc_hash::FxHashMap;

use super::message::{ADDRESS, BLOCK_START, Damage, HEADER_BYTES, Header, INTERVAL};
use super::sites::{Origin, Sites};

/// A batch of this size is still in the first-level cache when the analyzers read it.
const BATCH_WORDS: usize = 2048;
/// The high halves of flat addresses that lead to LDS and to scratch, as the kernel driver lays them out.
const LDS_APERTURE: u32 = 1 << 16;
const SCRATCH_APERTURE: u32 = 2 << 16;

type Dwords = [[u8; 4]];

/// One thread's decoder for one kernel's messages.
pub struct Decoder {
    sites: Arc<Sites>,
    ids: FxHashMap<Origin, u32>,
    /// A copy of the shared table. It is dropped when a site is added, and fetched again for the next batch.
    table: Option<Arc<SiteTable>>,
    filter: Option<(WorkgroupFilter, [u32; 3])>,
    records: RecordBuffer,
    ignored: u64,
}

impl Decoder {
    /// A decoder that adds the sites that it meets to `sites`.
    pub fn new(sites: Arc<Sites>) -> Self {
        Self {
            sites,
            ids: FxHashMap::default(),
            table: None,
            filter: None,
            records: RecordBuffer::default(),
            ignored: 0,
        }
    }

    /// Drops the messages of the workgroups that `filter` does not keep. AMD's probes cannot do that on the device.
    pub fn filtered(self, filter: WorkgroupFilter, grid: [u32; 3]) -> Self {
        Self { filter: (filter != WorkgroupFilter::ALL).then_some((filter, grid)), ..self }
    }

    /// Messages that no analyzer takes: those of users' own types, and accesses to GDS.
    pub fn ignored(&self) -> u64 {
        self.ignored
    }

    /// Gives `take` the records of all the messages in `bytes`, up to the first that is damaged.
    pub fn decode(&mut self, mut bytes: &[u8], mut take: impl FnMut(Batch)) -> Result<(), Damage> {
        while !bytes.is_empty() {
            self.records.clear();
            let result = self.fill_batch(&mut bytes);
            if !self.records.words().is_empty() {
                take(self.records.batch(self.table.get_or_insert_with(|| self.sites.table())));
            }
            result?;
        }
        Ok(())
    }

    fn fill_batch(&mut self, bytes: &mut &[u8]) -> Result<(), Damage> {
        #[cfg(target_arch = "x86_64")]
        if std::arch::is_x86_feature_detected!("avx2") && std::arch::is_x86_feature_detected!("popcnt") {
            // SAFETY: the CPU has these features.
            return unsafe { self.fill_batch_with_avx2(bytes) };
        }
        self.push_messages(bytes)
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,popcnt")]
    fn fill_batch_with_avx2(&mut self, bytes: &mut &[u8]) -> Result<(), Damage> {
        self.push_messages(bytes)
    }

    #[inline(always)]
    fn push_messages(&mut self, bytes: &mut &[u8]) -> Result<(), Damage> {
        while !bytes.is_empty() && self.records.words().len() < BATCH_WORDS {
            // A copy, since a kernel can change a live sub-buffer between the check of a field and its use.
            let header = *bytes.first_chunk().ok_or(Damage::CutShort)?;
            let header = Header(&header);
            let (message, rest) = bytes.split_at_checked(header.length()?).ok_or(Damage::CutShort)?;
            *bytes = rest;
            let (wave, body) = (header.wave(), message[HEADER_BYTES..].as_chunks().0);
            if self.filter.is_some_and(|(filter, grid)| !filter.keeps(wave.workgroup, grid)) {
                continue;
            }
            match header.user_type() {
                ADDRESS => {
                    let (lows, highs) = body[body.len() - 2 * header.lanes()..].split_at(header.lanes());
                    let site = self.site(header)?;
                    self.push_access(site, header.user_data() >> 2 & 15, wave, lows, highs);
                }
                INTERVAL => {
                    let time = |from_end: usize| address(body[body.len() - from_end], body[body.len() - from_end + 1]);
                    let (site, start, stop) = (self.site(header)?, time(4), time(2));
                    let span = Span { site, wave: Wave { time: start, ..wave }, ticks: stop.saturating_sub(start) };
                    self.records.push(&Record::Interval(span));
                }
                BLOCK_START => {
                    let site = self.site(header)?;
                    self.records.push(&Record::BlockEntry { site, wave });
                }
                _ => self.ignored += 1,
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn site(&mut self, header: Header) -> Result<u32, Damage> {
        match self.ids.get(&header.origin()) {
            Some(&id) => Ok(id),
            None => self.learn(header.origin()),
        }
    }

    #[cold]
    fn learn(&mut self, origin: Origin) -> Result<u32, Damage> {
        // The shared table would have to be copied if this decoder still held it.
        self.table = None;
        let id = self.sites.id(origin)?;
        self.ids.insert(origin, id);
        Ok(id)
    }

    /// Has a fast path for the common case, in which the active lanes start at 0 and have no gaps, and their addresses
    /// differ only in the low 31 bits. The compiler turns its loops into SIMD.
    #[inline(always)]
    fn push_access(&mut self, site: u32, space_code: u32, wave: Wave, lows: &Dwords, highs: &Dwords) {
        let differences = |dwords: &Dwords| dwords.iter().fold(0, |bits, &it| bits | (dword(it) ^ dword(dwords[0])));
        let is_compact =
            wave.mask & wave.mask.wrapping_add(1) == 0 && differences(highs) | differences(lows) >> 31 == 0;
        let Some((space, base)) = locate(space_code, lows[0], highs[0]).filter(|_| is_compact) else {
            return self.push_any_access(site, space_code, wave, lows, highs);
        };
        let offset = |low: [u8; 4]| dword(low).wrapping_sub(dword(lows[0])) as i32;
        let stride = lows.get(1).map_or(0, |&second| offset(second));
        let step = |(&low, &next): (&[u8; 4], &[u8; 4])| dword(next).wrapping_sub(dword(low)) as i32;
        if lows.iter().zip(&lows[1..]).fold(0, |bits, pair| bits | (step(pair) ^ stride)) == 0 {
            let lanes = Lanes::Strided { base, stride: stride.into() };
            return self.records.push(&Record::Access(Access { site, space, wave, lanes }));
        }
        let mut offsets = [0; 64];
        offsets.iter_mut().zip(lows).for_each(|(slot, &low)| *slot = offset(low));
        let lanes = Lanes::Offsets { base, offsets: &offsets[..lows.len()] };
        self.records.push(&Record::Access(Access { site, space, wave, lanes }));
    }

    /// The lanes of a flat access can reach several spaces, and then make a record for each.
    #[inline(never)]
    fn push_any_access(&mut self, site: u32, space_code: u32, wave: Wave, lows: &Dwords, highs: &Dwords) {
        let (mut addresses, mut masks, mut rest) = ([0; 64], [0; 3], wave.mask);
        for (&low, &high) in lows.iter().zip(highs) {
            let Some((space, address)) = locate(space_code, low, high) else { return self.ignored += 1 };
            addresses[rest.trailing_zeros() as usize % 64] = address;
            masks[space as usize] |= rest & rest.wrapping_neg();
            rest &= rest.wrapping_sub(1);
        }
        for space in [Space::Global, Space::Lds, Space::Scratch].into_iter().filter(|&space| masks[space as usize] != 0)
        {
            self.records.push_lanes(site, space, Wave { mask: masks[space as usize], ..wave }, &addresses);
        }
    }
}

#[inline(always)]
fn dword(bytes: [u8; 4]) -> u32 {
    u32::from_le_bytes(bytes)
}

#[inline(always)]
fn address(low: [u8; 4], high: [u8; 4]) -> u64 {
    u64::from(dword(low)) | u64::from(dword(high)) << 32
}

/// The space that a lane reaches, and its address there. `None` for GDS.
#[inline(always)]
fn locate(space_code: u32, low: [u8; 4], high: [u8; 4]) -> Option<(Space, u64)> {
    const FLAT: u32 = 0;
    const UNDEFINED: u32 = 15;
    match (space_code, dword(high)) {
        (2, _) => None,
        (3, _) | (FLAT | UNDEFINED, LDS_APERTURE) => Some((Space::Lds, dword(low).into())),
        (5, _) | (FLAT | UNDEFINED, SCRATCH_APERTURE) => Some((Space::Scratch, dword(low).into())),
        _ => Some((Space::Global, address(low, high))),
    }
}
