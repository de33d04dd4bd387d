//! MemoryAnalysis of a whole run: the findings of all kernels, worst first, in the manner of compiler diagnostics.

use omniprobe_analyzers::findings::{self, Finding, Layout, Proposal, Remedy};
use omniprobe_analyzers::summary::{Gap, KernelSummary};
use omniprobe_transport::text::printable;
use omniprobe_transport::{Location, Space};

use super::memory::{PARTLY_CLEAN, SECTIONS, sentences};
use super::page::Ink;
use super::{Page, count, excerpt, percent, place, say, short_name, variants};

/// Each search takes milliseconds, and a file lists every finding.
pub(crate) const SEARCHED_FINDINGS: usize = 50;
const SHOWN_CALLS: usize = 6;

pub(crate) fn run(page: &Page) -> String {
    let kernels = &page.summary.kernels;
    if kernels.iter().all(|kernel| kernel.memory.as_ref().is_none_or(|table| table.rows.is_empty())) {
        return "MemoryAnalysis has nothing to report: no accesses were recorded\n".into();
    }
    let is_whole = |kernel: &KernelSummary| kernel.memory.is_some() && !kernel.gaps.keys().any(Gap::is_loss);
    let is_whole = !page.summary.has_losses && kernels.iter().all(is_whole);
    let mut out = String::new();
    for section in &SECTIONS {
        say!(out, "\n{}", section.heading);
        let findings = findings::ranked(page.summary, section.space);
        if findings.is_empty() {
            say!(out, "{}", if is_whole { section.clean } else { PARTLY_CLEAN });
        }
        let waste = |findings: &[Finding]| findings.iter().map(|it| it.row.figures.waste() as f64).sum::<f64>();
        let (total, (shown, hidden)) = (waste(&findings), findings.split_at(findings.len().min(page.top)));
        let mut remedies = Vec::new();
        for (rank, finding) in shown.iter().enumerate() {
            out += &describe(page, finding, total);
            let Some(remedy) = (rank < SEARCHED_FINDINGS).then(|| finding.remedy()).flatten() else { continue };
            let remedy = (std::ptr::from_ref(finding.kernel), remedy);
            match remedies.contains(&remedy) {
                true => say!(out, "\tthis line is part of the fix given above for its array"),
                false => out += &advice(page, &remedy.1),
            }
            remedies.push(remedy);
        }
        if !hidden.is_empty() {
            let (more, share) = (hidden.len(), percent(waste(hidden) / total));
            say!(out, "and {more} more, with {share} of the waste; --top {} shows them", findings.len());
        }
        say!(out, "{}", section.end);
    }
    out + &variants::contested(page)
}

fn describe(page: &Page, finding: &Finding, total_waste: f64) -> String {
    let Finding { kernel, row } = *finding;
    let mut out = String::new();
    let quote = |out: &mut String, location: &Location, indent: &str| {
        if let Some((line, caret)) = excerpt(&kernel.kernel, location) {
            say!(out, "{indent}{line}\n{indent}{}", page.paint(Ink::Green, caret));
        }
    };
    say!(out, "{}", page.paint(Ink::Bold, place(&row.site.location)));
    quote(&mut out, &row.site.location, "");
    out += &sentences(row);

    // The outermost call stands in the user's own function, so it is never the one left out.
    if let Some((outermost, inner)) = row.site.inlined_at.split_last() {
        inner.iter().take(SHOWN_CALLS).for_each(|call| say!(out, "\tinlined at {}", place(call)));
        if inner.len() > SHOWN_CALLS {
            say!(out, "\tand at {}", count((inner.len() - SHOWN_CALLS) as u64, "further call"));
        }
        say!(out, "\tinlined at {}", page.paint(Ink::Bold, place(outermost)));
        quote(&mut out, outermost, "\t");
    }
    let mut context = vec![short_name(&kernel.kernel.name)];
    context.extend((!row.buffers.is_empty()).then(|| format!("buffer {}", printable(&row.buffers.join(" and ")))));
    context.extend(page.notes(kernel));
    say!(out, "\tin {}", context.join("; "));

    let (figures, share) = (row.figures, percent(row.figures.waste() as f64 / total_waste));
    let ratio = |part: u64, whole: u64| part as f64 / whole.max(1) as f64;
    let cost = match row.space {
        Space::Lds => format!(
            "{:.1} extra passes each time, {share} of all conflicts",
            ratio(figures.bank_conflicts, figures.executions)
        ),
        _ => format!(
            "{:.1} times the lines needed, {share} of all excess lines",
            ratio(figures.lines_used, figures.lines_needed)
        ),
    };
    match finding.pattern() {
        Some((pattern, _)) => say!(out, "\t{}: {cost}", page.paint(Ink::Red, pattern)),
        None => say!(out, "\t{cost}; --stream shows what the lanes did"),
    }
    out
}

pub(crate) fn advice(page: &Page, remedy: &Remedy) -> String {
    // A padding is the simpler change, so it comes first unless the swizzle does better.
    let mut proposals: Vec<Proposal> = remedy.padding.into_iter().chain(remedy.swizzle).collect();
    proposals.sort_by_key(|proposal| proposal.after);
    let mut out = String::new();
    for (word, proposal) in ["fix:", "or: "].into_iter().zip(proposals) {
        let (change, before, after) = (change(remedy, proposal.layout), remedy.before, proposal.after);
        let price = if proposal.extra_bytes == 0 { "no".into() } else { format!("{} bytes", proposal.extra_bytes) };
        say!(
            out,
            "\t{} {change}: {before} conflicts become {after}, for {price} more LDS",
            page.paint(Ink::Green, word)
        );
    }
    if remedy.checked < remedy.executions {
        say!(out, "\tchecked on the addresses of {} of the array's {} executions", remedy.checked, remedy.executions);
    }
    out
}

fn change(remedy: &Remedy, layout: Layout) -> String {
    let element = remedy.element_bytes;
    let array = match &remedy.array {
        Some(name) => format!("`{}`", printable(name)),
        None => format!("the array of {element}-byte elements"),
    };
    let scaled = |text: String, sign: &str, by: u64| if by == 1 { text } else { format!("{text} {sign} {by}") };
    match layout {
        Layout::Padded { row, padding } if remedy.row_bytes == Some(row) => {
            format!("pad each row of {array} from {} to {} elements", row / element, (row + padding) / element)
        }
        Layout::Padded { row, padding } => {
            let (row, padding) = (row / element, padding / element);
            let index = scaled(format!("i + i / {row}"), "*", padding);
            format!("pad {array} by {} after every {row}, at index {index}", count(padding, "element"))
        }
        Layout::Swizzled { row, chunk, rows_per_step, modulus } => {
            let own_rows = remedy.row_bytes == Some(row);
            let step = if own_rows {
                scaled("row".into(), "/", rows_per_step)
            } else {
                format!("i / {}", row / element * rows_per_step)
            };
            let bits = scaled(format!("{step} % {modulus}"), "*", chunk / element);
            format!(
                "index {array} as {}",
                if own_rows { format!("[row][column ^ ({bits})]") } else { format!("[i ^ ({bits})]") }
            )
        }
    }
}
