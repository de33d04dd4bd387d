//! MemoryAnalysis's figures, read back from stored tables or traces and summed for each kernel and site.
//!
//! `input` finds the files and tells their formats apart; `csv`, `parquet` and `json` hand their rows to `row`, and
//! `trace` analyses. [`crate::Diff`] compares two such sums, and `write` stores one as `omniprobe merge` does.

mod csv;
mod input;
mod json;
mod number;
mod parquet;
mod problem;
mod row;
#[cfg(test)]
pub(crate) mod tests;
mod trace;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use omniprobe_analyzers::model::Figures;
use omniprobe_analyzers::summary::{Gap, is_shape_name};
use omniprobe_analyzers::words::{count, short_name};
use omniprobe_transport::{AccessKind, Location, Process, Space};

pub use self::input::ReadError;
use crate::format::coverage::{Kind, Remark};

/// The sums of any number of files.
#[derive(Debug, Default)]
pub struct Sums {
    pub(crate) kernels: BTreeMap<KernelKey, KernelSums>,
    /// What is missing and belongs to no one kernel.
    pub(crate) losses: BTreeSet<String>,
    /// What the user should know, though no figure is wrong for it.
    notes: BTreeSet<Remark>,
    /// Whether a spreadsheet has rounded figures to six digits.
    pub(crate) rounded: bool,
    processes: BTreeSet<(String, Option<u32>, u32)>,
    files: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct KernelKey {
    pub name: String,
    /// The autotuner's configuration. Grids and code hashes change from run to run, and so are left out.
    pub variant: String,
}

#[derive(Debug, Default)]
pub(crate) struct KernelSums {
    pub dispatches: u64,
    pub sites: BTreeMap<SiteKey, SiteSums>,
    /// What its dispatches lack.
    pub gaps: BTreeSet<CoverageCell>,
}

/// A cell of the `coverage` column that does not say `complete`.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CoverageCell {
    text: String,
    /// `None` if the text is not ours. It then counts as a loss, since nothing says that the figures are whole.
    gaps: Option<Vec<Gap>>,
}

