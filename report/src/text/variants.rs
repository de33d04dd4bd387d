//! The ranking of each kernel's variants, as text.

use omniprobe_analyzers::summary::{Problem, Variant};
use omniprobe_transport::text::printable;

use super::{Grid, Page, count, process_name, say, short_name};

/// Problems that are shown beside the findings.
const BESIDE_FINDINGS: usize = 4;

pub(crate) fn problems<'a>(page: &Page<'a>) -> impl Iterator<Item = (&'a str, &'a Problem)> {
    let families = page.summary.variants.problems.iter();
    families.flat_map(|(family, problems)| problems.iter().map(move |problem| (family.as_str(), problem)))
}

pub(crate) fn all(page: &Page) -> String {
    let mut out: String = problems(page).map(|(family, problem)| table(page, family, problem)).collect();
    if out.is_empty() {
        say!(out, "There are no variants to rank: no dispatch was timed, or seen by MemoryAnalysis");
    }
    if page.summary.variants.omitted > 0 {
        say!(out, "\n{} of further problems are left out", count(page.summary.variants.omitted, "dispatch"));
    }
    out
}

/// Whether there was a choice of code or of workgroup size.
pub(crate) fn has_choice(problem: &Problem) -> bool {
    fn choice(variant: &Variant) -> impl PartialEq {
        (&variant.kernel.name, &variant.kernel.variant, variant.kernel.code_hash, variant.workgroup_size)
    }
    problem.variants.windows(2).any(|pair| choice(&pair[0]) != choice(&pair[1]))
}

/// The first problems for which there was a choice.
pub(super) fn contested(page: &Page) -> String {
    let contested: Vec<_> = problems(page).filter(|(_, problem)| has_choice(problem)).collect();
    let mut out: String =
        contested.iter().take(BESIDE_FINDINGS).map(|(family, problem)| table(page, family, problem)).collect();
    if contested.len() > BESIDE_FINDINGS {
        say!(out, "and {} more; --variants FILE writes them all", contested.len() - BESIDE_FINDINGS);
    }
    out
}

fn table(page: &Page, family: &str, problem: &Problem) -> String {
    let mut title = format!("\nVariants of {}", short_name(family));
    if !problem.scalars.is_empty() {
        title += &format!(" for {}", printable(&problem.shape()));
    }
    if problems(page).any(|(_, other)| other.process != problem.process) {
        title += &format!(" in {}", process_name(&problem.process));
    }
    let numbers = ["", "fastest ns", "excess lines", "conflicts"].map(|name| (name, true));
    let mut grid = Grid::new(numbers.into_iter().chain([("variant", false)]));
    let names_differ = problem.variants.windows(2).any(|pair| pair[0].kernel.name != pair[1].kernel.name);
    let figure = |number: Option<u64>| number.map_or("-".into(), |number| number.to_string());
    for (rank, variant) in (1..).zip(problem.ranked()).take(page.top) {
        let kernel = if names_differ { short_name(&variant.kernel.name) + ", " } else { String::new() };
        grid.push([
            format!("{rank}."),
            figure(variant.fastest),
            figure(variant.per_dispatch(variant.figures.excess_lines())),
            figure(variant.per_dispatch(variant.figures.bank_conflicts)),
            format!("{kernel}{}{}", variant.name(), if variant.partial { " (partly analysed)" } else { "" }),
        ]);
    }
    let mut out = format!("{title}, per dispatch:\n{}", grid.take());
    if problem.variants.len() > page.top {
        say!(out, "  and {} more", problem.variants.len() - page.top);
    }
    out
}
