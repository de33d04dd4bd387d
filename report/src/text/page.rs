//! What the reports of a whole run share: the summary, colour, and how much to show.

use std::fmt::Display;

use omniprobe_analyzers::summary::{KernelSummary, Summary};
use omniprobe_transport::text::printable;

use super::{count, process_name};
use crate::destination::Destination;

/// Entries in each ranked list on the console.
const CONSOLE_TOP: usize = 10;

pub(crate) struct Page<'a> {
    pub summary: &'a Summary,
    /// Entries to show of each ranked list.
    pub top: usize,
    colour: bool,
    several_processes: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Ink {
    Bold = 1,
    Red = 31,
    Green = 32,
}

impl<'a> Page<'a> {
    pub fn new(summary: &'a Summary, destination: &Destination, top: Option<usize>) -> Self {
        let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || std::env::var_os("TERM").is_some_and(|terminal| terminal == "dumb");
        Self {
            summary,
            top: top.unwrap_or(if destination.is_console() { CONSOLE_TOP } else { usize::MAX }),
            colour: destination.is_terminal() && !refused,
            several_processes: summary.has_several_processes(),
        }
    }

    /// For text that goes into another format: all of it, without colour.
    pub fn plain(summary: &'a Summary) -> Self {
        Self { summary, top: usize::MAX, colour: false, several_processes: summary.has_several_processes() }
    }

    pub(super) fn paint(&self, ink: Ink, text: impl Display) -> String {
        if self.colour { format!("\x1b[{}m{text}\x1b[0m", ink as u8) } else { text.to_string() }
    }

    /// The kernels, in the order of their processes and first dispatches.
    pub fn kernels(&self) -> Vec<&'a KernelSummary> {
        let mut kernels: Vec<_> = self.summary.kernels.iter().collect();
        kernels.sort_by_key(|kernel| (kernel.process.pid, kernel.first_dispatch));
        kernels
    }

    /// What tells this kernel from others of its name, how many dispatches are summed, and what they lack.
    pub fn notes(&self, kernel: &KernelSummary) -> Vec<String> {
        let is_namesake =
            |other: &&KernelSummary| other.kernel.name == kernel.kernel.name && other.process == kernel.process;
        let has_variants =
            kernel.kernel.variant.is_some() || self.summary.kernels.iter().filter(is_namesake).count() > 1;
        let mut notes = Vec::from_iter(has_variants.then(|| format!("variant {}", kernel.variant())));
        notes.extend(self.several_processes.then(|| process_name(&kernel.process)));
        notes.extend((kernel.dispatches > 1).then(|| format!("sum of {}", count(kernel.dispatches, "dispatch"))));
        notes.extend(kernel.gaps.keys().map(ToString::to_string));
        notes.iter().map(|note| printable(note).into()).collect()
    }
}
