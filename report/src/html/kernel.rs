//! One kernel's section: its findings, source, heatmap and blocks.

use std::cmp::Reverse;

use base64::Engine;
use omniprobe_analyzers::blocks::{BlockRow, BlockTable};
use omniprobe_analyzers::heatmap::HeatTable;
use omniprobe_analyzers::model::Figures;

use super::markup::{Html, bar, clipped, grouped, html, left_out, share, table};
use super::{CHOOSE_KERNELS, Entry, finding, source};
use crate::picture;
use crate::text::{self, Page, count, percent};

const NAME_CHARS: usize = 1000;

/// The bytes that are left for the kernels that are left.
pub(super) struct Room {
    pub text: usize,
    pub pictures: usize,
    pub kernels: usize,
}

pub(super) fn section(page: &Page, entry: &Entry, room: &mut Room) -> Html {
    let (kernel, bytes) = (entry.kernel, room.text / room.kernels);
    let size = |[x, y, z]: [u32; 3]| format!("{x}×{y}×{z}");
    let mut facts = vec![kernel.kernel.gpu.architecture.clone(), count(kernel.dispatches, "dispatch")];
    if kernel.grid != [0; 3] {
        facts.push(format!("{} workgroups of {}", size(kernel.grid), size(kernel.workgroup_size)));
    }
    facts.extend((kernel.lds_bytes > 0).then(|| format!("{} bytes of LDS", grouped(kernel.lds_bytes.into()))));
    facts.push(entry.notes.clone());
    facts.retain(|fact| !fact.is_empty());

    let mut out = html!(
        "<section id=k{}><h1 title=\"{}\">{}</h1><p class=faint>{}</p>",
        entry.number,
        clipped(&kernel.kernel.name, NAME_CHARS),
        entry.name,
        facts.join(" · "),
    );
    out += tiles(entry.total);
    out += finding::all(page, entry, bytes / 2).titled("Findings");
    let blocks = kernel.blocks.as_ref().map(|table| blocks(entry, table, bytes / 6)).unwrap_or_default();
    let buffers = kernel.heat.as_ref().map(|heat| buffers(heat, bytes / 10)).unwrap_or_default();
    out += source::annotated(entry, bytes.saturating_sub(out.len() + blocks.len() + buffers.len())).titled("Source");
    room.text = room.text.saturating_sub(out.len() + blocks.len() + buffers.len());
    room.kernels -= 1;

    let picture = kernel.heat.as_ref().map(|heat| heatmap(page, entry, heat, room)).unwrap_or_default();
    out += html!("{}{}", picture, buffers).titled("Global memory over time");
    html!("{}{}</section>\n", out, blocks.titled("Time in blocks"))
}

/// The main figures, large. Nothing without MemoryAnalysis.
pub(super) fn tiles(total: Figures) -> Html {
    if total.executions == 0 {
        return Html::default();
    }
    let tile =
        |figure: String, label: &str, class: &str| html!("<div class=\"{}\"><b>{}</b>{}</div>", class, figure, label);
    let class = |waste: u64, class| if waste > 0 { class } else { "clean" };
    let needed = if total.lines_used == 0 { 1.0 } else { share(total.lines_needed, total.lines_used) };
    html!(
        "<div class=tiles>{}{}{}{}</div>",
        tile(grouped(total.excess_lines()), "excess cache lines", class(total.excess_lines(), "global")),
        tile(percent(needed), "of the lines used were needed", ""),
        tile(grouped(total.bank_conflicts), "bank conflicts", class(total.bank_conflicts, "lds")),
        tile(grouped(total.executions), "accesses by waves", ""),
    )
}

fn heatmap(page: &Page, entry: &Entry, heat: &HeatTable, room: &mut Room) -> Html {
    if heat.times().is_none() {
        return Html::default();
    }
    let draw = || picture::heatmap::of_kernel(page, entry.kernel, heat).into_png("").ok();
    let encoded = (room.pictures > 0).then(draw).flatten().map(|png| base64::prelude::BASE64_STANDARD.encode(png));
    let Some(encoded) = encoded.filter(|encoded| encoded.len() <= room.pictures) else {
        room.pictures = 0;
        return left_out(1, "heatmap", CHOOSE_KERNELS);
    };
    room.pictures -= encoded.len();
    html!("<img alt=\"Accesses to each buffer, by address and time\" src=\"data:image/png;base64,{}\">", encoded)
}

fn buffers(heat: &HeatTable, bytes: usize) -> Html {
    let mut lines = String::new();
    text::heatmap::buffers(&mut lines, heat);
    // Accesses outside every allocation are listed last, and matter most.
    let (plain, strays): (Vec<_>, Vec<_>) = lines.lines().map(str::trim).partition(|line| line.starts_with("buffer "));
    let items = strays
        .iter()
        .map(|line| html!("<li class=global>{}", line))
        .chain(plain.iter().map(|line| html!("<li>{}", line)));
    match Html::fitting(bytes, items) {
        (items, 0) => items,
        (items, shown) => {
            html!("<ul>{}</ul>{}", items, left_out(plain.len() + strays.len() - shown, "line", CHOOSE_KERNELS))
        }
    }
}

fn blocks(entry: &Entry, blocks: &BlockTable, bytes: usize) -> Html {
    let kernel = &entry.kernel.kernel;
    let mut rows: Vec<_> = blocks.shares().collect();
    rows.sort_by_key(|(row, _)| Reverse(row.duration()));
    let row = |&(row, share): &(&BlockRow, f64)| {
        let source = kernel.sources.line(&row.site.location.file, row.site.location.line).unwrap_or_default();
        let durations =
            row.executions.durations.five_figures().map(|it| html!("<td class=n>{}", it.map_or("–".into(), grouped)));
        html!(
            "<tr>{}<td>{} <code>{}</code><td class=n>{}{}<td class=n>{}",
            bar(percent(share), share, "time"),
            text::blocks::lines(row),
            clipped(source.trim(), 60),
            grouped(row.executions.count),
            durations.into_iter().collect::<Html>(),
            percent(blocks.branchiness([row])),
        )
    };
    match Html::fitting(bytes, rows.iter().map(row)) {
        (nothing, 0) => nothing,
        (cells, shown) => html!(
            "<p class=faint>Durations are {} for one wave's pass through the block.</p>{}{}",
            text::blocks::tick_name(kernel.gpu.clock),
            table(&[">Share", "Block", ">Count", ">Min", ">p50", ">p90", ">p99", ">Max", ">Idle lanes"], cells),
            left_out(rows.len() - shown, "block", CHOOSE_KERNELS),
        ),
    }
}
