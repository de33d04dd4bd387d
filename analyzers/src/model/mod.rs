//! Memory models: what one wave's access costs on each GPU.
//!
//! A GPU is a row in [`targets`]. `lines` counts cache lines and `banks` counts LDS conflicts; both are tested against
//! the plain definitions in `reference`, and those against hardware counters.

mod banks;
mod lines;
#[cfg(test)]
pub(crate) mod reference;
mod repeats;
mod targets;
#[cfg(test)]
mod tests;

use std::ops::AddAssign;

use omniprobe_transport::record::{Access, Lanes, Totals};
use omniprobe_transport::{AccessKind, AccessSite, IsaAccess, Space};

pub use targets::Model;

/// Sums over executions of an access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Figures {
    pub executions: u64,
    pub lines_needed: u64,
    pub lines_used: u64,
    pub bank_conflicts: u64,
}

impl Figures {
    pub fn excess_lines(&self) -> u64 {
        self.lines_used.saturating_sub(self.lines_needed)
    }

    /// Excess lines or conflicts; one access has only one of the two.
    pub fn waste(&self) -> u64 {
        self.excess_lines().saturating_add(self.bank_conflicts)
    }
}

impl AddAssign for Figures {
    // Totals come from memory that a wild kernel can write, so they can be anything.
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.executions = self.executions.saturating_add(other.executions);
        self.lines_needed = self.lines_needed.saturating_add(other.lines_needed);
        self.lines_used = self.lines_used.saturating_add(other.lines_used);
        self.bank_conflicts = self.bank_conflicts.saturating_add(other.bank_conflicts);
    }
}

impl From<Totals> for Figures {
    fn from(Totals { executions, lines_needed, lines_used, bank_conflicts, .. }: Totals) -> Self {
        Self { executions, lines_needed, lines_used, bank_conflicts }
    }
}

/// What the models need to know about an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    pub kind: AccessKind,
    /// Bytes per lane, at least 1.
    pub bytes: u32,
    /// In LDS, a wider access runs as several of this width, whose conflicts add.
    pub piece_bytes: u32,
}

impl Operation {
    pub fn new(kind: AccessKind, bytes: u32) -> Self {
        Self { kind, bytes: bytes.max(1), piece_bytes: 16 }
    }

    pub fn of(site: &AccessSite) -> Self {
        const PAIRED: [&str; 4] = ["ds_read2", "ds_write2", "ds_load_2addr", "ds_store_2addr"];
        let plain = Self::new(site.kind, site.bytes);
        match &site.isa {
            Some(isa) if PAIRED.iter().any(|name| isa.mnemonic.starts_with(name)) => {
                Self { piece_bytes: if isa.mnemonic.ends_with("b64") { 8 } else { 4 }, ..plain }
            }
            // It takes the passes of a store.
            Some(isa) if isa.mnemonic == IsaAccess::INCREMENT => Self { kind: AccessKind::Write, ..plain },
            _ => plain,
        }
    }
}

impl Model {
    /// The figures of one execution.
    pub fn cost(&self, operation: Operation, access: &Access) -> Figures {
        let mut figures = Figures { executions: 1, ..Figures::default() };
        match access.space {
            _ if access.wave.mask == 0 => {}
            Space::Global => {
                let line = self.line_bytes(operation.kind);
                let bytes = u64::from(access.wave.mask.count_ones()) * u64::from(operation.bytes);
                figures.lines_used = lines::used(access, operation.bytes, line.trailing_zeros());
                figures.lines_needed = figures.lines_used.min(bytes.div_ceil(line.into()));
            }
            Space::Lds => figures.bank_conflicts = banks::conflicts(self, operation, access),
            Space::Scratch => {}
        }
        figures
    }
}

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
