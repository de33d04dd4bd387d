//! Memory models: what one wave's access costs on each GPU.
//!
//! A [`Model`] takes its facts from a row of `omniprobe_arch`. `lines` counts cache lines and `banks` counts LDS
//! conflicts. Both are tested against the plain definitions in `reference`, and those against hardware counters.

mod banks;
mod lanes;
mod lines;
mod operation;
mod passes;
#[cfg(test)]
pub(crate) mod reference;
mod repeats;
mod targets;
#[cfg(test)]
mod tests;

use std::ops::AddAssign;

use omniprobe_events::Space;
use omniprobe_events::record::{Access, Totals};

pub(crate) use lanes::{active_addresses, is_one_run, strided_bounds};
pub use operation::Operation;
pub use passes::{Group, Passes, Word};
pub use targets::Model;

/// Sums over executions of an access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Figures {
    /// How often a wave ran the access.
    pub executions: u64,
    /// The fewest cache lines that could hold the bytes, but no more than were used.
    pub lines_needed: u64,
    /// The distinct cache lines that each execution touched.
    pub lines_used: u64,
    /// The extra passes that LDS took.
    pub bank_conflicts: u64,
}

impl Figures {
    /// The lines that were used but not needed.
    pub fn excess_lines(&self) -> u64 {
        self.lines_used.saturating_sub(self.lines_needed)
    }

    /// Excess lines or conflicts; one access has only one of the two.
    pub fn waste(&self) -> u64 {
        self.excess_lines().saturating_add(self.bank_conflicts)
    }
}

impl AddAssign for Figures {
    // Totals come from memory that a faulty kernel can overwrite, so a sum must not overflow.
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
