//! Counts the cache lines that one access touches.

use omniprobe_events::record::{Access, Lanes};

use super::lanes::{active_addresses, is_one_run, strided_bounds};
use super::repeats::repeats;

/// The number of distinct lines of `1 << shift` bytes that the active lanes touch. At least one lane must be active.
pub(super) fn used(access: &Access, bytes: u32, shift: u32) -> u64 {
    let last_line = |address: u64| address.saturating_add(u64::from(bytes) - 1) >> shift;
    let mask = access.wave.mask;
    if let Lanes::Strided { base, stride } = access.lanes
        && is_one_run(mask)
        && stride.unsigned_abs() < (1 << shift) + u64::from(bytes)
        && let Some((low, high)) = strided_bounds(base, stride, mask)
    {
        // No gap between two lanes can hold a whole line, so every line from the lowest to the highest is used.
        return last_line(high) - (low >> shift) + 1;
    }

    let mut addresses = [0; 64];
    let addresses = active_addresses(access, &mut addresses);
    if !addresses.is_sorted() {
        // If the lines' numbers differ only in their low 32 bits, SIMD can compare those, which is faster than sorting.
        let (mut lines, mut straddles, mut differences) = ([0; 64], 0, 0);
        let first = addresses[0];
        for (line, &address) in lines.iter_mut().zip(addresses.iter()) {
            *line = (address >> shift) as u32;
            straddles |= address ^ address.wrapping_add(u64::from(bytes) - 1);
            differences |= address ^ first;
        }
        if straddles >> shift == 0 && differences >> shift >> 32 == 0 {
            return addresses.len() as u64 - u64::from(repeats(&lines, addresses.len()).count_ones());
        }
        addresses.sort_unstable();
    }
    let (mut count, mut next_new) = (0, 0);
    for &address in addresses.iter() {
        let end = last_line(address) + 1;
        count += end - (address >> shift).max(next_new);
        next_new = end;
    }
    count
}
