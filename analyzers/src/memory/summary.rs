//! MemoryAnalysis of a whole run: each kernel's sums, and the sites that waste cache lines or conflict.

use std::collections::{BTreeMap, BTreeSet};

use omniprobe_events::{Dispatch, Space};

use super::evidence::WastefulRow;
use super::remedy::Remedies;
use super::table::{MemoryRow, MemoryTable};
use crate::model::{Figures, Model};
use crate::section::{Finding, Measure, Note, Rule, Sections, SiteMeasure, Subject, Summarize, Tile, Tone};
use crate::words::{access_name, count, grouped, percent};

/// The rules for global memory and for LDS.
pub static RULES: [Rule; 2] = [
    Rule {
        id: "excess-cache-lines",
        meaning: "A wave's access to global memory touches more cache lines than its bytes need.",
        cure: "Let neighbouring lanes access neighbouring addresses, starting at the beginning of a line.",
        noun: "excess cache lines",
        short_noun: "excess lines",
        rate_unit: "lines used per line needed",
        clean_rate: 1.0,
        amount_limit: Some("excess-lines"),
        rate_limit: Some("line-ratio"),
        has_advice: false,
        tone: Tone::Global,
    },
    Rule {
        id: "bank-conflicts",
        meaning: "Lanes that are served together access different words of one shared memory bank, and so take turns.",
        cure: "Pad the array's rows or swizzle its index, so that the lanes reach different banks.",
        noun: "bank conflicts",
        short_noun: "conflicts",
        rate_unit: "bank conflicts per execution",
        clean_rate: 0.0,
        amount_limit: Some("bank-conflicts"),
        rate_limit: Some("conflict-rate"),
        has_advice: true,
        tone: Tone::Lds,
    },
];

/// The one of [`RULES`] that judges accesses to `space`.
pub fn rule(space: Space) -> &'static Rule {
    &RULES[usize::from(space == Space::Lds)]
}

/// A site's bank conflicts for each execution, or its lines used for each line needed.
pub fn rate(space: Space, figures: Figures) -> f64 {
    match space {
        Space::Lds => figures.bank_conflicts as f64 / figures.executions.max(1) as f64,
        _ => figures.lines_used.max(1) as f64 / figures.lines_needed.max(1) as f64,
    }
}

/// The figures under the names of their columns.
pub fn named_figures(figures: Figures) -> Vec<(&'static str, u64)> {
    vec![
        ("executions", figures.executions),
        ("lines_needed", figures.lines_needed),
        ("lines_used", figures.lines_used),
        ("bank_conflicts", figures.bank_conflicts),
    ]
}

/// MemoryAnalysis's tables, summed for each kernel.
#[derive(Debug, Default)]
pub struct MemorySummary {
    kernels: BTreeMap<usize, MemoryTable>,
    has_rows: bool,
    drops_examples: bool,
    remedies: Remedies,
}

impl MemorySummary {
    /// Without examples it takes far less memory, and cannot explain its findings.
    pub fn new(keeps_examples: bool) -> Self {
        Self { drops_examples: !keeps_examples, ..Self::default() }
    }

    /// The sum of a kernel's tables, unless it had no probes for accesses.
    pub fn table(&self, kernel: &Subject) -> Option<&MemoryTable> {
        self.kernels.get(&kernel.index)
    }
}

impl Summarize for MemorySummary {
    type Table = MemoryTable;

    fn add(&mut self, kernel: usize, _: &Dispatch, table: &MemoryTable) {
        self.remedies = Remedies::default();
        self.has_rows |= !table.rows.is_empty();
        let sums = self.kernels.entry(kernel).or_default();
        if self.drops_examples { sums.absorb(&table.bare()) } else { sums.absorb(table) }
    }

    fn pooled(&self, groups: &[Vec<usize>]) -> Option<Self> {
        let mut kernels = BTreeMap::<usize, MemoryTable>::new();
        for group in groups {
            for table in group.iter().filter_map(|member| self.kernels.get(member)) {
                kernels.entry(group[0]).or_default().absorb(table);
            }
        }
        Some(Self { kernels, remedies: Remedies::default(), ..*self })
    }

