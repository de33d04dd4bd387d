//! SARIF 2.1.0, which code review tools show beside the source.

mod log;

use omniprobe_analyzers::instance::Instance;
use omniprobe_analyzers::words::short_name;

pub(crate) use self::log::{Level, Log, Remark};
use super::origin;
use super::output::{Definition, Output};
use super::run::{Found, Run, SEARCHED_FINDINGS, changes};

pub(super) const FORMAT: Definition = Definition {
    is_document: true,
    can_show: Instance::has_rules,
    configure: |settings, _| settings.findings = true,
    ..Definition::new("sarif", |place, _| Output::document(place, |run| run.pooled(document)))
};

/// A finding that is over one of the user's limits is an error, and any other is a warning.
fn document(run: &Run) -> String {
    let mut log = Log::new(run.rules().collect());
    let ranked = run.rules().flat_map(|rule| run.ranked(rule).into_iter().enumerate());
    let mut results: Vec<_> =
        ranked.map(|(rank, found)| (run.over_limit.contains(&found.key()), rank, found)).collect();
    if results.len() > log::MAX_RESULTS {
        results.sort_by_key(|&(is_over, rank, _)| (!is_over, rank));
    }
    for (is_over, rank, found) in &results {
        let origins = || run.launches.of(found.kernel.kernel).map(|it| it.origins()).unwrap_or_default();
        log.add(|| Remark {
            rule: found.finding.rule,
            level: if *is_over { Level::Error } else { Level::Warning },
            text: describe(run, found, *rank < SEARCHED_FINDINGS),
            kernel: &found.kernel.kernel.name,
            location: &found.finding.site.location,
            inlined_at: &found.finding.site.inlined_at,
            sources: Some(&found.kernel.kernel.sources),
            caller: origins().first().and_then(|origin| origin.forward.as_ref().or(origin.caller.as_ref())),
            figures: &found.finding.figures,
            baseline: None,
        });
    }
    let warning = if run.coverage.has_failed() || run.is_empty() { Level::Error } else { Level::Warning };
    for remark in &run.coverage.remarks {
        log.notify(if remark.is_warning() { warning } else { Level::Note }, &remark.text);
    }
    log.finish()
}

fn describe(run: &Run, Found { kernel, finding, .. }: &Found, with_advice: bool) -> String {
    let (name, cost) = (short_name(&kernel.kernel.name), finding.rule.spell_rate(finding.rate));
    let mut parts = vec![format!("{name}: {}: {cost}", finding.operation)];
    parts.extend(finding.evidence.explain().cause);
    if let Some(advice) = with_advice.then(|| finding.evidence.advise()).flatten() {
        parts.extend(changes(&advice).map(|(word, change)| format!("{} {change}", word.trim_end())));
        parts.extend(advice.caveat);
    }
    parts.extend(run.notes(kernel));
    parts.extend(origin::lines(run.launches, kernel.kernel, 1));
    parts.join("; ") + "."
}
