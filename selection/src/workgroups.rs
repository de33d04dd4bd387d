//! Chooses a sample of a grid's workgroups that can stand for them all.

/// No sample needs more workgroups than this, unless more are asked for.
const MOST: u64 = 128;
/// Steps that are tried for one that spreads well.
const TRIES: u64 = 256;

/// The step between the workgroups of a sample that has about `fewest` of them, or more in a large grid.
///
/// The step shares no factor with the grid, so the sample does not keep to one column or one edge.
pub fn sample_step(grid: [u32; 3], fewest: u32) -> u32 {
    let all = grid.iter().fold(1u64, |product, &size| product.saturating_mul(size.into()));
    let wanted = (all.isqrt() / 2).min(MOST).max(fewest.max(1).into());
    let least = (all / wanted).min(u64::from(u32::MAX) - TRIES);
    if least <= 1 {
        return 1;
    }
    let columns = u64::from(grid[0]);
    let is_coprime = |step: &u64| grid.iter().all(|&size| num_integer::gcd(*step, size.into()) == 1);
    // A step that is nearly a whole number of rows would reach only a few columns.
    let crosses_rows =
        |step: &u64| columns == all || (step % columns).min(columns - step % columns) * (all / step) >= columns;
    let steps = || (least..least + least.min(TRIES)).filter(is_coprime);
    steps().find(crosses_rows).or_else(|| steps().next()).unwrap_or(least) as u32
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_small_grid_is_kept_whole() {
        assert_eq!([[0; 3], [1; 3], [11, 1, 1]].map(|grid| sample_step(grid, 6)), [1; 3]);
    }

    #[test]
    fn a_sample_reaches_every_part_of_the_grid() {
        for grid in [[128, 512, 1], [512, 512, 1], [393, 32, 1], [64, 64, 64], [65536, 1, 1]] {
            let all = grid.iter().product::<u32>();
            let kept: Vec<_> = (0..all).step_by(sample_step(grid, 6) as usize).collect();
            assert!((40..=130).contains(&kept.len()), "{grid:?} keeps {}", kept.len());
            let quarters: BTreeSet<_> = kept.iter().map(|flat| flat % grid[0] * 4 / grid[0]).collect();
            assert_eq!(quarters.len(), 4, "{grid:?}");
        }
    }
}
