//! One thread's survey of one dispatch.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use omniprobe_events::record::{Access, Lanes};
use omniprobe_events::{AccessKind, Allocation, Batch, Dispatch, Record, Space};
use rustc_hash::FxHashSet;

use super::density::Density;
use super::footprints::Footprints;
use crate::buffers;
use crate::heatmap::table::Accesses;
use crate::model::{active_addresses, is_one_run, strided_bounds};

const MAX_TENSORS: usize = 64;

pub(super) struct SurveyState {
    allocations: Arc<Vec<Allocation>>,
    /// The values of the arguments that may be pointers, ascending.
    pointers: Vec<u64>,
    pub tensors: Vec<Tensor>,
    /// For each site, the index of the tensor that it last reached.
    guesses: Vec<usize>,
    pub footprints: Footprints,
    /// Whether there were more tensors than are kept.
    pub omits_tensors: bool,
}

/// The part of an allocation from one pointer among the arguments to the next. A framework hands out many tensors
/// from one allocation, and this is all that tells them apart.
pub(super) struct Tensor {
    pub allocation: Allocation,
    pub range: Range<u64>,
    /// From the first byte that was touched to the last.
    pub touched: Range<u64>,
    pub accesses: Accesses,
    pub density: Density,
    /// The most bytes that a lane accessed.
    pub widest: u64,
    sites: FxHashSet<u32>,
}

impl Tensor {
    /// Makes room for, and counts, lanes whose first bytes lie from `low` to `high`.
    #[inline(always)]
    fn count(&mut self, kind: AccessKind, lanes: u32, (low, high): (u64, u64), bytes: u64) {
        let last = high.saturating_add(bytes - 1);
        self.touched = self.touched.start.min(low)..self.touched.end.max(last.saturating_add(1));
        self.accesses.0[kind as usize] += u64::from(lanes);
        self.density.cover(low, last, bytes);
        self.widest = self.widest.max(bytes);
    }

    fn absorb(&mut self, other: Self) {
        self.range = self.range.start.min(other.range.start)..self.range.end.max(other.range.end);
        self.touched = self.touched.start.min(other.touched.start)..self.touched.end.max(other.touched.end);
        self.accesses += other.accesses;
        self.density.absorb(&other.density);
        self.widest = self.widest.max(other.widest);
        self.sites.extend(other.sites);
    }
}

impl SurveyState {
    pub fn new(dispatch: &Dispatch) -> Self {
        let mut pointers: Vec<_> = dispatch.arguments.iter().filter(|it| it.bytes >= 8).map(|it| it.value).collect();
        pointers.sort_unstable();
        Self {
            allocations: dispatch.allocations.clone(),
            pointers,
            tensors: Vec::new(),
            guesses: Vec::new(),
            footprints: Footprints::default(),
            omits_tensors: false,
        }
    }

    #[inline(always)]
    pub fn read(&mut self, batch: Batch) {
        self.guesses.resize(self.guesses.len().max(batch.sites.sites.len()), usize::MAX);
        let mut space = [0; 64];
        for record in batch.records() {
            if let Record::Access(access) = record
                && access.space == Space::Global
                && access.wave.mask != 0
                && let Some(site) = batch.sites.sites[access.site as usize].access()
            {
                self.footprints.add(&access, site.bytes.max(1).into());
                self.add(&access, site.kind, site.bytes.max(1), &mut space);
            }
        }
    }

