//! The built-in analyzers, and which output each has for each format.

use omniprobe_analyzers::blocks::BlockTable;
use omniprobe_analyzers::heatmap::HeatTable;
use omniprobe_analyzers::memory::MemoryTable;
use omniprobe_analyzers::{AddressLogger, Analyzer, BasicBlockAnalysis, BasicBlockLogger, Heatmap, MemoryAnalysis};

use crate::destination::Framing;
use crate::job::{self, Job, Output, Summarize};
use crate::label::Label;
use crate::options::Place;
use crate::rows::{self, Lines, Syntax, amd};
use crate::text::Page;
use crate::{Format, OpenError, html, json, perfetto, picture, sarif, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    MemoryAnalysis,
    Heatmap,
    AddressLogger,
    BasicBlockAnalysis,
    BasicBlockLogger,
}

type Opened = Result<Box<dyn Job>, OpenError>;

impl Builtin {
    pub const ALL: [Self; 5] =
        [Self::MemoryAnalysis, Self::Heatmap, Self::AddressLogger, Self::BasicBlockAnalysis, Self::BasicBlockLogger];

    pub fn name(self) -> &'static str {
        match self {
            Self::MemoryAnalysis => "MemoryAnalysis",
            Self::Heatmap => "Heatmap",
            Self::AddressLogger => "AddressLogger",
            Self::BasicBlockAnalysis => "BasicBlockAnalysis",
            Self::BasicBlockLogger => "BasicBlockLogger",
        }
    }

    /// The analyzer of this name, or the one that AMD's handler library of this path holds.
    pub fn find(name: &str) -> Option<Self> {
        match name.rsplit('/').next()? {
            "libMemAnalysis64.so" => Some(Self::MemoryAnalysis),
            "libdefaultMessageHandlers64.so" => Some(Self::Heatmap),
            "libLogMessages64.so" => Some(Self::AddressLogger),
            "libBasicBlocks64.so" => Some(Self::BasicBlockAnalysis),
            _ => Self::ALL.into_iter().find(|builtin| builtin.name() == name),
        }
    }

    pub(crate) fn draws(self) -> bool {
        matches!(self, Self::Heatmap | Self::BasicBlockAnalysis)
    }

    pub(crate) fn open(self, place: &Place) -> Opened {
        match self {
            Self::BasicBlockAnalysis | Self::BasicBlockLogger if place.format == Format::Perfetto => {
                perfetto::open(place)
            }
            Self::MemoryAnalysis => memory_analysis(place),
            Self::Heatmap => heatmap(place),
            Self::AddressLogger => logger(AddressLogger, place, amd::address_log(place.format)),
            Self::BasicBlockAnalysis => block_analysis(place),
            Self::BasicBlockLogger => logger(BasicBlockLogger, place, amd::block_log(place.format)),
        }
    }
}

fn memory_analysis(place: &Place) -> Opened {
    let summarize: Summarize<MemoryTable> = |summary, kernel, label, table| {
        summary.variants.add_figures(label.dispatch, table.total(), !label.gaps.is_empty());
        summary.kernels[kernel].memory.get_or_insert_default().absorb(&table);
    };
    let has_findings = place.format.is_document() || place.format == Format::Text && !place.options.per_dispatch;
    let analyzer = MemoryAnalysis { examples: has_findings };
    let output = match place.format {
        Format::Text => text_output(place, text::memory::dispatch, text::findings::run)?,
        Format::Json if place.options.append => return Err(OpenError::NotLineBased("MemoryAnalysis's JSON".into())),
        Format::Json => json_output(place, Framing::json_array(), json::memory::dispatch)?,
        Format::Html => html::output(place)?,
        Format::Sarif => sarif::run::output(place)?,
        _ => Output::Rows(rows::plain(place, &analyzer)?),
    };
    Ok(job::new(analyzer, output, Some(summarize)))
}

fn heatmap(place: &Place) -> Opened {
    let summarize: Summarize<HeatTable> = |summary, kernel, label, table| {
        if table.times().is_some() {
            summary.timeline(&label.dispatch.process).push(label.dispatch, &table);
        }
        summary.kernels[kernel].heat.get_or_insert_default().absorb(&table);
    };
    let analyzer =
        Heatmap { page_bytes: place.options.page_bytes, pictures: matches!(place.format, Format::Png | Format::Html) };
    let output = match place.format {
        Format::Text => text_output(place, text::heatmap::dispatch, text::heatmap::run)?,
        Format::Json => json_output(place, Framing::default(), json::heatmap::dispatch)?,
        Format::Png => picture::output(place, picture::heatmap::run)?,
        Format::Html => html::output(place)?,
        _ => Output::Rows(rows::plain(place, &analyzer)?),
    };
    Ok(job::new(analyzer, output, Some(summarize)))
}

fn block_analysis(place: &Place) -> Opened {
    let summarize: Summarize<BlockTable> = |summary, kernel, _, table| {
        summary.kernels[kernel].blocks.get_or_insert_default().absorb(&table);
    };
    let output = match place.format {
        Format::Text => text_output(place, text::blocks::dispatch, text::blocks::run)?,
        Format::Csv => Output::Rows(Box::new(Lines::open(place, Syntax::Csv, amd::block_table())?)),
        Format::Json => json_output(place, Framing::default(), json::blocks::dispatch)?,
        Format::Png => picture::output(place, picture::blocks::run)?,
        Format::Html => html::output(place)?,
        _ => Output::Rows(rows::plain(place, &BasicBlockAnalysis)?),
    };
    Ok(job::new(BasicBlockAnalysis, output, Some(summarize)))
}

fn logger(analyzer: impl Analyzer, place: &Place, amd_layout: Option<(Syntax, rows::Layout)>) -> Opened {
    let Some((syntax, layout)) = amd_layout else { return job::with_plain_rows(analyzer, place) };
    let mut lines = Lines::open(place, syntax, layout)?;
    if place.format == Format::Text {
        lines.closing_line = "Omniprobe Message Logger complete.\n";
    }
    Ok(job::new(analyzer, Output::Rows(Box::new(lines)), None))
}

fn text_output<T>(
    place: &Place,
    piece: fn(&Label, &T) -> String,
    summed: fn(&Page) -> String,
) -> Result<Output<T>, OpenError> {
    let destination = place.open(Framing::default())?;
    if place.options.per_dispatch {
        return Ok(Output::Pieces { destination, piece, is_text: true });
    }
    let top = place.options.top;
    let render: job::Render = Box::new(move |run, destination| {
        destination.write(summed(&Page::new(run.summary, destination, top)).as_bytes());
        Vec::new()
    });
    Ok(Output::Summary { destination, render, is_text: true })
}

fn json_output<T>(place: &Place, framing: Framing, piece: fn(&Label, &T) -> String) -> Result<Output<T>, OpenError> {
    Ok(Output::Pieces { destination: place.open(framing)?, piece, is_text: false })
}
