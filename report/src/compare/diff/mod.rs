//! Compares two runs, site by site.
//!
//! Sites are compared by their cost, which is a [`rate`], so that runs with more dispatches, a larger input or
//! sampling compare like for like.

mod matching;
mod render;
#[cfg(test)]
mod tests;

use omniprobe_analyzers::memory::rate;
use omniprobe_transport::Space;

use self::matching::{Kernel, Pair, Site};
use super::sums::Sums;
use crate::flags::ALLOW_INCOMPLETE;

/// The error of a rate whose two figures a spreadsheet has rounded to six digits.
const ROUNDING: f64 = 1e-5;
/// Equal rates from different figures can differ in a float's last bits.
const FLOAT_ERROR: f64 = 1e-12;

/// What [`Diff`] lets pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Leniency {
    /// The share by which a site's cost may grow: 0.05 is 5%.
    pub tolerance: f64,
    /// Whether runs that lost data may pass.
    pub incomplete: bool,
}

/// What got better and what got worse.
pub struct Diff<'a> {
    /// The largest first.
    changes: Vec<Change<'a>>,
    kernels: Vec<Pair<Kernel<'a>>>,
    unchanged: u64,
    warnings: Vec<String>,
    /// Why the comparison cannot pass, whatever the changes are.
    objections: Vec<String>,
}

struct Change<'a> {
    verdict: Verdict,
    /// The new kernel, if there is one.
    kernel: Kernel<'a>,
    sites: Pair<Site<'a>>,
    /// The lines or conflicts that the change adds to a dispatch, or takes from it.
    weight: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Worse,
    /// Worse, by no more than the tolerance.
    Tolerated,
    Better,
}

impl<'a> Diff<'a> {
    /// Pairs the kernels and sites of two runs, and judges each pair.
    pub fn new(old: &'a Sums, new: &'a Sums, leniency: Leniency) -> Self {
        let kernels = matching::kernels(old, new);
        let mut diff =
            Self { changes: Vec::new(), kernels, unchanged: 0, warnings: Vec::new(), objections: Vec::new() };
        for (side, sums) in [("OLD", old), ("NEW", new)] {
            diff.warnings.extend(sums.notes().iter().map(|note| format!("{side}: {note}")));
            let losses = sums.losses();
            diff.warnings.extend(losses.iter().map(|loss| format!("{side}: {loss}")));
            if sums.is_empty() {
                diff.objections
                    .push(format!("nothing was analysed in {side}; check that its kernels were instrumented"));
            } else if !losses.is_empty() && !leniency.incomplete {
                diff.objections.push(format!("{side} is incomplete; run it again, or pass {ALLOW_INCOMPLETE}"));
            }
        }
        if old.is_empty() || new.is_empty() {
            return diff;
        }
        if !diff.kernels.iter().any(|pair| matches!(pair, (Some(_), Some(_)))) {
            diff.objections.push("OLD and NEW have no kernel in common, so nothing was compared".into());
        }
        let error = if old.rounded || new.rounded { ROUNDING } else { FLOAT_ERROR };
        for pair in diff.kernels.clone() {
            diff.compare(pair, error, leniency.tolerance);
        }
        diff.changes.sort_by(|first, second| second.weight.total_cmp(&first.weight));
        diff
    }

    fn compare(&mut self, (old, new): Pair<Kernel<'a>>, error: f64, tolerance: f64) {
        let Some(kernel) = new.filter(|(_, sums)| !sums.sites.is_empty()) else {
            let gone = old.filter(|(_, sums)| !sums.sites.is_empty());
            let cause = "it was removed, did not run or was not instrumented";
            self.warnings.extend(gone.map(|(key, _)| format!("{} has no figures in NEW: {cause}", key.title())));
            return;
        };
        for sites in matching::sites(old.map(|old| old.1), Some(kernel.1)) {
            let Some((key, sums)) = sites.1.or(sites.0) else { continue };
            let cost = |site: Option<Site>| rate(key.space, site.map(|site| site.1.figures).unwrap_or_default());
            let (before, after) = (cost(sites.0), cost(sites.1));
            let verdict = match () {
                () if after > before * (1.0 + error) * (1.0 + tolerance) => Verdict::Worse,
                () if after > before * (1.0 + error) => Verdict::Tolerated,
                () if after < before * (1.0 - error) => Verdict::Better,
                () => {
                    self.unchanged += u64::from(sites.1.is_some());
                    continue;
                }
            };
            let work = if key.space == Space::Lds { sums.figures.executions } else { sums.figures.lines_needed };
            let dispatches = if sites.1.is_some() { kernel } else { old.unwrap_or(kernel) }.1.dispatches;
            let weight = (after - before).abs() * work as f64 / dispatches.max(1) as f64;
            self.changes.push(Change { verdict, kernel, sites, weight });
        }
    }

    /// Whether nothing got worse, and both runs can be trusted.
    pub fn passes(&self) -> bool {
        self.objections.is_empty() && self.with(Verdict::Worse).next().is_none()
    }

    /// What limits the comparison.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn with(&self, verdict: Verdict) -> impl Iterator<Item = &Change<'a>> {
        self.changes.iter().filter(move |change| change.verdict == verdict)
    }
}

impl<'a> Change<'a> {
    /// The new site, if there is one.
    fn site(&self) -> Site<'a> {
        self.sites.1.or(self.sites.0).expect("a pair has a site")
    }
}
