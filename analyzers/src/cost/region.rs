//! What the caches let through of one region's traffic.

use super::hardware::Hardware;
use super::load::Load;
use super::load::Resource::{Dram, L2Reads, L2Writes};
use super::reading::Tally;
use super::reuse::Flow;

/// The reads of one region, or its writes.
pub(super) struct Region<'a> {
    pub hardware: &'a Hardware,
    pub flow: Flow,
    pub sum: Tally,
    pub is_scattered: bool,
    pub is_atomic: bool,
    /// Whether the dispatch touches more than the last cache holds, so that what it writes must leave.
    pub overflows_cache: bool,
}

impl Region<'_> {
    /// The load, and what it would be if every byte that moves were used.
    pub fn reads(&self) -> (Load, Load) {
        let (flow, hardware) = (self.flow, self.hardware);
        // A small array stays in L1 from one workgroup to the next.
        let past_l1 = |bytes: f64, footprint: f64| {
            let first = bytes.min(footprint * hardware.busy_units());
            first + (bytes - first) * (1.0 - hardware.l1_bytes() / footprint).max(0.0)
        };
        let l2 = past_l1(
            flow.sectors + self.sum.refetched * self.sum.executions / self.sum.followed.max(1.0),
            flow.footprint,
        );
        let ideal = past_l1(flow.used, flow.useful());
        (Load::of(&[(L2Reads, l2), (Dram, self.dram())]), Load::of(&[(L2Reads, ideal), (Dram, flow.useful())]))
    }

    pub fn writes(&self) -> (Load, Load) {
        let flow = self.flow;
        let written = f64::from(self.overflows_cache);
        // A sector that is only partly written must be read first, and so must one that an atomic updates.
        let is_partial = flow.useful() < 0.75 * flow.footprint;
        let dram = self.dram() * (written + f64::from(is_partial || self.is_atomic));
        let ideal = flow.useful() * (written + f64::from(self.is_atomic));
        (
            Load::of(&[(L2Writes, self.sum.moved + self.sum.partial), (Dram, dram)]),
            Load::of(&[(L2Writes, self.sum.ideal_moved), (Dram, ideal)]),
        )
    }

    /// Workgroups that share data in a regular way run close together, so L2 serves all but the first. Scattered
    /// accesses find their line only as often as L2 can hold it.
    fn dram(&self) -> f64 {
        let Flow { requested, footprint, .. } = self.flow;
        let missed = (1.0 - self.hardware.card.cache_bytes as f64 / footprint).max(0.0);
        footprint + if self.is_scattered { (requested - footprint).max(0.0) * missed } else { 0.0 }
    }

    /// The clocks for which all waves wait for one site's loads.
    pub fn wait(&self, site: &Tally, load: Load) -> f64 {
        let [in_l1, in_l2, in_dram] = self.hardware.card.latency_clocks;
        let past_l1 = site.misses / site.followed.max(1.0) * (load[L2Reads] / self.flow.sectors.max(1.0)).min(1.0);
        let past_l2 = (load[Dram] / load[L2Reads].max(1.0)).min(1.0);
        site.executions * (in_l1 + past_l1 * (in_l2 - in_l1 + past_l2 * (in_dram - in_l2)))
    }
}
