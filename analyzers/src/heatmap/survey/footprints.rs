//! Every address that a few neighbouring workgroups accessed.

use std::collections::BTreeMap;
use std::ops::Range;

use omniprobe_events::record::Access;

pub(super) const WORKGROUPS: usize = 4;
/// The lanes' accesses that are kept of one workgroup.
const MAX_LANES: usize = 1 << 19;

/// Orders workgroups so that the first four are a square in a grid of two dimensions, and a row in a grid of one.
type Rank = (u32, u32, u32, u32);

/// Those of the first workgroups. Which these are shows only as records come, since a filter may have left some out.
#[derive(Default)]
pub(super) struct Footprints {
    by_rank: BTreeMap<Rank, Footprint>,
    /// The last one's rank, once there are enough.
    last: Option<Rank>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Footprint {
    pub workgroup: [u32; 3],
    pub accesses: Vec<WaveAccess>,
    /// Whether it made more accesses than are kept.
    pub is_cut: bool,
    lanes: usize,
}

/// One execution by one wave.
#[derive(Clone, Debug)]
pub(super) struct WaveAccess {
    pub site: u32,
    pub wave: u8,
    pub bytes: u64,
    /// Ascending, and never empty.
    pub addresses: Vec<u64>,
}

impl Footprints {
    #[inline(always)]
    pub fn add(&mut self, access: &Access, bytes: u64) {
        let [x, y, z] = access.wave.workgroup;
        let rank = (z, x.max(y), y, x);
        if self.last.is_none_or(|last| rank <= last) {
            self.keep(rank, access, bytes);
        }
    }

    #[inline(never)]
    fn keep(&mut self, rank: Rank, access: &Access, bytes: u64) {
        let footprint = self.by_rank.entry(rank).or_default();
        footprint.workgroup = access.wave.workgroup;
        footprint.is_cut |= footprint.lanes >= MAX_LANES;
        if !footprint.is_cut {
            let mut addresses: Vec<_> = access.active().map(|(_, address)| address).collect();
            addresses.sort_unstable();
            // A wave with one lane costs more than its address.
            footprint.lanes += addresses.len().max(8);
            footprint.accesses.push(WaveAccess { site: access.site, wave: access.wave.index, bytes, addresses });
        }
        self.trim();
    }

    fn trim(&mut self) {
        while self.by_rank.len() > WORKGROUPS {
            self.by_rank.pop_last();
        }
        self.last = self.by_rank.keys().nth(WORKGROUPS - 1).copied();
    }

    pub fn absorb(&mut self, other: Self) {
        for (rank, more) in other.by_rank {
            let footprint = self.by_rank.entry(rank).or_default();
            (footprint.workgroup, footprint.is_cut) = (more.workgroup, footprint.is_cut || more.is_cut);
            footprint.accesses.extend(more.accesses);
        }
        self.trim();
    }

    /// Each workgroup's accesses to `range`. One that has none is kept, so that each has one colour in all buffers.
    pub fn within(&self, range: &Range<u64>) -> Vec<Footprint> {
        let cut = |access: &WaveAccess| {
            let addresses: Vec<_> = access.addresses.iter().copied().filter(|it| range.contains(it)).collect();
            (!addresses.is_empty()).then_some(WaveAccess { addresses, ..*access })
        };
        let footprint =
            |whole: &Footprint| Footprint { accesses: whole.accesses.iter().filter_map(cut).collect(), ..*whole };
        self.by_rank.values().map(footprint).collect()
    }
}

impl Footprint {
    /// The bytes of each lane of each access.
    pub fn lanes(&self) -> impl Iterator<Item = Range<u64>> {
        self.accesses.iter().flat_map(WaveAccess::lanes)
    }
}

impl WaveAccess {
    /// The bytes of each lane, ascending.
    pub fn lanes(&self) -> impl Iterator<Item = Range<u64>> {
        self.addresses.iter().map(|&address| address..address.saturating_add(self.bytes))
    }
}
