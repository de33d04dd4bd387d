//! What one dispatch lacks, apart from what its kernel's code does.

use omniprobe_events::{Dispatch, Outcome, Provenance, WorkgroupFilter};

use super::omission::Omission;

/// Why a dispatch's figures are not those of the whole dispatch. It cannot grow, and converts into an [`Omission`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    /// Records were lost, for the reason given.
    Incomplete(String),
    /// The kernel's clone has no probes for the analyzer named.
    Unprobed(String),
    /// Only the workgroups in these ranges were kept: `x=0:4 y=1:2`.
    Filtered(String),
    /// One workgroup in so many was kept.
    Sampled(u32),
}

impl Gap {
    /// The gaps that hold for every analyzer.
    pub fn of(dispatch: &Dispatch, outcome: Option<&Outcome>) -> Vec<Self> {
        let WorkgroupFilter { start, end, sample_every } = dispatch.filter;
        let narrowed = (0..3).filter(|&axis| (start[axis], end[axis]) != (0, u32::MAX));
        let ranges: Vec<_> = narrowed.map(|at| format!("{}={}:{}", ["x", "y", "z"][at], start[at], end[at])).collect();
        let incomplete = outcome.and_then(|outcome| outcome.incomplete.clone()).map(Self::Incomplete);
        let filtered = (!ranges.is_empty()).then(|| Self::Filtered(ranges.join(" ")));
        let sampled = (sample_every > 1).then_some(Self::Sampled(sample_every));
        [incomplete, filtered, sampled].into_iter().flatten().collect()
    }

    /// Whether records were lost.
    pub fn is_loss(&self) -> bool {
        matches!(self, Self::Incomplete(_))
    }

    /// Whether the user asked for it.
    pub fn is_chosen(&self) -> bool {
        matches!(self, Self::Filtered(_) | Self::Sampled(_))
    }
}

impl From<Gap> for Omission {
    fn from(gap: Gap) -> Self {
        match gap {
            Gap::Incomplete(reason) => Self::Incomplete(reason),
            Gap::Unprobed(analyzer) => Self::NoProbes(analyzer),
            Gap::Filtered(ranges) => Self::Filtered(ranges),
            Gap::Sampled(every) => Self::Sampled(every),
        }
    }
}

impl std::fmt::Display for Gap {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        Omission::from(self.clone()).fmt(f)
    }
}

impl Omission {
    /// What a dispatch lacks for every analyzer. Without an `outcome`, what is known while it runs.
    pub fn of(dispatch: &Dispatch, outcome: Option<&Outcome>) -> Vec<Self> {
        let kernel = outcome.map_or(&dispatch.kernel, |outcome| &outcome.kernel);
        Gap::of(dispatch, outcome).into_iter().map(Self::from).chain(Self::of_code(&kernel.sites)).collect()
    }

    /// The same, and any doubt about how its records were made.
    pub fn of_launch(dispatch: &Dispatch, outcome: Option<&Outcome>, provenance: &Provenance) -> Vec<Self> {
        Self::of(dispatch, outcome).into_iter().chain(provenance.doubt.clone().map(Self::Doubted)).collect()
    }
}
