//! Limits on a run's findings, by which CI can fail it. Analyzers' rules name the limits.

use std::collections::HashSet;

use omniprobe_analyzers::instance::AnalyzerSummary;
use omniprobe_analyzers::registry::REGISTRY;
use omniprobe_analyzers::section::{Finding, Rule, Subject};
use omniprobe_analyzers::summary::Omission;
use omniprobe_analyzers::words::{count, place, short_name, spelled_apart};
use omniprobe_transport::Coverage;
use omniprobe_transport::text::printable;

use crate::flags::{FAIL_ON, LOCATION};
use crate::format::{FindingKey, Launches};

/// Breaches that are named. The rest are counted.
const NAMED: usize = 10;
const PATCHED: &str = "patched";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Measure {
    /// A rule's amount in a kernel's mean dispatch.
    Amount(&'static Rule),
    /// A rule's rate at any one site.
    Rate(&'static Rule),
    /// The dispatches that ran without probes, in all their code or in a part of it.
    Uninstrumented,
    /// No measure, but the wish that the other limits hold for closed kernels too: those that are patched, or
    /// get a shadow run.
    Patched,
}

/// The most that a run may show of one measure: `bank-conflicts`, `line-ratio=1.5`.
#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    name: &'static str,
    analyzer: &'static str,
    measure: Measure,
    most: f64,
}

/// Every limit that can be set, each at its strictest.
fn strictest_limits() -> Vec<Limit> {
    let mut limits = Vec::new();
    for row in REGISTRY {
        let (analyzer, rules) = (row.name, row.sample().summary.map(|summary| summary.rules()).unwrap_or_default());
        let amount = |rule: &'static Rule| Some((rule.amount_limit?, Measure::Amount(rule), 0.0));
        let rate = |rule: &'static Rule| Some((rule.rate_limit?, Measure::Rate(rule), rule.clean_rate));
        let all = rules.iter().filter_map(amount).chain(rules.iter().filter_map(rate));
        limits.extend(all.map(|(name, measure, most)| Limit { name, analyzer, measure, most }));
    }
    let analyzer = limits[0].analyzer;
    limits.push(Limit { name: "uninstrumented", analyzer, measure: Measure::Uninstrumented, most: 0.0 });
    limits.push(Limit { name: PATCHED, analyzer, measure: Measure::Patched, most: 0.0 });
    limits
}

impl std::str::FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, number) = text.split_once(['=', '>']).map_or((text, None), |(name, number)| (name, Some(number)));
        let (name, known) = (name.trim().to_ascii_lowercase().replace('_', "-"), strictest_limits());
        let Some(strictest) = known.iter().find(|limit| limit.name == name).cloned() else {
            let names: Vec<_> = known.iter().map(|limit| limit.name).collect();
            return Err(format!("the limits are {}, each alone or with =N", names.join(", ")));
        };
        let least = strictest.most;
        let most = number.map_or(Some(least), |number| number.trim().parse().ok());
        let most = most.filter(|most: &f64| most.is_finite() && *most >= least);
        Ok(Self { most: most.ok_or_else(|| format!("{name} takes a number from {least} up"))?, ..strictest })
    }
}

impl Limit {
    /// The name of the analyzer whose figures it judges, which must be among those that run.
    pub fn analyzer(&self) -> &'static str {
        self.analyzer
    }

    /// The same limit, judged on the run of `analyzer` if it is not about any analyzer's figures.
    pub fn for_run_of(self, analyzer: &'static str) -> Self {
        let is_general = matches!(self.measure, Measure::Uninstrumented | Measure::Patched);
        if is_general { Self { analyzer, ..self } } else { self }
    }

    fn judge_probes(
        &self,
        summary: Option<&AnalyzerSummary>,
        kernels: &[Subject],
        coverage: &Coverage,
    ) -> Option<String> {
        let (seen, unseen): (Vec<_>, Vec<_>) =
            kernels.iter().partition(|it| summary.is_some_and(|summary| summary.saw(it)));
        let skipped = coverage.skipped.iter().map(|skipped| skipped.dispatches);
        let wholly: u64 = skipped.chain(unseen.iter().map(|kernel| kernel.dispatches)).sum();
        let partial: Vec<_> = seen.into_iter().filter(|kernel| !kernel.kernel.sites.uncovered.is_empty()).collect();
        let partly: u64 = partial.iter().map(|kernel| kernel.dispatches).sum();
        let mut causes =
            Vec::from_iter((wholly > 0).then(|| format!("{} ran without probes", count(wholly, "dispatch"))));
        if let Some(first) = partial.first() {
            let (name, cause) =
                (short_name(&first.kernel.name), Omission::to_cell(&Omission::of_code(&first.kernel.sites)));
            causes.push(format!(
                "{} had code without probes, as in {name} ({})",
                count(partly, "dispatch"),
                printable(&cause)
            ));
        }
        ((wholly + partly) as f64 > self.most)
            .then(|| format!("{FAIL_ON} {}={}: {}", self.name, self.most, causes.join(", and ")))
    }

    fn judge_kernel(&self, kernel: &Subject, findings: &[Finding], verdict: &mut Verdict) {
        let (Measure::Amount(rule) | Measure::Rate(rule)) = self.measure else { return };
        let own: Vec<_> = findings.iter().filter(|finding| finding.rule.id == rule.id).collect();
        let breach = |value: f64, unit: &str, finding: &Finding| {
            let (value, most) = spelled_apart(value, self.most);
            let (name, place) = (short_name(&kernel.kernel.name), place(&finding.site.location));
            format!("{FAIL_ON} {}={most}: {name} has {value} {unit} at {place}", self.name)
        };
        if let Measure::Rate(_) = self.measure {
            for finding in own.iter().filter(|finding| finding.rate > self.most) {
                verdict.over_limit.insert(FindingKey::new(kernel, finding));
                verdict.breaches.push(breach(finding.rate, rule.rate_unit, finding));
            }
            return;
        }
        let mean = own.iter().map(|finding| finding.amount as f64).sum::<f64>() / kernel.dispatches.max(1) as f64;
        if let Some(worst) = own.iter().max_by_key(|finding| finding.amount).filter(|_| mean > self.most) {
            verdict.over_limit.extend(own.iter().map(|finding| FindingKey::new(kernel, finding)));
            let unit = format!("{} per dispatch, most of all", self.name.replace('-', " "));
            verdict.breaches.push(breach(mean, &unit, worst));
        }
    }
}

