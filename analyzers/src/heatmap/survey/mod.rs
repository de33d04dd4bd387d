//! A survey is a close look at one dispatch of a kernel, for its picture: each tensor over time, and as rows and columns.
//!
//! It reads the records a second time, so only a kernel's first dispatch gets one, and any that is much larger.

mod density;
mod footprints;
mod matrix;
mod row_length;
mod state;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, PoisonError};

use omniprobe_events::{Allocation, Argument, Batch, Dispatch, Kernel, Needs, WorkgroupFilter};
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::matrix::{HowOften, Matrix};
pub use self::row_length::RowLength;
use self::state::{SurveyState, Tensor};
use super::Heatmap;
use super::state::HeatState;
use super::table::{BufferHeat, HeatTable};
use crate::cpu::with_best_instructions;
use crate::section::{Drawing, Heat, HeatPanel, Note, Plot, TimeAxis};
use crate::words::{Terms, byte_size, compact, count};
use crate::{Analyzer, Column, Rows, Table, buffers};

/// The busiest tensors are drawn.
const SHOWN_TENSORS: usize = 6;

/// [`Heatmap`], with a survey of some dispatches.
pub(crate) struct Surveyor {
    heatmap: Heatmap,
    row_lengths: Vec<RowLength>,
    /// By a hash of the process and the kernel: the ids and the workgroups of the dispatches that are surveyed.
    chosen: Mutex<FxHashMap<u64, Vec<(u64, u64)>>>,
}

pub(crate) struct SurveyorState(HeatState, Option<SurveyState>);

pub(crate) struct SurveyedTable {
    pub heat: HeatTable,
    pub survey: Option<Arc<Survey>>,
}

#[derive(Debug)]
pub(crate) struct Survey {
    pub dispatch: u64,
    pub accesses: u64,
    pub drawings: Vec<Drawing<'static>>,
}

impl Table for SurveyedTable {
    fn rows(&self, rows: &mut Rows) {
        self.heat.rows(rows);
    }
}

impl Surveyor {
    pub fn new(page_bytes: u64, row_lengths: Vec<RowLength>) -> Self {
        Self { heatmap: Heatmap { page_bytes, pictures: true }, row_lengths, chosen: Mutex::default() }
    }

    /// Every thread that asks about one dispatch gets the same answer.
    fn chooses(&self, dispatch: &Dispatch) -> bool {
        let kernel = &dispatch.kernel;
        let key = FxBuildHasher.hash_one((&dispatch.process, kernel.code_hash, &kernel.name, &kernel.variant));
        let workgroups = dispatch.grid.iter().fold(1, |all: u64, &size| all.saturating_mul(size.into()));
        let mut chosen = self.chosen.lock().unwrap_or_else(PoisonError::into_inner);
        let chosen = chosen.entry(key).or_default();
        if chosen.last().is_none_or(|&(_, largest)| workgroups / 2 > largest) {
            chosen.push((dispatch.id, workgroups));
        }
        chosen.iter().any(|&(id, _)| id == dispatch.id)
    }

    fn survey(&self, dispatch: &Dispatch, table: &HeatTable, mut state: SurveyState) -> Option<Survey> {
        let (first, last) = table.times()?;
        let time = TimeAxis { start: first, ..TimeAxis::of_probed_run(&dispatch.kernel, last.saturating_add(1)) };
        let mut tensors = std::mem::take(&mut state.tensors);
        let (accesses, all) = (tensors.iter().map(|tensor| tensor.accesses.total()).sum(), tensors.len());
        tensors.sort_by_key(|tensor| Reverse(tensor.accesses.total()));
        tensors.truncate(SHOWN_TENSORS);
        tensors.sort_by_key(|tensor| pointers_into(dispatch, tensor).next().map_or(u32::MAX, |it| it.index));

        let draw = |tensor: &Tensor| {
            let buffer = table.buffers.iter().find(|buffer| buffer.allocation == tensor.allocation)?;
            let (rows, plots) = self.as_matrix(dispatch, tensor, &state);
            let plots = over_time(tensor, buffer, &time).into_iter().chain(plots).collect();
            Some(Drawing::Plots(format!("{}{rows}", heading(dispatch, tensor, buffer)), plots))
        };
        let mut drawings: Vec<_> = tensors.iter().filter_map(draw).collect();
        if table.elsewhere.times().is_some() {
            let panel = HeatPanel::new(String::new(), &table.elsewhere, None);
            drawings.push(Drawing::Plots("Outside every allocation".into(), panel.plots(&time)));
        }
        if all > SHOWN_TENSORS || state.omits_tensors {
            drawings.push(Drawing::Remark(Note::new(format!("only {SHOWN_TENSORS} of the buffers are shown"))));
        }
        Some(Survey { dispatch: dispatch.id, accesses, drawings })
    }

