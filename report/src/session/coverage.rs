//! Works out what a run's reports cover, and what they lack.

use std::collections::{BTreeMap, BTreeSet};
use std::os::fd::{AsFd, BorrowedFd};

use omniprobe_analyzers::section::{Note, Sections, Subject};
use omniprobe_analyzers::summary::{Gap, Summary};
use omniprobe_analyzers::words::{count, kernel_names};
use omniprobe_transport::{Clock, Coverage, SiteTable};

use super::durations::DurationLog;
use super::job::{EndedJob, guarded};
use crate::flags::{self, APPEND, COMPILE, INSTRUMENT};
use crate::format::coverage::{CoverageReport, Kind};

const NO_DISPATCH: &str =
    "no kernel dispatch was seen, so nothing was analysed; check that the program runs GPU kernels";
const INSTRUCTION_CLOCK: &str = "times come from the software GPU, whose clock counts instructions";

pub(super) fn of_analyzers(
    coverage: &Coverage,
    summary: &Summary,
    kernels: &[Subject],
    jobs: &[EndedJob],
) -> CoverageReport {
    let mut report = CoverageReport::default();
    let instrumented = summary.dispatches();
    let seen = count(coverage.seen.max(instrumented), "dispatch");
    if instrumented > 0 {
        let kernels = count(kernels.len() as u64, "kernel");
        report.add(Kind::Note, format!("coverage: instrumented {instrumented} of {seen}, in {kernels}"));
    } else if coverage.seen > 0 {
        report.add(Kind::Warning, format!("nothing was analysed: none of {seen} was instrumented"));
    } else {
        report.add(Kind::Warning, NO_DISPATCH);
    }
    if coverage.deselected > 0 {
        let deselected = count(coverage.deselected, "dispatch");
        report.add(Kind::Note, format!("the kernel and dispatch filters left out {deselected}"));
    }
    add_losses(&mut report, coverage);
    add_gaps(&mut report, summary);
    for job in jobs {
        if let Some(failure) = &job.failure {
            report.add(Kind::Failure, failure);
        } else if !job.has_rows && instrumented > 0 {
            report.add(Kind::Warning, format!("{}'s table is empty: nothing that it counts was recorded", job.name));
        }
    }
    add_uncovered(&mut report, kernels);
    add_notes(&mut report, jobs, |summary| summary.omissions(kernels));
    add_lineless(&mut report, kernels);
    add_notes(&mut report, jobs, |summary| summary.notes(kernels));
    if kernels.iter().any(|kernel| kernel.kernel.gpu.clock == Clock::Instructions) {
        report.add(Kind::Note, INSTRUCTION_CLOCK);
    }
    report
}

pub(super) fn of_durations(coverage: &Coverage, log: &DurationLog) -> CoverageReport {
    let (mut report, timed) = (CoverageReport::default(), log.rows());
    match coverage.seen.max(timed) {
        0 => report.add(Kind::Warning, NO_DISPATCH),
        seen => {
            let seen = count(seen, "dispatch");
            report.add(Kind::Note, format!("timed {timed} of {seen}; add {INSTRUMENT} to analyse them"));
        }
    }
    add_losses(&mut report, coverage);
    if log.mixes_processes() {
        let cure = "JSON lines have them";
        report.add(Kind::Warning, format!("with {APPEND}, the log has no columns that tell processes apart; {cure}"));
    }
    if log.counts_instructions() {
        report.add(Kind::Note, INSTRUCTION_CLOCK);
    }
    report
}

/// The lines for stderr. If stdout has had them all, only warnings come again, and only if stderr goes elsewhere.
pub(super) fn messages(report: &CoverageReport, is_on_console: bool) -> Vec<String> {
    let identity = |stream: BorrowedFd| rustix::fs::fstat(stream).ok().map(|it| (it.st_dev, it.st_ino));
    let is_apart = identity(std::io::stdout().as_fd()) != identity(std::io::stderr().as_fd());
    let remarks = report.remarks.iter().filter(|remark| !is_on_console || remark.is_warning() && is_apart);
    remarks.map(|remark| remark.text.clone()).collect()
}