impl CoverageCell {
    /// Whether it tells of nothing but workgroups that the user chose to leave out.
    fn is_chosen(&self) -> bool {
        self.gaps.as_ref().is_some_and(|gaps| gaps.iter().all(Gap::is_chosen))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SiteKey {
    pub location: Location,
    /// Without their functions, which tables do not hold.
    pub inlined_at: Vec<Location>,
    pub space: Space,
    pub kind: AccessKind,
    pub bytes: u32,
}

#[derive(Debug, Default)]
pub(crate) struct SiteSums {
    pub figures: Figures,
    /// The source line without its indentation. Only traces and JSON have it.
    pub source: String,
}

impl KernelKey {
    fn new(name: &str, variant: &str) -> Self {
        let variant = if is_shape_name(variant) { "" } else { variant };
        let name = name.strip_suffix(" [clone .kd]").or(name.strip_suffix(".kd")).unwrap_or(name);
        // Pasting through a word processor makes spaces non-breaking.
        Self { name: name.replace('\u{a0}', " "), variant: variant.into() }
    }

    pub fn title(&self) -> String {
        let name = short_name(&self.name);
        let variant = omniprobe_transport::text::printable(&self.variant);
        if variant.is_empty() { name } else { format!("{name} [{variant}]") }
    }
}

impl KernelSums {
    fn add(&mut self, site: SiteKey, figures: Figures, source: &str) {
        let sums = self.sites.entry(site).or_default();
        sums.figures += figures;
        if sums.source.is_empty() {
            sums.source = source.trim().into();
        }
    }

    fn add_gaps(&mut self, cell: &str) {
        let gaps = Gap::from_cell(cell);
        if gaps.as_ref().is_none_or(|gaps| !gaps.is_empty()) {
            self.gaps.insert(CoverageCell { text: cell.into(), gaps });
        }
    }

    pub fn total(&self) -> Figures {
        let mut total = Figures::default();
        self.sites.values().for_each(|site| total += site.figures);
        total
    }
}

impl Sums {
    /// Whether no access at all was analysed.
    pub fn is_empty(&self) -> bool {
        self.kernels.values().all(|kernel| kernel.total().executions == 0)
    }

    /// What was lost, so that the figures are too low.
    pub fn losses(&self) -> Vec<String> {
        self.losses.iter().cloned().chain(self.gaps(false)).collect()
    }

    /// What else limits the figures.
    pub fn notes(&self) -> Vec<String> {
        let mut hosts: BTreeMap<u32, BTreeSet<&str>> = BTreeMap::new();
        for (host, rank, _) in &self.processes {
            rank.map(|rank| hosts.entry(rank).or_default().insert(host));
        }
        let stale = hosts.iter().find(|(_, hosts)| hosts.len() > 1).map(|(rank, hosts)| {
            format!("rank {rank} is there for {} hosts, so these files are from more than one run", hosts.len())
        });
        let is_absent = |rank: &u32| !hosts.contains_key(rank);
        let absent =
            hosts.last_key_value().filter(|_| hosts.len() > 1).and_then(|(&last, _)| (0..last).find(is_absent));
        let absent = absent.map(|rank| format!("there are no figures of rank {rank}, though there are of later ranks"));
        let rounded = self.rounded.then(|| "figures such as 1.23457E+11 have been rounded by a spreadsheet".into());
        self.notes
            .iter()
            .map(|note| note.text.clone())
            .chain(self.gaps(true))
            .chain(stale)
            .chain(absent)
            .chain(rounded)
            .collect()
    }

    fn gaps(&self, chosen: bool) -> impl Iterator<Item = String> {
        let mut kernels: BTreeMap<&CoverageCell, Vec<&KernelKey>> = BTreeMap::new();
        for (key, kernel) in &self.kernels {
            for gap in kernel.gaps.iter().filter(|gap| gap.is_chosen() == chosen) {
                kernels.entry(gap).or_default().push(key);
            }
        }
        kernels.into_iter().map(|(gap, kernels)| {
            let gap = match gap {
                CoverageCell { text, gaps: Some(_) } => text.clone(),
                CoverageCell { text, gaps: None } => format!("coverage is {text:?}, and not \"complete\""),
            };
            match kernels[..] {
                [only] => format!("{gap} ({})", only.title()),
                _ => format!("{gap} ({} and {} more)", kernels[0].title(), kernels.len() - 1),
            }
        })
    }

    /// Such as `8 dispatches of 2 kernels, from 4 processes in 4 files`.
    pub fn extent(&self) -> String {
        let dispatches = self.kernels.values().fold(0, |sum, kernel| kernel.dispatches.saturating_add(sum));
        let mut text = format!("{} of {}", count(dispatches, "dispatch"), count(self.kernels.len() as u64, "kernel"));
        if self.processes.len() > 1 {
            text += &format!(", from {} processes", self.processes.len());
        }
        if self.files > 1 {
            text += &format!(" in {} files", self.files);
        }
        text
    }

    fn note(&mut self, text: String) {
        self.notes.insert(Remark { text, kind: Kind::Note });
    }

    /// Keeps what a run said of its coverage, if that bears on the sums.
    fn add_remark(&mut self, remark: Remark) {
        match remark.kind {
            Kind::Loss => _ = self.losses.insert(remark.text),
            Kind::Skipped => _ = self.notes.insert(remark),
            Kind::Failure | Kind::Warning | Kind::Note => {}
        }
    }

    fn add_process(&mut self, process: &Process) {
        self.processes.insert((process.host.clone(), process.rank, process.pid));
    }

    fn absorb(&mut self, other: Self) {
        for (key, theirs) in other.kernels {
            let ours = self.kernels.entry(key).or_default();
            ours.dispatches = ours.dispatches.saturating_add(theirs.dispatches);
            ours.gaps.extend(theirs.gaps);
            theirs.sites.into_iter().for_each(|(site, sums)| ours.add(site, sums.figures, &sums.source));
        }
        self.losses.extend(other.losses);
        self.notes.extend(other.notes);
        self.processes.extend(other.processes);
        self.rounded |= other.rounded;
        self.files += 1;
    }
}
