//! Where values and ticks fall on an axis.

/// Round values from 0 to `end`, about `wanted` of them.
pub(super) fn ticks(end: u64, wanted: u64) -> impl Iterator<Item = u64> {
    let rough = end.div_ceil(wanted).max(1);
    let power = 10u64.pow(rough.ilog10());
    let step = [1, 2, 5, 10].into_iter().map(|times| power.saturating_mul(times)).find(|&step| step >= rough);
    (0..=end).step_by(step.unwrap_or(power) as usize)
}

/// Where `value` falls among `pixels` that span from 0 to `end`.
pub(super) fn place(value: u64, end: u64, pixels: usize) -> usize {
    (u128::from(value.min(end)) * pixels as u128 / u128::from(end.max(1))) as usize
}