fn add_losses(report: &mut CoverageReport, coverage: &Coverage) {
    let mut by_reason: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for skipped in &coverage.skipped {
        by_reason.entry(&skipped.reason).or_default().push((skipped.kernel.as_str(), skipped.dispatches));
    }
    for (reason, kernels) in by_reason {
        report.add(Kind::Skipped, format!("not instrumented, {}: {reason}", dispatches_of(&kernels)));
    }
    for loss in &coverage.losses {
        report.add(Kind::Loss, Gap::Incomplete(loss.clone()).to_string());
    }
}

fn add_gaps(report: &mut CoverageReport, summary: &Summary) {
    let mut by_gap: BTreeMap<&Gap, Vec<_>> = BTreeMap::new();
    for kernel in &summary.kernels {
        for (gap, &dispatches) in &kernel.gaps {
            by_gap.entry(gap).or_default().push((kernel.kernel.name.as_str(), dispatches));
        }
    }
    for (gap, kernels) in by_gap {
        let line = format!("{gap} ({})", dispatches_of(&kernels));
        match gap {
            Gap::Incomplete(_) => report.add(Kind::Loss, line),
            Gap::Unprobed(_) => {
                report.add(Kind::Warning, format!("{line}; build it with {COMPILE}, which adds every probe"));
            }
            Gap::Filtered(_) | Gap::Sampled(_) => {
                report.add(Kind::Note, line + "; the figures are those of these workgroups alone");
            }
        }
    }
}

fn add_uncovered(report: &mut CoverageReport, kernels: &[Subject]) {
    if let Some(names) = names_having(kernels, |sites| !sites.uncovered.is_empty()) {
        let instructions: BTreeSet<_> = kernels.iter().flat_map(|it| it.kernel.sites.uncovered.keys()).collect();
        let instructions = instructions.into_iter().map(String::as_str).collect::<Vec<_>>().join(", ");
        report.add(Kind::Note, format!("not covered by probes, in {names}: {instructions}"));
    }
}

fn add_lineless(report: &mut CoverageReport, kernels: &[Subject]) {
    let is_lineless = |it: &SiteTable| !it.sites.is_empty() && it.sites.iter().all(|site| site.location.line == 0);
    if let Some(names) = names_having(kernels, is_lineless) {
        let cure = format!("compile with {COMPILE} or -gline-tables-only, or with -lineinfo for nvcc");
        report.add(Kind::Note, format!("no source lines for {names}; to get them, {cure}"));
    }
}

fn add_notes(report: &mut CoverageReport, jobs: &[EndedJob], notes: impl Fn(&dyn Sections) -> Vec<Note>) {
    let mut jobs: Vec<_> = jobs.iter().collect();
    jobs.sort_by_key(|job| job.rank);
    for summary in jobs.into_iter().filter_map(|job| job.summary.as_ref()) {
        match guarded(summary.name(), || notes(&**summary)) {
            Ok(notes) => notes.iter().for_each(|note| {
                report.add(if note.is_warning { Kind::Warning } else { Kind::Note }, flags::with_hint(note));
            }),
            Err(failure) => report.add(Kind::Failure, failure),
        }
    }
}

/// `None` if no kernel's sites pass the test.
fn names_having(kernels: &[Subject], test: impl Fn(&SiteTable) -> bool) -> Option<String> {
    let names: Vec<_> = kernels.iter().filter(|it| test(&it.kernel.sites)).map(|it| it.kernel.name.as_str()).collect();
    (!names.is_empty()).then(|| kernel_names(&names))
}

/// Takes each kernel's name and its number of dispatches.
fn dispatches_of(kernels: &[(&str, u64)]) -> String {
    let (names, dispatches): (Vec<_>, Vec<u64>) = kernels.iter().copied().unzip();
    format!("{} of {}", count(dispatches.iter().sum(), "dispatch"), kernel_names(&names))
}
