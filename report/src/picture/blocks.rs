//! BasicBlockAnalysis's picture for each process: time per block, and time per compute unit.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use omniprobe_analyzers::blocks::{BlockTable, UnitId};
use omniprobe_analyzers::summary::KernelSummary;

use super::canvas::{CHAR, Canvas, FAINT, INK, LINE, MARGIN, PANEL, WIDTH, scale};
use super::{Gallery, axis};
use crate::text::blocks::{lines, tick_name};
use crate::text::{Page, count, percent, process_name, short_name};

const MAX_BLOCKS: usize = 24;
const LABEL_CHARS: usize = 64;
const BAR_LEFT: usize = MARGIN + LABEL_CHARS * CHAR + 8;
const BAR_WIDTH: usize = WIDTH - BAR_LEFT - 300;
const UNITS_LEFT: usize = 110;
const UNITS_WIDTH: usize = WIDTH - UNITS_LEFT - 2 * MARGIN;
const UNITS_HEIGHT: usize = 200;

type Kernels<'a> = [(&'a KernelSummary, &'a BlockTable)];

pub(crate) fn run(page: &Page, gallery: &mut Gallery) {
    let mut kernels: Vec<_> = page.kernels().into_iter().filter_map(|it| Some((it, it.blocks.as_ref()?))).collect();
    kernels.retain(|(_, table)| !table.rows.is_empty());
    if kernels.is_empty() {
        let mut canvas = Canvas::default();
        canvas.paragraph("BasicBlockAnalysis has nothing to show: no blocks were recorded", INK);
        return gallery(String::new(), canvas);
    }
    for kernels in kernels.chunk_by(|a, b| a.0.process == b.0.process) {
        let (first, mut canvas) = (kernels[0].0, Canvas::default());
        let subject = match kernels.len() {
            1 => [short_name(&first.kernel.name)].into_iter().chain(page.notes(first)).collect::<Vec<_>>().join("; "),
            several => format!("{several} kernels in {}", process_name(&first.process)),
        };
        canvas.paragraph(&format!("Time per basic block of {subject}"), INK);
        let unit = tick_name(first.kernel.gpu.clock);
        draw_blocks(&mut canvas, kernels, unit);
        draw_units(&mut canvas, kernels, unit);
        gallery(format!("pid{}", first.process.pid), canvas);
    }
}

fn draw_blocks(canvas: &mut Canvas, kernels: &Kernels, unit: &str) {
    let mut rows: Vec<_> =
        kernels.iter().flat_map(|&(it, table)| table.rows.iter().map(move |row| (it, table, row))).collect();
    rows.sort_by_key(|(.., row)| Reverse(row.duration()));
    let total: f64 = rows.iter().map(|(.., row)| row.duration() as f64).sum();
    let longest = rows.first().map_or(1, |(.., row)| row.duration().max(1));
    canvas.cursor += LINE / 2;
    for &(kernel, table, row) in rows.iter().take(MAX_BLOCKS) {
        let mut label = format!("block {}, {}", row.block().index, lines(row));
        if kernels.len() > 1 {
            label += &format!(" in {}", kernel.kernel.name.trim_start_matches("void "));
        }
        let (top, end) = (canvas.cursor, BAR_LEFT + axis::place(row.duration(), longest, BAR_WIDTH));
        canvas.text(MARGIN, top, &label.chars().take(LABEL_CHARS).collect::<String>(), INK);
        canvas.fill(BAR_LEFT..BAR_LEFT + BAR_WIDTH, top + 1..top + LINE - 1, PANEL);
        canvas.fill(BAR_LEFT..end, top + 1..top + LINE - 1, scale(0.3));
        let (share, idle) = (percent(row.duration() as f64 / total.max(1.0)), percent(table.branchiness([row])));
        let figures = format!("{share:>5}, {} runs, {idle} lanes idle", axis::number(row.executions.count));
        canvas.text(BAR_LEFT + BAR_WIDTH + 8, top, &figures, INK);
        canvas.cursor += LINE + 2;
    }
    for time in axis::ticks(longest, 6) {
        let x = BAR_LEFT + axis::place(time, longest, BAR_WIDTH - 1);
        canvas.fill(x..x + 1, canvas.cursor - 2..canvas.cursor + 2, INK);
        canvas.text_around(x, canvas.cursor + 3, &axis::number(time));
    }
    canvas.text_around(BAR_LEFT + BAR_WIDTH / 2, canvas.cursor + 3 + LINE, &format!("{unit}, summed over waves"));
    canvas.cursor += 3 * LINE;
    if rows.len() > MAX_BLOCKS {
        canvas.paragraph(
            &format!("{} with less time are not shown", count((rows.len() - MAX_BLOCKS) as u64, "block")),
            FAINT,
        );
    }
}

fn draw_units(canvas: &mut Canvas, kernels: &Kernels, unit: &str) {
    let mut units: BTreeMap<UnitId, u64> = BTreeMap::new();
    for (&id, more) in kernels.iter().flat_map(|(_, table)| &table.units) {
        let ticks = units.entry(id).or_default();
        *ticks = ticks.saturating_add(more.ticks);
    }
    canvas.paragraph(&format!("Time on each of {}", count(units.len() as u64, "compute unit")), INK);
    let (top, longest) = (canvas.cursor + LINE / 2, units.values().copied().max().unwrap_or(0).max(1));
    let bottom = top + UNITS_HEIGHT;
    canvas.fill(UNITS_LEFT..UNITS_LEFT + UNITS_WIDTH, top..bottom, PANEL);
    let edge = |index: usize| UNITS_LEFT + index * UNITS_WIDTH / units.len();
    for (index, (id, &ticks)) in units.iter().enumerate() {
        let (left, right) = (edge(index), edge(index + 1));
        let right = (right - (right - left).div_ceil(8)).max(left + 1);
        canvas.fill(left..right, bottom - axis::place(ticks, longest, UNITS_HEIGHT)..bottom, scale(0.55));
        if index % units.len().div_ceil(16) == 0 {
            canvas.fill((left + right) / 2..(left + right) / 2 + 1, bottom..bottom + 4, INK);
            canvas.text_around(
                (left + right) / 2,
                bottom + 5,
                &format!("{}.{}.{}", id.xcc, id.shader_engine, id.compute_unit),
            );
        }
    }
    for time in axis::ticks(longest, 5) {
        let y = bottom - 1 - axis::place(time, longest, UNITS_HEIGHT - 1);
        canvas.fill(UNITS_LEFT - 4..UNITS_LEFT, y..y + 1, INK);
        canvas.text_ending_at(UNITS_LEFT - 7, y - LINE / 2, &axis::number(time));
    }
    canvas.text_upwards(MARGIN, (top + bottom + unit.len() * CHAR) / 2, unit);
    canvas.text_around(UNITS_LEFT + UNITS_WIDTH / 2, bottom + 5 + LINE, "XCC.shader engine.compute unit");
    canvas.cursor = bottom + 3 * LINE;
}
