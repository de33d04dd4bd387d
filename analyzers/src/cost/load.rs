//! What a dispatch asks of each resource of a card, and the time that follows from it.

use std::ops::{Index, IndexMut};

use super::hardware::Hardware;

/// The share of DRAM's peak bandwidth that a plain copy reaches.
const DRAM_EFFICIENCY: f64 = 0.88;
/// The same for scattered accesses, each of which opens another page.
const SCATTERED_EFFICIENCY: f64 = 0.5;
/// The bytes that one unit can move to or from L2 in a clock, however idle the others are.
const PORT_BYTES: f64 = 64.0;
/// Resources work side by side, but not perfectly. Their times combine as a norm of this order, which is close to
/// the largest of them: two equal times give 19% more than one.
const OVERLAP: i32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Resource {
    /// Bytes read and written.
    Dram,
    /// The part of those that is scattered.
    ScatteredDram,
    /// Bytes.
    L2Reads,
    /// Bytes, of which those in a partly written sector count twice.
    L2Writes,
    /// Clocks of all units together, as for the next three.
    L1,
    Lds,
    Issue,
    Matrix,
    /// The atomics that take turns on the busiest line.
    Atomics,
    /// Workgroups.
    Starts,
    /// The clocks that all waves together would take if each had the card to itself.
    Latency,
}

use Resource::*;

pub(super) const RESOURCES: [Resource; 11] =
    [Dram, ScatteredDram, L2Reads, L2Writes, L1, Lds, Issue, Matrix, Atomics, Starts, Latency];

impl Resource {
    /// How reports name it as the limit of a kernel.
    pub fn name(self, hardware: &Hardware) -> &'static str {
        match self {
            Dram | ScatteredDram => "DRAM bandwidth",
            L2Reads => "L2 reads",
            L2Writes => "L2 writes",
            L1 => "L1 bandwidth",
            Lds => hardware.terms().lds,
            Issue => "instructions",
            Matrix => "matrix units",
            Atomics => "atomics",
            Starts if hardware.is_nvidia => "starting blocks",
            Starts => "starting workgroups",
            Latency => "latency",
        }
    }
}

/// A figure for each [`Resource`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Load([f64; RESOURCES.len()]);

impl Index<Resource> for Load {
    type Output = f64;

    fn index(&self, resource: Resource) -> &f64 {
        &self.0[resource as usize]
    }
}

impl IndexMut<Resource> for Load {
    fn index_mut(&mut self, resource: Resource) -> &mut f64 {
        &mut self.0[resource as usize]
    }
}

/// How much of the card works on a dispatch.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Spread {
    pub units: f64,
    /// The waves that run at the same time.
    pub waves: f64,
}

impl Spread {
    pub fn of(hardware: &Hardware) -> Self {
        Self { units: hardware.busy_units(), waves: hardware.concurrent_waves() }
    }

    pub fn widest(self, other: Self) -> Self {
        Self { units: self.units.max(other.units), waves: self.waves.max(other.waves) }
    }
}

impl Load {
    pub fn of(parts: &[(Resource, f64)]) -> Self {
        let mut load = Self::default();
        parts.iter().for_each(|&(resource, amount)| load[resource] += amount);
        load
    }

    pub fn map(self, change: impl Fn(Resource, f64) -> f64) -> Self {
        Self(RESOURCES.map(|resource| change(resource, self[resource])))
    }

    pub fn plus(self, other: Self) -> Self {
        self.map(|resource, amount| amount + other[resource])
    }

    pub fn minus(self, other: Self) -> Self {
        self.map(|resource, amount| (amount - other[resource]).max(0.0))
    }

    pub fn times(self, factor: f64) -> Self {
        self.map(|_, amount| amount * factor)
    }

    /// The nanoseconds for which each resource is busy.
    pub fn durations(self, hardware: &Hardware, spread: Spread) -> Self {
        let card = &hardware.card;
        let l2_rate = |rate: f64| (rate * f64::from(card.units)).min(PORT_BYTES * spread.units);
        self.map(|resource, amount| {
            let clocks = match resource {
                Dram => return amount / (card.dram_rate * DRAM_EFFICIENCY),
                ScatteredDram => return amount / (card.dram_rate * SCATTERED_EFFICIENCY),
                L2Reads => amount / l2_rate(card.l2_read_rate),
                L2Writes => amount / l2_rate(card.l2_write_rate),
                L1 | Lds => amount / (spread.units * card.ports),
                Issue | Matrix => amount / spread.units,
                Atomics => amount * card.atomic_clocks,
                Starts => amount * card.start_clocks,
                Latency => amount / spread.waves,
            };
            clocks / card.gigahertz
        })
    }

    /// The time of a dispatch whose resources have these [`Load::durations`], without that of its launch.
    pub fn combined(mut self, hardware: &Hardware) -> f64 {
        if hardware.card.has_unified_l1 {
            self[L1] += std::mem::take(&mut self[Lds]);
        }
        self.0.iter().map(|time| time.powi(OVERLAP)).sum::<f64>().powf(1.0 / f64::from(OVERLAP))
    }

    pub fn largest(self) -> Resource {
        RESOURCES.into_iter().max_by(|first, second| self[*first].total_cmp(&self[*second])).unwrap_or(Dram)
    }
}
