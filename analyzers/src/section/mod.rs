//! What an analyzer has to say of a whole run, in a form that every output format can show.
//!
//! An analyzer's summary takes each dispatch's table through [`Summarize`]. When the run has ended, formats ask it
//! for [`Sections`]: findings, figures, tables, notes and pictures. Each format asks only for what it shows. All text
//! is plain, and the format escapes it.

mod finding;
mod forecast;
mod heat;
mod picture;
mod plot;
mod table;

use std::any::Any;

use omniprobe_events::{Dispatch, Kernel, Process, Site};

pub use self::finding::{Advice, Evidence, Explanation, Finding, LaneDiagram, LaneGroup, LaneTarget, Rule};
pub use self::forecast::{Forecast, Saving};
pub(crate) use self::heat::Heat;
pub use self::picture::{Bar, Chart, Drawing, HeatPanel, Picture, TimeAxis};
pub use self::plot::{Axis, Content, Grid, Line, Plot, Point, Position, Scale};
pub use self::table::{Cell, Heading, Table};
use crate::model::Figures;
pub use crate::raster::Raster;

/// Sums the tables of one analyzer over a run. Its size should grow with kernels and sites, and not with dispatches.
pub trait Summarize: Sections {
    /// The analyzer's [`Analyzer::Table`](crate::Analyzer::Table).
    type Table: crate::Table;

    /// Adds the table of a dispatch. `kernel` is the [`Subject::index`] that its kernel will have.
    fn add(&mut self, kernel: usize, dispatch: &Dispatch, table: &Self::Table);

    /// The waste of a dispatch, by which the variants of its kernel are ranked.
    fn variant_figures(_table: &Self::Table) -> Option<Figures> {
        None
    }

    /// The same sums, with each group of kernels added up under the index of its first member. With this, a report
    /// shows one finding for a kernel that ran in many processes.
    fn pooled(&self, _groups: &[Vec<usize>]) -> Option<Self>
    where
        Self: Sized,
    {
        None
    }
}

/// Describes an analyzer's sums. Each method gives nothing unless it is overridden.
pub trait Sections: Any + Send {
    /// The kinds of finding that it can have. With any, the analyzer can be written as SARIF and judged by limits.
    fn rules(&self) -> &'static [Rule] {
        &[]
    }

    /// The sites of a kernel that break a rule, in the same order at every call.
    fn findings<'a>(&'a self, _kernel: &'a Subject) -> Vec<Finding<'a>> {
        Vec::new()
    }

    /// The time of each of a kernel's analysed dispatches, and what would shorten it.
    fn forecasts<'a>(&'a self, _kernel: &Subject) -> Vec<&'a Forecast> {
        Vec::new()
    }

    /// The main figures of these kernels together.
    fn tiles(&self, _kernels: &[Subject]) -> Vec<Tile> {
        Vec::new()
    }

    /// A kernel's cells in the table that compares kernels: the same headings for each, or none if it was not analysed.
    fn measures(&self, _kernel: &Subject) -> Vec<Measure> {
        Vec::new()
    }

    /// The columns to show beside a kernel's source.
    fn site_measures<'a>(&'a self, _kernel: &'a Subject) -> Vec<SiteMeasure<'a>> {
        Vec::new()
    }

    /// Whatever else there is to show of a kernel.
    fn sections<'a>(&'a self, _kernel: &'a Subject) -> Vec<Section<'a>> {
        Vec::new()
    }

    /// Whether it has [`Sections::pictures`], so that the analyzer can be written as PNG.
    fn draws(&self) -> bool {
        false
    }

    /// The pictures of the run, each for a file of its own. If it draws, there is at least one.
    fn pictures<'a>(&'a self, _kernels: &'a [Subject]) -> Vec<Picture<'a>> {
        Vec::new()
    }

    /// What the figures leave out or only approximate. Every output says so with the run's coverage.
    fn omissions(&self, _kernels: &[Subject]) -> Vec<Note> {
        Vec::new()
    }

    /// What else the user should know of the run. These follow the omissions.
    fn notes(&self, _kernels: &[Subject]) -> Vec<Note> {
        Vec::new()
    }
}

/// One kernel in one process, as a summary is asked about it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Subject<'a> {
    /// The number that [`Summarize::add`] was given with its tables.
    pub index: usize,
    /// Its name, GPU, sites and source.
    pub kernel: &'a Kernel,
    /// Its name for the eye, with the parts that tell it from the run's other kernels.
    pub short_name: String,
    /// The process that launched it.
    pub process: &'a Process,
    /// The id of its first instrumented dispatch.
    pub first_dispatch: u64,
    /// That dispatch's workgroups in each dimension.
    pub grid: [u32; 3],
    /// That dispatch's workgroup size.
    pub workgroup_size: [u32; 3],
    /// That dispatch's static and dynamic LDS.
    pub lds_bytes: u32,
    /// The number of its instrumented dispatches.
    pub dispatches: u64,
    /// Whether any of them counted accesses on the device.
    pub counted: bool,
    /// Whether any of them lost records.
    pub has_loss: bool,
    /// What tells it from other kernels of its name, how many dispatches are summed, and what they lack.
    pub notes: Vec<String>,
}

