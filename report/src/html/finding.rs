//! A card for each finding: the line, what it costs, a picture of its lanes, and the fix.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use omniprobe_analyzers::findings::Finding;
use omniprobe_analyzers::memory::Example;
use omniprobe_analyzers::model::{Model, Operation};
use omniprobe_analyzers::summary::Gap;
use omniprobe_transport::{Location, Space};

use super::markup::{Html, clipped, grouped, html, left_out};
use super::{CHOOSE_KERNELS, Entry};
use crate::gate::Cost;
use crate::text::findings::{SEARCHED_FINDINGS, advice};
use crate::text::{Page, access_name, count, file_name, place};

/// Each search for a fix takes milliseconds, so only the first kernels' worst conflicts get one.
const SEARCHED_PER_KERNEL: usize = 4;
const LINE_CHARS: usize = 200;
const BANK_BYTES: u64 = 4;

/// The worst first. The card of the first has the id `k1f1`.
pub(super) fn of_kernel<'a>(entry: &Entry<'a>) -> Vec<Finding<'a>> {
    let rows = entry.kernel.memory.iter().flat_map(|table| &table.rows).filter(|row| row.figures.waste() > 0);
    let mut findings: Vec<_> = rows.map(|row| Finding { kernel: entry.kernel, row }).collect();
    findings.sort_by_key(|finding| Reverse(finding.row.figures.waste()));
    findings
}

/// The style sheet's name for the colour of a space.
pub(super) fn class(space: Space) -> &'static str {
    omniprobe_analyzers::space_name(space)
}

/// Without the folder.
pub(super) fn short_place(location: &Location) -> String {
    format!("{}:{}:{}", file_name(location).rsplit('/').next().unwrap_or_default(), location.line, location.column)
}

pub(super) fn all(page: &Page, entry: &Entry, bytes: usize) -> Html {
    let findings = of_kernel(entry);
    if findings.is_empty() && entry.total.executions > 0 {
        let extent = if entry.kernel.gaps.keys().any(Gap::is_loss) { " in the part that was recorded" } else { "" };
        return html!("<p class=clean>No excess cache lines and no bank conflicts{}.</p>", extent);
    }
    let mut searches = if entry.number <= SEARCHED_FINDINGS { SEARCHED_PER_KERNEL } else { 0 };
    let cards = (1..).zip(&findings).map(|(rank, finding)| {
        let is_searched = finding.row.space == Space::Lds && searches > 0;
        searches -= usize::from(is_searched);
        let fix = is_searched.then(|| finding.remedy()).flatten().map(|remedy| advice(page, &remedy));
        card(finding, &format!("k{}f{rank}", entry.number), &fix.unwrap_or_default())
    });
    let (cards, shown) = Html::fitting(bytes, cards);
    html!("{}{}", cards, left_out(findings.len() - shown, "lesser finding", CHOOSE_KERNELS))
}

fn card(finding: &Finding, id: &str, fix: &str) -> Html {
    let (row, operation, figures) = (finding.row, finding.row.operation(), finding.row.figures);
    let mut facts = vec![access_name(row.space, operation.kind, operation.bytes)];
    facts.extend(operation.isa.as_ref().map(|isa| isa.mnemonic.clone()));
    facts.push(format!("executed {} times", grouped(figures.executions)));
    let waste = match row.space {
        Space::Lds => "conflicts",
        _ => {
            facts.push(format!("{} lines needed, {} used", grouped(figures.lines_needed), grouped(figures.lines_used)));
            "excess lines"
        }
    };
    facts.extend((!row.buffers.is_empty()).then(|| format!("buffer {}", row.buffers.join(" and "))));
    let call = row
        .site
        .inlined_at
        .last()
        .map(|call| html!("<p class=faint>inlined at {}</p>{}", place(call), quote(finding, call)));
    let (pattern, picture) = match finding.pattern() {
        Some((pattern, example)) => (format!("{pattern}: "), lanes(finding.model(), example)),
        None => (String::new(), html!("<p class=faint>--stream shows what the lanes did.</p>")),
    };
    html!(
        "<article id={} class={}><header><b title=\"{}\">{}</b><span>{} {}</span></header>{}{}\
         <p><b>{}{}</b><br><span class=faint>{}</span></p>{}{}</article>",
        id,
        class(row.space),
        file_name(&row.site.location),
        short_place(&row.site.location),
        grouped(figures.waste()),
        waste,
        quote(finding, &row.site.location),
        call.unwrap_or_default(),
        pattern,
        Cost::of(row.space, figures),
        facts.join(" · "),
        picture,
        fix.lines().map(|line| html!("<p class=fix>{}</p>", line.trim())).collect::<Html>(),
    )
}

