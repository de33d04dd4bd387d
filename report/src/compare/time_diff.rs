//! Compares two runs of CostAnalysis by the time of each kernel's mean launch.

use std::collections::BTreeMap;

use omniprobe_analyzers::cost::RULE;
use omniprobe_analyzers::words::{count, duration, place};
use omniprobe_transport::Location;
use omniprobe_transport::text::printable;
use serde_json::{Value, json};

use super::diff::Leniency;
use super::single::{Single, WriteError};
use super::sums::{CostFinding, DispatchCost, KernelKey, Sums};
use crate::flags::ALLOW_INCOMPLETE;
use crate::format::grid::Grid;
use crate::format::sarif::{Level, Log, Remark};
use crate::format::text::say;

/// Kernels that the text shows. JSON has them all.
const SHOWN: usize = 20;

/// Which kernels got faster and which got slower.
pub struct TimeDiff<'a> {
    /// The largest loss first.
    changes: Vec<Change<'a>>,
    warnings: Vec<String>,
    /// Why the comparison cannot pass, whatever the changes are.
    objections: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Slower,
    Faster,
    /// It has changed by no more than the tolerance.
    Same,
}

struct Change<'a> {
    title: String,
    old: f64,
    new: f64,
    is_measured: bool,
    verdict: Verdict,
    /// The new run's largest finding.
    finding: Option<&'a CostFinding>,
}

/// The dispatches of one kernel.
type Costs<'a> = &'a [DispatchCost];

fn kernels(sums: &Sums) -> BTreeMap<&KernelKey, Costs<'_>> {
    sums.kernels.iter().filter(|(_, kernel)| !kernel.costs.is_empty()).map(|(key, it)| (key, &it.costs[..])).collect()
}

impl<'a> TimeDiff<'a> {
    /// The share by which a kernel's time may grow unless the user says otherwise. Times vary from run to run.
    pub const USUAL_TOLERANCE: f64 = 0.05;

