//! A fast path. Most accesses have the same lanes and stride as their site's last one, elsewhere in the same buffer.
//!
//! A site's *habit* is that shape. An access that has it is counted in one step, without a look at each lane.

use omniprobe_events::record::{Access, Lanes};
use omniprobe_events::{AccessKind, Allocation};

use super::spread::{Spread, directions};
use super::table::{Accesses, BufferHeat};
use crate::raster::Tiles;

/// A site's last access with evenly spaced lanes. Its next one mostly differs only in where it lies in the buffer.
#[derive(Clone, Copy, Default)]
pub(super) struct Habit {
    /// An index into the state's buffers. It is the first guess for the site's other accesses too.
    pub buffer: usize,
    site: u32,
    mask: u64,
    stride: i64,
    /// The base address that would put the lowest lane at the buffer's start.
    origin: u64,
    /// The lowest lane's offset must be less than this, which is 0 while there is no habit.
    room: u64,
    /// From the lowest lane's first byte to the highest's first, and to its last.
    span: u64,
    reach: u64,
    lanes: u32,
    kind: AccessKind,
}

impl Habit {
    /// A habit that no access follows. It only remembers which buffer to try first.
    pub fn in_buffer(buffer: usize) -> Self {
        Self { buffer, ..Self::default() }
    }

    /// Makes this access's shape the habit. It must lie in the remembered buffer, with no untouched block between its lanes.
    #[inline(always)]
    pub fn learn(&mut self, spread: &Spread, mask: u64, base: u64, stride: i64, buffers: &[(usize, BufferHeat)]) {
        let Some((_, buffer)) = buffers.get(self.buffer) else { return };
        if spread.lies_in(&buffer.allocation) && spread.is_dense_in(buffer) {
            let (&Allocation { start, bytes, .. }, &Spread { site, kind, lanes, .. }) = (&buffer.allocation, spread);
            let (origin, span) = (base.wrapping_sub(spread.low - start), spread.high - spread.low);
            let reach = span + (spread.bytes - 1);
            let room = bytes.min(u64::MAX - start).saturating_sub(reach);
            *self = Self { buffer: self.buffer, site, mask, stride, origin, room, span, reach, lanes, kind };
        }
    }

    /// Counts an access if it follows the habit, and lies in one page and one cell of the picture. Says whether it did.
    #[inline(always)]
    pub fn count<const PICTURES: bool>(
        &self,
        Access { site, wave, lanes, .. }: Access,
        page_shift: u32,
        pages: &mut Tiles<Accesses>,
        buffers: &mut [(usize, BufferHeat)],
    ) -> bool {
        let Lanes::Strided { base, stride } = lanes else { return false };
        let offset = base.wrapping_sub(self.origin);
        if (site, wave.mask, stride) != (self.site, self.mask, self.stride) || offset >= self.room {
            return false;
        }
        let (buffer, kind) = (&mut buffers[self.buffer].1, self.kind as usize);
        let low = buffer.allocation.start + offset;
        if (low ^ (low + self.span)) >> page_shift != 0
            || PICTURES && offset ^ (offset + self.span) >= buffer.raster.cell_bytes()
        {
            return false;
        }
        pages.at(0, low >> page_shift).0[kind] += u64::from(self.lanes);
        buffer.accesses.0[kind] += u64::from(self.lanes);
        buffer.touched.mark(offset, offset + self.reach);
        if PICTURES {
            buffer.raster.add(wave.time, std::iter::once(offset), directions(self.kind, self.lanes));
        }
        true
    }
}