    fn variant_figures(table: &MemoryTable) -> Option<Figures> {
        Some(table.total())
    }
}

impl Sections for MemorySummary {
    fn rules(&self) -> &'static [Rule] {
        &RULES
    }

    /// In the order of [`MemoryTable::wasteful_rows`].
    fn findings<'a>(&'a self, kernel: &'a Subject) -> Vec<Finding<'a>> {
        let Some(table) = self.table(kernel) else { return Vec::new() };
        let finding = |row: &'a MemoryRow| Finding {
            rule: rule(row.space),
            site: &row.site,
            operation: access_name(row.space, row.operation().kind, row.operation().bytes),
            amount: row.figures.waste(),
            rate: rate(row.space, row.figures),
            figures: named_figures(row.figures),
            evidence: Box::new(WastefulRow { kernel, table, row, remedies: &self.remedies }),
        };
        table.wasteful_rows().map(finding).collect()
    }

    fn tiles(&self, kernels: &[Subject]) -> Vec<Tile> {
        let mut total = Figures::default();
        kernels.iter().filter_map(|kernel| self.table(kernel)).for_each(|table| total += table.total());
        if total.executions == 0 {
            return Vec::new();
        }
        let waste = |amount: u64, rule: &Rule| {
            Tile::new(grouped(amount), rule.noun, Some(if amount > 0 { rule.tone } else { Tone::Clean }))
        };
        let needed = if total.lines_used == 0 { 1.0 } else { total.lines_needed as f64 / total.lines_used as f64 };
        vec![
            waste(total.excess_lines(), rule(Space::Global)),
            Tile::new(percent(needed), "of the lines used were needed", None),
            waste(total.bank_conflicts, rule(Space::Lds)),
            Tile::new(grouped(total.executions), "accesses by waves", None),
        ]
    }

    fn measures(&self, kernel: &Subject) -> Vec<Measure> {
        let Some(total) = self.table(kernel).filter(|_| self.has_rows).map(MemoryTable::total) else {
            return Vec::new();
        };
        vec![
            Measure::new("Lines needed", None, total.lines_needed),
            Measure::new("Excess lines", Some(Tone::Global), total.excess_lines()),
            Measure::new("Bank conflicts", Some(Tone::Lds), total.bank_conflicts),
        ]
    }

    fn site_measures<'a>(&'a self, kernel: &'a Subject) -> Vec<SiteMeasure<'a>> {
        let Some(table) = self.table(kernel).filter(|table| !table.rows.is_empty()) else { return Vec::new() };
        let measure = |heading, tone, figure: fn(&Figures) -> u64| {
            SiteMeasure::new(heading, tone, table.rows.iter().map(|row| (&*row.site, figure(&row.figures))).collect())
        };
        vec![
            measure("Accesses", None, |figures| figures.executions),
            measure("Excess lines", Some(Tone::Global), Figures::excess_lines),
            measure("Conflicts", Some(Tone::Lds), |figures| figures.bank_conflicts),
        ]
    }

    fn omissions(&self, kernels: &[Subject]) -> Vec<Note> {
        let mut notes = Vec::new();
        let scratch: u64 = self.kernels.values().map(|table| table.scratch_executions).sum();
        if scratch > 0 {
            notes.push(Note::new(format!("not analysed: {} in scratch memory", count(scratch, "access"))));
        }
        let modelled = kernels.iter().filter(|kernel| self.table(kernel).is_some_and(|table| !table.rows.is_empty()));
        let architectures: BTreeSet<_> = modelled.map(|kernel| &kernel.kernel.gpu.architecture).collect();
        for architecture in architectures.into_iter().filter(|name| Model::find(name).is_none()) {
            let name = if architecture.is_empty() { "an unknown GPU" } else { architecture };
            let used = Model::of(name).name;
            notes.push(Note::warning(format!("there is no memory model for {name}; the figures are {used}'s")));
        }
        notes
    }
}
