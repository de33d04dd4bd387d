//! What a run's reports cover, and what they lack.

use omniprobe_transport::text::printable;
use serde::{Deserialize, Serialize};

use crate::flags::LOCATION;

/// The most lines of one kind that the console gets.
const CONSOLE_LINES: usize = 4;

/// What a [`Remark`] tells of. Parquet files store these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    /// Records were lost, so figures are too low.
    Loss,
    /// An analyzer failed.
    Failure,
    /// Kernels that were wanted ran without probes.
    Skipped,
    /// Something else is wrong.
    Warning,
    /// Nothing is wrong. A kind from a later version reads as this too.
    #[serde(other)]
    Note,
}

/// One line for the user. Code decides by its kind, and never by its words.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Remark {
    pub text: String,
    pub kind: Kind,
}

impl Remark {
    pub fn is_warning(&self) -> bool {
        self.kind != Kind::Note
    }
}

#[derive(Default)]
pub(crate) struct CoverageReport {
    pub remarks: Vec<Remark>,
}

impl CoverageReport {
    pub fn add(&mut self, kind: Kind, text: impl AsRef<str>) {
        self.remarks.push(Remark { text: printable(text.as_ref()).into(), kind });
    }

    /// Whether data was lost, or an analyzer failed.
    pub fn has_failed(&self) -> bool {
        self.remarks.iter().any(|remark| matches!(remark.kind, Kind::Loss | Kind::Failure))
    }

    /// The same, but a few lines stand for all losses and all kernels that were skipped, where those are many.
    pub fn for_console(&self) -> Self {
        let mut short = Self { remarks: self.remarks.clone() };
        for (kind, start) in [(Kind::Loss, "incomplete"), (Kind::Skipped, "not instrumented")] {
            let places: Vec<_> = (0..short.remarks.len()).filter(|&at| short.remarks[at].kind == kind).collect();
            if places.len() > CONSOLE_LINES {
                let (last, more) = (places[CONSOLE_LINES - 1], places.len() - CONSOLE_LINES + 1);
                short.remarks[last].text =
                    format!("{start}: {more} more causes; a file from {LOCATION} lists them all");
                let kept = short.remarks.into_iter().enumerate().filter(|(at, it)| *at <= last || it.kind != kind);
                short.remarks = kept.map(|(_, remark)| remark).collect();
            }
        }
        short
    }

    pub fn text(&self) -> String {
        self.remarks.iter().flat_map(|remark| [&remark.text, "\n"]).collect()
    }
}