impl<'a> Subject<'a> {
    /// The kernel of one dispatch, by itself.
    pub(crate) fn of_dispatch(dispatch: &'a Dispatch, kernel: &'a Kernel) -> Self {
        let &Dispatch { id, grid, workgroup_size, lds_bytes, counted, ref process, .. } = dispatch;
        let (index, dispatches, has_loss, notes) = (0, 1, false, Vec::new());
        Self {
            index,
            kernel,
            short_name: String::new(),
            process,
            first_dispatch: id,
            grid,
            workgroup_size,
            lds_bytes,
            dispatches,
            counted,
            has_loss,
            notes,
        }
    }

    /// Whether its figures lack more than the workgroups that the user left out, so that it may waste more.
    pub fn is_partial(&self) -> bool {
        self.has_loss || !self.kernel.sites.uncovered.is_empty()
    }
}

/// What a figure is about, which decides its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tone {
    /// Waste in global memory.
    Global,
    /// Waste in LDS.
    Lds,
    /// Time, which need not be wasted.
    Time,
    /// The absence of waste.
    Clean,
}

impl Tone {
    /// Whether figures of this tone count as waste when kernels and lines are ranked.
    pub fn is_waste(self) -> bool {
        matches!(self, Self::Global | Self::Lds)
    }
}

/// One main figure, shown large.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tile {
    /// Such as `15,872`.
    pub figure: String,
    /// The words that follow the figure, such as `bank conflicts`.
    pub label: &'static str,
    /// Its colour, if it has one.
    pub tone: Option<Tone>,
}

impl Tile {
    /// A tile with these fields.
    pub fn new(figure: String, label: &'static str, tone: Option<Tone>) -> Self {
        Self { figure, label, tone }
    }
}

/// One figure of a kernel, which can be added to those of other kernels.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Measure {
    /// The heading of its column.
    pub heading: &'static str,
    /// With a tone, the figure is drawn as a bar and ranks the kernels.
    pub tone: Option<Tone>,
    /// The figure.
    pub value: u64,
}

impl Measure {
    /// A measure with these fields.
    pub fn new(heading: &'static str, tone: Option<Tone>, value: u64) -> Self {
        Self { heading, tone, value }
    }
}

/// One figure for each of a kernel's sites.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SiteMeasure<'a> {
    /// The heading of its column.
    pub heading: &'static str,
    /// With a tone, the figure colours the line. Time is shown as a share of the kernel's.
    pub tone: Option<Tone>,
    /// The sites and their figures.
    pub values: Vec<(&'a Site, u64)>,
}

impl<'a> SiteMeasure<'a> {
    /// A measure with these fields.
    pub fn new(heading: &'static str, tone: Option<Tone>, values: Vec<(&'a Site, u64)>) -> Self {
        Self { heading, tone, values }
    }
}

/// Parts under one title.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Section<'a> {
    /// Such as `Time in blocks`.
    pub title: String,
    /// From top to bottom.
    pub parts: Vec<Part<'a>>,
}

impl<'a> Section<'a> {
    /// A section with these fields.
    pub fn new(title: impl Into<String>, parts: Vec<Part<'a>>) -> Self {
        Self { title: title.into(), parts }
    }
}

/// One part of a [`Section`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Part<'a> {
    /// A sentence on how to read the next part.
    Remark(String),
    /// A table, with the rows that matter most first.
    Table(Table),
    /// A list. A format that is short of room keeps the warnings.
    Notes(Vec<Note>),
    /// A picture, which text leaves out.
    Picture(Picture<'a>),
}

/// One line for the user.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Note {
    /// A clause without a capital or a full stop.
    pub text: String,
    /// Whether it tells of something that is wrong.
    pub is_warning: bool,
    /// How to learn more.
    pub hint: Option<Hint>,
}

impl Note {
    /// A note that only informs.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_warning: false, hint: None }
    }

    /// A note that tells of something that is wrong.
    pub fn warning(text: impl Into<String>) -> Self {
        Self { is_warning: true, ..Self::new(text) }
    }

    /// The same note, with a hint.
    pub fn with_hint(self, hint: Hint) -> Self {
        Self { hint: Some(hint), ..self }
    }
}

/// A way to run again that would show more. The report knows which flag that takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hint {
    /// Send every access from the device, instead of counting there.
    StreamAccesses,
    /// Report each dispatch by itself.
    PerDispatch,
    /// Choose other kernels.
    ChooseKernels,
}