#[derive(Default)]
pub(super) struct Verdict {
    /// Why the run fails its limits: nothing if it passes, or if there are none.
    pub breaches: Vec<String>,
    /// The findings that are over a limit, or add to their kernel's being so.
    pub over_limit: HashSet<FindingKey>,
    /// What to say if closed kernels are over a limit that does not hold for them.
    pub unjudged: Option<String>,
}

/// A run that `has_lost` data cannot pass.
pub(super) fn judge(
    limits: &[Limit],
    summaries: &[&AnalyzerSummary],
    kernels: &[Subject],
    launches: &Launches,
    coverage: &Coverage,
    has_lost: bool,
) -> Verdict {
    let (mut verdict, mut has_figures) = (Verdict::default(), true);
    let trusted = Vec::from_iter(kernels.iter().filter(|kernel| launches.doubt(kernel.kernel).is_none()));
    // Closed kernels are mostly a library's, which a limit on the user's own kernels was never meant for.
    let is_closed = |kernel: &Subject| launches.is_closed(kernel.kernel);
    let judges_closed = limits.iter().any(|limit| limit.measure == Measure::Patched) || kernels.iter().all(is_closed);
    let mut of_closed = Verdict::default();
    for limit in limits {
        let summary = summaries.iter().find(|summary| summary.name() == limit.analyzer && summary.is_own());
        has_figures &= summary.is_some_and(|summary| !summary.is_empty());
        if limit.measure == Measure::Uninstrumented {
            verdict.breaches.extend(limit.judge_probes(summary.copied(), kernels, coverage));
        } else if let Some(summary) = summary {
            for &kernel in &trusted {
                let verdict = if judges_closed || !is_closed(kernel) { &mut verdict } else { &mut of_closed };
                limit.judge_kernel(kernel, &summary.findings(kernel), verdict);
            }
        }
    }
    verdict.unjudged = (!of_closed.breaches.is_empty()).then(|| {
        let has_shadows = kernels.iter().any(|kernel| launches.shadow_runs(kernel.kernel) > 0);
        let which = if has_shadows { "kernels without a clone" } else { "patched kernels" };
        format!("{FAIL_ON}: {which} are over a limit, and are judged only with `{FAIL_ON} {PATCHED}`")
    });
    // Processes that run the same kernel give the same line.
    let (breaches, mut said) = (&mut verdict.breaches, HashSet::new());
    breaches.retain(|breach| said.insert(breach.clone()));
    if breaches.len() > NAMED {
        let more = breaches.drain(NAMED..).count();
        breaches.push(format!("{FAIL_ON}: and {more} more; `{LOCATION} FILE.sarif` lists every site"));
    }
    if !has_figures {
        breaches.push(format!("{FAIL_ON}: nothing was analysed, so the run cannot pass"));
    } else if trusted.is_empty() && !limits.is_empty() {
        breaches.push(format!("{FAIL_ON}: no figures are to be trusted, so the run cannot pass"));
    } else if has_lost && !limits.is_empty() {
        breaches.push(format!("{FAIL_ON}: the figures are incomplete, so the run cannot pass"));
    }
    verdict
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_without_a_number_allows_no_waste() {
        let most = |text: &str| text.parse::<Limit>().map(|limit| limit.most);
        assert_eq!([most("bank-conflicts"), most("line-ratio"), most("excess_lines>20")], [Ok(0.0), Ok(1.0), Ok(20.0)]);
        assert!(most("line-ratio=0.5").unwrap_err().contains("from 1 up"));
        assert!(most("bank-conflicts=nan").is_err());
        assert!(most("speed").unwrap_err().contains("conflict-rate"));
    }
}
