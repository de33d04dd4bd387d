//! How `capture`, `replay` and `tune` speak of a capture and of times.

use omniprobe_capture::{Capture, Description, Extent};
use omniprobe_codeobj::base_name;
use omniprobe_transport::text::printable;
use serde_json::{Value, json};

use super::sources::{copy_of, spelled};

/// Template names can fill screens.
pub fn kernel(description: &Description) -> String {
    let variant = description.variant.as_ref().map(|variant| format!(" [{variant}]")).unwrap_or_default();
    let name = base_name(&description.name);
    format!("{name:.120}{}{variant}", if name.chars().count() > 120 { "..." } else { "" })
}

pub fn extent(description: &Description) -> &'static str {
    match description.extent {
        Extent::Reachable => "the whole allocations that it can reach",
        Extent::All => "all the program's allocations",
        _ => "the pages that it touched",
    }
}

/// Such as `gemm: dispatch 3 on gfx942, 8 x 8 workgroups of 16 x 16 threads`.
pub fn heading(description: &Description) -> String {
    let Description { dispatch, architecture, launch, .. } = description;
    let shape = |sizes: [u64; 3]| {
        let axes = sizes.iter().rposition(|&size| size != 1).unwrap_or(0) + 1;
        Vec::from_iter(sizes[..axes].iter().map(u64::to_string)).join(" x ")
    };
    let (grid, block) = (shape(launch.workgroups()), shape(launch.workgroup_size.map(u64::from)));
    let (name, plural) = (kernel(description), if grid == "1" { "" } else { "s" });
    format!("{name}: dispatch {dispatch} on {architecture}, {grid} workgroup{plural} of {block} threads")
}

pub fn bytes(count: u64) -> String {
    scaled(count as f64, 1024.0, &["bytes", "KiB", "MiB", "GiB"])
}

pub fn time(nanoseconds: f64) -> String {
    scaled(nanoseconds, 1000.0, &["ns", "us", "ms", "s"])
}

fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= step && unit + 1 < units.len() {
        (value, unit) = (value / step, unit + 1);
    }
    let decimals = if unit == 0 || value >= 100.0 { 0 } else { 1 + usize::from(value < 10.0) };
    format!("{value:.decimals$} {}", units[unit])
}

/// Lines of columns, of which the first `left` are set to the left and the others to the right.
pub fn table(rows: &[Vec<String>], left: usize) -> Vec<String> {
    let rows = Vec::from_iter(rows.iter().map(|row| Vec::from_iter(row.iter().map(|cell| printable(cell)))));
    let width = |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max().unwrap_or(0);
    let cell = |(column, text): (usize, _)| match column < left {
        true => format!("{text:<0$}", width(column)),
        false => format!("{text:>0$}", width(column)),
    };
    rows.iter().map(|row| Vec::from_iter(row.iter().enumerate().map(cell)).join("  ").trim_end().into()).collect()
}

/// What every answer in JSON says of a capture.
pub fn json(capture: &Capture) -> Value {
    let description = &capture.description;
    json!({
        "capture": spelled(&capture.path),
        "kernel": description.name,
        "variant": description.variant,
        "dispatch": description.dispatch,
        "gpu": description.architecture,
        "grid": description.launch.workgroups(),
        "block": description.launch.workgroup_size,
        "memory": description.extent,
        "unfinished": description.unfinished,
        "sources": Vec::from_iter(description.build.sources.iter().map(|source| spelled(&copy_of(capture, source)))),
        "can_rebuild": !description.build.command.is_empty() && !description.build.sources.is_empty(),
    })
}
