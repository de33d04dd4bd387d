//! The built-in analyzers, and which output each has for each format.

use omniprobe_analyzers::MemoryAnalysis;
use omniprobe_analyzers::memory::MemoryTable;

use crate::destination::Framing;
use crate::job::{self, Job, Output, Summarize};
use crate::options::Place;
use crate::{Format, OpenError, json, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    MemoryAnalysis,
}

impl Builtin {
    pub const ALL: [Self; 1] = [Self::MemoryAnalysis];

    pub fn name(self) -> &'static str {
        match self {
            Self::MemoryAnalysis => "MemoryAnalysis",
        }
    }

    /// The analyzer of this name, or the one that AMD's handler library of this path holds.
    pub fn find(name: &str) -> Option<Self> {
        match name.rsplit('/').next()? {
            "libMemAnalysis64.so" => Some(Self::MemoryAnalysis),
            _ => Self::ALL.into_iter().find(|builtin| builtin.name() == name),
        }
    }

    pub(crate) fn draws(self) -> bool {
        false
    }

    pub(crate) fn open(self, place: &Place) -> Result<Box<dyn Job>, OpenError> {
        memory_analysis(place)
    }
}

fn memory_analysis(place: &Place) -> Result<Box<dyn Job>, OpenError> {
    let summarize: Summarize<MemoryTable> = |summary, kernel, _, table| {
        summary.kernels[kernel].memory.get_or_insert_default().absorb(&table);
    };
    let analyzer = MemoryAnalysis { examples: false };
    let output = match place.format {
        Format::Text => Output::Pieces {
            destination: place.open(Framing::default())?,
            piece: text::memory::dispatch,
            is_text: true,
        },
        Format::Json if place.options.append => return Err(OpenError::NotLineBased("MemoryAnalysis's JSON".into())),
        Format::Json => Output::Pieces {
            destination: place.open(Framing::json_array())?,
            piece: json::memory::dispatch,
            is_text: false,
        },
        _ => return job::with_plain_rows(analyzer, place, Some(summarize)),
    };
    Ok(job::new(analyzer, output, Some(summarize)))
}
