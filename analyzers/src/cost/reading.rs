//! Counts what the probed workgroups did, for each site, and which bytes each of them touched.

use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use omniprobe_arch::Direction;
use omniprobe_events::record::{Access, Lanes};
use omniprobe_events::{AccessKind, AccessSite, Batch, Dispatch, Record, Space};
use rustc_hash::FxHashMap;

use super::hardware::Hardware;
use super::lines::{self, LINE_BYTES, Piece, quarters, size};

/// Reuse is followed in about this many workgroups at most, and one thread remembers this many lines at most.
const MOST_WORKGROUPS: f64 = 4096.0;
const MOST_LINES: usize = 2 << 20;
/// A wave issues its loads in bursts, so only about this share of its unit's waves come between two of them.
const INTERLEAVED_WAVES: f64 = 0.25;
/// The bytes that AMD's L1 moves in a clock.
const PLAIN_L1_BYTES: f64 = 64.0;
/// The waves of each workgroup whose first address at each site is kept.
const FIRST_WAVES: u8 = 4;

/// Sums over the executions of a site in one space.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub executions: f64,
    pub lanes: f64,
    /// Clocks of L1, and the fewest that the same bytes could take.
    pub passes: f64,
    pub ideal_passes: f64,
    /// The bytes of the sectors that the lanes reach, and of the fewest that could hold what they use.
    pub moved: f64,
    pub ideal_moved: f64,
    /// The distinct bytes that the lanes use.
    pub used: f64,
    /// The part of `moved` that is in sectors which are only partly written.
    pub partial: f64,
    /// The executions that `misses` and `refetched` were counted over.
    pub followed: f64,
    /// Executions that had to wait for L2.
    pub misses: f64,
    /// Bytes that the workgroup had read before, and that had left L1 again.
    pub refetched: f64,
    /// The lowest address, and the one past the highest.
    pub extent: Option<(u64, u64)>,
    /// In scratch memory: whether the address is computed at run time.
    pub is_indexed: bool,
}

impl Tally {
    /// Adds `other`, times `scale`.
    pub fn add(&mut self, other: &Self, scale: f64) {
        self.executions += other.executions * scale;
        self.lanes += other.lanes * scale;
        self.passes += other.passes * scale;
        self.ideal_passes += other.ideal_passes * scale;
        self.moved += other.moved * scale;
        self.ideal_moved += other.ideal_moved * scale;
        self.used += other.used * scale;
        self.partial += other.partial * scale;
        self.followed += other.followed * scale;
        self.misses += other.misses * scale;
        self.refetched += other.refetched * scale;
        self.is_indexed |= other.is_indexed;
        other.extent.inspect(|&(start, end)| self.reach(start, end));
    }

    fn reach(&mut self, start: u64, end: u64) {
        self.extent = Some(self.extent.map_or((start, end), |(low, high)| (low.min(start), high.max(end))));
    }
}

/// What one workgroup has read of a line, or what it has written.
#[derive(Clone, Copy)]
pub(super) struct Line {
    /// A bit for each byte.
    pub bytes: u128,
    /// The site that came first.
    pub site: u32,
    /// The wave that read it last, and how many bytes that wave had fetched before.
    wave: u8,
    fetched: f64,
}

#[derive(Default)]
pub(super) struct Workgroup {
    /// By the line's number, and whether it is written.
    pub lines: FxHashMap<(u64, bool), Line>,
    /// By the line's number: the turns that atomics took on it, and the site of the first.
    pub atomics: FxHashMap<u64, (f64, u32)>,
    /// The address of the first lane in the first execution, by site and wave.
    pub first_addresses: FxHashMap<(u32, u8), u64>,
    /// The bytes that each wave has fetched from L2.
    fetched: [f64; 32],
}

pub(super) struct Reading {
    pub hardware: Hardware,
    /// By site and space. A block has [`Space::Global`].
    pub tallies: FxHashMap<(u32, Space), Tally>,
    /// Those whose reuse is followed.
    pub workgroups: FxHashMap<[u32; 3], Workgroup>,
    /// One workgroup in so many is followed.
    thinning: u64,
    lines: usize,
    /// The bytes that a wave can fetch before L1 has lost what it fetched earlier.
    wave_l1_bytes: f64,
    pieces: Vec<Piece>,
}

