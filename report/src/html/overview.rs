//! The page's first view: what to change first, the kernels, their variants, and what the run covers.

use std::cmp::Reverse;

use omniprobe_analyzers::model::Figures;
use omniprobe_analyzers::summary::Problem;
use omniprobe_transport::Space;

use super::markup::{Html, bar, clipped, grouped, html, left_out, share, table};
use super::{Entry, finding, kernel};
use crate::gate::Cost;
use crate::job::Run;
use crate::text::{Page, count, short_name, variants};

const WORST_FINDINGS: usize = 8;
const VARIANT_BYTES: usize = 300_000;
const COVERAGE_CHARS: usize = 1000;

pub(super) fn section(page: &Page, run: &Run, entries: &[Entry], program: &str) -> Html {
    let mut total = Figures::default();
    page.summary.kernels.iter().filter_map(|kernel| kernel.memory.as_ref()).for_each(|table| total += table.total());
    let mut gpus: Vec<_> = entries.iter().map(|entry| entry.kernel.kernel.gpu.architecture.as_str()).collect();
    gpus.sort_unstable();
    gpus.dedup();
    let dispatches = count(page.summary.dispatches(), "dispatch");
    let extent = format!("{dispatches} of {}", count(page.summary.kernels.len() as u64, "kernel"));
    gpus.push(&extent);
    gpus.retain(|part| !part.is_empty());

    let lines = |wanted: fn(bool) -> bool| -> Html {
        let lines = run.coverage.lines().filter(|line| wanted(line.1));
        lines.map(|(line, _)| html!("<li>{}", clipped(line, COVERAGE_CHARS))).collect()
    };
    let warnings = Some(lines(|is_warning| is_warning)).filter(|lines| lines.len() > 0);
    let parts = [
        html!(
            "<h1>{}</h1><p class=faint>{}</p>",
            if program.is_empty() { "Overview" } else { program },
            gpus.join(" · ")
        ),
        warnings.map(|lines| html!("<ul class=warning>{}</ul>", lines)).unwrap_or_default(),
        kernel::tiles(total),
        worst(entries, Space::Global, total.excess_lines()).titled("Most excess cache lines"),
        worst(entries, Space::Lds, total.bank_conflicts).titled("Most bank conflicts"),
        kernels(entries, total).titled("Kernels"),
        contested(page).titled("Variants"),
        html!("<ul id=coverage>{}</ul>", lines(|_| true)).titled("Coverage"),
    ];
    html!("<section id=overview>{}</section>", parts.into_iter().collect::<Html>())
}

fn worst(entries: &[Entry], space: Space, total: u64) -> Html {
    let of_kernel = |entry| (1..).zip(finding::of_kernel(entry)).map(move |(rank, finding)| (entry, rank, finding));
    let mut findings: Vec<_> = entries.iter().flat_map(of_kernel).filter(|it| it.2.row.space == space).collect();
    if findings.is_empty() {
        return Html::default();
    }
    findings.sort_by_key(|it| Reverse(it.2.row.figures.waste()));
    let rows = findings.iter().take(WORST_FINDINGS).map(|(entry, rank, finding)| {
        let (row, waste) = (finding.row, finding.row.figures.waste());
        // The kernel's own line says more here than one in a header does.
        let location = row.site.inlined_at.last().unwrap_or(&row.site.location);
        let source = entry.kernel.kernel.sources.line(&location.file, location.line);
        html!(
            "<tr>{}<td><a href=#k{}f{}>{}</a> <span class=faint>{}</span><br><code>{}</code>\
             <td>{}<br><span class=faint>{}</span>",
            bar(grouped(waste), share(waste, total), finding::class(space)),
            entry.number,
            rank,
            finding::short_place(location),
            entry.name,
            clipped(source.unwrap_or_default().trim(), 90),
            finding.pattern().map(|(pattern, _)| pattern.to_string()).unwrap_or_default(),
            Cost::of(space, row.figures),
        )
    });
    table(
        &[if space == Space::Lds { ">Conflicts" } else { ">Excess lines" }, "Where", "What the lanes did"],
        rows.collect(),
    )
}

fn kernels(entries: &[Entry], total: Figures) -> Html {
    if entries.is_empty() {
        return Html::default();
    }
    let ticks = entries.iter().fold(0, |sum, entry| entry.ticks.saturating_add(sum));
    let has_memory = total.executions > 0;
    let mut heading = vec!["Kernel", ">Dispatches"];
    heading.extend([">Lines needed", ">Excess lines", ">Bank conflicts"].into_iter().filter(|_| has_memory));
    heading.extend((ticks > 0).then_some(">Time in blocks"));
    let row = |entry: &Entry| {
        let Entry { number, name, notes, kernel, .. } = entry;
        let figure = |part, whole, class| bar(grouped(part), share(part, whole), class);
        let mut row = html!(
            "<tr><td><a href=#k{}>{}</a> <span class=faint>{}</span><td class=n>{}",
            number,
            name,
            notes,
            grouped(kernel.dispatches)
        );
        if kernel.memory.is_some() && has_memory {
            row += html!("<td class=n>{}", grouped(entry.total.lines_needed));
            row += figure(entry.total.excess_lines(), total.excess_lines(), "global");
            row += figure(entry.total.bank_conflicts, total.bank_conflicts, "lds");
        } else if has_memory {
            row += html!("<td class=\"n faint\" colspan=3>not analysed");
        }
        if ticks > 0 {
            row += figure(entry.ticks, ticks, "time");
        }
        row
    };
    table(&heading, entries.iter().map(row).collect())
}

/// The problems that ran with more than one variant.
fn contested(page: &Page) -> Html {
    let problems: Vec<_> = variants::problems(page).filter(|(_, problem)| variants::has_choice(problem)).collect();
    let (mut tables, shown) = Html::fitting(VARIANT_BYTES, problems.iter().map(|(family, it)| ranking(family, it)));
    tables += left_out(problems.len() - shown, "problem", "--variants FILE writes them all.");
    tables
}

fn ranking(family: &str, problem: &Problem) -> Html {
    let figure = |number: Option<u64>| number.map_or("–".into(), grouped);
    let rows = problem.ranked().into_iter().map(|variant| {
        html!(
            "<tr><td>{} <span class=faint>{}{}</span><td class=n>{}<td class=n>{}<td class=n>{}",
            short_name(&variant.kernel.name),
            variant.name(),
            if variant.partial { " (partly analysed)" } else { "" },
            figure(variant.fastest),
            figure(variant.per_dispatch(variant.figures.excess_lines())),
            figure(variant.per_dispatch(variant.figures.bank_conflicts)),
        )
    });
    let heading = ["Variant, best first", ">Fastest ns", ">Excess lines per dispatch", ">Conflicts per dispatch"];
    html!(
        "<h3>{} <span class=faint>{}</span></h3>{}",
        short_name(family),
        problem.shape(),
        table(&heading, rows.collect())
    )
}