/// The source line, with a mark on the word at the column.
fn quote(finding: &Finding, location: &Location) -> Html {
    let Some(line) = finding.kernel.kernel.sources.line(&location.file, location.line) else { return Html::default() };
    let (before, rest) = line.split_at(line.floor_char_boundary((location.column as usize).saturating_sub(1)));
    let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
    let (word, after) = rest.split_at(if location.column == 0 { 0 } else { rest.ceil_char_boundary(word.max(1)) });
    let [before, word, after] = [before.trim_start(), word, after].map(|part| clipped(part, LINE_CHARS));
    html!("<pre>{}<mark>{}</mark>{}</pre>", before, word, after)
}

/// One execution's addresses, for the script to draw. Inactive lanes have none.
fn lanes(model: &Model, example: &Example) -> Html {
    let (access, operation, cost) = (example.access(), Operation::of(example.operation()), example.cost());
    let (bytes, unit, shown, caption) = if access.space == Space::Lds {
        let bytes = operation.bytes.min(operation.piece_bytes);
        let (groups, banks) = model.lane_groups(operation.kind, bytes);
        let group = groups.iter().rev().copied().max_by_key(|&group| turns(example, group, bytes, banks)).unwrap_or(0);
        let caption = format!(
            "One execution, with {}. The coloured lanes are served together, and each bank serves one word at a time.",
            count(cost.bank_conflicts, "conflict"),
        );
        (bytes, banks, group, caption)
    } else {
        let line = model.line_bytes(operation.kind);
        let caption = format!(
            "One execution, which needs {} of {line} bytes and uses {}. The bytes that lanes access are coloured.",
            count(cost.lines_needed, "line"),
            cost.lines_used,
        );
        (operation.bytes, line, u64::MAX, caption)
    };
    let lowest = access.active().map(|(_, address)| address).min().unwrap_or(0);
    let base = if access.space == Space::Lds { 0 } else { lowest - lowest % u64::from(unit) };
    let mut offsets = vec![String::new(); if access.wave.mask >> 32 == 0 { 32 } else { 64 }];
    access.active().for_each(|(lane, address)| offsets[lane] = (address - base).to_string());
    html!(
        "<figure data-space={} data-bytes={} data-unit={} data-group={} data-offsets=\"{}\"><figcaption>{}</figcaption></figure>",
        class(access.space),
        bytes,
        unit,
        shown,
        offsets.join(","),
        caption,
    )
}

/// The most words that the lanes of `group` ask of one bank.
fn turns(example: &Example, group: u64, bytes: u32, banks: u32) -> usize {
    let access = example.access();
    let firsts = access.active().filter(|(lane, _)| group >> lane & 1 == 1).map(|(_, address)| address / BANK_BYTES);
    let words: BTreeSet<_> = firsts.flat_map(|first| first..first + u64::from(bytes).div_ceil(BANK_BYTES)).collect();
    let banks = u64::from(banks);
    (0..banks).map(|bank| words.iter().filter(|&word| word % banks == bank).count()).max().unwrap_or(0)
}
