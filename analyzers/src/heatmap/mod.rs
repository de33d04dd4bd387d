//! Heatmap: accesses to global memory by page, by buffer and over time. It also sums AMD's time intervals.

mod habit;
mod pictures;
mod spread;
mod state;
mod summary;
mod survey;
mod table;
#[cfg(test)]
mod tests;
mod timeline;
mod touched;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use omniprobe_events::{Batch, Dispatch, Kernel, Needs, Probes};

pub use self::state::HeatState;
pub use self::summary::HeatSummary;
pub(crate) use self::summary::SurveySummary;
pub use self::survey::RowLength;
pub(crate) use self::survey::Surveyor;
pub use self::table::{Accesses, BufferHeat, HeatTable, Intervals, Stray};
pub use self::timeline::Timeline;
pub use self::touched::Touched;
use crate::ColumnKind::{Text, Unsigned};
use crate::cpu::with_best_instructions;
use crate::raster::Tiles;
pub use crate::raster::{Cell, Raster};
use crate::{Analyzer, Column, Rows, SiteRef, buffers};

/// Counts accesses to global memory by page, by buffer and over time.
#[derive(Clone, Copy, Debug)]
pub struct Heatmap {
    /// A power of two.
    pub page_bytes: u64,
    /// Whether to fill the rasters.
    pub pictures: bool,
}

impl Analyzer for Heatmap {
    type State = HeatState;
    type Table = HeatTable;

    fn name(&self) -> &str {
        "Heatmap"
    }

    fn columns(&self) -> Vec<Column> {
        Column::list(&[
            ("start_address", Unsigned),
            ("end_address", Unsigned),
            ("accesses", Unsigned),
            ("reads", Unsigned),
            ("writes", Unsigned),
            ("buffers", Text),
        ])
    }

    fn needs(&self) -> Needs {
        Needs { probes: Probes::ACCESSES | Probes::INTERVALS, every_access: true, file_order: false }
    }

    fn begin(&self, dispatch: &Dispatch) -> HeatState {
        HeatState::new(self, dispatch)
    }

    fn read(&self, state: &mut HeatState, batch: Batch, _: &mut Rows) {
        with_best_instructions(
            #[inline(always)]
            || state.read(batch),
        );
    }

    fn end(&self, dispatch: &Dispatch, kernel: &Kernel, states: Vec<HeatState>) -> HeatTable {
        let mut table = HeatTable { page_bytes: self.page_bytes, ..HeatTable::default() };
        let (mut pages, mut by_allocation, mut strays) = (Tiles::default(), BTreeMap::new(), BTreeMap::new());
        for state in states {
            state.pages.cells().for_each(|(_, page, accesses)| *pages.at(0, page) += accesses);
            for (allocation, buffer) in state.buffers {
                match by_allocation.entry(allocation) {
                    Entry::Vacant(entry) => drop(entry.insert(buffer)),
                    Entry::Occupied(entry) => entry.into_mut().absorb(&buffer, |time| time),
                }
            }
            for (site, (accesses, lowest)) in state.strays {
                let stray = strays.entry(site).or_insert((0, u64::MAX));
                *stray = (stray.0 + accesses, stray.1.min(lowest));
            }
            table.elsewhere.absorb(&state.elsewhere, |time| time);
            table.intervals = Intervals::join(table.intervals, state.intervals);
        }
        table.pages = pages.cells().map(|(_, page, accesses)| (page * self.page_bytes, accesses)).collect();

        let allocations = &dispatch.allocations;
        if dispatch.probes.contains(Probes::ACCESSES) {
            let pointers = dispatch.arguments.iter().filter(|argument| argument.bytes >= 8);
            for index in pointers.filter_map(|argument| buffers::find(allocations, argument.value)) {
                by_allocation.entry(index).or_insert_with(|| BufferHeat::new(&allocations[index]));
            }
        }
        let named = |buffer: BufferHeat| BufferHeat { name: buffers::name(dispatch, &buffer.allocation), ..buffer };
        table.buffers = by_allocation.into_values().map(named).collect();
        table.tell_names_apart();

        let stray = |(site, (accesses, lowest_address))| {
            let below = allocations[..allocations.partition_point(|it| it.start <= lowest_address)].last();
            let after = below.map(|it| (buffers::name(dispatch, it), it.bytes, lowest_address - it.start));
            Some(Stray { site: SiteRef::new(&kernel.sites, site)?, accesses, lowest_address, after })
        };
        table.strays = strays.into_iter().filter_map(stray).collect();
        table
    }
}