impl Reading {
    pub fn new(hardware: Hardware, dispatch: &Dispatch) -> Self {
        Self {
            hardware,
            tallies: FxHashMap::default(),
            workgroups: FxHashMap::default(),
            thinning: (probed_workgroups(dispatch) / MOST_WORKGROUPS).ceil() as u64,
            lines: 0,
            wave_l1_bytes: hardware.l1_bytes() / (hardware.resident_waves() * INTERLEAVED_WAVES).max(1.0),
            pieces: Vec::new(),
        }
    }

    pub fn read(&mut self, batch: Batch) {
        for record in batch.records() {
            match record {
                Record::Access(access) if access.wave.mask != 0 => {
                    let Some(site) = batch.sites.sites[access.site as usize].access() else { continue };
                    match access.space {
                        Space::Global => self.add_global(site, &access),
                        Space::Scratch => self.add_scratch(site, &access),
                        Space::Lds => _ = count(&mut self.tallies, access.site, Space::Lds, access.wave.mask),
                    }
                }
                Record::Block(span) => _ = count(&mut self.tallies, span.site, Space::Global, span.wave.mask),
                Record::BlockEntry { site, wave } => _ = count(&mut self.tallies, site, Space::Global, wave.mask),
                _ => {}
            }
        }
    }

    /// Takes in what another thread has read. On AMD cards, the waves of one workgroup reach different threads.
    pub fn absorb(&mut self, other: Self) {
        other.tallies.iter().for_each(|(key, tally)| self.tallies.entry(*key).or_default().add(tally, 1.0));
        for (index, theirs) in other.workgroups {
            let ours = match self.workgroups.entry(index) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    entry.insert(theirs);
                    continue;
                }
            };
            theirs.lines.into_iter().for_each(|(key, line)| ours.lines.entry(key).or_insert(line).bytes |= line.bytes);
            theirs.atomics.into_iter().for_each(|(key, it)| ours.atomics.entry(key).or_insert((0.0, it.1)).0 += it.0);
            ours.first_addresses.extend(theirs.first_addresses);
        }
    }

    fn add_global(&mut self, site: &AccessSite, access: &Access) {
        lines::split(access, site.bytes, &mut self.pieces);
        let (card, pieces) = (&self.hardware.card, &self.pieces[..]);
        let tally = count(&mut self.tallies, access.site, Space::Global, access.wave.mask);
        let is_read = site.kind.direction() == Direction::Read;
        let sector = if is_read { card.read_sector_bytes } else { card.write_sector_bytes };
        tally.reach(pieces[0].line * LINE_BYTES, (pieces[pieces.len() - 1].line + 1).saturating_mul(LINE_BYTES));

        let (mut used, mut moved) = (0, 0.0);
        for piece in pieces {
            let reached = quarters(piece.bytes, sector);
            let turns = if site.kind == AccessKind::ReadWrite { piece.crowd } else { 1 };
            used += piece.bytes.count_ones();
            moved += size(reached) * f64::from(turns);
            tally.partial +=
                if is_read { 0.0 } else { size(reached & quarters(!piece.bytes, sector)) * f64::from(turns) };
        }
        tally.moved += moved;
        tally.used += f64::from(used);
        tally.ideal_moved += moved.min(used.next_multiple_of(sector).into());
        // AMD's scalar loads go through a cache of their own.
        if !site.isa.as_ref().is_some_and(|isa| isa.mnemonic.starts_with("s_")) {
            let ideal = f64::from(used.div_ceil(LINE_BYTES as u32));
            let (passes, ideal) = match card.has_unified_l1 {
                true => (lines::bank_passes(pieces).max(pieces.len()) as f64, ideal),
                false => {
                    let least =
                        f64::from(access.wave.mask.count_ones()) * f64::from(site.bytes.max(4)) / PLAIN_L1_BYTES;
                    (least.max(pieces.len() as f64), least.max(ideal))
                }
            };
            tally.passes += passes;
            tally.ideal_passes += ideal.min(passes);
        }

        let index = access.wave.workgroup;
        let is_chosen =
            self.thinning <= 1 || BuildHasherDefault::<DefaultHasher>::default().hash_one(index) % self.thinning == 0;
        if !is_chosen || self.lines >= MOST_LINES {
            return;
        }
        let workgroup = self.workgroups.entry(index).or_default();
        let known = workgroup.lines.len();
        if access.wave.index < FIRST_WAVES {
            let first = access.address(access.wave.mask.trailing_zeros() as usize);
            workgroup.first_addresses.entry((access.site, access.wave.index)).or_insert(first);
        }
        tally.followed += 1.0;
        match is_read {
            true => workgroup.read(access, pieces, sector, self.wave_l1_bytes, tally),
            false => workgroup.write(access, pieces, site.kind, sector),
        }
        self.lines += workgroup.lines.len() - known;
    }

    /// A wave's scratch memory has one row for each word of a thread's, with the lanes side by side in it.
    fn add_scratch(&mut self, site: &AccessSite, access: &Access) {
        let (card, lanes) = (&self.hardware.card, u64::from(self.hardware.lanes));
        let sector = if site.kind == AccessKind::Read { card.read_sector_bytes } else { card.write_sector_bytes };
        let mut addresses = [0; 64];
        let (mut lowest, mut highest) = (u64::MAX, 0);
        for (lane, offset) in access.active() {
            addresses[lane] = (u64::from(offset as u32) / 4 * lanes + lane as u64) * 4;
            (lowest, highest) = (lowest.min(offset), highest.max(offset));
        }
        let words = Access { lanes: Lanes::Addresses(&addresses), ..*access };
        lines::split(&words, 4, &mut self.pieces);
        let tally = count(&mut self.tallies, access.site, Space::Scratch, access.wave.mask);
        tally.is_indexed |= lowest != highest || tally.extent.is_some_and(|(start, _)| start != lowest);
        tally.reach(lowest, highest);
        let rows = f64::from(site.bytes.div_ceil(4));
        for piece in &self.pieces {
            let reached = quarters(piece.bytes, sector);
            tally.passes += rows;
            tally.moved += rows * size(reached);
            tally.partial += rows * size(reached & quarters(!piece.bytes, sector));
        }
    }
}

