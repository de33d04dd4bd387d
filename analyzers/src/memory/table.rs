//! MemoryAnalysis's result, for one dispatch or summed over many.

use std::cmp::Ordering;

use omniprobe_events::record::{Access, Wave};
use omniprobe_events::{AccessSite, IsaAccess, Space};

use super::patterns::Pattern;
use crate::model::Figures;
use crate::{Rows, SiteRef, Table, Value, kind_name, space_name};

/// Clean and wasteful examples each get this many places in a row.
const EXAMPLES: usize = 128;
const BUFFER_NAMES: usize = 4;

/// Rows by file, line and column.
#[derive(Clone, Debug, Default)]
pub struct MemoryTable {
    /// A row for each place, space, kind and width.
    pub rows: Vec<MemoryRow>,
    /// Executions that reached scratch memory, which has no model.
    pub scratch_executions: u64,
}

/// The sites that share a location, an inline chain, a space, a kind and a width, as an unrolled loop's do.
#[derive(Clone, Debug)]
pub struct MemoryRow {
    /// The first of them.
    pub site: SiteRef,
    /// The memory that they reached.
    pub space: Space,
    /// The sums over their executions.
    pub figures: Figures,
    /// Distinct lane patterns. Their executions add up to the row's only if there were few, and none was counted on
    /// the device. Empty unless [`super::MemoryAnalysis::examples`] is set.
    pub examples: Vec<Example>,
    /// The allocations that the examples reached.
    pub buffers: Vec<String>,
}

/// A lane pattern that a site showed.
#[derive(Clone, Debug)]
pub struct Example {
    /// The site that showed it.
    pub site: SiteRef,
    pub(super) space: Space,
    pub(super) pattern: Pattern,
}

impl Example {
    /// Its first execution. Later ones in global memory were the same, but for a move by whole lines.
    pub fn access(&self) -> Access<'_> {
        let wave = Wave { mask: self.pattern.mask, ..Wave::default() };
        Access { site: 0, space: self.space, wave, lanes: self.pattern.lanes.borrow() }
    }

    /// The figures of one execution.
    pub fn cost(&self) -> Figures {
        self.pattern.cost
    }

    /// The number of executions that had this pattern.
    pub fn executions(&self) -> u64 {
        self.pattern.executions
    }

    /// The kind, the widths and the machine instruction.
    pub fn operation(&self) -> &AccessSite {
        access_site(&self.site)
    }
}

fn access_site(site: &SiteRef) -> &AccessSite {
    site.access().expect("rows are made for access sites only")
}

impl MemoryRow {
    /// The kind, the widths and the machine instruction.
    pub fn operation(&self) -> &AccessSite {
        access_site(&self.site)
    }

    /// The active lanes, summed over its executions. `None` unless the examples stand for them all.
    pub fn active_lanes(&self) -> Option<u64> {
        let lanes = |example: &Example| u64::from(example.pattern.mask.count_ones()) * example.executions();
        let known: u64 = self.examples.iter().map(Example::executions).sum();
        (known == self.figures.executions).then(|| self.examples.iter().map(lanes).sum())
    }

    /// Whether its conflicts are in the banks of L1. The device counts those, and sends no examples of them.
    pub(super) fn is_cached_copy(&self) -> bool {
        self.operation().isa.as_ref().is_some_and(|isa| isa.mnemonic == IsaAccess::CACHED_COPY)
    }

    pub(super) fn order(&self, other: &Self) -> Ordering {
        fn key(row: &MemoryRow) -> impl Ord {
            (&row.site.location, &row.site.inlined_at, row.space, row.operation().kind, row.operation().bytes)
        }
        key(self).cmp(&key(other))
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        self.figures += other.figures;
        let mut wasteful = self.examples.iter().filter(|example| example.cost().waste() > 0).count();
        for example in &other.examples {
            let same = |known: &&mut Example| {
                known.pattern.hash == example.pattern.hash && known.operation() == example.operation()
            };
            if let Some(known) = self.examples.iter_mut().find(same) {
                known.pattern.executions += example.executions();
                continue;
            }
            let is_wasteful = example.cost().waste() > 0;
            if (if is_wasteful { wasteful } else { self.examples.len() - wasteful }) < EXAMPLES {
                wasteful += usize::from(is_wasteful);
                self.examples.push(example.clone());
            }
        }
        for name in &other.buffers {
            self.name_buffer(name);
        }
    }

    pub(super) fn name_buffer(&mut self, name: &str) {
        if self.buffers.len() < BUFFER_NAMES && !self.buffers.iter().any(|known| known == name) {
            self.buffers.push(name.into());
        }
    }
}

impl MemoryTable {
    /// Adds another dispatch of the same kernel.
    pub fn absorb(&mut self, other: &Self) {
        self.scratch_executions += other.scratch_executions;
        for row in &other.rows {
            match self.rows.binary_search_by(|known| known.order(row)) {
                Ok(index) => self.rows[index].absorb(row),
                Err(index) => self.rows.insert(index, row.clone()),
            }
        }
    }

    /// The same figures, with no examples.
    pub(super) fn bare(&self) -> Self {
        let bare =
            |row: &MemoryRow| MemoryRow { site: row.site.clone(), examples: Vec::new(), buffers: Vec::new(), ..*row };
        Self { rows: self.rows.iter().map(bare).collect(), ..*self }
    }

    /// The rows that have excess lines or conflicts.
    pub fn wasteful_rows(&self) -> impl Iterator<Item = &MemoryRow> {
        self.rows.iter().filter(|row| row.figures.waste() > 0)
    }

    /// The sum of all rows.
    pub fn total(&self) -> Figures {
        let mut total = Figures::default();
        self.rows.iter().for_each(|row| total += row.figures);
        total
    }
}

impl Table for MemoryTable {
    fn rows(&self, rows: &mut Rows) {
        for row in &self.rows {
            let (location, operation, figures) = (&row.site.location, row.operation(), row.figures);
            let calls = row.site.inlined_at.iter().map(|call| format!("{}:{}:{}", call.file, call.line, call.column));
            rows(&[
                location.file.as_str().into(),
                location.line.into(),
                location.column.into(),
                space_name(row.space).into(),
                kind_name(operation.kind).into(),
                operation.bytes.into(),
                figures.executions.into(),
                figures.lines_needed.into(),
                figures.lines_used.into(),
                figures.bank_conflicts.into(),
                operation.ir_bytes.unwrap_or(operation.bytes).into(),
                operation.isa.as_ref().map(|isa| isa.bytes).into(),
                operation.isa.as_ref().map(|isa| isa.mnemonic.as_str()).into(),
                location.function.as_str().into(),
                Value::from(calls.collect::<Vec<_>>().join(";")),
                row.active_lanes().into(),
            ]);
        }
    }
}
