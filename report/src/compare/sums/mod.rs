//! MemoryAnalysis's figures, read back from stored tables or traces and summed for each kernel and site.
//!
//! `input` finds the files and tells their formats apart; `csv`, `parquet` and `json` hand their rows to `row`, and
//! `trace` analyses. [`crate::Diff`] compares two such sums, and `write` stores one as `omniprobe merge` does.
//! The same readers take the tables of CostAnalysis, whose figures are in `costs`.

mod costs;
mod csv;
mod damage;
mod input;
mod json;
mod lines;
mod number;
mod parquet;
mod problem;
mod row;
#[cfg(test)]
pub(crate) mod tests;
mod trace;
mod write;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use omniprobe_analyzers::model::Figures;
use omniprobe_analyzers::summary::{Omission, is_shape_name};
use omniprobe_analyzers::words::{count, short_name};
use omniprobe_transport::{AccessKind, Coverage, Kernel, Location, Process, Skipped, Space};

pub(crate) use self::costs::{CostFinding, DispatchCost};
pub use self::input::ReadError;
use crate::format::coverage::{Kind, Remark};
use crate::format::{CLOSED, probing_name};

/// The analyzer whose figures are to be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Wanted {
    #[default]
    Memory,
    Costs,
    /// That of a table which the user has named. Anything else is read for MemoryAnalysis.
    Either,
}

impl Wanted {
    fn name(self) -> &'static str {
        if self == Self::Costs { "CostAnalysis" } else { "MemoryAnalysis" }
    }
}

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
    /// Whether any file is from version 0.1, whose tables say `complete` in spite of scopes and unprobed code.
    pub(crate) hides_unprobed_code: bool,
    /// What is wrong with a trace that could be read only in part.
    damage: Option<String>,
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
    /// Those that were instrumented.
    pub dispatches: u64,
    /// The hashes of its code, where they are known.
    pub code_hashes: BTreeSet<u64>,
    /// The words of its `probing` cells.
    pub probings: BTreeSet<String>,
    pub sites: BTreeMap<SiteKey, SiteSums>,
    /// What its dispatches lack.
    pub gaps: BTreeSet<CoverageCell>,
    /// Only a table of CostAnalysis has these, and it has no sites.
    pub costs: Vec<DispatchCost>,
}

/// A cell of the `coverage` column that does not say `complete`.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CoverageCell {
    text: String,
    /// `None` if the text is not ours. It then counts as a loss, since nothing says that the figures are whole.
    omissions: Option<Vec<Omission>>,
}

