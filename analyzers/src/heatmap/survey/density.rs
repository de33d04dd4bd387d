//! How many bytes were accessed in each small cell of one stretch of memory.
//!
//! The length of a row is known only when the dispatch has ended, so the cells lie in one line until then.

const MAX_CELLS: u64 = 1 << 18;
const LEAST_SHIFT: u32 = 2;

/// It covers only what was touched, and its cells grow as that does.
#[derive(Clone, Debug, Default)]
pub(super) struct Density {
    shift: u32,
    /// The number of the first cell, counted from address 0.
    first: u64,
    cells: Vec<u32>,
}

impl Density {
    /// Makes room for lanes of `bytes` whose first bytes lie from `low` to `high`.
    #[inline(always)]
    pub fn cover(&mut self, low: u64, high: u64, bytes: u64) {
        let is_covered = |address: u64| (address >> self.shift).wrapping_sub(self.first) < self.cells.len() as u64;
        if !is_covered(low) || !is_covered(high) || bytes > 1 << self.shift {
            self.grow(low, high, bytes.next_power_of_two().ilog2());
        }
    }

    /// The margin on each side that grows keeps a sweep from copying the cells at every step.
    #[inline(never)]
    fn grow(&mut self, mut low: u64, mut high: u64, least_shift: u32) {
        if let Some((first, last)) = self.bounds() {
            let margin = (last - first) / 2;
            low = if low < first { low.saturating_sub(margin) } else { first };
            high = if high > last { high.saturating_add(margin) } else { last };
        }
        let fits = |shift: &u32| (high >> shift) - (low >> shift) < MAX_CELLS;
        let shift = (least_shift.max(self.shift).max(LEAST_SHIFT)..64).find(fits).unwrap_or(63);
        let cells = vec![0; ((high >> shift) - (low >> shift) + 1) as usize];
        let old = std::mem::replace(self, Self { shift, first: low >> shift, cells });
        old.filled().for_each(|(address, bytes)| self.add(address, bytes));
    }

    /// The first and the last address that it has room for.
    fn bounds(&self) -> Option<(u64, u64)> {
        let last = self.first + (self.cells.len() as u64).checked_sub(1)?;
        Some((self.first << self.shift, (last << self.shift) + (self.cell_bytes() - 1)))
    }

    fn filled(&self) -> impl DoubleEndedIterator<Item = (u64, u32)> {
        let filled = self.cells.iter().enumerate().filter(|(_, bytes)| **bytes > 0);
        filled.map(|(index, &bytes)| ((self.first + index as u64) << self.shift, bytes))
    }

    pub fn cell_bytes(&self) -> u64 {
        1 << self.shift
    }

    /// `address` must be covered.
    #[inline(always)]
    pub fn add(&mut self, address: u64, bytes: u32) {
        let cell = &mut self.cells[((address >> self.shift) - self.first) as usize];
        *cell = cell.saturating_add(bytes);
    }

    /// Adds one access to each byte from `first` to `last`, which must be covered.
    #[inline(always)]
    pub fn add_run(&mut self, first: u64, last: u64) {
        let (within, index) = (self.cell_bytes() - 1, |address: u64| ((address >> self.shift) - self.first) as usize);
        let cells = index(first)..=index(last);
        let add = |cell: &mut u32, bytes: u64| *cell = cell.saturating_add(bytes as u32);
        match &mut self.cells[cells] {
            [head, middle @ .., tail] => {
                add(head, within + 1 - (first & within));
                middle.iter_mut().for_each(|cell| add(cell, within + 1));
                add(tail, (last & within) + 1);
            }
            only => add(&mut only[0], last - first + 1),
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        if let Some(((low, _), (high, _))) = other.filled().next().zip(other.filled().next_back()) {
            self.cover(low, high, other.cell_bytes());
            other.filled().for_each(|(address, bytes)| self.add(address, bytes));
        }
    }

    /// A function that gives the bytes that were accessed below an address. It takes a cell to be evenly filled.
    pub fn bytes_below(&self) -> impl Fn(u64) -> f64 {
        let mut sums = vec![0];
        self.cells.iter().for_each(|&bytes| sums.push(sums[sums.len() - 1] + u64::from(bytes)));
        move |address| {
            let Some(index) = (address >> self.shift).checked_sub(self.first) else { return 0.0 };
            let Some(&bytes) = self.cells.get(index as usize) else { return sums[self.cells.len()] as f64 };
            let share = (address % self.cell_bytes()) as f64 / self.cell_bytes() as f64;
            sums[index as usize] as f64 + f64::from(bytes) * share
        }
    }
}
