//! SARIF 2.1.0, which code review tools show beside the source.

mod log;

use omniprobe_analyzers::instance::Instance;
use omniprobe_analyzers::words::short_name;

pub(crate) use self::log::{Level, Log, Remark};
use super::output::{Definition, Output};
use super::run::{Found, Run, SEARCHED_FINDINGS, changes};

pub(super) const FORMAT: Definition = Definition {
    is_document: true,
    can_show: Instance::has_rules,
    configure: |settings, _| settings.findings = true,
    ..Definition::new("sarif", |place, _| Output::document(place, document))
};

/// A finding that is over one of the user's limits is an error, and any other is a warning.
fn document(run: &Run) -> String {
    let mut log = Log::new(run.rules().collect());
    for rule in run.rules() {
        for (rank, found) in run.ranked(rule).into_iter().enumerate() {
            log.add(Remark {
                rule,
                level: if run.over_limit.contains(&found.id) { Level::Error } else { Level::Warning },
                text: describe(&found, rank < SEARCHED_FINDINGS),
                kernel: &found.kernel.kernel.name,
                location: &found.finding.site.location,
                inlined_at: &found.finding.site.inlined_at,
                sources: Some(&found.kernel.kernel.sources),
                figures: &found.finding.figures,
                baseline: None,
            });
        }
    }
    let warning = if run.coverage.has_failed() || run.is_empty() { Level::Error } else { Level::Warning };
    for remark in &run.coverage.remarks {
        log.notify(if remark.is_warning() { warning } else { Level::Note }, &remark.text);
    }
    log.finish()
}

fn describe(Found { kernel, finding, .. }: &Found, with_advice: bool) -> String {
    let (name, cost) = (short_name(&kernel.kernel.name), finding.rule.spell_rate(finding.rate));
    let mut parts = vec![format!("{name}: {}: {cost}", finding.operation)];
    parts.extend(finding.evidence.explain().cause);
    if let Some(advice) = with_advice.then(|| finding.evidence.advise()).flatten() {
        parts.extend(changes(&advice).map(|(word, change)| format!("{} {change}", word.trim_end())));
        parts.extend(advice.caveat);
    }
    parts.extend_from_slice(&kernel.notes);
    parts.join("; ") + "."
}