impl CoverageCell {
    /// Whether figures that should be there are not.
    fn is_loss(&self) -> bool {
        let is_loss = |omission: &Omission| matches!(omission, Omission::Incomplete(_) | Omission::NoProbes(_));
        self.omissions.as_ref().is_none_or(|omissions| omissions.iter().any(is_loss))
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

#[derive(Debug)]
pub(crate) struct SiteSums {
    pub figures: Figures,
    /// The active lanes of all executions, if every row has them.
    pub lanes: Option<u64>,
    /// The source line without its indentation. Only traces and JSON have it.
    pub source: String,
}

/// See [`Coverage::is_possible_loss`].
fn is_possible_loss(cell: &str) -> bool {
    matches!(Omission::from_cell(cell).as_deref(), Some([Omission::Incomplete(loss)]) if Coverage::is_possible_loss(loss))
}

impl KernelKey {
    fn new(name: &str, variant: &str) -> Self {
        let variant = if is_shape_name(variant) { "" } else { variant };
        let name = name.strip_suffix(" [clone .kd]").or(name.strip_suffix(".kd")).unwrap_or(name);
        // Pasting through a word processor makes spaces non-breaking.
        Self { name: name.replace('\u{a0}', " "), variant: variant.into() }
    }

    fn of(kernel: &Kernel) -> Self {
        Self::new(&kernel.name, kernel.variant.as_deref().unwrap_or_default())
    }

    pub fn title(&self) -> String {
        let name = short_name(&self.name);
        let variant = omniprobe_transport::text::printable(&self.variant);
        if variant.is_empty() { name } else { format!("{name} [{variant}]") }
    }
}

impl KernelSums {
    fn add(&mut self, site: SiteKey, more: SiteSums) {
        let sums = match self.sites.entry(site) {
            Entry::Vacant(entry) => {
                entry.insert(more);
                return;
            }
            Entry::Occupied(entry) => entry.into_mut(),
        };
        sums.figures += more.figures;
        sums.lanes = sums.lanes.zip(more.lanes).map(|(lanes, more)| lanes.saturating_add(more));
        if sums.source.is_empty() {
            sums.source = more.source;
        }
    }

    fn add_gaps(&mut self, cell: &str) {
        let omissions = Omission::from_cell(cell);
        if omissions.as_ref().is_none_or(|omissions| !omissions.is_empty()) {
            self.gaps.insert(CoverageCell { text: cell.into(), omissions });
        }
    }

    /// What any of its dispatches lacks.
    pub fn omissions(&self) -> BTreeSet<&Omission> {
        self.gaps.iter().flat_map(|cell| cell.omissions.iter().flatten()).collect()
    }

    pub fn has_loss(&self) -> bool {
        self.gaps.iter().any(CoverageCell::is_loss)
    }

    /// Whether it was patched or had a shadow run.
    pub fn is_closed(&self) -> bool {
        CLOSED.into_iter().flat_map(probing_name).any(|word| self.probings.contains(word))
    }

    pub fn is_doubted(&self) -> bool {
        self.omissions().iter().any(|omission| matches!(omission, Omission::Doubted(_)))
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

    /// Whether it holds figures of CostAnalysis, which a [`TimeDiff`](crate::TimeDiff) compares.
    pub fn has_costs(&self) -> bool {
        self.kernels.values().any(|kernel| !kernel.costs.is_empty())
    }

    /// What is wrong with a trace that could be read only in part. A damaged table is refused at once.
    pub fn damage(&self) -> Option<&str> {
        self.damage.as_deref()
    }

    /// The kernels but those that only ever ran unchanged.
    pub(crate) fn analysed(&self) -> impl Iterator<Item = (&KernelKey, &KernelSums)> {
        self.kernels.iter().filter(|(_, kernel)| kernel.dispatches > 0 || !kernel.sites.is_empty())
    }

    /// Whether a kernel of this name ran without probes.
    pub(crate) fn skips(&self, name: &str) -> bool {
        let mut omissions = self.kernels.get(&KernelKey::new(name, "")).into_iter().flat_map(KernelSums::omissions);
        omissions.any(|omission| matches!(omission, Omission::NotInstrumented(_)))
    }

    /// What was lost, so that the figures are too low.
    pub fn losses(&self) -> Vec<String> {
        self.losses.iter().filter(|loss| !is_possible_loss(loss)).cloned().chain(self.gaps(true)).collect()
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
            .chain(self.losses.iter().filter(|loss| is_possible_loss(loss)).cloned())
            .chain(self.gaps(false))
            .chain(stale)
            .chain(absent)
            .chain(rounded)
            .collect()
    }

    fn gaps(&self, losses: bool) -> impl Iterator<Item = String> {
        let mut kernels: BTreeMap<&CoverageCell, Vec<&KernelKey>> = BTreeMap::new();
        for (key, kernel) in &self.kernels {
            for gap in kernel.gaps.iter().filter(|gap| gap.is_loss() == losses) {
                kernels.entry(gap).or_default().push(key);
            }
        }
        kernels.into_iter().map(|(gap, kernels)| {
            let gap = match gap {
                CoverageCell { text, omissions: Some(_) } => text.clone(),
                CoverageCell { text, omissions: None } => format!("coverage is {text:?}, and not \"complete\""),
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
        let mut text =
            format!("{} of {}", count(dispatches, "dispatch"), count(self.analysed().count() as u64, "kernel"));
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

    /// Takes in what a trace says at its end.
    fn add_coverage(&mut self, coverage: Coverage) {
        self.losses.extend(coverage.losses.into_iter().map(|loss| Omission::Incomplete(loss).to_string()));
        for Skipped { kernel, reason, .. } in coverage.skipped {
            let sums = self.kernels.entry(KernelKey::new(&kernel, "")).or_default();
            sums.add_gaps(&Omission::NotInstrumented(reason).to_string());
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
            ours.costs.extend(theirs.costs);
            ours.code_hashes.extend(theirs.code_hashes);
            ours.probings.extend(theirs.probings);
            theirs.sites.into_iter().for_each(|(site, sums)| ours.add(site, sums));
        }
        self.losses.extend(other.losses);
        self.notes.extend(other.notes);
        self.processes.extend(other.processes);
        self.rounded |= other.rounded;
        self.hides_unprobed_code |= other.hides_unprobed_code;
        self.damage = self.damage.take().or(other.damage);
        self.files += 1;
    }
}