    /// Pairs the kernels of two runs, and judges each pair.
    pub fn new(old_run: &'a Sums, new_run: &'a Sums, leniency: Leniency) -> Self {
        let mut diff = Self { changes: Vec::new(), warnings: Vec::new(), objections: Vec::new() };
        for (side, sums) in [("OLD", old_run), ("NEW", new_run)] {
            let losses = sums.losses();
            diff.warnings.extend(losses.iter().map(|loss| format!("{side}: {loss}")));
            if !sums.has_costs() {
                diff.objections
                    .push(format!("nothing was analysed in {side}; check that its kernels were instrumented"));
            } else if !losses.is_empty() && !leniency.incomplete {
                diff.objections.push(format!("{side} is incomplete; run it again, or pass {ALLOW_INCOMPLETE}"));
            }
        }
        let (mut old, mut new) = (kernels(old_run), kernels(new_run));
        // A change often renames a kernel's template arguments or parameters, or retunes it.
        let stem = |key: &KernelKey| key.name.trim_start_matches("void ").split(['<', '(']).next().map(String::from);
        for is_exact in [true, false] {
            let is_match =
                |old: &KernelKey, new: &KernelKey| if is_exact { old == new } else { stem(old) == stem(new) };
            for key in Vec::from_iter(new.keys().copied()) {
                let only = |side: &BTreeMap<&'a KernelKey, Costs>| {
                    let mut matching = side.keys().copied().filter(|other| is_match(other, key));
                    matching.next().filter(|_| matching.next().is_none())
                };
                if let (Some(partner), Some(_)) = (only(&old), only(&new))
                    && let (Some(before), Some(after)) = (old.remove(partner), new.remove(key))
                {
                    diff.add(key.title(), &[before], &[after], leniency.tolerance);
                }
            }
        }
        if let Some(key) = old.keys().find(|key| new_run.skips(&key.name)).filter(|_| !leniency.incomplete) {
            diff.objections
                .push(format!("{} was not instrumented in NEW; mend that, or pass {ALLOW_INCOMPLETE}", key.title()));
        }
        match (old.first_key_value(), new.first_key_value()) {
            // Kernels that were fused, split or renamed are judged together.
            (Some((gone, _)), Some((come, _))) => {
                let named = |first: &KernelKey, all: usize| match all {
                    1 => first.title(),
                    _ => format!("{} and {}", first.title(), count(all as u64 - 1, "other")),
                };
                let title = format!("{}, in place of {}", named(come, new.len()), named(gone, old.len()));
                diff.add(
                    title,
                    &Vec::from_iter(old.into_values()),
                    &Vec::from_iter(new.into_values()),
                    leniency.tolerance,
                );
            }
            (Some((gone, _)), None) => diff.warnings.push(format!(
                "not compared: {} only in OLD, such as {}",
                count(old.len() as u64, "kernel"),
                gone.title()
            )),
            (None, Some((come, _))) => diff.warnings.push(format!(
                "not compared: {} only in NEW, such as {}",
                count(new.len() as u64, "kernel"),
                come.title()
            )),
            (None, None) => {}
        }
        diff.changes.sort_by(|first, second| (second.new - second.old).total_cmp(&(first.new - first.old)));
        diff
    }

    /// A measured time is compared only with another, and otherwise the model's times are.
    fn add(&mut self, title: String, old: &[Costs<'a>], new: &[Costs<'a>], tolerance: f64) {
        let all = || old.iter().chain(new).copied().flatten();
        let is_measured = all().all(|dispatch| dispatch.is_measured);
        let time = |it: &DispatchCost| it.modelled.filter(|_| !is_measured).unwrap_or(it.nanoseconds);
        let mean = |costs: &Costs| {
            costs.iter().map(|it| time(it) * it.launches).sum::<f64>() / costs.iter().map(|it| it.launches).sum::<f64>()
        };
        let findings = new.iter().copied().flatten().flat_map(|dispatch| &dispatch.findings);
        let finding = findings.max_by(|first, second| first.saved.total_cmp(&second.saved));
        let (old, new): (f64, f64) = (old.iter().map(mean).sum(), new.iter().map(mean).sum());
        let verdict = match () {
            () if new > old * (1.0 + tolerance) => Verdict::Slower,
            () if old > new * (1.0 + tolerance) => Verdict::Faster,
            () => Verdict::Same,
        };
        self.changes.push(Change { title, old, new, is_measured, verdict, finding });
    }

    /// Whether no kernel got slower, and both runs can be trusted.
    pub fn passes(&self) -> bool {
        self.objections.is_empty() && self.with(Verdict::Slower).next().is_none()
    }

    /// What limits the comparison.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn with(&self, verdict: Verdict) -> impl Iterator<Item = &Change<'a>> {
        self.changes.iter().filter(move |change| change.verdict == verdict)
    }

    /// Writes the comparison in one of [`Diff::FORMATS`](crate::Diff::FORMATS), and gives what to tell of the file.
    pub fn write(&self, output: Single) -> Result<Option<String>, WriteError> {
        output.write_comparison(|| self.text(), || self.json(), || self.sarif())
    }

    fn text(&self) -> String {
        let mut out = String::new();
        for (verdict, heading) in [(Verdict::Slower, "Slower"), (Verdict::Faster, "Faster")] {
            let mut grid =
                Grid::new([("old", true), ("new", true), ("change", true), ("time", false), ("kernel", false)]);
            for change in self.with(verdict).take(SHOWN) {
                grid.push([
                    duration(change.old),
                    duration(change.new),
                    change.growth(),
                    change.timing().into(),
                    change.title.clone(),
                ]);
            }
            if grid.len() == 0 {
                continue;
            }
            out += &format!("{heading}, for each launch:\n{}", grid.take());
            if let more @ 1.. = self.with(verdict).count().saturating_sub(SHOWN) {
                say!(out, "  and {more} more");
            }
            for finding in
                self.with(verdict).take(SHOWN).filter_map(|it| it.finding).filter(|_| verdict == Verdict::Slower)
            {
                say!(out, "  {}: {}", place(&finding.location), printable(finding.words()));
            }
            out.push('\n');
        }
        self.objections.iter().for_each(|objection| say!(out, "{objection}"));
        let [slower, faster, same] =
            [Verdict::Slower, Verdict::Faster, Verdict::Same].map(|it| self.with(it).count() as u64);
        let word = if self.passes() { "passed" } else { "FAILED" };
        say!(out, "{word}: {} slower, {faster} faster, {same} within the tolerance", count(slower, "kernel"));
        out
    }

    fn json(&self) -> Value {
        let changes = |verdict| -> Value {
            let row =
                |it: &Change| json!({ "kernel": it.title, "old_ns": it.old, "new_ns": it.new, "timing": it.timing() });
            self.with(verdict).map(row).collect()
        };
        json!({
            "version": 1, "passed": self.passes(), "objections": self.objections, "warnings": self.warnings,
            "slower": changes(Verdict::Slower), "faster": changes(Verdict::Faster), "same": changes(Verdict::Same),
        })
    }

    fn sarif(&self) -> String {
        let (mut log, nowhere) = (Log::new(vec![&RULE]), Location::default());
        for change in self.with(Verdict::Slower) {
            let figures = [("old_ns", change.old as u64), ("kernel_ns", change.new as u64)];
            let cause = change.finding.map(|finding| format!("; {}", finding.words())).unwrap_or_default();
            log.add(|| Remark {
                level: Level::Error,
                text: format!("{}: {} -> {} a launch{cause}", change.title, duration(change.old), duration(change.new)),
                kernel: &change.title,
                rule: &RULE,
                location: change.finding.map_or(&nowhere, |finding| &finding.location),
                inlined_at: &[],
                sources: None,
                caller: None,
                figures: &figures,
                baseline: Some("updated"),
            });
        }
        self.warnings.iter().for_each(|warning| log.notify(Level::Warning, warning));
        self.objections.iter().for_each(|objection| log.notify(Level::Error, objection));
        log.finish()
    }
}

impl Change<'_> {
    fn growth(&self) -> String {
        format!("{:+.0}%", 100.0 * (self.new / self.old.max(1.0) - 1.0))
    }

    fn timing(&self) -> &'static str {
        if self.is_measured { "measured" } else { "model" }
    }
}

impl CostFinding {
    fn words(&self) -> &str {
        if self.reason.is_empty() { &self.cause } else { &self.reason }
    }
}
