//! One access as the heatmap sees it, and what it adds to a buffer.

use omniprobe_events::{AccessKind, Allocation};

use super::table::BufferHeat;
use crate::raster::{Directions, Raster};

/// Lanes of one access, whose first bytes lie from `low` to `high`.
#[derive(Clone, Copy)]
pub(super) struct Spread {
    pub site: u32,
    pub kind: AccessKind,
    pub bytes: u64,
    pub time: u64,
    pub lanes: u32,
    pub low: u64,
    pub high: u64,
    /// No two neighbouring addresses are further apart.
    pub step: u64,
}

impl Spread {
    #[inline(always)]
    pub fn lies_in(&self, allocation: &Allocation) -> bool {
        self.low >= allocation.start && (self.high - allocation.start).saturating_add(self.bytes - 1) < allocation.bytes
    }

    /// Whether the lanes touch every block from the first to the last.
    #[inline(always)]
    pub fn is_dense_in(&self, buffer: &BufferHeat) -> bool {
        self.step < self.bytes + buffer.touched.block_bytes()
    }

    #[inline(always)]
    pub fn add_to(&self, buffer: &mut BufferHeat, pictures: bool, addresses: impl Iterator<Item = u64> + Clone) {
        let start = buffer.allocation.start;
        buffer.accesses.0[self.kind as usize] += u64::from(self.lanes);
        if self.is_dense_in(buffer) {
            buffer.touched.mark(self.low - start, self.high - start + (self.bytes - 1));
        } else {
            buffer.touched.mark_each(addresses.clone().map(|address| address - start), self.bytes);
        }
        if pictures {
            self.draw(&mut buffer.raster, start, addresses);
        }
    }

    #[inline(always)]
    pub fn draw(&self, raster: &mut Raster, origin: u64, addresses: impl Iterator<Item = u64>) {
        if (self.low - origin) ^ (self.high - origin) < raster.cell_bytes() {
            raster.add(self.time, std::iter::once(self.low - origin), directions(self.kind, self.lanes));
        } else {
            raster.add(self.time, addresses.map(|address| address - origin), directions(self.kind, 1));
        }
    }
}

#[inline(always)]
pub(super) fn directions(kind: AccessKind, lanes: u32) -> Directions {
    let writes = matches!(kind, AccessKind::Write | AccessKind::ReadWrite);
    [u32::from(kind != AccessKind::Write) * lanes, u32::from(writes) * lanes]
}
