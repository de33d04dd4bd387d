//! BasicBlockAnalysis of a whole run: each kernel's blocks, and each process's time by block and by compute unit.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use omniprobe_events::Dispatch;

use super::table::{BlockRow, BlockTable, UnitId};
use crate::section::{
    Bar, Cell, Chart, Drawing, Heading, Measure, Note, Part, Picture, Section, Sections, SiteMeasure, Subject,
    Summarize, Table, Tone,
};
use crate::words::{Terms, compact, count, percent, process_name, tick_name};

/// Blocks that a picture shows.
const MAX_BARS: usize = 24;

/// A kernel that ran at least one block.
type Timed<'a> = (&'a Subject<'a>, &'a BlockTable);

/// BasicBlockAnalysis's tables, summed for each kernel.
#[derive(Debug, Default)]
pub struct BlockSummary {
    kernels: BTreeMap<usize, BlockTable>,
    has_time: bool,
}

impl BlockSummary {
    /// The sum of a kernel's tables, unless it had no probes for blocks.
    pub fn table(&self, kernel: &Subject) -> Option<&BlockTable> {
        self.kernels.get(&kernel.index)
    }

    fn filled_table(&self, kernel: &Subject) -> Option<&BlockTable> {
        self.table(kernel).filter(|table| !table.rows.is_empty())
    }
}

impl Summarize for BlockSummary {
    type Table = BlockTable;

    fn add(&mut self, kernel: usize, _: &Dispatch, table: &BlockTable) {
        self.has_time = self.has_time || table.duration() > 0;
        self.kernels.entry(kernel).or_default().absorb(table);
    }
}

impl Sections for BlockSummary {
    fn measures(&self, kernel: &Subject) -> Vec<Measure> {
        let table = self.table(kernel).filter(|_| self.has_time);
        Vec::from_iter(table.map(|table| Measure::new("Time in blocks", Some(Tone::Time), table.duration())))
    }

    fn site_measures<'a>(&'a self, kernel: &'a Subject) -> Vec<SiteMeasure<'a>> {
        let Some(table) = self.table(kernel).filter(|table| table.duration() > 0) else { return Vec::new() };
        let ticks = table.rows.iter().map(|row| (&*row.site, row.duration())).collect();
        vec![SiteMeasure::new("Time", Some(Tone::Time), ticks)]
    }

    fn sections<'a>(&'a self, kernel: &'a Subject) -> Vec<Section<'a>> {
        let Some(table) = self.filled_table(kernel) else { return Vec::new() };
        let cells = |(row, share): (&BlockRow, f64)| {
            let code = kernel.kernel.sources.code(&row.site.location).unwrap_or_default().trim().into();
            let mut cells = vec![Cell::TimeShare(share), Cell::Source { place: row.lines(), code }];
            cells.push(Cell::Count(row.executions.count));
            cells.extend(row.executions.durations.five_figures().map(|ticks| ticks.map_or(Cell::Missing, Cell::Count)));
            cells.push(Cell::Figure(percent(table.branchiness([row]))));
            cells
        };
        let mut headings = vec![Heading::number("Share"), Heading::text("Block")];
        headings.extend(["Count", "Min", "p50", "p90", "p99", "Max", "Idle lanes"].map(Heading::number));
        let (unit, wave) = (tick_name(kernel.kernel.gpu.clock), Terms::of(kernel.kernel).wave);
        let parts = vec![
            Part::Remark(format!("Durations are {unit} for one {wave}'s pass through the block.")),
            Part::Table(Table::new("block", headings, table.hottest().into_iter().map(cells).collect())),
        ];
        vec![Section::new("Time in blocks", parts)]
    }

    fn draws(&self) -> bool {
        true
    }

