//! A kernel's source, with the analyzers' figures beside it, and each line coloured by its waste or its time.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};
use omniprobe_analyzers::section::{SiteMeasure, Subject, Tone};
use omniprobe_analyzers::words::{grouped, percent};

use super::markup::{class, clipped, out_of_room, share};
use crate::format::run::Run;

/// Lines that are shown above and below each line that has figures.
const CONTEXT: u32 = 4;
const LINE_CHARS: usize = 200;

/// A file and a line.
type Line<'a> = (&'a str, u32);

/// The figures of one kernel's lines.
struct Annotations<'a> {
    columns: Vec<SiteMeasure<'a>>,
    /// The kernel's sum of each column.
    totals: Vec<u64>,
    /// A figure for each column. An inlined site also counts for the lines that call it.
    lines: BTreeMap<Line<'a>, Vec<u64>>,
}

pub(super) fn annotated(run: &Run, kernel: &Subject, bytes: usize) -> Markup {
    let annotations = Annotations::new(run.summaries.iter().flat_map(|it| it.site_measures(kernel)).collect());
    let source = |(file, line): Line| kernel.kernel.sources.line(file, line);
    let mut hottest: Vec<_> = annotations.lines.iter().filter(|(line, _)| source(**line).is_some()).collect();
    hottest.sort_by(|(_, first), (_, second)| annotations.warmth(second).total_cmp(&annotations.warmth(first)));

    let (mut rows, mut room, mut omitted) = (BTreeMap::<Line, Markup>::new(), bytes, 0);
    let mut files = Vec::new();
    for (&(file, line), _) in hottest {
        if !files.contains(&file) {
            files.push(file);
        }
        let near = (line.saturating_sub(CONTEXT)..=line.saturating_add(CONTEXT)).map(|line| (file, line));
        let new = near.filter(|line| !rows.contains_key(line));
        let new: Vec<_> = new.filter_map(|line| Some((line, annotations.row(line, source(line)?)))).collect();
        match room.checked_sub(new.iter().map(|(_, row)| row.0.len()).sum()) {
            Some(left) => {
                room = left;
                rows.extend(new);
            }
            None => omitted += usize::from(!rows.contains_key(&(file, line))),
        }
    }
    html! {
        @for file in files {
            @let rows: Vec<_> = rows.range((file, 0)..=(file, u32::MAX)).map(|(&(_, line), row)| (line, row)).collect();
            @if !rows.is_empty() { (annotations.table(file, &rows)) }
        }
        (out_of_room(omitted, "cooler line"))
    }
}

impl<'a> Annotations<'a> {
    fn new(columns: Vec<SiteMeasure<'a>>) -> Self {
        let (mut totals, mut lines) = (vec![0u64; columns.len()], BTreeMap::new());
        for (index, column) in columns.iter().enumerate() {
            for &(site, value) in &column.values {
                totals[index] = totals[index].saturating_add(value);
                let places = site.inlined_at.iter().chain([&site.location]);
                for line in places.map(|place| (place.file.as_str(), place.line)).collect::<BTreeSet<_>>() {
                    let figures = lines.entry(line).or_insert_with(|| vec![0u64; columns.len()]);
                    figures[index] = figures[index].saturating_add(value);
                }
            }
        }
        Self { columns, totals, lines }
    }

    /// The figures of the columns that have a tone.
    fn toned(&self, figures: &[u64]) -> impl Iterator<Item = (Tone, u64)> {
        self.columns.iter().zip(figures).filter_map(|(column, &figure)| Some((column.tone?, figure)))
    }

    /// From 0 to 1: the line's share of the kernel's waste, or half its share of the time.
    fn warmth(&self, figures: &[u64]) -> f64 {
        let share_of = |has_tone: fn(Tone) -> bool| {
            let sum =
                |figures| self.toned(figures).filter(|it| has_tone(it.0)).fold(0, |sum, it| it.1.saturating_add(sum));
            share(sum(figures), sum(&self.totals))
        };
        share_of(Tone::is_waste).max(share_of(|tone| tone == Tone::Time) / 2.0)
    }

    /// The tone of the line's largest waste, or that of time if it wastes nothing.
    fn tone(&self, figures: &[u64]) -> Tone {
        let wastes = self.toned(figures).filter(|&(tone, figure)| tone.is_waste() && figure > 0);
        wastes.min_by_key(|&(_, figure)| std::cmp::Reverse(figure)).map_or(Tone::Time, |(tone, _)| tone)
    }

    fn row(&self, line: Line, text: &str) -> Markup {
        let figures = self.lines.get(&line).cloned().unwrap_or_else(|| vec![0; self.columns.len()]);
        let warmth = Some(self.warmth(&figures)).filter(|&warmth| warmth > 0.0);
        let style = warmth.map(|warmth| format!("--heat:{}%", (8.0 + 30.0 * warmth).round()));
        let cell = |index: usize| match (figures[index], self.columns[index].tone) {
            (0, _) => String::new(),
            (time, Some(Tone::Time)) => percent(share(time, self.totals[index])),
            (figure, _) => grouped(figure),
        };
        html! {
            tr class=[warmth.map(|_| class(self.tone(&figures)))] style=[style] {
                @for index in 0..figures.len() { td { (cell(index)) } }
                td { (line.1) }
                td { (clipped(text, LINE_CHARS)) }
            }
        }
    }

    /// `rows` are in the order of their line numbers. A gap between two numbers gets a row of its own.
    fn table(&self, file: &str, rows: &[(u32, &Markup)]) -> Markup {
        html! {
            div.scroll {
                table.source {
                    thead { tr { @for column in &self.columns { th { (column.heading) } } th {} th { (file) } } }
                    tbody {
                        @for (index, run) in rows.chunk_by(|above, below| above.0 + 1 == below.0).enumerate() {
                            @if index > 0 { tr.gap { td colspan=(self.columns.len().max(4) + 2) {} } }
                            @for (_, row) in run { (row) }
                        }
                    }
                }
            }
        }
    }
}
