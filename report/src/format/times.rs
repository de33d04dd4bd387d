//! The kernels by their share of the GPU's time.

use omniprobe_analyzers::words::{count, percent, short_names};

use super::grid::Grid;
use super::launches::{KernelLaunches, Launches};
use super::origin;
use crate::flags::ONCE;

/// Kernels that the console shows.
pub(crate) const CONSOLE_KERNELS: usize = 5;

/// Empty if there is nothing to compare, or if so few kernels were timed that their shares would mislead.
pub(super) fn shares(launches: &Launches) -> Vec<(&KernelLaunches, f64)> {
    let timed = launches.by_time();
    if timed.len() < launches.untimed().max(2) { Vec::new() } else { timed }
}

/// A heading and a table of the first `top` kernels, or nothing.
pub(crate) fn text(launches: &Launches, top: usize) -> String {
    let shares = shares(launches);
    if shares.is_empty() {
        return String::new();
    }
    let mut grid = Grid::new([("share", true), ("ms", true), ("dispatches", true), ("kernel", false)]);
    for (&(kernel, share), title) in shares.iter().zip(titles(&shares)).take(top) {
        grid.push([percent(share), milliseconds(kernel), kernel.dispatches().to_string(), title]);
    }
    let mut heading = String::from("Kernels by GPU time");
    if shares.len() > top {
        heading += &format!(", the first {top} of {}", shares.len());
    }
    if let Some(caveat) = caveat(launches) {
        heading += &format!(" ({caveat})");
    }
    format!("{heading}:\n{}", grid.take())
}

pub(super) fn milliseconds(kernel: &KernelLaunches) -> String {
    format!("{:.3}", kernel.nanoseconds() as f64 / 1e6)
}

fn titles(shares: &[(&KernelLaunches, f64)]) -> Vec<String> {
    let names = short_names(&Vec::from_iter(shares.iter().map(|(launches, _)| launches.kernel.name.as_str())));
    shares.iter().zip(names).map(|((launches, _), name)| title(launches, name)).collect()
}

fn title(launches: &KernelLaunches, name: String) -> String {
    let mut parts = vec![name];
    parts.extend(launches.kernel.variant.clone());
    parts.extend(launches.origins().first().and_then(|first| origin::short_line(first)));
    parts.join("; ")
}

pub(super) fn caveat(launches: &Launches) -> Option<String> {
    let untimed = launches.untimed() as u64;
    (untimed > 0).then(|| {
        format!("without {} that ran only with probes; {ONCE} times later dispatches", count(untimed, "kernel"))
    })
}