    fn pictures<'a>(&'a self, kernels: &'a [Subject]) -> Vec<Picture<'a>> {
        let timed: Vec<Timed> = kernels.iter().filter_map(|it| Some((it, self.filled_table(it)?))).collect();
        if timed.is_empty() {
            let title = "BasicBlockAnalysis has nothing to show: no blocks were recorded";
            return vec![Picture::new(vec![Drawing::Title(title.into())])];
        }
        timed.chunk_by(|(first, _), (second, _)| first.process == second.process).map(process_picture).collect()
    }

    fn notes(&self, _: &[Subject]) -> Vec<Note> {
        const FROM_ENTRY_TO_ENTRY: &str =
            "block durations run from entry to entry: they include the probe's time, and a wave's last block has none";
        let applies = self.kernels.values().any(|table| table.includes_probe_time);
        Vec::from_iter(applies.then(|| Note::new(FROM_ENTRY_TO_ENTRY)))
    }
}

fn process_picture(kernels: &[Timed]) -> Picture<'static> {
    let (first, _) = kernels[0];
    let subject = match kernels.len() {
        1 => [std::slice::from_ref(&first.short_name), &first.notes[..]].concat().join("; "),
        several => format!("{several} kernels in {}", process_name(first.process)),
    };
    let unit = tick_name(first.kernel.gpu.clock);
    let mut drawings = vec![Drawing::Title(format!("Time per basic block of {subject}"))];
    add_blocks(&mut drawings, kernels, unit);
    add_units(&mut drawings, kernels, unit);
    Picture { name: format!("pid{}", first.process.pid), ..Picture::new(drawings) }
}

fn add_blocks(drawings: &mut Vec<Drawing>, kernels: &[Timed], unit: &str) {
    let mut rows = Vec::new();
    for &(kernel, table) in kernels {
        rows.extend(table.rows.iter().map(|row| (kernel, table, row)));
    }
    rows.sort_by_key(|(.., row)| Reverse(row.duration()));
    let total: f64 = rows.iter().map(|(.., row)| row.duration() as f64).sum();
    let mut bars = Vec::new();
    for &(kernel, table, row) in rows.iter().take(MAX_BARS) {
        let mut label = format!("block {}, {}", row.block().index, row.lines());
        if kernels.len() > 1 {
            label += &format!(" in {}", kernel.short_name.trim_start_matches("void "));
        }
        let (share, idle) = (percent(row.duration() as f64 / total.max(1.0)), percent(table.branchiness([row])));
        let remark = format!("{share:>5}, {} runs, {idle} lanes idle", compact(row.executions.count));
        bars.push(Bar { label, value: row.duration(), remark });
    }
    let wave = Terms::of(kernels[0].0.kernel).wave;
    drawings.push(Drawing::Bars(Chart::new(bars, format!("{unit}, summed over {wave}s"))));
    if rows.len() > MAX_BARS {
        let others = count((rows.len() - MAX_BARS) as u64, "block");
        drawings.push(Drawing::Remark(Note::new(format!("{others} with less time are not shown"))));
    }
}

fn add_units(drawings: &mut Vec<Drawing>, kernels: &[Timed], unit: &str) {
    let mut units: BTreeMap<UnitId, u64> = BTreeMap::new();
    for (&id, more) in kernels.iter().flat_map(|(_, table)| &table.units) {
        let ticks = units.entry(id).or_default();
        *ticks = ticks.saturating_add(more.ticks);
    }
    let terms = Terms::of(kernels[0].0.kernel);
    drawings.push(Drawing::Title(format!("Time on each of {}", count(units.len() as u64, terms.unit))));
    let is_amd = terms == Terms::AMD;
    let bar = |(id, ticks): (UnitId, u64)| match is_amd {
        true => Bar::new(format!("{}.{}.{}", id.xcc, id.shader_engine, id.compute_unit), ticks),
        false => Bar::new(id.compute_unit.to_string(), ticks),
    };
    let labels = if is_amd { "XCC.shader engine.compute unit" } else { terms.unit };
    let chart = Chart::new(units.into_iter().map(bar).collect(), unit);
    drawings.push(Drawing::Columns(Chart { labels: labels.into(), ..chart }));
}
