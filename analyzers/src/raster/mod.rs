//! Accesses by address and time, for pictures. Cells grow as the ranges do, so the size is bounded.

mod tiles;

use rustc_hash::FxHashSet;

pub(crate) use self::tiles::Tiles;

const COLUMNS: u64 = 256;
const BUFFER_ROWS: u64 = 256;
/// Distinct tiles along the address axis, for bare addresses and for one buffer.
const BANDS: usize = 32;
const BUFFER_BANDS: usize = 12;
/// The first cells of a buffer hold one wave's floats, so that most accesses lie in one.
const FIRST_SHIFT: u32 = 8;

/// Reads and writes. An atomic counts as both.
pub type Directions = [u32; 2];

/// Counts of accesses on a grid of address and time, whose cells grow as needed to keep it small.
#[derive(Clone, Debug)]
pub struct Raster {
    address_shift: u32,
    time_shift: u32,
    /// The first and the last time.
    times: Option<(u64, u64)>,
    cells: Tiles<Directions>,
    bands: FxHashSet<u64>,
    most_bands: usize,
}

/// Accesses within [`Raster::cell_bytes`] from `address` and [`Raster::cell_time`] from `time`.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    /// The first address that it covers.
    pub address: u64,
    /// The first time that it covers.
    pub time: u64,
    /// Its reads and its writes.
    pub accesses: Directions,
}

impl Default for Raster {
    /// For addresses anywhere.
    fn default() -> Self {
        Self::with_shifts(6, 0)
    }
}

impl Raster {
    /// For offsets into a buffer of `bytes`.
    pub fn for_buffer(bytes: u64) -> Self {
        Self::with_shifts(bytes.div_ceil(BUFFER_ROWS).max(4).next_power_of_two().trailing_zeros(), 0)
    }

    /// The same, but its cells fit what is touched, which may be a small part of the buffer.
    pub(crate) fn fitted(bytes: u64) -> Self {
        let address_shift = Self::for_buffer(bytes).address_shift.min(FIRST_SHIFT);
        Self { most_bands: BUFFER_BANDS, ..Self::with_shifts(address_shift, 0) }
    }

    fn with_shifts(address_shift: u32, time_shift: u32) -> Self {
        let (cells, bands) = Default::default();
        Self { address_shift, time_shift, times: None, cells, bands, most_bands: BANDS }
    }

    /// The bytes that a cell covers.
    pub fn cell_bytes(&self) -> u64 {
        1 << self.address_shift
    }

    /// The time that a cell covers.
    pub fn cell_time(&self) -> u64 {
        1 << self.time_shift
    }

    /// The first and the last time, unless the raster is empty.
    pub fn times(&self) -> Option<(u64, u64)> {
        self.times
    }

    /// The cells that have accesses.
    pub fn cells(&self) -> impl Iterator<Item = Cell> {
        self.cells.cells().map(|(column, row, accesses)| Cell {
            address: row << self.address_shift,
            time: column << self.time_shift,
            accesses,
        })
    }

    /// Adds `accesses` at each of the addresses.
    #[inline(always)]
    pub(crate) fn add(&mut self, time: u64, addresses: impl Iterator<Item = u64>, accesses: Directions) {
        let (first, last) = self.times.map_or((time, time), |(first, last)| (first.min(time), last.max(time)));
        self.times = Some((first, last));
        if (last - first) >> self.time_shift >= COLUMNS {
            self.coarsen(self.address_shift, ((last - first) / COLUMNS).ilog2() + 1);
        }
        let tiles = self.cells.keys().len();
        for address in addresses {
            add_to(self.cells.at(time >> self.time_shift, address >> self.address_shift), accesses);
        }
        if self.cells.keys().len() > tiles {
            self.limit_bands(tiles);
        }
    }

    #[inline(never)]
    fn limit_bands(&mut self, known_tiles: usize) {
        let new_tiles = self.cells.keys().len() - known_tiles;
        self.bands.extend(self.cells.keys().rev().take(new_tiles).map(|key| key.1));
        let bands_after = |shift: &u32| self.bands.iter().map(|band| band >> shift).collect::<FxHashSet<_>>().len();
        if self.bands.len() > self.most_bands {
            let further = (1..64).find(|shift| bands_after(shift) <= self.most_bands).unwrap_or(1);
            self.coarsen(self.address_shift + further, self.time_shift);
        }
    }

    #[inline(never)]
    fn coarsen(&mut self, address_shift: u32, time_shift: u32) {
        let mut coarse =
            Self { times: self.times, most_bands: self.most_bands, ..Self::with_shifts(address_shift, time_shift) };
        for cell in self.cells() {
            add_to(coarse.cells.at(cell.time >> time_shift, cell.address >> address_shift), cell.accesses);
        }
        coarse.bands = coarse.cells.keys().map(|key| key.1).collect();
        *self = coarse;
    }

    /// Adds another raster, whose times are mapped by `retime`, which keeps their order.
    pub fn absorb(&mut self, other: &Self, retime: impl Fn(u64) -> u64) {
        let Some((first, last)) = other.times else { return };
        let cell_time = retime(first.saturating_add(other.cell_time()).min(last)) - retime(first);
        let shifts = (self.address_shift.max(other.address_shift), self.time_shift.max(cell_time.max(1).ilog2()));
        if shifts != (self.address_shift, self.time_shift) {
            self.coarsen(shifts.0, shifts.1);
        }
        for time in [first, last] {
            self.add(retime(time), std::iter::empty(), [0; 2]);
        }
        for cell in other.cells() {
            self.add(retime(cell.time.max(first)), std::iter::once(cell.address), cell.accesses);
        }
    }
}

#[inline(always)]
fn add_to(cell: &mut Directions, accesses: Directions) {
    *cell = [cell[0].saturating_add(accesses[0]), cell[1].saturating_add(accesses[1])];
}
