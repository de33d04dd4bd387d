//! Judges the sites of one kernel in two runs.

use std::collections::BTreeSet;

use omniprobe_analyzers::memory::rate;
use omniprobe_analyzers::summary::Omission;

use super::matching::{self, Kernel, Pair, Site};
use super::size::{self, Measured, Work};
use crate::compare::sums::Sums;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Worse,
    /// Worse, by no more than the tolerance.
    Tolerated,
    Better,
    /// It costs more, but no more than another size of input or other workgroups can explain.
    Resized,
    /// It is wasteful in one run, and the other may have missed it.
    Unknown,
}

pub(super) struct Comparison<'a> {
    pub old: Option<Kernel<'a>>,
    pub new: Option<Kernel<'a>>,
    pub sites: Vec<Pair<Site<'a>>>,
    /// Whether the kernel's code is known to be unchanged.
    pub is_same_code: bool,
    /// Whether the two runs gave the kernel different work, or kept different workgroups.
    pub is_resized: bool,
    keeps_other_workgroups: bool,
    /// For the old run and the new one: whether it lacks probes in code for which the other has them.
    probes_less: [bool; 2],
    /// Whether the new run could lack a site that ran.
    new_is_partial: bool,
    /// Whether the old run's table would say so if it had code without probes.
    old_names_unprobed_code: bool,
    waves: [f64; 2],
    error: f64,
    tolerance: f64,
}

fn omissions<'a>(kernel: Option<Kernel<'a>>, is_wanted: fn(&Omission) -> bool) -> BTreeSet<&'a Omission> {
    kernel.into_iter().flat_map(|(_, kernel)| kernel.omissions()).filter(|omission| is_wanted(omission)).collect()
}

impl<'a> Comparison<'a> {
    /// `error` and `tolerance` are the shares by which a cost may grow through rounding, and by the user's leave.
    pub fn new(old_run: &Sums, new_run: &Sums, (old, new): Pair<Kernel<'a>>, error: f64, tolerance: f64) -> Self {
        let is_same_code = old.zip(new).is_some_and(|((_, old), (_, new))| {
            let (old, new) = (&old.code_hashes, &new.code_hashes);
            !old.is_empty() && !new.is_empty() && new.is_subset(old)
        });
        let [old_code, new_code] = [old, new].map(|kernel| omissions(kernel, Omission::is_of_code));
        let [old_groups, new_groups] = [old, new].map(|kernel| omissions(kernel, Omission::is_of_workgroups));
        let has_loss = !new_run.losses.is_empty() || new.is_some_and(|(_, kernel)| kernel.has_loss());
        let mut comparison = Self {
            old,
            new,
            sites: matching::sites(old.map(|old| old.1), new.map(|new| new.1), is_same_code),
            is_same_code,
            is_resized: false,
            keeps_other_workgroups: old.is_some() && old_groups != new_groups,
            probes_less: [!old_code.is_subset(&new_code), !new_code.is_subset(&old_code)],
            new_is_partial: has_loss || !new_code.is_empty() || !new_groups.is_empty(),
            old_names_unprobed_code: !old_run.hides_unprobed_code,
            waves: [old, new].map(|kernel| kernel.map_or(0.0, |(_, kernel)| size::waves(kernel))),
            error,
            tolerance,
        };
        let mut works = comparison.sites.iter().filter_map(|&sites| Some(comparison.measure(sites)?.2));
        comparison.is_resized = works.any(|work| work == Work::Different) || comparison.keeps_other_workgroups;
        comparison
    }

    fn measure(&self, (old, new): Pair<Site>) -> Option<(Measured, Measured, Work)> {
        let (old, new) =
            (Measured::new(old?, self.old?.1, self.waves[0]), Measured::new(new?, self.new?.1, self.waves[1]));
        Some((old, new, if self.keeps_other_workgroups { Work::Different } else { old.work_against(new) }))
    }

    /// The sites of the old run that the new one lacks, if it also has code without probes that the old one probed.
    pub fn sites_left_out(&self) -> u64 {
        let gone = self.sites.iter().filter(|(_, new)| new.is_none()).count() as u64;
        if self.probes_less[1] && self.old_names_unprobed_code { gone } else { 0 }
    }

    /// `None` if nothing has changed.
    pub fn judge(&self, sites: Pair<Site>) -> Option<Verdict> {
        let space = sites.1.or(sites.0)?.0.space;
        let [before, after] =
            [sites.0, sites.1].map(|site| rate(space, site.map(|it| it.1.figures).unwrap_or_default()));
        let measured = self.measure(sites);
        // In unchanged code, another input can reach a site that the first did not, such as a loop for the last elements.
        let may_be_unreached = self.is_same_code && self.is_resized;
        if after > before * (1.0 + self.error) {
            return Some(match measured {
                Some((old, new, work)) if old.explains(new, work, self.is_same_code) => Verdict::Resized,
                None if may_be_unreached || self.probes_less[0] => Verdict::Unknown,
                _ if after > before * (1.0 + self.error) * (1.0 + self.tolerance) => Verdict::Worse,
                _ => Verdict::Tolerated,
            });
        }
        if after >= before * (1.0 - self.error) {
            return None;
        }
        match (measured, sites) {
            (Some((old, new, work)), _) if new.explains(old, work, self.is_same_code) => None,
            (None, _) if may_be_unreached || self.new_is_partial => Some(Verdict::Unknown),
            // A clean site may have been taken for a wasteful one that has lost its probe.
            (_, (Some(old), Some(new))) if self.probes_less[1] && old.0.location.line != new.0.location.line => {
                Some(Verdict::Unknown)
            }
            _ => Some(Verdict::Better),
        }
    }
}
