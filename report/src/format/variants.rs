//! The ranking of each kernel's variants, as text and as JSON.

use std::path::Path;

use omniprobe_analyzers::summary::{Problem, Variant};
use omniprobe_analyzers::words::{count, process_name, short_name, short_names};
use omniprobe_transport::text::printable;
use serde_json::{Value, json};

use super::coverage::Remark;
use super::grid::Grid;
use super::output::Place;
use super::run::{Run, WINNER};
use super::table::values::process;
use super::text::{Style, say};
use crate::destination::{Closed, Destination, Framing};
use crate::error::SetupError;
use crate::flags::{COUNTS_WASTE, VARIANTS};

/// Problems that are shown beside the findings.
const BESIDE_FINDINGS: usize = 4;

/// The file that ranks the variants of all kernels.
pub(crate) struct Ranking {
    destination: Destination,
    is_json: bool,
}

impl Ranking {
    pub fn open(path: &Path, is_json: bool) -> Result<Self, SetupError> {
        Ok(Self { destination: Place::at(Some(path.into())).open(Framing::default())?, is_json })
    }

    pub fn close(self, run: &Run) -> Closed {
        let content = if self.is_json { as_json(run) } else { all(run, Style::new(&self.destination, None)) };
        self.destination.write(content.as_bytes());
        self.destination.close()
    }
}

fn all(run: &Run, style: Style) -> String {
    let (variants, names_process) = (&run.summary.variants, has_several_processes(run));
    let mut out: String = variants.iter().map(|(family, it)| table(run, family, it, names_process, style)).collect();
    if out.is_empty() {
        say!(out, "There are no variants to rank: no dispatch was timed, or seen by {COUNTS_WASTE}");
    }
    if variants.omitted > 0 {
        say!(out, "\n{} of further problems are left out", count(variants.omitted, "dispatch"));
    }
    if run.coverage.remarks.iter().any(Remark::is_warning) {
        out += &format!("\n{}", run.coverage.text());
    }
    out
}

fn has_several_processes(run: &Run) -> bool {
    let mut processes = run.summary.variants.iter().map(|(_, problem)| &problem.process);
    let first = processes.next();
    processes.any(|process| Some(process) != first)
}

/// The problems for which there was a choice, unless the user's filters left out all their kernels.
pub(super) fn contests<'a>(run: &Run<'a>) -> Vec<(&'a str, &'a Problem)> {
    let is_analysed = |variant: &Variant| run.launches.of(&variant.kernel).is_some_and(|it| it.analysed > 0);
    let matters = |problem: &Problem| problem.variants.iter().any(|it| it.analysed > 0 || is_analysed(it));
    run.summary.variants.iter().filter(|(_, problem)| problem.has_choice() && matters(problem)).collect()
}

/// The first problems for which there was a choice.
pub(super) fn contested(run: &Run, style: Style) -> String {
    let (contested, names_process) = (contests(run), has_several_processes(run));
    if style.is_brief() && !contested.is_empty() {
        return format!("{VARIANTS} FILE ranks the variants of {}\n", count(contested.len() as u64, "problem"));
    }
    let shown = contested.iter().take(BESIDE_FINDINGS);
    let mut out: String = shown.map(|(family, problem)| table(run, family, problem, names_process, style)).collect();
    if contested.len() > BESIDE_FINDINGS {
        say!(out, "and {} more; {VARIANTS} FILE writes them all", contested.len() - BESIDE_FINDINGS);
    }
    out
}

/// The variants, best first, each with the short name of its kernel.
pub(super) fn named(problem: &Problem) -> impl Iterator<Item = (&Variant, String)> {
    let ranked = problem.ranked();
    let names = short_names(&Vec::from_iter(ranked.iter().map(|variant| variant.kernel.name.as_str())));
    ranked.into_iter().zip(names)
}

/// A variant's name, and what else to know of it.
pub(super) fn title(run: &Run, variant: &Variant) -> String {
    let mut title = variant.name();
    if variant.partial {
        title += " (partly analysed)";
    }
    if run.launches.is_winner(&variant.kernel) {
        title += &format!(" ({WINNER})");
    }
    title
}

fn table(run: &Run, family: &str, problem: &Problem, names_process: bool, style: Style) -> String {
    let mut title = format!("\nVariants of {}", short_name(family));
    if !problem.scalars.is_empty() {
        title += &format!(" for {}", printable(&problem.shape()));
    }
    if names_process {
        title += &format!(" in {}", process_name(&problem.process));
    }
    let excess = run.terms().say("excess lines");
    let numbers = ["", "fastest ns", &excess, "conflicts"].map(|name| (name, true));
    let mut grid = Grid::new(numbers.into_iter().chain([("variant", false)]));
    let names_differ = problem.variants.windows(2).any(|pair| pair[0].kernel.name != pair[1].kernel.name);
    let figure = |number: Option<u64>| number.map_or("-".into(), |number| number.to_string());
    let is_shown = |rank: usize, variant: &Variant| rank <= style.top || run.launches.is_winner(&variant.kernel);
    for (rank, (variant, name)) in (1..).zip(named(problem)).filter(|(rank, (variant, _))| is_shown(*rank, variant)) {
        let kernel = if names_differ { name + ", " } else { String::new() };
        grid.push([
            format!("{rank}."),
            figure(variant.fastest),
            figure(variant.per_dispatch(variant.figures.excess_lines())),
            figure(variant.per_dispatch(variant.figures.bank_conflicts)),
            kernel + &self::title(run, variant),
        ]);
    }
    let hidden = problem.variants.len() - grid.len();
    let mut out = format!("{title}, per dispatch:\n{}", grid.take());
    if hidden > 0 {
        say!(out, "  and {hidden} more");
    }
    out
}

/// Names are kept whole.
fn as_json(run: &Run) -> String {
    let mut problems = Vec::new();
    for (family, problem) in run.summary.variants.iter() {
        problems.push(json!({
            "kernel": family,
            "shape": problem.shape(),
            "process": process(&problem.process),
            "variants": Value::from_iter((1..).zip(problem.ranked()).map(|(rank, it)| variant(run, rank, it))),
        }));
    }
    let coverage = Value::from_iter(run.coverage.text().lines());
    format!(
        "{:#}\n",
        json!({ "version": 1, "problems": problems, "omitted_dispatches": run.summary.variants.omitted, "coverage": coverage })
    )
}

fn variant(run: &Run, rank: u32, variant: &Variant) -> Value {
    json!({
        "rank": rank,
        "kernel": variant.kernel.name,
        "variant": variant.name(),
        "grid": variant.grid,
        "workgroup_size": variant.workgroup_size,
        "code_hash": format!("{:016x}", variant.kernel.code_hash),
        "timed_dispatches": variant.timed,
        "fastest_ns": variant.fastest,
        "mean_ns": variant.total_time.checked_div(variant.timed),
        "analysed_dispatches": variant.analysed,
        "partly_analysed": variant.partial,
        "excess_lines": variant.per_dispatch(variant.figures.excess_lines()),
        "bank_conflicts": variant.per_dispatch(variant.figures.bank_conflicts),
        "winner": run.launches.is_winner(&variant.kernel),
    })
}
