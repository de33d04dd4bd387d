//! The page's first view: what to change first, the kernels, their variants, and what the run covers.

use std::cmp::Reverse;
use std::collections::HashMap;

use maud::{Markup, html};
use omniprobe_analyzers::instance::AnalyzerSummary;
use omniprobe_analyzers::section::{Heading, Measure, Rule, Tone};
use omniprobe_analyzers::summary::Problem;
use omniprobe_analyzers::words::{capitalised, count, grouped, percent, short_name};

use super::advice;
use super::entry::Entry;
use super::launched::{Links, launcher};
use super::markup::{bar, clipped, fitting, left_out, prose, share, short_place, table, tiles, titled};
use crate::flags::VARIANTS;
use crate::format::coverage::Remark;
use crate::format::run::{Found, Run};
use crate::format::{times, variants};

const WORST_FINDINGS: usize = 30;
const TIMED_KERNELS: usize = 200;
const VARIANT_BYTES: usize = 300_000;
const COVERAGE_CHARS: usize = 1000;
const CODE_CHARS: usize = 90;

pub(super) fn section(run: &Run, entries: &[Entry], program: &str) -> Markup {
    let item = |remark: &Remark| html! { li { (prose(&clipped(&remark.text, COVERAGE_CHARS))) } };
    let warnings: Vec<_> = run.coverage.remarks.iter().filter(|remark| remark.is_warning()).collect();
    html! {
        section #overview {
            h1 { @if program.is_empty() { "Overview" } @else { (program) } @if run.coverage.has_failed() { " (incomplete)" } }
            p.faint { (facts(run, entries).join(" · ")) }
            @if !warnings.is_empty() { ul.warning { @for warning in warnings { (item(warning)) } } }
            (tiles(run, run.kernels))
            (advice::opening(run, entries).unwrap_or_else(|| titled("Kernels by GPU time", time_shares(run, entries))))
            @for rule in run.summaries.iter().filter(|it| !advice::forecasts(run, it)).flat_map(|it| it.rules()) { (titled(&format!("Most {}", run.terms().say(rule.noun)), worst(run, entries, rule))) }
            @if !run.summaries.iter().all(|it| advice::forecasts(run, it)) { (titled("Kernels", kernels(run, entries))) }
            (titled("Variants", contested(run)))
            h2 { "Coverage" }
            ul #coverage { @for remark in &run.coverage.remarks { (item(remark)) } }
        }
    }
}

/// The GPUs, and the size of the run.
fn facts(run: &Run, entries: &[Entry]) -> Vec<String> {
    let mut facts: Vec<_> = entries.iter().map(|entry| entry.kernel.kernel.gpu.architecture.clone()).collect();
    facts.sort_unstable();
    facts.dedup();
    facts.retain(|gpu| !gpu.is_empty());
    let dispatches = count(run.kernels.iter().map(|kernel| kernel.dispatches).sum(), "dispatch");
    facts.push(format!("{dispatches} of {}", count(run.kernels.len() as u64, "kernel")));
    facts
}

fn worst(run: &Run, entries: &[Entry], rule: &Rule) -> Markup {
    let mut findings = Vec::new();
    for entry in entries {
        let own = entry.findings.iter().enumerate().filter(|(_, found)| found.id.rule == rule.id);
        findings.extend(own.map(|(index, found)| (entry, index, found)));
    }
    if findings.is_empty() {
        return html! {};
    }
    // One row stands for a finding in all processes, and leads to the worst of them.
    let (mut sums, mut total) = (HashMap::<_, (u64, u64)>::new(), 0u64);
    for found in run.ranked(rule) {
        let (amount, processes) = sums.entry(found.key()).or_default();
        (*amount, *processes) = (amount.saturating_add(found.finding.amount), *processes + 1);
        total = total.saturating_add(found.finding.amount);
    }
    let mut findings: Vec<_> = findings.into_iter().filter_map(|it| Some((it, sums.remove(&it.2.key())?))).collect();
    findings.sort_by_cached_key(|((entry, ..), (amount, _))| {
        Reverse((*amount as f64 * run.launches.scale(entry.kernel.kernel)) as u64)
    });
    let row =
        |&((entry, index, Found { finding, .. }), (amount, processes)): &((&Entry, usize, &Found), (u64, u64))| {
            // The kernel's own line says more here than one in a header does.
            let location = finding.site.inlined_at.last().unwrap_or(&finding.site.location);
            let code = entry.kernel.kernel.sources.code(location).unwrap_or_default();
            html! {
                tr {
                    (bar(grouped(amount), share(amount, total), rule.tone))
                    td {
                        a href={ "#" (entry.finding_id(index)) } { (short_place(location)) }
                        " " span.faint { (entry.name) @if processes > 1 { " in " (processes) " processes" } }
                        br;
                        code { (clipped(code.trim(), CODE_CHARS)) }
                    }
                    td {
                        (prose(&finding.evidence.explain().cause.unwrap_or_default()))
                        br;
                        span.faint { (run.terms().say(&rule.spell_rate(finding.rate))) }
                    }
                }
            }
        };
    let amount = capitalised(&run.terms().say(rule.short_noun));
    let headings = [Heading::number(amount), Heading::text("Where"), Heading::text("What the lanes did")];
    table(&headings, html! { @for finding in findings.iter().take(WORST_FINDINGS) { (row(finding)) } })
}

