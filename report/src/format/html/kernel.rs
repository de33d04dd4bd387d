//! One kernel's part of the page: its findings, its source, and each analyzer's sections.

use maud::{Markup, html};
use omniprobe_analyzers::section::{Cell, Note, Part, Section, Table, Tone};
use omniprobe_analyzers::words::{Terms, count, grouped, percent};

use super::entry::Entry;
use super::markup::{bar, clipped, fitting, left_out, out_of_room, prose, table, tiles, titled};
use super::{finding, picture, source};
use crate::flags;
use crate::format::origin;
use crate::format::run::Run;

const NAME_CHARS: usize = 1000;
const CELL_CHARS: usize = 200;
const CODE_CHARS: usize = 60;
const ORIGINS: usize = 4;

/// The bytes that are left for the kernels that are left.
pub(super) struct Room {
    pub text: usize,
    pub pictures: usize,
    pub kernels: usize,
}

/// Findings may take half of the kernel's share of the text, a table a sixth and a list a tenth. The source gets the rest.
pub(super) fn section(run: &Run, entry: &Entry, room: &mut Room) -> Markup {
    let (kernel, bytes) = (entry.kernel, room.text / room.kernels);
    let head = html! {
        h1 { (entry.name) }
        p.faint { (facts(entry).join(" · ")) }
        @for line in origin::lines(run.launches, kernel.kernel, ORIGINS) { p.faint { (prose(&clipped(&line, NAME_CHARS))) } }
        @if entry.name != kernel.kernel.name {
            details { summary { "Whole name" } p { code { (clipped(&kernel.kernel.name, NAME_CHARS)) } } }
        }
        @if run.has_losses { p.warning { "This run is incomplete. " a href="#overview" { "The overview" } " says why." } }
        (tiles(run, std::slice::from_ref(kernel)))
        (titled("Findings", finding::all(run, entry, bytes / 2)))
    };
    let (sections, mut picture_bytes) = (run.summaries.iter().flat_map(|summary| summary.sections(kernel)), 0);
    let sections = html! { @for section in sections { (parts(&section, bytes, room, &mut picture_bytes)) } };
    let text_bytes = head.0.len() + sections.0.len().saturating_sub(picture_bytes);
    let source = source::annotated(run, entry, bytes.saturating_sub(text_bytes));

    room.text = room.text.saturating_sub(text_bytes + source.0.len());
    room.kernels -= 1;
    html! { section id=(entry.id()) { (head) (source) (sections) } }
}

fn facts(Entry { kernel, notes, .. }: &Entry) -> Vec<String> {
    let terms = Terms::of(kernel.kernel);
    let size = |[x, y, z]: [u32; 3]| format!("{x}×{y}×{z}");
    let mut facts = vec![kernel.kernel.gpu.architecture.clone(), count(kernel.dispatches, "dispatch")];
    if kernel.grid != [0; 3] {
        facts.push(format!("{} {}s of {}", size(kernel.grid), terms.workgroup, size(kernel.workgroup_size)));
    }
    facts
        .extend((kernel.lds_bytes > 0).then(|| format!("{} bytes of {}", grouped(kernel.lds_bytes.into()), terms.lds)));
    facts.push(notes.clone());
    facts.retain(|fact| !fact.is_empty());
    facts
}

/// Adds the size of the section's pictures to `picture_bytes`, since they have a budget of their own.
fn parts(section: &Section, bytes: usize, room: &mut Room, picture_bytes: &mut usize) -> Markup {
    let mut part = |part: &Part| match part {
        Part::Remark(remark) => html! { p.faint { (prose(remark)) } },
        Part::Table(table) => rows(table, bytes / 6),
        Part::Notes(notes) => list(notes, bytes / 10),
        Part::Picture(picture) => {
            let image = picture::inline(picture, &mut room.pictures);
            *picture_bytes += image.0.len();
            image
        }
        _ => html! {},
    };
    titled(&section.title, html! { @for each in &section.parts { (part(each)) } })
}

/// Warnings come first, so that they are the last to be left out.
fn list(notes: &[Note], bytes: usize) -> Markup {
    let (warnings, others): (Vec<_>, Vec<_>) = notes.iter().partition(|note| note.is_warning);
    let item =
        |note: &Note| html! { li class=[note.is_warning.then_some("global")] { (prose(&flags::with_hint(note))) } };
    let (items, shown) = fitting(bytes, warnings.into_iter().chain(others).map(item));
    html! { @if shown > 0 { ul { (items) } (out_of_room(notes.len() - shown, "line")) } }
}

fn rows(content: &Table, bytes: usize) -> Markup {
    let row = |cells: &Vec<Cell>| html! { tr { @for each in cells { (cell(each)) } } };
    let (rows, shown) = fitting(bytes, content.rows.iter().map(row));
    html! {
        (table(&content.headings, rows))
        (out_of_room(content.rows.len() - shown, content.noun))
        (left_out(content.omitted, &format!("further {}", content.noun), "CSV and Parquet have them all"))
    }
}

fn cell(cell: &Cell) -> Markup {
    match cell {
        Cell::Text(text) => html! { td { (clipped(text, CELL_CHARS)) } },
        Cell::Count(number) => html! { td.n { (grouped(*number)) } },
        Cell::Figure(figure) => html! { td.n { (figure) } },
        Cell::TimeShare(share) => bar(percent(*share), *share, Tone::Time),
        Cell::Source { place, code } => html! { td { (place) " " code { (clipped(code, CODE_CHARS)) } } },
        _ => html! { td.n { "–" } },
    }
}
