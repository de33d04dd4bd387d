//! Heatmap's pictures: one of each process, and one of each kernel.

use std::cmp::Reverse;

use super::survey::Survey;
use super::table::HeatTable;
use super::timeline::Timeline;
use crate::section::{Drawing, HeatPanel, Hint, Note, Picture, Subject, TimeAxis};
use crate::words::{byte_size, count, process_name};

/// The busiest kernels get a picture of their own, and the busiest buffers a panel.
const MAX_KERNELS: usize = 32;
const MAX_BUFFERS: usize = 8;
const NAME_CHARS: usize = 60;
const MAX_TICKS: usize = 16;

/// A kernel that accessed global memory.
#[derive(Clone, Copy)]
pub(super) struct Drawn<'a> {
    pub kernel: &'a Subject<'a>,
    pub heat: &'a HeatTable,
    pub survey: Option<&'a Survey>,
}

pub(super) fn of_run<'a>(mut kernels: Vec<Drawn<'a>>, timelines: &'a [Timeline]) -> Vec<Picture<'a>> {
    if kernels.is_empty() {
        let title = "Heatmap has nothing to show: no accesses to global memory were recorded";
        return vec![picture(vec![Drawing::Title(title.into())])];
    }
    let omits_kernels = kernels.len() > MAX_KERNELS;
    let mut pictures = Vec::new();
    if kernels.len() > 1 {
        pictures.extend(timelines.iter().map(|timeline| of_process(timeline, omits_kernels)));
    }
    if omits_kernels {
        kernels.sort_by_cached_key(|it| Reverse(it.heat.pages.values().map(|page| page.total()).sum::<u64>()));
    }
    for drawn @ Drawn { kernel, .. } in kernels.into_iter().take(MAX_KERNELS) {
        let process = if timelines.len() > 1 { format!("pid{}-", kernel.process.pid) } else { String::new() };
        let name: String = bare_name(&kernel.kernel.name).chars().take(NAME_CHARS).collect();
        pictures.push(Picture { name: format!("{process}{}-{name}", kernel.first_dispatch), ..drawn.picture() });
    }
    pictures
}

fn picture(drawings: Vec<Drawing>) -> Picture {
    Picture { noun: "heatmap", description: "Accesses to each buffer, by address and time", ..Picture::new(drawings) }
}

/// `copy` for `void ns::copy<4>(float*)`.
fn bare_name(name: &str) -> &str {
    let name = name.trim_start_matches("void ").trim_start_matches("(anonymous namespace)::");
    name.split(['<', '(']).next().and_then(|name| name.rsplit("::").next()).unwrap_or(name)
}

impl<'a> Drawn<'a> {
    /// Of one dispatch if there is a survey, and otherwise of all, laid over each other.
    pub fn picture(&self) -> Picture<'a> {
        let Self { kernel, heat, survey } = *self;
        let mut notes = kernel.notes.clone();
        if let Some(survey) = survey {
            let sum = format!("sum of {}", count(kernel.dispatches, "dispatch"));
            let own = format!("dispatch {}, one of the kernel's {}", survey.dispatch, kernel.dispatches);
            notes.iter_mut().filter(|note| **note == sum).for_each(|note| note.clone_from(&own));
        }
        let mut drawings = vec![
            Drawing::Title(format!("Global memory accesses of {}", kernel.short_name)),
            Drawing::Remark(Note::new(notes.join("; "))),
        ];
        match survey {
            Some(survey) => drawings.extend(survey.drawings.iter().cloned()),
            None => {
                let end = heat.times().map_or(1, |(_, last)| last.saturating_add(1));
                add_panels(&mut drawings, heat, TimeAxis::of_probed_run(kernel.kernel, end));
            }
        }
        picture(drawings)
    }
}

fn of_process(timeline: &Timeline, omits_kernels: bool) -> Picture<'_> {
    let (dispatches, process) = (count(timeline.dispatches, "dispatch"), process_name(&timeline.process));
    let mut drawings = vec![Drawing::Title(format!("Global memory accesses of {dispatches} in {process}"))];
    let mut time = TimeAxis {
        end: timeline.dispatches * Timeline::DISPATCH_TIME,
        title: "time, by dispatch (all are drawn equally wide)".into(),
        unit: Timeline::DISPATCH_TIME,
        ..TimeAxis::default()
    };
    let named = &timeline.first_dispatches;
    if timeline.dispatches == named.len() as u64 {
        let starts = (0..timeline.dispatches).map(|index| index * Timeline::DISPATCH_TIME);
        let ticks = starts.clone().zip(named).step_by(named.len().div_ceil(MAX_TICKS));
        time.ticks = ticks.map(|(start, (id, _))| (start + Timeline::DISPATCH_TIME / 2, id.to_string())).collect();
        time.borders = starts.skip(1).collect();
        let key: Vec<_> = named.iter().map(|(id, kernel)| format!("{id} {}", bare_name(&kernel.name))).collect();
        drawings.push(Drawing::Remark(Note::new(key.join(", "))));
    }
    add_panels(&mut drawings, &timeline.heat, time);
    if omits_kernels {
        let note = Note::new(format!("only the {MAX_KERNELS} busiest kernels have pictures of their own"));
        drawings.push(Drawing::Remark(note.with_hint(Hint::ChooseKernels)));
    }
    Picture { name: format!("pid{}", timeline.process.pid), ..picture(drawings) }
}

fn add_panels<'a>(drawings: &mut Vec<Drawing<'a>>, heat: &'a HeatTable, time: TimeAxis) {
    let mut buffers: Vec<_> = heat.buffers.iter().filter(|buffer| buffer.raster.times().is_some()).collect();
    let omits_buffers = heat.omits_buffers || buffers.len() > MAX_BUFFERS;
    if omits_buffers {
        buffers.sort_by_key(|buffer| Reverse(buffer.accesses.total()));
    }
    let mut panels = Vec::new();
    for buffer in buffers.into_iter().take(MAX_BUFFERS) {
        let (start, bytes) = (buffer.allocation.start, buffer.allocation.bytes);
        let mut title = format!("{}: {} at {start:#x}", buffer.name, byte_size(bytes));
        if buffer.touched.untouched_bytes() > 0 {
            title += &format!(", {} never touched", byte_size(buffer.touched.untouched_bytes()));
        }
        panels.push(HeatPanel::new(title, &buffer.raster, Some(bytes)));
    }
    if heat.elsewhere.times().is_some() {
        let title = if heat.buffers.is_empty() { "All addresses" } else { "Outside every allocation" };
        panels.push(HeatPanel::new(title.into(), &heat.elsewhere, None));
    }
    drawings.push(Drawing::Heat(time, panels));
    if omits_buffers {
        drawings.push(Drawing::Remark(Note::new(format!("only {MAX_BUFFERS} of the buffers are shown"))));
    }
}
