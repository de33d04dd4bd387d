//! Says what a run's reports cover, and what they lack.

use std::collections::{BTreeMap, BTreeSet};
use std::os::fd::{AsFd, BorrowedFd};

use omniprobe_analyzers::model::Model;
use omniprobe_analyzers::summary::{Gap, KernelSummary, Summary};
use omniprobe_transport::text::printable;
use omniprobe_transport::{Clock, Coverage};

use crate::job::Status;
use crate::text::{count, short_name};

/// Kernels that are named for each cause.
const NAMED_KERNELS: usize = 3;
const NO_DISPATCH: &str =
    "no kernel dispatch was seen, so nothing was analysed; check that the program runs GPU kernels";
const INSTRUCTION_CLOCK: &str = "times come from the software GPU, whose clock counts instructions";

#[derive(Default)]
pub(crate) struct CoverageReport {
    /// Each line, and whether it is a warning.
    lines: Vec<(String, bool)>,
    /// Data was lost, or an analyzer failed.
    pub failed: bool,
}

impl CoverageReport {
    pub fn new<'a>(coverage: &Coverage, summary: &Summary, jobs: impl Iterator<Item = Status<'a>>) -> Self {
        let mut report = Self::default();
        let instrumented = summary.dispatches();
        let seen = coverage.seen.max(instrumented);
        if seen == 0 {
            report.warn(NO_DISPATCH);
        } else if instrumented == 0 {
            report.warn(format!("nothing was analysed: none of {} was instrumented", count(seen, "dispatch")));
        } else {
            let kernels = count(summary.kernels.len() as u64, "kernel");
            report.note(format!("coverage: instrumented {instrumented} of {}, in {kernels}", count(seen, "dispatch")));
        }
        if coverage.deselected > 0 {
            report.note(format!("the kernel and dispatch filters left out {}", count(coverage.deselected, "dispatch")));
        }
        report.add_losses(coverage);
        report.add_gaps(summary);
        for status in jobs {
            match status {
                Status::Failed(reason) => report.fail(reason),
                Status::Empty(analyzer) if instrumented > 0 => {
                    report.warn(format!("{analyzer}'s table is empty: nothing that it counts was recorded"));
                }
                _ => {}
            }
        }
        report.add_limits(summary);
        report
    }

    pub fn of_durations(coverage: &Coverage, timed: u64, counts_instructions: bool) -> Self {
        let mut report = Self::default();
        match coverage.seen.max(timed) {
            0 => report.warn(NO_DISPATCH),
            seen => report.note(format!("timed {timed} of {}; add -i to analyse them", count(seen, "dispatch"))),
        }
        report.add_losses(coverage);
        if counts_instructions {
            report.note(INSTRUCTION_CLOCK);
        }
        report
    }

    fn add_losses(&mut self, coverage: &Coverage) {
        let mut by_reason: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for skipped in &coverage.skipped {
            by_reason.entry(&skipped.reason).or_default().push((skipped.kernel.as_str(), skipped.dispatches));
        }
        for (reason, kernels) in by_reason {
            self.warn(format!("not instrumented, {}: {reason}", dispatches_of(&kernels)));
        }
        for loss in &coverage.losses {
            self.fail(format!("incomplete: {loss}"));
        }
    }

    fn add_gaps(&mut self, summary: &Summary) {
        let mut by_gap: BTreeMap<&Gap, Vec<_>> = BTreeMap::new();
        for kernel in &summary.kernels {
            for (gap, &dispatches) in &kernel.gaps {
                by_gap.entry(gap).or_default().push((kernel.kernel.name.as_str(), dispatches));
            }
        }
        for (gap, kernels) in by_gap {
            let line = format!("{gap} ({})", dispatches_of(&kernels));
            match gap {
                Gap::Incomplete(_) => self.fail(line),
                Gap::Unprobed(_) => self.warn(line + "; build it with `omniprobe cc`, which adds every probe"),
                Gap::Filtered(_) | Gap::Sampled(_) => {
                    self.note(line + "; the figures are those of these workgroups alone")
                }
            }
        }
    }

    /// What limits the figures of the dispatches that were analysed.
    fn add_limits(&mut self, summary: &Summary) {
        let having = |test: &dyn Fn(&KernelSummary) -> bool| -> Vec<&str> {
            summary.kernels.iter().filter(|kernel| test(kernel)).map(|kernel| kernel.kernel.name.as_str()).collect()
        };
        let uncovered: BTreeSet<_> = summary.kernels.iter().flat_map(|it| it.kernel.sites.uncovered.keys()).collect();
        if !uncovered.is_empty() {
            let kernels = names(&having(&|it| !it.kernel.sites.uncovered.is_empty()));
            let instructions = uncovered.into_iter().map(String::as_str).collect::<Vec<_>>().join(", ");
            self.note(format!("not covered by probes, in {kernels}: {instructions}"));
        }
        let tables = summary.kernels.iter().filter_map(|kernel| kernel.memory.as_ref());
        let scratch: u64 = tables.map(|table| table.scratch_executions).sum();
        if scratch > 0 {
            self.note(format!("not analysed: {} in scratch memory", count(scratch, "access")));
        }
        let modelled =
            summary.kernels.iter().filter(|kernel| kernel.memory.as_ref().is_some_and(|it| !it.rows.is_empty()));
        let architectures: BTreeSet<_> = modelled.map(|kernel| &kernel.kernel.gpu.architecture).collect();
        for architecture in architectures.into_iter().filter(|name| Model::find(name).is_none()) {
            let name = if architecture.is_empty() { "an unknown GPU" } else { architecture };
            self.warn(format!("there is no memory model for {name}; the figures are {}'s", Model::of(name).name));
        }
        let lineless = having(&|it| {
            let sites = &it.kernel.sites.sites;
            !sites.is_empty() && sites.iter().all(|site| site.location.line == 0)
        });
        if !lineless.is_empty() {
            let cure = "compile with `omniprobe cc` or -gline-tables-only, or with -lineinfo for nvcc";
            self.note(format!("no source lines for {}; to get them, {cure}", names(&lineless)));
        }
        let strays = having(&|it| it.heat.as_ref().is_some_and(|heat| !heat.strays.is_empty()));
        if !strays.is_empty() {
            self.warn(format!(
                "accesses outside every known allocation in {}; Heatmap's text and JSON give the lines",
                names(&strays)
            ));
        }
        if summary.kernels.iter().any(|kernel| kernel.blocks.as_ref().is_some_and(|table| table.includes_probe_time)) {
            self.note("block durations run from entry to entry: they include the probe's time, and a wave's last block has none");
        }
        if summary.kernels.iter().any(|kernel| kernel.kernel.gpu.clock == Clock::Instructions) {
            self.note(INSTRUCTION_CLOCK);
        }
    }

    fn note(&mut self, line: impl AsRef<str>) {
        self.lines.push((printable(line.as_ref()).into(), false));
    }

    fn warn(&mut self, line: impl AsRef<str>) {
        self.lines.push((printable(line.as_ref()).into(), true));
    }

    fn fail(&mut self, line: impl AsRef<str>) {
        self.warn(line);
        self.failed = true;
    }

    /// Each line, and whether it is a warning.
    pub fn lines(&self) -> impl Iterator<Item = (&str, bool)> {
        self.lines.iter().map(|(line, is_warning)| (line.as_str(), *is_warning))
    }

    pub fn text(&self) -> String {
        self.lines.iter().flat_map(|(line, _)| [line, "\n"]).collect()
    }

    /// The lines for stderr. If stdout has had them all, only warnings come again, and only if stderr goes elsewhere.
    pub fn messages(&self, on_console: bool) -> impl Iterator<Item = &str> {
        let identity = |stream: BorrowedFd| rustix::fs::fstat(stream).ok().map(|it| (it.st_dev, it.st_ino));
        let is_apart = identity(std::io::stdout().as_fd()) != identity(std::io::stderr().as_fd());
        self.lines.iter().filter(move |(_, warning)| !on_console || *warning && is_apart).map(|(line, _)| line.as_str())
    }
}

fn dispatches_of(kernels: &[(&str, u64)]) -> String {
    let dispatches = count(kernels.iter().map(|kernel| kernel.1).sum(), "dispatch");
    format!("{dispatches} of {}", names(&kernels.iter().map(|kernel| kernel.0).collect::<Vec<_>>()))
}

fn names(kernels: &[&str]) -> String {
    let named = kernels.iter().take(NAMED_KERNELS).map(|name| short_name(name)).collect::<Vec<_>>().join(", ");
    match kernels.len().saturating_sub(NAMED_KERNELS) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
