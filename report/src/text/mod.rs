//! Reports for the eye. They keep AMD's headings and sentences, which scripts look for.

pub(crate) mod blocks;
pub(crate) mod findings;
mod grid;
pub(crate) mod heatmap;
pub(crate) mod memory;
mod names;
mod page;
pub(crate) mod variants;

use omniprobe_transport::text::printable;
use omniprobe_transport::{AccessKind, Kernel, Location, Process, Space};

pub(crate) use self::grid::Grid;
pub(crate) use self::names::short_name;
pub(crate) use self::page::Page;
use crate::label::Label;

/// Adds a formatted line to a `String`.
macro_rules! say {
    ($out:expr, $($format:tt)*) => {{
        $out.push_str(&format!($($format)*));
        $out.push('\n');
    }};
}
pub(crate) use say;

/// `1 dispatch`, `2 dispatches`.
pub(crate) fn count(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") || noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

/// A share from 0 to 1. Only none and all read as 0% and 100%.
pub(crate) fn percent(share: f64) -> String {
    match share * 100.0 {
        part if part > 0.0 && part < 1.0 => "<1%".into(),
        part if part > 99.0 && part < 100.0 => ">99%".into(),
        part => format!("{part:.0}%"),
    }
}

pub(crate) fn process_name(process: &Process) -> String {
    let rank = process.rank.map(|rank| format!(", rank {rank}")).unwrap_or_default();
    printable(&format!("process {} on {}{rank}", process.pid, process.host)).into()
}

/// The kernel, the dispatch, and whatever else tells it from others.
pub(crate) fn dispatch_title(label: &Label) -> String {
    let mut parts = vec![short_name(&label.kernel.display_name()), format!("dispatch {}", label.dispatch.id)];
    parts.extend(dispatch_notes(label));
    parts.join(", ")
}

pub(crate) fn dispatch_notes(label: &Label) -> Vec<String> {
    let process = label.later_process.then(|| process_name(&label.dispatch.process));
    let notes =
        label.kernel.variant.clone().into_iter().chain(process).chain(label.gaps.iter().map(ToString::to_string));
    notes.map(|note| printable(&note).into()).collect()
}

pub(crate) fn file_name(location: &Location) -> &str {
    if location.file.is_empty() { "<unknown source file>" } else { &location.file }
}

/// Such as `LDS read of 4 bytes`.
pub(crate) fn access_name(space: Space, kind: AccessKind, bytes: u32) -> String {
    let space = if space == Space::Lds { "LDS" } else { "global" };
    format!("{space} {} of {}", omniprobe_analyzers::kind_name(kind), count(bytes.into(), "byte"))
}

/// `FILE:LINE:COLUMN`.
pub(crate) fn place(location: &Location) -> String {
    format!("{}:{}:{}", printable(file_name(location)), location.line, location.column)
}

/// The source line with tabs as 8 spaces, and a line with a caret under the column.
pub(crate) fn excerpt(kernel: &Kernel, location: &Location) -> Option<(String, String)> {
    let line = kernel.sources.line(&location.file, location.line)?;
    let shown = |text: &str| printable(text).replace('\t', "        ");
    // Columns count bytes.
    let before = &line[..line.floor_char_boundary((location.column as usize).saturating_sub(1))];
    Some((shown(line), " ".repeat(shown(before).chars().count()) + "^"))
}
