//! A kernel's source or machine code, with the analyzers' figures beside it, and a switch for the figure that colours
//! its lines.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};
use omniprobe_analyzers::section::{SiteMeasure, Tone};
use omniprobe_analyzers::words::{Terms, grouped, percent};

use super::entry::Entry;
use super::listing::{Line, Listing};
use super::markup::{class, clipped, out_of_room, share, titled};
use crate::format::run::Run;

/// Lines that are shown above and below each line that has figures.
const CONTEXT: u32 = 4;
/// A block that reaches further than this has lines from elsewhere in it, and only its first one is coloured.
const BLOCK_LINES: u32 = 30;
const LINE_CHARS: usize = 200;

/// One column's figure for one line.
#[derive(Clone, Copy, Default)]
struct Figure {
    /// Of the sites that start on the line.
    own: u64,
    /// Of the largest block that starts above it and goes on through it. Which of a block's lines took its time is not
    /// known, so all have its colour.
    continued: u64,
}

impl Figure {
    fn heat(self) -> u64 {
        self.own.max(self.continued)
    }
}

/// The figures of one kernel's lines.
struct Annotations<'a> {
    columns: Vec<SiteMeasure<'a>>,
    /// The kernel's sum of each column.
    totals: Vec<u64>,
    /// A figure for each column. An inlined site also counts for the lines that call it.
    lines: BTreeMap<Line<'a>, Vec<Figure>>,
    terms: Terms,
}

pub(super) fn annotated(run: &Run, entry: &Entry, bytes: usize) -> Markup {
    let kernel = entry.kernel;
    let columns = run.summaries.iter().flat_map(|it| it.site_measures(kernel)).collect();
    let listing = Listing::new(kernel.kernel);
    let annotations = Annotations::new(columns, &listing, Terms::of(kernel.kernel));
    let mut hottest: Vec<_> = annotations.lines.iter().filter(|(line, _)| listing.text(**line).is_some()).collect();
    hottest.sort_by(|(_, first), (_, second)| annotations.warmth(second).total_cmp(&annotations.warmth(first)));

    let (mut rows, mut room, mut omitted) = (BTreeMap::<Line, Markup>::new(), bytes, 0);
    let mut files = Vec::new();
    for (&(file, line), _) in hottest {
        if !files.contains(&file) {
            files.push(file);
        }
        let near = (line.saturating_sub(CONTEXT)..=line.saturating_add(CONTEXT)).map(|line| (file, line));
        let new = near.filter(|line| !rows.contains_key(line));
        let new: Vec<_> = new
            .filter_map(|line| Some((line, annotations.row(line, &listing.margin(line), listing.text(line)?))))
            .collect();
        match room.checked_sub(new.iter().map(|(_, row)| row.0.len()).sum()) {
            Some(left) => {
                room = left;
                rows.extend(new);
            }
            None => omitted += usize::from(!rows.contains_key(&(file, line))),
        }
    }
    let tables = html! {
        @if !rows.is_empty() {
            div.sources {
                (annotations.switch(&entry.id()))
                @for file in files {
                    @let rows = rows.range((file, 0)..=(file, u32::MAX)).map(|(&(_, line), row)| (line, row));
                    @let rows: Vec<_> = rows.collect();
                    @if !rows.is_empty() { (annotations.table(&listing.heading(file), &rows)) }
                }
            }
        }
        (out_of_room(omitted, "cooler line"))
    };
    titled(listing.title, tables)
}

impl<'a> Annotations<'a> {
    fn new(columns: Vec<SiteMeasure<'a>>, listing: &Listing<'a>, terms: Terms) -> Self {
        let (mut totals, mut lines) = (vec![0u64; columns.len()], BTreeMap::new());
        let blank = || vec![Figure::default(); columns.len()];
        for (index, column) in columns.iter().enumerate() {
            for &(site, value) in &column.values {
                totals[index] = totals[index].saturating_add(value);
                let places = site.inlined_at.iter().chain([&site.location]);
                for line in places.map(|place| listing.line_of(place)).collect::<BTreeSet<_>>() {
                    let figure = &mut lines.entry(line).or_insert_with(blank)[index];
                    figure.own = figure.own.saturating_add(value);
                }
                let (file, first) = listing.line_of(&site.location);
                let last = site.block().map_or(0, |block| match site.location.line {
                    0 => first.saturating_add(block.instructions.values().sum::<u32>().saturating_sub(1).min(CONTEXT)),
                    _ => block.end_line,
                });
                for line in (first..=last).skip(1).take_while(|_| last - first <= BLOCK_LINES) {
                    let figure = &mut lines.entry((file, line)).or_insert_with(blank)[index];
                    figure.continued = figure.continued.max(value);
                }
            }
        }
        Self { columns, totals, lines, terms }
    }

    /// The indices of the columns that can colour the lines.
    fn colours(&self) -> impl Iterator<Item = (usize, Tone)> {
        let toned = self.columns.iter().enumerate().filter_map(|(index, column)| Some((index, column.tone?)));
        toned.filter(|&(index, _)| self.totals[index] > 0)
    }

    /// From 0 to 1: the largest of the line's shares.
    fn warmth(&self, figures: &[Figure]) -> f64 {
        self.colours().map(|(index, _)| share(figures[index].heat(), self.totals[index])).fold(0.0, f64::max)
    }

    /// A choice among the colours, and the key to the chosen one, which the script fills in.
    fn switch(&self, id: &str) -> Markup {
        html! {
            @if self.colours().next().is_some() {
                div.switch role="radiogroup" aria-label="Colour the source by" {
                    span.faint { "Colour by" }
                    @for (number, (index, tone)) in self.colours().enumerate() {
                        label {
                            input type="radio" name=(id) value=(number) data-tone=(class(tone)) checked[number == 0];
                            " " (self.terms.say(self.columns[index].heading))
                        }
                    }
                    span.legend { "0" i {} "100% of the kernel's " span {} }
                }
            }
        }
    }

    fn row(&self, line: Line, margin: &str, text: &str) -> Markup {
        let figures = self.lines.get(&line).cloned().unwrap_or_else(|| vec![Figure::default(); self.columns.len()]);
        let percent_of =
            |(index, _): (usize, _)| (share(figures[index].heat(), self.totals[index]) * 100.0).ceil().to_string();
        let heat = (self.warmth(&figures) > 0.0).then(|| self.colours().map(percent_of).collect::<Vec<_>>().join(","));
        let cell = |index: usize| match (figures[index], self.columns[index].tone) {
            (Figure { own: 0, continued: 0 }, _) => String::new(),
            (Figure { own: 0, .. }, _) => "⋮".into(),
            (Figure { own, .. }, Some(Tone::Time)) => percent(share(own, self.totals[index])),
            (Figure { own, .. }, _) => grouped(own),
        };
        html! {
            tr data-heat=[heat] {
                @for index in 0..figures.len() { td { (cell(index)) } }
                td { (margin) }
                td { (clipped(text, LINE_CHARS)) }
            }
        }
    }

    /// `rows` are in the order of their line numbers. A gap between two numbers gets a row of its own.
    fn table(&self, heading: &str, rows: &[(u32, &Markup)]) -> Markup {
        html! {
            div.scroll {
                table.source {
                    thead { tr { @for column in &self.columns { th { (self.terms.say(column.heading)) } } th {} th { (heading) } } }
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
