//! Trace files: a run's dispatches, records, sites and source lines, to be analysed later and elsewhere.
//!
//! A [`Recorder`] is a sink that writes one, and [`Trace::replay`] feeds one to any sink. The file is a run of compressed
//! chunks, which hold events and records packed into columns. docs/traces.md has the format.

mod chunk;
mod columns;
mod recorder;
mod replay;

pub use recorder::Recorder;
pub use replay::{Trace, is_trace};

use std::sync::Arc;

use omniprobe_events::{Allocation, Coverage, Dispatch, Kernel, Process, Provenance, SiteTable, Timing};
use serde::{Deserialize, Serialize};

const MAGIC: &[u8; 8] = b"OMNITRC\n";
/// The version that is written. Every earlier one must stay readable.
pub const VERSION: u32 = 1;

/// Why a file cannot be read at all. Damage further in is a loss in the [`Coverage`], not an error.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "it is not a trace; record one with `omniprobe --record FILE`, or add `--from dh-comms` for AMD's messages"
    )]
    /// The file does not start as a trace does.
    NotATrace,
    /// The trace has a version that this release does not know.
    #[error("it is a trace of version {0}, and this omniprobe reads up to {VERSION}; use a newer one")]
    Version(u32),
    /// The file's header could not be read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// Everything in a trace but the records. Kernels and dispatches are numbered across all its processes.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    /// The process of the dispatches that follow.
    Process(Arc<Process>),
    /// The allocations of the dispatches that follow.
    Allocations(Arc<Vec<Allocation>>),
    Kernel {
        number: u64,
        kernel: Arc<Kernel>,
    },
    Begin {
        number: u64,
        kernel: u64,
        dispatch: Dispatch,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        provenance: Option<Provenance>,
    },
    /// More of the dispatch's sites have become known.
    Sites {
        number: u64,
        sites: SiteTable,
    },
    /// `kernel` is there if it differs from the one at the beginning.
    End {
        number: u64,
        kernel: Option<Arc<Kernel>>,
        incomplete: Option<String>,
    },
    Timed {
        kernel: u64,
        dispatch: Dispatch,
        timing: Timing,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        provenance: Option<Provenance>,
    },
    /// The last event of a whole trace.
    Coverage(Coverage),
}

#[cfg(test)]
mod tests;