/// One analyzer's measures, summed over all kernels.
fn totals(run: &Run, summary: &AnalyzerSummary) -> Vec<Measure> {
    let measures = run.kernels.iter().map(|kernel| summary.measures(kernel)).filter(|measures| !measures.is_empty());
    let add = |mut totals: Vec<Measure>, more: Vec<Measure>| {
        totals.iter_mut().zip(more).for_each(|(total, more)| total.value = total.value.saturating_add(more.value));
        totals
    };
    measures.reduce(add).unwrap_or_default()
}

fn kernels(run: &Run, entries: &[Entry]) -> Markup {
    if entries.is_empty() {
        return html! {};
    }
    let totals: Vec<_> = run.summaries.iter().map(|summary| totals(run, summary)).collect();
    let mut headings = vec![Heading::text("Kernel"), Heading::number("Dispatches")];
    headings.extend(totals.iter().flatten().map(|total| Heading::number(run.terms().say(total.heading))));
    let cell = |measure: &Measure, total: &Measure| match measure.tone {
        Some(tone) => bar(grouped(measure.value), share(measure.value, total.value), tone),
        None => html! { td.n { (grouped(measure.value)) } },
    };
    let rows = html! {
        @for entry in entries {
            tr {
                td { a href={ "#" (entry.id()) } { (entry.name) } " " span.faint { (entry.notes) } }
                td.n { (grouped(entry.kernel.dispatches)) }
                @for (measures, totals) in entry.measures.iter().zip(&totals) {
                    @if measures.is_empty() && !totals.is_empty() { td.n.faint colspan=(totals.len()) { "not analysed" } }
                    @for (measure, total) in measures.iter().zip(totals) { (cell(measure, total)) }
                }
            }
        }
    };
    table(&headings, rows)
}

fn time_shares(run: &Run, entries: &[Entry]) -> Markup {
    let shares = times::shares(run.launches);
    let links = Links::new(entries, shares.iter().map(|(launches, _)| &*launches.kernel));
    let has_origins = shares.iter().any(|(kernel, _)| !kernel.origins().is_empty());
    let mut headings = Vec::from(["Share", "ms", "Dispatches"].map(Heading::number));
    headings.extend([Heading::text("Kernel")].into_iter().chain(has_origins.then(|| Heading::text("Launched by"))));
    let rows = html! {
        @for &(kernel, share) in shares.iter().take(TIMED_KERNELS) {
            tr {
                (bar(percent(share), share, Tone::Time))
                td.n { (times::milliseconds(kernel)) }
                td.n { (grouped(kernel.dispatches())) }
                td { (links.to(&kernel.kernel)) }
                @if has_origins { td { @if let Some(first) = kernel.origins().first() { (launcher(first)) } } }
            }
        }
    };
    html! {
        @if !shares.is_empty() {
            (table(&headings, rows))
            @if let Some(caveat) = times::caveat(run.launches) { p.faint { "These shares are " (caveat) "." } }
            (left_out(shares.len().saturating_sub(TIMED_KERNELS) as u64, "shorter kernel", "The text report has them all"))
        }
    }
}

/// The problems that ran with more than one variant.
fn contested(run: &Run) -> Markup {
    let problems: Vec<_> = variants::contests(run);
    let (tables, shown) =
        fitting(VARIANT_BYTES, problems.iter().map(|(family, problem)| ranking(run, family, problem)));
    html! { (tables) (left_out((problems.len() - shown) as u64, "problem", &format!("{VARIANTS} FILE writes them all"))) }
}

fn ranking(run: &Run, family: &str, problem: &Problem) -> Markup {
    let figure = |number: Option<u64>| html! { td.n { (number.map_or("–".into(), grouped)) } };
    let rows = html! {
        @for (variant, name) in variants::named(problem) {
            tr {
                td {
                    (name) " "
                    span.faint { (variants::title(run, variant)) }
                }
                (figure(variant.fastest))
                (figure(variant.per_dispatch(variant.figures.excess_lines())))
                (figure(variant.per_dispatch(variant.figures.bank_conflicts)))
            }
        }
    };
    let mut headings = vec![Heading::text("Variant, best first")];
    headings.extend(
        ["Fastest ns", "Excess lines per dispatch", "Conflicts per dispatch"]
            .map(|it| Heading::number(run.terms().say(it))),
    );
    html! {
        h3 { (short_name(family)) " " span.faint { (problem.shape()) } }
        (table(&headings, rows))
    }
}
