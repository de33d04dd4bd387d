//! A run's findings as SARIF.

use omniprobe_analyzers::findings::{self, Finding};
use omniprobe_transport::Space;

use super::{Level, Log, Remark};
use crate::OpenError;
use crate::destination::Framing;
use crate::gate::Cost;
use crate::job::{Output, Render};
use crate::options::Place;
use crate::text::findings::{SEARCHED_FINDINGS, advice};
use crate::text::{Page, access_name, short_name};

/// A site that is over a limit of `--fail-on` is an error, and other waste is a warning.
pub(crate) fn output<T>(place: &Place) -> Result<Output<T>, OpenError> {
    let limits = place.options.limits.clone();
    let render: Render = Box::new(move |run, destination| {
        let (page, mut log) = (Page::plain(run.summary), Log::default());
        for space in [Space::Global, Space::Lds] {
            for (rank, finding) in findings::ranked(run.summary, space).into_iter().enumerate() {
                let Finding { kernel, row } = finding;
                let is_over = limits.iter().any(|limit| limit.blames(kernel, row));
                log.add(Remark {
                    level: if is_over { Level::Error } else { Level::Warning },
                    text: describe(&page, &finding, rank < SEARCHED_FINDINGS),
                    kernel: &kernel.kernel.name,
                    space,
                    location: &row.site.location,
                    inlined_at: &row.site.inlined_at,
                    sources: Some(&kernel.kernel.sources),
                    figures: row.figures,
                    baseline: None,
                });
            }
        }
        let is_empty = run.summary.kernels.iter().filter_map(|it| it.memory.as_ref()).all(|it| it.rows.is_empty());
        let warning = if run.coverage.failed || is_empty { Level::Error } else { Level::Warning };
        for (line, is_warning) in run.coverage.lines() {
            log.notify(if is_warning { warning } else { Level::Note }, line);
        }
        destination.write(log.finish().as_bytes());
        Vec::new()
    });
    Ok(Output::Summary { destination: place.open(Framing::default())?, render, is_text: false })
}

fn describe(page: &Page, finding: &Finding, with_remedy: bool) -> String {
    let Finding { kernel, row } = finding;
    let access = access_name(row.space, row.operation().kind, row.operation().bytes);
    let mut parts =
        vec![format!("{}: {access}: {}", short_name(&kernel.kernel.name), Cost::of(row.space, row.figures))];
    parts.extend(finding.pattern().map(|(pattern, _)| pattern.to_string()));
    if let Some(remedy) = with_remedy.then(|| finding.remedy()).flatten() {
        parts.extend(advice(page, &remedy).lines().map(|line| line.trim().replace("  ", " ")));
    }
    parts.extend(page.notes(kernel));
    parts.join("; ") + "."
}
