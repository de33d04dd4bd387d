//! MemoryAnalysis: excess cache lines and LDS bank conflicts for each place in the source.

mod evidence;
mod lane_pattern;
mod patterns;
mod remedy;
mod summary;
mod table;
#[cfg(test)]
mod tests;

use omniprobe_events::{Batch, Dispatch, Kernel, Needs, Probes, Record, SiteTable, Space};

pub(crate) use self::evidence::{WastefulRow, fixes_layout, layout_change};
pub use self::lane_pattern::LanePattern;
use self::patterns::Patterns;
pub(crate) use self::remedy::Remedies;
pub use self::remedy::{Layout, Proposal, Remedy};
pub use self::summary::{MemorySummary, RULES, named_figures, rate, rule};
pub use self::table::{Example, MemoryRow, MemoryTable};
use crate::ColumnKind::{Text, Unsigned};
use crate::model::{Model, Operation};
use crate::{Analyzer, Column, Rows, SiteRef, buffers};

/// Counts the excess cache lines and the bank conflicts of each access site.
#[derive(Clone, Copy, Debug, Default)]
pub struct MemoryAnalysis {
    /// Whether rows keep the lane patterns that findings are made from.
    pub examples: bool,
}

/// What one thread has counted of one dispatch's accesses.
pub struct MemoryState {
    model: &'static Model,
    /// For each site and space, one more than its index in `sites`, or 0. Most sites of a large kernel stay 0.
    places: Vec<[u32; 2]>,
    sites: Vec<Patterns>,
    scratch_executions: u64,
}

impl MemoryState {
    #[inline(always)]
    fn site(&mut self, table: &SiteTable, site: u32, space: Space) -> Option<&mut Patterns> {
        let place = self.places.get_mut(site as usize)?.get_mut(space as usize)?;
        if *place == 0 {
            let operation = Operation::of(table.sites[site as usize].access()?);
            self.sites.push(Patterns::new(self.model, site, space, operation));
            *place = self.sites.len() as u32;
        }
        self.sites.get_mut(*place as usize - 1)
    }
}

impl Analyzer for MemoryAnalysis {
    type State = MemoryState;
    type Table = MemoryTable;

    fn name(&self) -> &str {
        "MemoryAnalysis"
    }

    fn columns(&self) -> Vec<Column> {
        Column::list(&[
            ("file", Text),
            ("line", Unsigned),
            ("column", Unsigned),
            ("space", Text),
            ("kind", Text),
            ("bytes", Unsigned),
            ("executions", Unsigned),
            ("lines_needed", Unsigned),
            ("lines_used", Unsigned),
            ("bank_conflicts", Unsigned),
            ("ir_bytes", Unsigned),
            ("isa_bytes", Unsigned),
            ("isa_instruction", Text),
            ("function", Text),
            ("inlined_at", Text),
            ("active_lanes", Unsigned),
        ])
    }

    fn needs(&self) -> Needs {
        Needs { probes: Probes::ACCESSES, ..Needs::default() }
    }

    fn begin(&self, dispatch: &Dispatch) -> MemoryState {
        let model = Model::of(&dispatch.kernel.gpu.architecture);
        MemoryState { model, places: Vec::new(), sites: Vec::new(), scratch_executions: 0 }
    }

    fn read(&self, state: &mut MemoryState, batch: Batch, _: &mut Rows) {
        if state.places.len() < batch.sites.sites.len() {
            state.places.resize(batch.sites.sites.len(), [0; 2]);
        }
        let model = state.model;
        for record in batch.records() {
            match record {
                Record::Access(access) => match state.site(batch.sites, access.site, access.space) {
                    Some(site) => site.add(model, &access),
                    None => state.scratch_executions += u64::from(access.space == Space::Scratch),
                },
                Record::Totals(totals) if totals.executions > 0 => {
                    if let Some(site) = state.site(batch.sites, totals.site, totals.space) {
                        site.figures += totals.into();
                    }
                }
                _ => {}
            }
        }
    }

    fn end(&self, dispatch: &Dispatch, kernel: &Kernel, states: Vec<MemoryState>) -> MemoryTable {
        let scratch_executions = states.iter().map(|state| state.scratch_executions).sum();
        let mut sites: Vec<_> = states.into_iter().flat_map(|state| state.sites).collect();
        // The order in which threads met the sites must not show in the result.
        sites.sort_by_key(|site| site.site);
        let mut rows: Vec<_> = sites.into_iter().filter_map(|site| self.row(dispatch, kernel, site)).collect();
        rows.sort_by(MemoryRow::order);
        rows.dedup_by(|later, first| {
            let same = first.order(later).is_eq();
            if same {
                first.absorb(later);
            }
            same
        });
        MemoryTable { rows, scratch_executions }
    }
}

impl MemoryAnalysis {
    fn row(&self, dispatch: &Dispatch, kernel: &Kernel, seen: Patterns) -> Option<MemoryRow> {
        let site = SiteRef::new(&kernel.sites, seen.site).filter(|site| site.access().is_some())?;
        let space = seen.space;
        let mut row = MemoryRow { site, space, figures: seen.figures, examples: Vec::new(), buffers: Vec::new() };
        if !self.examples {
            return Some(row);
        }
        let example = |pattern| Example { site: row.site.clone(), space, pattern };
        row.examples = seen.patterns.into_iter().map(example).collect();
        if space == Space::Global && row.figures.waste() > 0 {
            let first_address = |example: &Example| Some(example.access().active().next()?.1);
            let addresses = row.examples.iter().filter_map(first_address);
            let mut reached: Vec<_> = addresses.filter_map(|at| buffers::find(&dispatch.allocations, at)).collect();
            reached.sort_unstable();
            reached.dedup();
            for index in reached {
                row.name_buffer(&buffers::name(dispatch, &dispatch.allocations[index]));
            }
        }
        Some(row)
    }
}
