//! Heatmap of a whole run: each kernel's buffers, and what lies outside them.

use std::collections::BTreeMap;
use std::sync::Arc;

use omniprobe_events::{Dispatch, Process};
use rustc_hash::FxHashMap;

use super::pictures::{self, Drawn};
use super::survey::{Survey, SurveyedTable};
use super::table::{BufferHeat, HeatTable, Stray};
use super::timeline::Timeline;
use crate::section::{Hint, Note, Part, Picture, Section, Sections, Subject, Summarize};
use crate::words::{count, kernel_names, percent, place};

/// An access that is farther than this past the end of a buffer has probably nothing to do with that buffer.
const NEAR_BYTES: u64 = 1 << 20;
/// The busiest kernels keep their surveys, each of which can take a few megabytes.
const MAX_SURVEYS: usize = 64;

/// Heatmap's tables, summed for each kernel and laid end to end for each process.
#[derive(Debug, Default)]
pub struct HeatSummary {
    kernels: BTreeMap<usize, HeatTable>,
    surveys: BTreeMap<usize, Arc<Survey>>,
    timelines: Vec<Timeline>,
    /// Indices into `timelines`.
    processes: FxHashMap<Arc<Process>, usize>,
}

impl HeatSummary {
    /// The sum of a kernel's tables, unless it had no probes for them.
    pub fn table(&self, kernel: &Subject) -> Option<&HeatTable> {
        self.kernels.get(&kernel.index)
    }

    /// `None` unless it accessed global memory.
    fn drawn<'a>(&'a self, kernel: &'a Subject) -> Option<Drawn<'a>> {
        let heat = self.table(kernel).filter(|table| table.times().is_some())?;
        Some(Drawn { kernel, heat, survey: self.surveys.get(&kernel.index).map(Arc::as_ref) })
    }
}

impl Summarize for HeatSummary {
    type Table = HeatTable;

    fn add(&mut self, kernel: usize, dispatch: &Dispatch, table: &HeatTable) {
        if table.times().is_some() {
            let index = *self.processes.entry(dispatch.process.clone()).or_insert_with(|| {
                self.timelines.push(Timeline { process: dispatch.process.clone(), ..Timeline::default() });
                self.timelines.len() - 1
            });
            self.timelines[index].push(dispatch, table);
        }
        self.kernels.entry(kernel).or_default().absorb(table);
    }
}

impl Sections for HeatSummary {
    fn sections<'a>(&'a self, kernel: &'a Subject) -> Vec<Section<'a>> {
        let Some(table) = self.table(kernel) else { return Vec::new() };
        let mut parts = Vec::from_iter(self.drawn(kernel).map(|drawn| Part::Picture(drawn.picture())));
        parts.push(Part::Notes(table.notes()));
        vec![Section::new("Global memory", parts)]
    }

    fn draws(&self) -> bool {
        true
    }

    fn pictures<'a>(&'a self, kernels: &'a [Subject]) -> Vec<Picture<'a>> {
        pictures::of_run(kernels.iter().filter_map(|kernel| self.drawn(kernel)).collect(), &self.timelines)
    }

    fn notes(&self, kernels: &[Subject]) -> Vec<Note> {
        let has_strays = |kernel: &&Subject| self.table(kernel).is_some_and(|table| !table.strays.is_empty());
        let names: Vec<_> = kernels.iter().filter(has_strays).map(|kernel| kernel.kernel.name.as_str()).collect();
        if names.is_empty() {
            return Vec::new();
        }
        let names = kernel_names(&names);
        vec![Note::warning(format!(
            "accesses outside every known allocation in {names}; Heatmap's text and JSON give the lines"
        ))]
    }
}

/// A [`HeatSummary`] that also keeps the survey of each kernel's busiest dispatch.
#[derive(Default)]
pub(crate) struct SurveySummary(HeatSummary);

impl Summarize for SurveySummary {
    type Table = SurveyedTable;

    fn add(&mut self, kernel: usize, dispatch: &Dispatch, table: &SurveyedTable) {
        self.0.add(kernel, dispatch, &table.heat);
        let (Some(survey), surveys) = (&table.survey, &mut self.0.surveys) else { return };
        if surveys.get(&kernel).is_none_or(|known| known.accesses < survey.accesses) {
            surveys.insert(kernel, survey.clone());
        }
        if surveys.len() > MAX_SURVEYS
            && let Some((&least, _)) = surveys.iter().min_by_key(|(_, survey)| survey.accesses)
        {
            surveys.remove(&least);
        }
    }
}

impl Sections for SurveySummary {
    fn sections<'a>(&'a self, kernel: &'a Subject) -> Vec<Section<'a>> {
        self.0.sections(kernel)
    }

    fn draws(&self) -> bool {
        self.0.draws()
    }

    fn pictures<'a>(&'a self, kernels: &'a [Subject]) -> Vec<Picture<'a>> {
        self.0.pictures(kernels)
    }

    fn notes(&self, kernels: &[Subject]) -> Vec<Note> {
        self.0.notes(kernels)
    }
}

impl HeatTable {
    /// A note for each buffer, and a warning for each site that went outside them all.
    pub fn notes(&self) -> Vec<Note> {
        let mut notes: Vec<_> = self.buffers.iter().map(buffer_note).collect();
        if self.omits_buffers {
            notes.push(Note::warning("further buffers are not listed").with_hint(Hint::PerDispatch));
        }
        notes.extend(self.strays.iter().map(stray_note));
        notes
    }
}

fn buffer_note(buffer: &BufferHeat) -> Note {
    let (bytes, untouched) = (buffer.allocation.bytes, buffer.touched.untouched_bytes());
    let share = percent(untouched as f64 / bytes as f64);
    let unused = match (untouched, buffer.touched.block_bytes()) {
        (0, 1) => "every byte touched".into(),
        (0, block) => format!("every block of {block} bytes touched"),
        (_, block) if block == 1 || untouched == bytes => format!("{untouched} bytes never touched ({share})"),
        (_, block) => format!("at least {untouched} bytes never touched ({share}, in blocks of {block})"),
    };
    let (reads, writes) = (count(buffer.accesses.reads(), "read"), count(buffer.accesses.writes(), "write"));
    Note::new(format!("buffer {}, {bytes} bytes: {reads}, {writes}, {unused}", buffer.name))
}

fn stray_note(stray: &Stray) -> Note {
    let (accesses, place) = (count(stray.accesses, "access"), place(&stray.site.location));
    let mut text = format!("{accesses} outside every allocation at {place}, from {:#x}", stray.lowest_address);
    if let Some((name, bytes, offset)) = &stray.after
        && offset.saturating_sub(*bytes) < NEAR_BYTES
    {
        text += &format!(", at offset {offset} of {name} ({bytes} bytes)");
    }
    Note::warning(text)
}
