//! Heatmap's result, for one dispatch or summed over many.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use omniprobe_events::{AccessKind, Allocation};
use rustc_hash::FxHashMap;

use super::touched::Touched;
use crate::raster::Raster;
use crate::{Rows, SiteRef, Table, buffers};

/// Buffers that a sum over dispatches keeps.
pub(super) const MAX_BUFFERS: usize = 64;

/// Lanes' accesses, by their [`AccessKind`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Accesses(pub(super) [u64; 4]);

impl Accesses {
    /// The accesses of all kinds.
    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }

    /// Atomics included.
    pub fn reads(&self) -> u64 {
        self.0[AccessKind::Read as usize] + self.0[AccessKind::ReadWrite as usize]
    }

    /// Atomics included.
    pub fn writes(&self) -> u64 {
        self.0[AccessKind::Write as usize] + self.0[AccessKind::ReadWrite as usize]
    }
}

impl AddAssign for Accesses {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(count, more)| *count += more);
    }
}

/// The accesses of one kernel to global memory.
#[derive(Clone, Debug, Default)]
pub struct HeatTable {
    /// The size of a page.
    pub page_bytes: u64,
    /// By first address. An access counts for the page of its first byte.
    pub pages: BTreeMap<u64, Accesses>,
    /// Those that were touched or that an argument points into. Empty if allocations are not known.
    pub buffers: Vec<BufferHeat>,
    /// Whether a sum had more buffers than it keeps.
    pub omits_buffers: bool,
    /// The sites that went outside every allocation.
    pub strays: Vec<Stray>,
    /// What lies in no known buffer, by address.
    pub elsewhere: Raster,
    /// The sums of AMD's time intervals, if there were any.
    pub intervals: Option<Intervals>,
}

/// The accesses to one allocation.
#[derive(Clone, Debug)]
pub struct BufferHeat {
    /// The allocation, by which buffers are told apart.
    pub allocation: Allocation,
    /// Its name, after the kernel arguments that point into it. No other buffer of the table has it.
    pub name: String,
    /// Its reads and writes.
    pub accesses: Accesses,
    /// Which of its bytes were accessed.
    pub touched: Touched,
    /// By offset. Empty unless [`super::Heatmap::pictures`] is set.
    pub raster: Raster,
}

/// One site's accesses that were not wholly inside any allocation.
#[derive(Clone, Debug)]
pub struct Stray {
    /// The site.
    pub site: SiteRef,
    /// The number of lanes' accesses.
    pub accesses: u64,
    /// The lowest address among them.
    pub lowest_address: u64,
    /// The name and size of the buffer that starts nearest below that address, and the address's offset in it.
    pub after: Option<(String, u64, u64)>,
}

/// The sums of AMD's time-interval report, in clock ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Intervals {
    /// The number of intervals.
    pub count: u64,
    /// The sum of their lengths.
    pub total: u64,
    /// The earliest start.
    pub first_start: u64,
    /// The latest end.
    pub last_stop: u64,
}

impl Intervals {
    pub(super) fn join(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        a.into_iter().chain(b).reduce(|a, b| Self {
            count: a.count + b.count,
            total: a.total.saturating_add(b.total),
            first_start: a.first_start.min(b.first_start),
            last_stop: a.last_stop.max(b.last_stop),
        })
    }
}

impl BufferHeat {
    pub(super) fn new(allocation: &Allocation) -> Self {
        Self {
            allocation: allocation.clone(),
            name: String::new(),
            accesses: Accesses::default(),
            touched: Touched::new(allocation.bytes),
            raster: Raster::fitted(allocation.bytes),
        }
    }

    pub(super) fn absorb(&mut self, other: &Self, retime: impl Fn(u64) -> u64) {
        self.accesses += other.accesses;
        self.touched.absorb(&other.touched);
        self.raster.absorb(&other.raster, retime);
    }
}

impl HeatTable {
    /// The first and the last time in its rasters.
    pub fn times(&self) -> Option<(u64, u64)> {
        let rasters = self.buffers.iter().map(|buffer| &buffer.raster).chain([&self.elsewhere]);
        rasters.filter_map(Raster::times).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    /// Adds a dispatch of the same kernel. Buffers meet by allocation, and times count from the dispatch's start.
    pub fn absorb(&mut self, other: &Self) {
        let start = other.times().map_or(0, |times| times.0);
        self.page_bytes = other.page_bytes;
        for (&page, &accesses) in &other.pages {
            *self.pages.entry(page).or_default() += accesses;
        }
        self.absorb_buffers(other, |buffer| buffer.name.clone(), |time| time - start);
        for stray in &other.strays {
            match self.strays.iter_mut().find(|known| known.site.location == stray.site.location) {
                Some(known) => known.accesses += stray.accesses,
                None => self.strays.push(stray.clone()),
            }
        }
        self.intervals = Intervals::join(self.intervals, other.intervals);
    }

    /// `name` names a buffer that is new to this table.
    pub(super) fn absorb_buffers(
        &mut self,
        other: &Self,
        name: impl Fn(&BufferHeat) -> String,
        retime: impl Fn(u64) -> u64,
    ) {
        self.elsewhere.absorb(&other.elsewhere, &retime);
        self.omits_buffers |= other.omits_buffers;
        let known = self.buffers.len();
        for buffer in &other.buffers {
            let index = self.buffers.iter().position(|known| known.allocation == buffer.allocation);
            if index.is_none() && self.buffers.len() >= MAX_BUFFERS {
                self.omits_buffers = true;
                continue;
            }
            let index = index.unwrap_or_else(|| {
                self.buffers.push(BufferHeat { name: name(buffer), ..BufferHeat::new(&buffer.allocation) });
                self.buffers.len() - 1
            });
            self.buffers[index].absorb(buffer, &retime);
        }
        if self.buffers.len() > known {
            self.tell_names_apart();
        }
    }

    /// Adds the allocation's number to each name that more than one buffer has had.
    pub(super) fn tell_names_apart(&mut self) {
        let mut uses: FxHashMap<String, u32> = FxHashMap::default();
        for buffer in &self.buffers {
            *uses.entry(buffers::role(&buffer.allocation, &buffer.name).into()).or_default() += 1;
        }
        for buffer in self.buffers.iter_mut().filter(|buffer| uses.get(&buffer.name).is_some_and(|&uses| uses > 1)) {
            buffer.name = buffers::unique_name(&buffer.allocation, &buffer.name);
        }
    }

    /// The address of the last byte of the page that starts at `page`.
    pub fn last_address(&self, page: u64) -> u64 {
        page + (self.page_bytes - 1)
    }
}

impl Table for HeatTable {
    fn rows(&self, rows: &mut Rows) {
        // A dispatch's buffers are in the order of their addresses, as its pages are.
        let mut ahead = &self.buffers[..];
        for (&page, accesses) in &self.pages {
            let last = self.last_address(page);
            ahead =
                &ahead[ahead.partition_point(|it| it.allocation.start.saturating_add(it.allocation.bytes) <= page)..];
            let here = ahead.iter().take_while(|buffer| buffer.allocation.start <= last);
            let names: Vec<_> = here.filter(|it| it.accesses.total() > 0).map(|it| it.name.as_str()).collect();
            rows(&[
                page.into(),
                last.into(),
                accesses.total().into(),
                accesses.reads().into(),
                accesses.writes().into(),
                names.join("; ").into(),
            ]);
        }
    }
}
