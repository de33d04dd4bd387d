//! The order in which workgroups are interpreted. Wherever the budget cuts it off, what came before is a fair sample.

use omniprobe_transport::WorkgroupFilter;

/// Multiples of these shares of a circle stay as far apart as any can, and have nothing to do with each other.
const GOLDEN: f64 = 0.618_033_988_749_895;
const SILVER: f64 = 0.414_213_562_373_095;
/// Steps that are tried for one that also spreads along the rows.
const TRIES: usize = 64;

/// The workgroups that a filter keeps.
pub struct Candidates {
    grid: [u32; 3],
    filter: WorkgroupFilter,
    /// The size of the box that the filter's ranges leave.
    size: [u64; 3],
}

impl Candidates {
    pub fn new(grid: [u32; 3], filter: WorkgroupFilter) -> Self {
        let size = [0, 1, 2].map(|axis| filter.end[axis].min(grid[axis]).saturating_sub(filter.start[axis]).into());
        Self { grid, filter, size }
    }

    fn in_box(&self) -> u64 {
        (self.size[0] * self.size[1]).saturating_mul(self.size[2])
    }

    /// Each one's number in the grid. The first and the last lead, since between them they lie on every edge.
    pub fn spread(&self) -> impl Iterator<Item = u64> + Send {
        let (all, [width, height, _]) = (self.in_box(), self.size);
        let (step, last) = (self.step(), all.saturating_sub(1));
        let others = (1..all).map(move |turn| (u128::from(turn) * u128::from(step) % u128::from(all)) as u64);
        let places = [0, last].into_iter().take(all.min(2) as usize).chain(others.filter(move |&place| place != last));
        places.filter_map(move |place| {
            let offsets = [place % width, place / width % height, place / width / height];
            let id = [0, 1, 2].map(|axis| self.filter.start[axis] + offsets[axis] as u32);
            let ([x, y, z], [columns, rows, _]) = (id.map(u64::from), self.grid.map(u64::from));
            self.filter.keeps(id, self.grid).then(|| (z * rows + y) * columns + x)
        })
    }

    /// It shares no factor with the number of workgroups, so its multiples reach each of them once.
    fn step(&self) -> u64 {
        let (all, width) = (self.in_box(), self.size[0]);
        let steps = ((all as f64 * GOLDEN) as u64..all).filter(|&step| num_integer::gcd(step, all) == 1);
        let miss = |step: &u64| ((step % width) as f64 / width as f64 - SILVER).abs();
        let tried = steps.take(if width == all { 1 } else { TRIES.min(1 + all as usize / TRIES) });
        tried.min_by(|first, second| miss(first).total_cmp(&miss(second))).unwrap_or(1)
    }

    /// For a run that ended early: the `sample_every` that says how many workgroups it has, and how many of the
    /// `finished` ones to keep so that this is true.
    pub fn cut(&self, finished: usize) -> (u32, usize) {
        let least = u64::from(self.filter.sample_every.max(1)) + 1;
        let every = self.in_box().div_ceil(finished as u64).clamp(least, u32::MAX.into());
        (every as u32, self.in_box().div_ceil(every) as usize)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn each_workgroup_comes_once_and_the_edges_come_first() {
        for grid in [[1, 1, 1], [2, 1, 1], [3, 1, 1], [16, 16, 1], [7, 5, 3], [1, 90, 1], [1000, 1, 1]] {
            let all = u64::from(grid.iter().product::<u32>());
            let mut order = Vec::from_iter(Candidates::new(grid, WorkgroupFilter::ALL).spread());
            assert!(order[0] == 0 && order[all.min(2) as usize - 1] == all - 1, "{grid:?}");
            order.sort_unstable();
            assert_eq!(order, Vec::from_iter(0..all), "{grid:?}");
        }
    }

    #[test]
    fn a_few_reach_every_quarter_of_each_axis() {
        for [width, height] in [[16, 16], [128, 512], [393, 32], [1024, 1024]] {
            let candidates = Candidates::new([width, height, 1], WorkgroupFilter::ALL);
            let first = Vec::from_iter(candidates.spread().take(12).map(|number| number as u32));
            let columns = BTreeSet::from_iter(first.iter().map(|number| number % width * 4 / width));
            let rows = BTreeSet::from_iter(first.iter().map(|number| number / width * 4 / height));
            assert_eq!((columns.len(), rows.len()), (4, 4), "{width} x {height}");
        }
    }

    #[test]
    fn a_filter_narrows_the_choice() {
        let filter = WorkgroupFilter { start: [2, 1, 0], end: [6, 99, 1], sample_every: 2 };
        assert_eq!(BTreeSet::from_iter(Candidates::new([8, 3, 2], filter).spread()), [10, 12, 18, 20].into());
        let beyond = WorkgroupFilter { start: [8, 0, 0], ..WorkgroupFilter::ALL };
        assert_eq!(Candidates::new([8, 3, 2], beyond).spread().count(), 0);
    }

    #[test]
    fn a_cut_sample_is_as_large_as_its_mark_says() {
        let candidates = Candidates::new([100, 1, 1], WorkgroupFilter::ALL);
        assert_eq!([1, 7, 50, 99].map(|finished| candidates.cut(finished)), [(100, 1), (15, 7), (2, 50), (2, 50)]);
    }
}
