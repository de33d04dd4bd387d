//! Works out what a run's reports cover, and what they lack.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::os::fd::{AsFd, BorrowedFd};

use omniprobe_analyzers::section::{Note, Sections, Subject};
use omniprobe_analyzers::summary::{Gap, Omission, Summary};
use omniprobe_analyzers::words::{count, kernel_names, percent};
use omniprobe_transport::{Clock, Coverage, Kernel};

use super::durations::DurationLog;
use super::job::{EndedJob, guarded};
use crate::flags::{self, APPEND, COMPILE, INSTRUMENT};
use crate::format::coverage::{CoverageReport, Kind};
use crate::format::{Launches, kernel_key};

const NO_DISPATCH: &str =
    "no kernel dispatch was seen, so nothing was analysed; check that the program runs GPU kernels";
const NAMED_OPERATIONS: usize = 12;
const INSTRUCTION_CLOCK: &str = "times come from the software GPU, whose clock counts instructions";

pub(super) fn of_analyzers(
    coverage: &Coverage,
    summary: &Summary,
    kernels: &[Subject],
    jobs: &[EndedJob],
    launches: &Launches,
) -> CoverageReport {
    let mut report = CoverageReport::default();
    let instrumented = summary.dispatches();
    let seen = count(coverage.seen.max(instrumented), "dispatch");
    if instrumented > 0 {
        let kernels = count(summary.groups().len() as u64, "kernel");
        report.add(Kind::Note, format!("coverage: instrumented {instrumented} of {seen}, in {kernels}"));
    } else if coverage.seen > 0 {
        report.add(Kind::Warning, format!("nothing was analysed: none of {seen} was instrumented"));
    } else {
        report.add(Kind::Warning, NO_DISPATCH);
    }
    add_time_share(&mut report, launches, coverage);
    // Estimates are made from a sample on purpose, and stand for all the launches and workgroups.
    let only_estimates = jobs.iter().all(|job| job.estimates);
    if coverage.deselected > launches.trials && !only_estimates {
        let deselected = count(coverage.deselected - launches.trials, "dispatch");
        report.add(Kind::Note, format!("the kernel and dispatch filters left out {deselected}"));
    }
    if launches.trials > 0 {
        let mut line = format!("an autotuner timed {} without probes", count(launches.trials, "dispatch"));
        if launches.losers() > 0 {
            line +=
                &format!("; the findings leave out {} that it threw away", count(launches.losers() as u64, "variant"));
        }
        report.add(Kind::Note, line);
    }
    add_losses(&mut report, coverage);
    add_shadows(&mut report, kernels, launches);
    add_gaps(&mut report, summary, only_estimates);
    for job in jobs {
        if let Some(failure) = &job.failure {
            report.add(Kind::Failure, failure);
        } else if !job.has_rows && instrumented > 0 {
            report.add(Kind::Warning, format!("{}'s table is empty: nothing that it counts was recorded", job.name));
        }
    }
    add_scopes(&mut report, kernels);
    add_uncovered(&mut report, kernels);
    add_notes(&mut report, jobs, |summary| summary.omissions(kernels));
    if only_estimates {
        add_lineless(&mut report, &with_lineless_findings(kernels, jobs), launches);
    } else {
        add_lineless(&mut report, kernels, launches);
    }
    add_notes(&mut report, jobs, |summary| summary.notes(kernels));
    if !only_estimates && kernels.iter().any(|kernel| kernel.kernel.gpu.clock == Clock::Instructions) {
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

/// What no dispatch's rows can show: each kernel that ran unchanged, and each loss of the run, which names no kernel.
pub(super) fn outside_dispatches(coverage: &Coverage) -> impl Iterator<Item = (&str, Omission)> {
    let skipped = coverage.skipped.iter().map(|it| (it.kernel.as_str(), Omission::NotInstrumented(it.reason.clone())));
    skipped.chain(coverage.losses.iter().map(|loss| ("", Omission::Incomplete(loss.clone()))))
}

fn add_time_share(report: &mut CoverageReport, launches: &Launches, coverage: &Coverage) {
    let (analysed, others): (Vec<_>, Vec<_>) = launches.by_time().into_iter().partition(|(it, _)| it.analysed > 0);
    // A kernel that ran unchanged and was not timed has a share that nobody knows.
    if !analysed.is_empty() && (coverage.skipped.is_empty() || !others.is_empty()) {
        let missed: f64 = others.iter().map(|(_, share)| share).sum();
        // A kernel without a time is one that was always analysed.
        let bound = if launches.untimed() > 0 && missed > 0.0 { "at least " } else { "" };
        let share = percent((1.0 - missed).max(0.0));
        report.add(Kind::Note, format!("the analysed kernels take {bound}{share} of the GPU's time"));
    }
}

fn add_losses(report: &mut CoverageReport, coverage: &Coverage) {
    let mut by_reason: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for skipped in &coverage.skipped {
        by_reason.entry(&skipped.reason).or_default().push((skipped.kernel.as_str(), skipped.dispatches));
    }
    let mut by_reason = Vec::from_iter(by_reason);
    by_reason.sort_by_key(|(_, kernels)| Reverse(kernels.iter().map(|(_, dispatches)| dispatches).sum::<u64>()));
    for (reason, kernels) in by_reason {
        report.add(Kind::Skipped, format!("not instrumented, {}: {reason}", dispatches_of(&kernels)));
    }
    for loss in &coverage.losses {
        let kind = if Coverage::is_possible_loss(loss) { Kind::Warning } else { Kind::Loss };
        report.add(kind, Gap::Incomplete(loss.clone()).to_string());
    }
}

fn add_shadows(report: &mut CoverageReport, kernels: &[Subject], launches: &Launches) {
    // A kernel that ran in many processes has one count for all of them.
    let mut seen = HashSet::new();
    let kernels = kernels.iter().map(|it| it.kernel).filter(|kernel| seen.insert(kernel_key(kernel)));
    let kernels = Vec::from_iter(kernels.filter(|kernel| launches.shadow_runs(kernel) > 0));
    if !kernels.is_empty() {
        let runs = Vec::from_iter(kernels.iter().map(|kernel| (kernel.name.as_str(), launches.shadow_runs(kernel))));
        let runs = dispatches_of(&runs);
        report.add(
            Kind::Note,
            format!("shadow runs: an interpreter gave the figures of {runs}, and counts instructions as cycles"),
        );
    }
    for (kernel, doubt) in kernels.iter().filter_map(|kernel| Some((kernel, launches.doubt(kernel)?))) {
        report.add(Kind::Warning, format!("{} ({})", Omission::Doubted(doubt.into()), kernel_names(&[&kernel.name])));
    }
}

fn add_gaps(report: &mut CoverageReport, summary: &Summary, only_estimates: bool) {
    let mut by_gap: BTreeMap<&Gap, Vec<_>> = BTreeMap::new();
    for kernel in &summary.kernels {
        for (gap, &dispatches) in &kernel.gaps {
            by_gap.entry(gap).or_default().push((kernel.kernel.name.as_str(), dispatches));
        }
    }
    if only_estimates {
        let sampled = by_gap.extract_if(.., |gap, _| matches!(gap, Gap::Sampled(_))).flat_map(|(_, kernels)| kernels);
        if let dispatches @ 1.. = sampled.map(|(_, dispatches)| dispatches).sum() {
            report.add(
                Kind::Note,
                format!(
                    "sampled: the figures of {} are scaled up from some of their workgroups",
                    count(dispatches, "dispatch")
                ),
            );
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

fn add_scopes(report: &mut CoverageReport, kernels: &[Subject]) {
    let mut by_scope: BTreeMap<&str, Vec<&Subject>> = BTreeMap::new();
    for kernel in kernels {
        kernel.kernel.sites.out_of_scope().for_each(|(scope, _)| by_scope.entry(scope).or_default().push(kernel));
    }
    for (scope, narrowed) in by_scope {
        let dispatches: Vec<_> = narrowed.iter().map(|it| (it.kernel.name.as_str(), it.dispatches)).collect();
        report.add(Kind::Warning, format!("{} ({})", Omission::OutOfScope(scope.into()), dispatches_of(&dispatches)));
        if kernels.iter().all(|kernel| kernel.kernel.sites.sites.is_empty()) {
            let cure = "check its files and lines, and that the kernels have line tables";
            report.add(Kind::Warning, format!("the scope {scope} matches nothing in the kernels that ran; {cure}"));
        }
    }
}

fn add_uncovered(report: &mut CoverageReport, kernels: &[Subject]) {
    if let Some(names) = names_having(kernels, |kernel| kernel.sites.unprobed().next().is_some()) {
        let operations: BTreeSet<_> = kernels.iter().flat_map(|it| it.kernel.sites.unprobed()).map(|it| it.0).collect();
        let mut list = Vec::from_iter(operations.iter().copied().take(NAMED_OPERATIONS)).join(", ");
        if operations.len() > NAMED_OPERATIONS {
            list += &format!(" and {} more", operations.len() - NAMED_OPERATIONS);
        }
        report.add(Kind::Warning, format!("not covered by probes, in {names}: {list}"));
    }
}

/// A finding in a library's kernel is placed at the line that launched it, and needs no line of its own.
fn with_lineless_findings<'a>(kernels: &[Subject<'a>], jobs: &[EndedJob]) -> Vec<Subject<'a>> {
    let summaries = || jobs.iter().filter_map(|job| job.summary.as_ref());
    let has_one =
        |kernel: &&Subject| summaries().flat_map(|it| it.findings(kernel)).any(|it| it.site.location.line == 0);
    kernels.iter().filter(has_one).cloned().collect()
}

/// The cure depends on who compiled the kernel, which shows in how it was probed and launched.
fn add_lineless(report: &mut CoverageReport, kernels: &[Subject], launches: &Launches) {
    let is_from_python = |kernel: &Kernel| {
        let origins = launches.of(kernel).map(|it| it.origins()).unwrap_or_default();
        origins.iter().any(|origin| origin.caller.as_ref().is_some_and(|caller| caller.file.ends_with(".py")))
    };
    let cure = |kernel: &Kernel| {
        match kernel {
        _ if launches.shadow_runs(kernel) > 0 => format!(
            "a library's kernels have only machine code, so change the call that launches them; build your own with {COMPILE}"
        ),
        _ if launches.is_closed(kernel) => {
            "a library's kernels have only offsets, so change the call that launches them; build your own with -lineinfo".into()
        }
        _ if is_from_python(kernel) => {
            "a library's kernels have none; for your own, give the JIT compiler or the extension's build -lineinfo or -g".into()
        }
        _ => format!("to get them, compile with {COMPILE} or -gline-tables-only, or with -lineinfo for nvcc"),
    }
    };
    let is_lineless =
        |it: &&Kernel| !it.sites.sites.is_empty() && it.sites.sites.iter().all(|site| site.location.line == 0);
    let mut by_cure: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for kernel in kernels.iter().map(|it| it.kernel).filter(is_lineless) {
        by_cure.entry(cure(kernel)).or_default().push(&kernel.name);
    }
    for (cure, names) in by_cure {
        report.add(Kind::Note, format!("no source lines for {}; {cure}", distinct_names(names.into_iter())));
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

/// `None` if no kernel passes the test.
fn names_having(kernels: &[Subject], test: impl Fn(&Kernel) -> bool) -> Option<String> {
    let mut names = kernels.iter().filter(|it| test(it.kernel)).map(|it| it.kernel.name.as_str()).peekable();
    names.peek().is_some().then(|| distinct_names(names))
}

/// Takes each kernel's name and its number of dispatches.
fn dispatches_of(kernels: &[(&str, u64)]) -> String {
    let dispatches = count(kernels.iter().map(|(_, dispatches)| dispatches).sum(), "dispatch");
    format!("{dispatches} of {}", distinct_names(kernels.iter().map(|&(name, _)| name)))
}

/// A kernel that ran in many processes is named once.
fn distinct_names<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut seen = HashSet::new();
    kernel_names(&names.filter(|name| seen.insert(*name)).collect::<Vec<_>>())
}