    /// The end of its heading, and its plots of rows and columns.
    fn as_matrix(&self, dispatch: &Dispatch, tensor: &Tensor, state: &SurveyState) -> (String, Vec<Plot>) {
        let footprints = state.footprints.within(&tensor.range);
        let names = |name: &str, it: &Argument| it.name.as_deref() == Some(name) || it.index.to_string() == name;
        let is_for_it = |length: &&RowLength| {
            length.argument.as_ref().is_none_or(|name| pointers_into(dispatch, tensor).any(|it| names(name, it)))
        };
        let given = self.row_lengths.iter().filter(is_for_it).max_by_key(|length| length.argument.is_some());
        let (row_bytes, source) = match given.map(|length| length.bytes.max(1)) {
            Some(bytes) => (bytes, "as given"),
            None => row_length::infer(&footprints).map(|bytes| (bytes, "inferred")).unwrap_or_else(|| {
                let square = ((tensor.touched.end - tensor.touched.start) / 4).isqrt().next_power_of_two() * 4;
                (square, "arbitrary: the accesses suggest no length")
            }),
        };

        let matrix = Matrix { tensor, row_bytes };
        let dimensions = (1..3).rev().find(|&axis| footprints.iter().any(|it| it.workgroup[axis] > 0)).unwrap_or(0) + 1;
        let workgroups = count(footprints.len() as u64, Terms::of(&dispatch.kernel).workgroup);
        let extent = if footprints.iter().any(|it| it.is_cut) { ", their first accesses" } else { "" };
        let by_workgroup = matrix.by_workgroup(&footprints, dimensions);
        let by_workgroup = by_workgroup.map(|plot| Plot { title: format!("The first {workgroups}{extent}"), ..plot });
        let (times, how_often) = match matrix.how_often() {
            HowOften::Evenly(1) => (", each byte once".into(), None),
            HowOften::Evenly(times) => (format!(", each byte {times} times"), None),
            HowOften::Varies(plot) => (String::new(), Some(*plot)),
        };
        (format!("{times}; rows of {row_bytes} bytes ({source})"), how_often.into_iter().chain(by_workgroup).collect())
    }
}

fn pointers_into<'a>(dispatch: &'a Dispatch, tensor: &'a Tensor) -> impl Iterator<Item = &'a Argument> {
    dispatch.arguments.iter().filter(|argument| argument.bytes >= 8 && tensor.range.contains(&argument.value))
}

/// Such as `in (argument 0), 1 MiB: 262.14k reads`.
fn heading(dispatch: &Dispatch, tensor: &Tensor, buffer: &BufferHeat) -> String {
    let Tensor { allocation, range, touched, accesses, .. } = tensor;
    let own = Allocation { start: range.start, bytes: range.end - range.start, ..allocation.clone() };
    let extent = match buffer.touched.untouched_bytes() {
        _ if own != *allocation => {
            let (offset, bytes) = (byte_size(own.start - allocation.start), byte_size(touched.end - range.start));
            format!("{bytes} at offset {offset} of allocation {}", allocation.number)
        }
        // Other workgroups may have touched the rest.
        untouched if untouched == 0 || dispatch.filter != WorkgroupFilter::ALL => byte_size(own.bytes),
        untouched => format!("{}, {} never touched", byte_size(own.bytes), byte_size(untouched)),
    };
    let counts = [(accesses.reads(), "read"), (accesses.writes(), "write")].into_iter().filter(|it| it.0 > 0);
    let spell =
        |(number, noun)| if number < 1000 { count(number, noun) } else { format!("{} {noun}s", compact(number)) };
    format!("{}, {extent}: {}", buffers::name(dispatch, &own), counts.map(spell).collect::<Vec<_>>().join(", "))
}

/// The part of its allocation's raster that the tensor lies in. `None` if every access to it ran over the end.
fn over_time(tensor: &Tensor, buffer: &BufferHeat, time: &TimeAxis) -> Option<Plot> {
    let (raster, start) = (&buffer.raster, buffer.allocation.start);
    let (reads, writes) = (tensor.accesses.reads() > 0, tensor.accesses.writes() > 0);
    // A cell at its edge may hold a neighbour's accesses too, so at least those in the other direction are left out.
    let own = |[read, written]: [u32; 2]| (read * u32::from(reads)).saturating_add(written * u32::from(writes));
    let offsets = (tensor.touched.start - start) & !(raster.cell_bytes() - 1)..tensor.touched.end - start;
    let cells: Vec<_> =
        raster.cells().filter(|cell| offsets.contains(&cell.address) && own(cell.accesses) > 0).collect();
    let title = match (reads, writes) {
        (true, true) => "Reads and writes over time",
        (true, false) => "Reads over time",
        _ => "Writes over time",
    };
    let heat = Heat { raster, cells: &cells, origin: Some(tensor.range.start - start) };
    (!cells.is_empty()).then(|| heat.plot(title, time, |cell| own(cell.accesses)))
}

impl Analyzer for Surveyor {
    type State = SurveyorState;
    type Table = SurveyedTable;

    fn name(&self) -> &str {
        self.heatmap.name()
    }

    fn columns(&self) -> Vec<Column> {
        self.heatmap.columns()
    }

    fn needs(&self) -> Needs {
        self.heatmap.needs()
    }

    fn begin(&self, dispatch: &Dispatch) -> SurveyorState {
        let is_surveyed = !dispatch.allocations.is_empty() && self.chooses(dispatch);
        SurveyorState(self.heatmap.begin(dispatch), is_surveyed.then(|| SurveyState::new(dispatch)))
    }

    fn read(&self, SurveyorState(heat, survey): &mut SurveyorState, batch: Batch, rows: &mut Rows) {
        self.heatmap.read(heat, batch, rows);
        if let Some(survey) = survey {
            with_best_instructions(
                #[inline(always)]
                || survey.read(batch),
            );
        }
    }

    fn end(&self, dispatch: &Dispatch, kernel: &Kernel, states: Vec<SurveyorState>) -> SurveyedTable {
        let (heats, surveys): (Vec<_>, Vec<_>) = states.into_iter().map(|state| (state.0, state.1)).unzip();
        let heat = self.heatmap.end(dispatch, kernel, heats);
        let survey = SurveyState::join(surveys.into_iter().flatten()).and_then(|it| self.survey(dispatch, &heat, it));
        SurveyedTable { heat, survey: survey.map(Arc::new) }
    }
}