fn count(tallies: &mut FxHashMap<(u32, Space), Tally>, site: u32, space: Space, mask: u64) -> &mut Tally {
    let tally = tallies.entry((site, space)).or_default();
    tally.executions += 1.0;
    tally.lanes += f64::from(mask.count_ones());
    tally
}

impl Workgroup {
    /// What another wave has read is taken to be in L1, since the waves of a workgroup run at about the same time.
    fn read(&mut self, access: &Access, pieces: &[Piece], sector: u32, l1_bytes: f64, tally: &mut Tally) {
        let wave = access.wave.index;
        let fetched = self.fetched[usize::from(wave) % 32];
        let (mut new, mut again, mut missed) = (0.0, 0.0, 0.0f64);
        for piece in pieces {
            let line =
                self.lines.entry((piece.line, false)).or_insert(Line { bytes: 0, site: access.site, wave, fetched });
            let (wanted, had) = (quarters(piece.bytes, sector), quarters(line.bytes, sector));
            let lost = if line.wave == wave { 1.0 - l1_bytes / (fetched - line.fetched).max(l1_bytes) } else { 0.0 };
            new += size(wanted & !had);
            again += size(wanted & had) * lost;
            missed = missed.max(if wanted & !had != 0 { 1.0 } else { lost });
            *line = Line { bytes: line.bytes | piece.bytes, wave, fetched, ..*line };
        }
        self.fetched[usize::from(wave) % 32] += new + again;
        tally.refetched += again;
        tally.misses += missed;
    }

    fn write(&mut self, access: &Access, pieces: &[Piece], kind: AccessKind, sector: u32) {
        let new = Line { bytes: 0, site: access.site, wave: 0, fetched: 0.0 };
        for piece in pieces {
            self.lines.entry((piece.line, true)).or_insert(new).bytes |= piece.bytes;
            if kind == AccessKind::ReadWrite {
                let turns = f64::from(piece.crowd) * size(quarters(piece.bytes, sector)) / f64::from(sector);
                self.atomics.entry(piece.line).or_insert((0.0, access.site)).0 += turns;
            }
        }
    }
}

/// The number of workgroups whose probes were on.
pub(super) fn probed_workgroups(dispatch: &Dispatch) -> f64 {
    let filter = &dispatch.filter;
    let kept = |axis: usize| filter.end[axis].min(dispatch.grid[axis]).saturating_sub(filter.start[axis]).max(1);
    ((0..3).map(|axis| f64::from(kept(axis))).product::<f64>() / f64::from(filter.sample_every.max(1))).ceil()
}
