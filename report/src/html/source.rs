//! A kernel's source, each line coloured by its waste or its time.

use std::collections::{BTreeMap, BTreeSet};

use omniprobe_analyzers::model::Figures;

use super::markup::{Html, clipped, grouped, html, left_out, share};
use super::{CHOOSE_KERNELS, Entry};
use crate::text::percent;

const CONTEXT: u32 = 4;
const LINE_CHARS: usize = 200;

/// A file and a line.
type Line<'a> = (&'a str, u32);

#[derive(Clone, Copy, Default)]
struct Heat {
    figures: Figures,
    ticks: u64,
}

pub(super) fn annotated(entry: &Entry, bytes: usize) -> Html {
    let (heat, sources) = (heat(entry), &entry.kernel.kernel.sources);
    let mut hottest: Vec<_> = heat.iter().filter(|((file, line), _)| sources.line(file, *line).is_some()).collect();
    hottest.sort_by(|first, second| warmth(entry, second.1).total_cmp(&warmth(entry, first.1)));

    let mut seen = BTreeSet::new();
    let files: Vec<_> = hottest.iter().map(|(line, _)| line.0).filter(|file| seen.insert(*file)).collect();

    let (mut rows, mut room, mut omitted) = (BTreeMap::<Line, Html>::new(), bytes, 0);
    for (&(file, line), _) in hottest {
        let near = line.saturating_sub(CONTEXT)..=line.saturating_add(CONTEXT);
        let new = near.filter(|&line| !rows.contains_key(&(file, line)));
        let new = new.filter_map(|line| {
            Some(((file, line), row(entry, line, sources.line(file, line)?, heat.get(&(file, line)))))
        });
        let new: Vec<_> = new.collect();
        match room.checked_sub(new.iter().map(|(_, row)| row.len()).sum()) {
            Some(left) => {
                room = left;
                rows.extend(new);
            }
            None => omitted += usize::from(!rows.contains_key(&(file, line))),
        }
    }

    let mut out = Html::default();
    for file in files.into_iter().filter(|file| rows.keys().any(|line| line.0 == *file)) {
        let (mut body, mut next) = (Html::default(), None);
        for (&(_, line), row) in rows.range((file, 0)..=(file, u32::MAX)) {
            let is_after_gap = next.replace(line.saturating_add(1)).is_some_and(|next| next != line);
            body +=
                html!("{}{}", if is_after_gap { html!("<tr class=gap><td colspan=6>") } else { Html::default() }, *row);
        }
        let time = if entry.ticks > 0 { html!("<th>Time") } else { Html::default() };
        let memory = if entry.total.executions > 0 {
            html!("<th>Accesses<th>Excess lines<th>Conflicts")
        } else {
            Html::default()
        };
        out += html!(
            "<div class=scroll><table class=source><thead><tr>{}{}<th><th>{}<tbody>{}</table></div>",
            memory,
            time,
            file,
            body
        );
    }
    out += left_out(omitted, "cooler line", CHOOSE_KERNELS);
    out
}

/// An inlined site also counts for the lines that call it, and a block for its first line.
fn heat<'a>(entry: &Entry<'a>) -> BTreeMap<Line<'a>, Heat> {
    let mut heat: BTreeMap<Line, Heat> = BTreeMap::new();
    let lines = |site: &'a omniprobe_transport::Site| -> BTreeSet<Line> {
        site.inlined_at.iter().chain([&site.location]).map(|place| (place.file.as_str(), place.line)).collect()
    };
    for row in entry.kernel.memory.iter().flat_map(|table| &table.rows) {
        lines(&row.site).into_iter().for_each(|line| heat.entry(line).or_default().figures += row.figures);
    }
    for row in entry.kernel.blocks.iter().flat_map(|table| &table.rows) {
        for line in lines(&row.site) {
            let ticks = &mut heat.entry(line).or_default().ticks;
            *ticks = ticks.saturating_add(row.duration());
        }
    }
    heat
}

/// From 0 to 1: the line's share of the kernel's waste, or half its share of the time.
fn warmth(entry: &Entry, heat: &Heat) -> f64 {
    share(heat.figures.waste(), entry.total.waste()).max(share(heat.ticks, entry.ticks) / 2.0)
}

fn row(entry: &Entry, line: u32, text: &str, heat: Option<&Heat>) -> Html {
    let Heat { figures, ticks } = heat.copied().unwrap_or_default();
    let cell = |figure: u64| html!("<td>{}", if figure > 0 { grouped(figure) } else { String::new() });
    let mut cells = Html::default();
    if entry.total.executions > 0 {
        cells = [figures.executions, figures.excess_lines(), figures.bank_conflicts].into_iter().map(cell).collect();
    }
    if entry.ticks > 0 {
        cells += html!("<td>{}", if ticks > 0 { percent(share(ticks, entry.ticks)) } else { String::new() });
    }
    let class = match (figures.excess_lines(), figures.bank_conflicts) {
        (0, 0) => "time",
        (excess, conflicts) if conflicts > excess => "lds",
        _ => "global",
    };
    let style = heat.map(|heat| warmth(entry, heat)).filter(|&warmth| warmth > 0.0);
    let style = style.map(|warmth| html!(" class={} style=\"--heat:{}%\"", class, (8.0 + 30.0 * warmth).round()));
    html!("<tr{}>{}<td>{}<td>{}", style.unwrap_or_default(), cells, line, clipped(text, LINE_CHARS))
}
