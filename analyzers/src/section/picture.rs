//! What a picture shows. The format decides its sizes, colours and fonts.

use omniprobe_events::{Clock, Kernel};

use super::Note;
use super::plot::{Plot, Scale};
use crate::raster::Raster;

/// Drawings, one under another.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Picture<'a> {
    /// What tells its file from those of the run's other pictures, such as `3-copy`.
    pub name: String,
    /// What kind of picture it is, such as `heatmap`, for saying that it is left out.
    pub noun: &'static str,
    /// What it shows, for a reader who cannot see it.
    pub description: &'static str,
    /// From top to bottom.
    pub drawings: Vec<Drawing<'a>>,
}

impl<'a> Picture<'a> {
    /// A picture with no name and no description.
    pub fn new(drawings: Vec<Drawing<'a>>) -> Self {
        Self { noun: "picture", drawings, ..Self::default() }
    }
}

/// One part of a [`Picture`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Drawing<'a> {
    /// A line of text in full ink.
    Title(String),
    /// A line of faint text.
    Remark(Note),
    /// Plots of address against time, which share a time axis.
    Heat(TimeAxis, Vec<HeatPanel<'a>>),
    /// Horizontal bars, each with its label and its remark.
    Bars(Chart),
    /// Upright bars. Only some get their label if there are many.
    Columns(Chart),
    /// Plots side by side, under a heading.
    Plots(String, Vec<Plot>),
}

/// The horizontal axis of a [`Drawing::Heat`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TimeAxis {
    /// The time that is labelled 0.
    pub start: u64,
    /// The axis runs to this time.
    pub end: u64,
    /// The words under the axis.
    pub title: String,
    /// The time that a tick's number counts as 1. With 0, that is the raster's own unit.
    pub unit: u64,
    /// Each tick's time and label. Without any, the ticks are at round numbers.
    pub ticks: Vec<(u64, String)>,
    /// The times at which a line parts two dispatches.
    pub borders: Vec<u64>,
    /// How the ticks are spelled.
    pub scale: Scale,
}

impl TimeAxis {
    /// In the units of the kernel's clock. Probes slow a real GPU down many times, so the title says whose time it is.
    pub(crate) fn of_probed_run(kernel: &Kernel, end: u64) -> Self {
        let (title, scale) = match kernel.gpu.clock {
            Clock::Cycles => ("cycles, slowed by the probes", Scale::Count),
            Clock::Instructions => ("time in instructions", Scale::Count),
            Clock::Nanoseconds { .. } => ("time, slowed by the probes", Scale::Nanoseconds),
        };
        Self { end, title: title.into(), scale, ..Self::default() }
    }
}

/// The reads and writes of one stretch of memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HeatPanel<'a> {
    /// What memory it is.
    pub title: String,
    /// The accesses.
    pub raster: &'a Raster,
    /// The size of the buffer whose offsets the raster holds, or `None` if it holds bare addresses.
    pub buffer_bytes: Option<u64>,
}

impl<'a> HeatPanel<'a> {
    /// A panel with these fields.
    pub fn new(title: String, raster: &'a Raster, buffer_bytes: Option<u64>) -> Self {
        Self { title, raster, buffer_bytes }
    }
}

/// Bars on one scale.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Chart {
    /// In the order in which they are drawn.
    pub bars: Vec<Bar>,
    /// The title of the axis of values.
    pub unit: String,
    /// The title of the axis of labels, which only upright bars show.
    pub labels: String,
}

impl Chart {
    /// A chart whose labels need no title.
    pub fn new(bars: Vec<Bar>, unit: impl Into<String>) -> Self {
        Self { bars, unit: unit.into(), labels: String::new() }
    }
}

/// One value of a [`Chart`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Bar {
    /// What the value belongs to.
    pub label: String,
    /// The bar's length.
    pub value: u64,
    /// The words after a horizontal bar.
    pub remark: String,
}

impl Bar {
    /// A bar with no remark.
    pub fn new(label: impl Into<String>, value: u64) -> Self {
        Self { label: label.into(), value, remark: String::new() }
    }
}