    #[inline(always)]
    fn add(&mut self, access: &Access, kind: AccessKind, bytes: u32, space: &mut [u64; 64]) {
        let (mask, width) = (access.wave.mask, u64::from(bytes));
        if let Lanes::Strided { base, stride } = access.lanes
            && stride.unsigned_abs() == width
            && is_one_run(mask)
            && let Some((low, high)) = strided_bounds(base, stride, mask)
            && let Some(tensor) = self.tensor_around(access.site, low, high)
        {
            tensor.count(kind, mask.count_ones(), (low, high), width);
            return tensor.density.add_run(low, high.saturating_add(width - 1));
        }
        let addresses = &*active_addresses(access, space);
        let (low, high) = addresses.iter().fold((u64::MAX, 0), |(low, high), &at| (low.min(at), high.max(at)));
        if let Some(tensor) = self.tensor_around(access.site, low, high) {
            tensor.count(kind, mask.count_ones(), (low, high), width);
            // Each store to one cell would wait for the one before it.
            let cell_bytes = tensor.density.cell_bytes();
            for lanes in addresses.chunk_by(|first, second| first ^ second < cell_bytes) {
                tensor.density.add(lanes[0], bytes.saturating_mul(lanes.len() as u32));
            }
            return;
        }
        for &address in addresses {
            if let Some(tensor) = self.tensor_around(access.site, address, address) {
                tensor.count(kind, 1, (address, address), width);
                tensor.density.add(address, bytes);
            }
        }
    }

    #[inline(always)]
    fn tensor_around(&mut self, site: u32, low: u64, high: u64) -> Option<&mut Tensor> {
        let guess = self.guesses[site as usize];
        let is_right = self.tensors.get(guess).is_some_and(|tensor| tensor.range.contains(&low));
        let index = if is_right { guess } else { self.find(site, low)? };
        Some(&mut self.tensors[index]).filter(|tensor| high < tensor.range.end)
    }

    #[inline(never)]
    fn find(&mut self, site: u32, address: u64) -> Option<usize> {
        let known = self.tensors.iter().position(|tensor| tensor.range.contains(&address));
        let index = known.or_else(|| self.add_tensor(address))?;
        self.tensors[index].sites.insert(site);
        self.guesses[site as usize] = index;
        Some(index)
    }

    fn add_tensor(&mut self, address: u64) -> Option<usize> {
        let allocation = self.allocations[buffers::find(&self.allocations, address)?].clone();
        if self.tensors.len() == MAX_TENSORS {
            self.omits_tensors = true;
            return None;
        }
        let (below, above) = self.pointers.split_at(self.pointers.partition_point(|&pointer| pointer <= address));
        let start = below.last().map_or(0, |&pointer| pointer).max(allocation.start);
        let end = above.first().map_or(u64::MAX, |&it| it).min(allocation.start.saturating_add(allocation.bytes));
        self.tensors.push(Tensor {
            allocation,
            range: start..end,
            touched: address..address,
            accesses: Accesses::default(),
            density: Density::default(),
            widest: 0,
            sites: FxHashSet::default(),
        });
        Some(self.tensors.len() - 1)
    }

    /// The sum of all threads' states.
    ///
    /// Neighbours that one site reaches become one tensor: their pointers are views of it, such as its columns.
    pub fn join(states: impl Iterator<Item = Self>) -> Option<Self> {
        let mut all = states.reduce(|mut all, state| {
            all.tensors.extend(state.tensors);
            all.footprints.absorb(state.footprints);
            all.omits_tensors |= state.omits_tensors;
            all
        })?;
        // Views all run on into the part after the last pointer, so that part comes first.
        all.tensors.sort_by_key(|tensor| Reverse(tensor.range.start));
        all.join_tensors(|first, second| first.range == second.range);
        all.join_tensors(|upper, lower| {
            (lower.range.end, &lower.allocation) == (upper.range.start, &upper.allocation)
                && !lower.sites.is_disjoint(&upper.sites)
        });
        Some(all)
    }

    fn join_tensors(&mut self, belong_together: impl Fn(&Tensor, &Tensor) -> bool) {
        for tensor in std::mem::take(&mut self.tensors) {
            match self.tensors.last_mut().filter(|last| belong_together(last, &tensor)) {
                Some(last) => last.absorb(tensor),
                None => self.tensors.push(tensor),
            }
        }
    }
}
