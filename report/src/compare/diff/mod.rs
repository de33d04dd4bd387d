//! Compares two runs, site by site.
//!
//! Sites are compared by their cost, which is a [`rate`], so that runs with more dispatches compare like for like.
//! `matching` pairs the kernels and sites, `size` tells what another input can explain, and `verdict` judges.

mod matching;
mod render;
mod size;
#[cfg(test)]
mod tests;
mod verdict;

use std::collections::BTreeSet;

use omniprobe_analyzers::memory::rate;
use omniprobe_analyzers::summary::Omission;
use omniprobe_analyzers::words::count;
use omniprobe_transport::Space;

use self::matching::{Kernel, Pair, Site};
use self::verdict::{Comparison, Verdict};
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
    /// Whether runs that lost data may pass, and so may a new run that leaves out sites of the old one.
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
        let pairs = diff.kernels.clone().into_iter();
        let comparisons: Vec<_> =
            pairs.map(|pair| Comparison::new(old, new, pair, error, leniency.tolerance)).collect();
        // One hash stands for all the kernels of a code object, also for one that only the other input launches.
        let resized = comparisons.iter().filter(|it| it.is_same_code && it.is_resized).filter_map(|it| it.old);
        let resized: BTreeSet<u64> = resized.flat_map(|(_, kernel)| kernel.code_hashes.iter().copied()).collect();
        let old_has_closed = old.analysed().any(|(_, kernel)| kernel.is_closed());
        let (mut left_out, mut without_baseline) = (0, Vec::new());
        for comparison in &comparisons {
            if let Some((key, _)) = comparison.old.into_iter().chain(comparison.new).find(|it| it.1.is_doubted()) {
                diff.warnings.push(format!("not compared: {}, whose figures are not to be trusted", key.title()));
                continue;
            }
            left_out += comparison.sites_left_out();
            match (comparison.old, comparison.new.filter(|(_, kernel)| !kernel.sites.is_empty())) {
                (gone, None) => diff.warn_of_absence(gone, comparison.new, new),
                (None, Some((key, kernel)))
                    if old.skips(&key.name)
                        || kernel.is_closed() && !old_has_closed
                        || !resized.is_disjoint(&kernel.code_hashes) =>
                {
                    without_baseline.push(key);
                }
                (_, Some(kernel)) => diff.add(comparison, kernel),
            }
        }
        if let Some(first) = without_baseline.first() {
            let (kernels, cure) =
                (count(without_baseline.len() as u64, "kernel"), "write the baseline again to judge them");
            diff.warnings
                .push(format!("not compared: {kernels} that OLD did not analyse, such as {}; {cure}", first.title()));
        }
        if left_out > 0 && !leniency.incomplete {
            let sites = count(left_out, "site");
            diff.objections.push(format!(
                "NEW has no probes where {sites} of OLD may be; probe the same code, or pass {ALLOW_INCOMPLETE}"
            ));
        }
        diff.changes.sort_by(|first, second| second.weight.total_cmp(&first.weight));
        diff
    }

    /// For a kernel that has no figures in the new run.
    fn warn_of_absence(&mut self, old: Option<Kernel>, new: Option<Kernel>, new_run: &Sums) {
        let Some((key, _)) = old.filter(|(_, kernel)| !kernel.sites.is_empty()) else { return };
        let cause = match new.and_then(|(_, kernel)| kernel.omissions().first().copied().map(Omission::to_string)) {
            Some(omission) => omission,
            None if new_run.skips(&key.name) => "it was not instrumented".into(),
            None => "it was removed, did not run or was not instrumented".into(),
        };
        self.warnings.push(format!("{} has no figures in NEW: {cause}", key.title()));
    }

    fn add(&mut self, comparison: &Comparison<'a>, kernel: Kernel<'a>) {
        for &sites in &comparison.sites {
            let Some((key, sums)) = sites.1.or(sites.0) else { continue };
            let verdict = comparison.judge(sites);
            self.unchanged += u64::from(matches!(verdict, None | Some(Verdict::Resized)) && sites.1.is_some());
            let Some(verdict) = verdict else { continue };
            let cost = |site: Option<Site>| rate(key.space, site.map(|site| site.1.figures).unwrap_or_default());
            let work = if key.space == Space::Lds { sums.figures.executions } else { sums.figures.lines_needed };
            let dispatches = if sites.1.is_some() { kernel } else { comparison.old.unwrap_or(kernel) }.1.dispatches;
            let weight = (cost(sites.1) - cost(sites.0)).abs() * work as f64 / dispatches.max(1) as f64;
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
