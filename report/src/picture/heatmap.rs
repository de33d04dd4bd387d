//! Heatmap's pictures: one of the whole run, and one for each kernel.

use std::cmp::Reverse;

use omniprobe_analyzers::heatmap::{HeatTable, Timeline};
use omniprobe_analyzers::summary::KernelSummary;
use omniprobe_transport::Clock;

use super::canvas::{Canvas, FAINT, INK};
use super::panel::{Panel, TimeAxis};
use super::{Gallery, axis};
use crate::text::{Page, count, process_name, short_name};

/// The busiest kernels get a picture of their own, and the busiest buffers a panel.
const MAX_KERNELS: usize = 32;
const MAX_BUFFERS: usize = 8;
const NAME_CHARS: usize = 60;

pub(crate) fn run(page: &Page, gallery: &mut Gallery) {
    let mut kernels: Vec<_> = page.kernels().into_iter().filter_map(|it| Some((it, it.heat.as_ref()?))).collect();
    kernels.retain(|(_, heat)| heat.times().is_some());
    if kernels.is_empty() {
        let mut canvas = Canvas::default();
        canvas.paragraph("Heatmap has nothing to show: no accesses to global memory were recorded", INK);
        return gallery(String::new(), canvas);
    }
    let several_processes = page.summary.timelines.len() > 1;
    if kernels.len() > 1 {
        for timeline in &page.summary.timelines {
            gallery(format!("pid{}", timeline.process.pid), of_process(timeline, kernels.len() > MAX_KERNELS));
        }
    }
    if kernels.len() > MAX_KERNELS {
        kernels.sort_by_cached_key(|(_, heat)| Reverse(heat.pages.values().map(|it| it.total()).sum::<u64>()));
    }
    for (kernel, heat) in kernels.into_iter().take(MAX_KERNELS) {
        let process = if several_processes { format!("pid{}-", kernel.process.pid) } else { String::new() };
        let name: String = bare_name(&kernel.kernel.name).chars().take(NAME_CHARS).collect();
        gallery(format!("{process}{}-{name}", kernel.first_dispatch), of_kernel(page, kernel, heat));
    }
}

/// `copy` for `void ns::copy<4>(float*)`.
fn bare_name(name: &str) -> &str {
    let name = name.trim_start_matches("void ").trim_start_matches("(anonymous namespace)::");
    name.split(['<', '(']).next().and_then(|name| name.rsplit("::").next()).unwrap_or(name)
}

pub(crate) fn of_kernel(page: &Page, kernel: &KernelSummary, heat: &HeatTable) -> Canvas {
    let mut canvas = Canvas::default();
    canvas.paragraph(&format!("Global memory accesses of {}", short_name(&kernel.kernel.name)), INK);
    canvas.paragraph(&page.notes(kernel).join("; "), FAINT);
    let unit = match kernel.kernel.gpu.clock {
        Clock::Cycles => "cycles",
        Clock::Instructions => "instructions",
        Clock::Nanoseconds { .. } => "nanoseconds",
    };
    let end = heat.times().map_or(1, |times| times.1.saturating_add(1));
    let ticks = axis::ticks(end, 6).map(|time| (time, axis::number(time))).collect();
    let time = TimeAxis { end, title: format!("time from the first access ({unit})"), ticks, borders: Vec::new() };
    draw_panels(&mut canvas, heat, &time);
    canvas
}

fn of_process(timeline: &Timeline, omits_kernels: bool) -> Canvas {
    let mut canvas = Canvas::default();
    let (dispatches, process) = (count(timeline.dispatches, "dispatch"), process_name(&timeline.process));
    canvas.paragraph(&format!("Global memory accesses of {dispatches} in {process}"), INK);
    let end = timeline.dispatches * Timeline::DISPATCH_TIME;
    let mut time = TimeAxis {
        end,
        title: "time, by dispatch (all are drawn equally wide)".into(),
        ticks: Vec::new(),
        borders: Vec::new(),
    };
    if timeline.dispatches == timeline.first_dispatches.len() as u64 {
        let starts = (0..timeline.dispatches).map(|index| index * Timeline::DISPATCH_TIME);
        let ticks =
            starts.clone().zip(&timeline.first_dispatches).step_by(timeline.first_dispatches.len().div_ceil(16));
        time.ticks = ticks.map(|(start, (id, _))| (start + Timeline::DISPATCH_TIME / 2, id.to_string())).collect();
        time.borders = starts.skip(1).collect();
        let key = timeline.first_dispatches.iter().map(|(id, kernel)| format!("{id} {}", bare_name(&kernel.name)));
        canvas.paragraph(&key.collect::<Vec<_>>().join(", "), FAINT);
    } else {
        time.ticks =
            axis::ticks(timeline.dispatches, 6).map(|it| (it * Timeline::DISPATCH_TIME, axis::number(it))).collect();
    }
    draw_panels(&mut canvas, &timeline.heat, &time);
    if omits_kernels {
        canvas.paragraph(
            &format!("only the {MAX_KERNELS} busiest kernels have pictures of their own; -k chooses others"),
            FAINT,
        );
    }
    canvas
}

fn draw_panels(canvas: &mut Canvas, heat: &HeatTable, time: &TimeAxis) {
    let mut buffers: Vec<_> = heat.buffers.iter().filter(|buffer| buffer.raster.times().is_some()).collect();
    let omits_buffers = heat.omits_buffers || buffers.len() > MAX_BUFFERS;
    if omits_buffers {
        buffers.sort_by_key(|buffer| Reverse(buffer.accesses.total()));
    }
    let mut panels = Vec::new();
    for buffer in buffers.into_iter().take(MAX_BUFFERS) {
        let (start, bytes) = (buffer.allocation.start, buffer.allocation.bytes);
        let mut title = format!("{}: {} at {start:#x}", buffer.name, axis::bytes(bytes));
        if buffer.touched.untouched_bytes() > 0 {
            title += &format!(", {} never touched", axis::bytes(buffer.touched.untouched_bytes()));
        }
        panels.push(Panel { title, raster: &buffer.raster, buffer_bytes: Some(bytes) });
    }
    if heat.elsewhere.times().is_some() {
        let title = if heat.buffers.is_empty() { "All addresses" } else { "Outside every allocation" };
        panels.push(Panel {
            title: format!("{title}, with gaps folded away"),
            raster: &heat.elsewhere,
            buffer_bytes: None,
        });
    }
    let hottest = panels.iter().map(Panel::hottest).max().unwrap_or(1);
    panels.iter().for_each(|panel| panel.draw(canvas, time, hottest));
    if omits_buffers {
        canvas.paragraph(&format!("only {MAX_BUFFERS} of the buffers are shown"), FAINT);
    }
}
