//! Goes through the active lanes of an access.

use omniprobe_events::record::{Access, Lanes};

/// The numbers of the set bits, from the lowest.
#[inline(always)]
pub(crate) fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = std::num::NonZero::new(mask)?.trailing_zeros() as usize;
        mask &= mask - 1;
        Some(lane)
    })
}

/// Whether the active lanes of a mask that is not 0 are neighbours.
#[inline(always)]
pub(crate) fn is_one_run(mask: u64) -> bool {
    let run = mask >> mask.trailing_zeros();
    run & run.wrapping_add(1) == 0
}

/// The lowest and highest address of strided lanes, unless they wrap around. `mask` is not 0.
#[inline(always)]
pub(crate) fn strided_bounds(base: u64, stride: i64, mask: u64) -> Option<(u64, u64)> {
    let (first_lane, last_lane) = (mask.trailing_zeros(), 63 - mask.leading_zeros());
    let first = base.wrapping_add(u64::from(first_lane).wrapping_mul(stride as u64));
    let last = first.checked_add_signed(stride.checked_mul((last_lane - first_lane).into())?)?;
    Some((first.min(last), first.max(last)))
}

/// The addresses of the active lanes, in lane order.
#[inline(always)]
pub(crate) fn active_addresses<'a>(access: &Access, space: &'a mut [u64; 64]) -> &'a mut [u64] {
    let count = access.wave.mask.count_ones() as usize;
    let from_lane_0 = access.wave.mask.trailing_ones() as usize == count;
    let addresses = &mut space[..count];
    match access.lanes {
        Lanes::Offsets { base, offsets } if from_lane_0 => {
            addresses
                .iter_mut()
                .zip(offsets)
                .for_each(|(slot, &offset)| *slot = base.wrapping_add_signed(offset.into()));
        }
        Lanes::Strided { base, stride } if from_lane_0 => {
            (0u64..)
                .zip(addresses.iter_mut())
                .for_each(|(lane, slot)| *slot = base.wrapping_add(lane.wrapping_mul(stride as u64)));
        }
        Lanes::Addresses(all) if from_lane_0 => addresses.copy_from_slice(&all[..count]),
        _ => addresses.iter_mut().zip(access.active()).for_each(|(slot, (_, address))| *slot = address),
    }
    addresses
}
