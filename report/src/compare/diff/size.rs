//! Whether the size of the input, or sampling, can explain why a site costs more in one run than in another.
//!
//! A site's cost is a mean over its executions. It moves with the input's size even in the same code: the last wave is
//! only partly filled, rows start elsewhere in their cache lines, and a small array fits in a few lines however it is read.

use omniprobe_analyzers::memory::rate;
use omniprobe_analyzers::model::Figures;
use omniprobe_transport::Space;

use super::matching::Site;
use crate::compare::sums::KernelSums;

/// The most that any GPU has.
const WAVE_LANES: f64 = 64.0;
const LINE_BYTES: f64 = 128.0;
/// A doubled stride stays above this, even though a partial wave takes a little from it.
const NEARLY_TWICE: f64 = 1.9;

/// A site in one run.
#[derive(Clone, Copy)]
pub(super) struct Measured {
    space: Space,
    bytes: f64,
    figures: Figures,
    lanes: Option<u64>,
    dispatches: u64,
    /// The waves of a dispatch, as far as the figures show them.
    waves: f64,
}

/// How the work of a site's mean dispatch compares in two runs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Work {
    Same,
    /// It ran as often, with lanes that are not known.
    AsOften,
    Different,
}

/// The executions in one dispatch of the site that ran least. Most kernels have one that each wave runs once.
pub(super) fn waves(kernel: &KernelSums) -> f64 {
    let least = kernel.sites.values().map(|site| site.figures.executions).min().unwrap_or(0);
    least as f64 / kernel.dispatches.max(1) as f64
}

impl Measured {
    pub fn new((key, sums): Site, kernel: &KernelSums, waves: f64) -> Self {
        let (figures, lanes, dispatches) = (sums.figures, sums.lanes, kernel.dispatches.max(1));
        Self { space: key.space, bytes: key.bytes.into(), figures, lanes, dispatches, waves }
    }

    pub fn work_against(self, other: Self) -> Work {
        let are_equal = |own: u64, others: u64| {
            u128::from(own) * u128::from(other.dispatches) == u128::from(others) * u128::from(self.dispatches)
        };
        match self.lanes.zip(other.lanes) {
            _ if !are_equal(self.figures.executions, other.figures.executions) => Work::Different,
            Some((own, others)) if are_equal(own, others) => Work::Same,
            Some(_) => Work::Different,
            None => Work::AsOften,
        }
    }

    /// Whether the run of `dearer` costs more than this one only through its input.
    pub fn explains(self, dearer: Self, work: Work, is_same_code: bool) -> bool {
        match work {
            _ if self.bytes != dearer.bytes => false,
            Work::Same => false,
            Work::AsOften => is_same_code && self.partial_waves_explain(dearer),
            Work::Different => self.partial_waves_explain(dearer) || is_same_code && self.data_explains(dearer),
        }
    }

    /// Each dispatch may end with one wave that is only partly filled.
    fn partial_waves_explain(self, dearer: Self) -> bool {
        if self.space == Space::Lds {
            return rate(self.space, dearer.figures) <= self.full_wave_cost(dearer);
        }
        // Rounding to whole lines costs a partial wave at most one more.
        let used = dearer.figures.lines_used.saturating_sub(dearer.dispatches);
        used as f64 / dearer.figures.lines_needed.max(1) as f64 <= self.full_wave_cost(dearer)
    }

    /// The most that this site could cost if its waves were as full as those of `other`.
    fn full_wave_cost(self, other: Self) -> f64 {
        let Figures { executions, lines_needed, lines_used, bank_conflicts } = self.figures;
        let (cost, partial) = (rate(self.space, self.figures), self.dispatches.min(executions));
        let fill = self.mean_lanes().map(|lanes| other.mean_lanes().unwrap_or(WAVE_LANES) / lanes.max(1.0));
        match fill {
            Some(..=1.0) => cost,
            // A partial wave's last line may hold a single lane's bytes.
            _ if self.space != Space::Lds => {
                let unfilled =
                    partial.min(lines_needed) as f64 * (1.0 - self.bytes.clamp(1.0, LINE_BYTES) / LINE_BYTES);
                cost.max(lines_used as f64 / (lines_needed.max(1) as f64 - unfilled))
            }
            _ if executions > partial => bank_conflicts as f64 / (executions - partial) as f64,
            Some(fill) => self.passes() * fill - self.clean_passes(),
            None => cost,
        }
    }

    /// Other alignments cannot double a cost. Nothing is known of a run so small that one wave covers much of its data.
    fn data_explains(self, dearer: Self) -> bool {
        if self.space == Space::Lds {
            return dearer.passes() < NEARLY_TWICE * self.passes() || self.waves <= self.clean_passes();
        }
        let lines = self.figures.lines_used as f64 / self.figures.executions.max(1) as f64;
        rate(self.space, dearer.figures) < NEARLY_TWICE * rate(self.space, self.figures) || self.waves <= 2.0 * lines
    }

    fn mean_lanes(self) -> Option<f64> {
        Some(self.lanes? as f64 / self.figures.executions.max(1) as f64)
    }

    /// The passes in which LDS serves a wave without conflicts.
    fn clean_passes(self) -> f64 {
        (WAVE_LANES * self.bytes / LINE_BYTES).max(2.0)
    }

    fn passes(self) -> f64 {
        rate(Space::Lds, self.figures) + self.clean_passes()
    }
}
