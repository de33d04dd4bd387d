//! Who launched a dispatch, and how it was probed. Traces store these types by field name.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Location, Resources, Sources};

/// What is known about a launch besides its [`Dispatch`](crate::Dispatch).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Provenance {
    /// How its records were made.
    pub probing: Probing,
    /// The innermost line of the user's own host code that led to the launch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<Location>,
    /// The native calls that led to the launch, from the innermost outwards. The daemon makes `caller` of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ReturnAddress>,
    /// For a kernel of a backward pass: the line of the forward operation that it belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forward: Option<Location>,
    /// The NVTX or ROCTX ranges around the launch, from the outside in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ranges: Vec<String>,
    /// The framework's operator, such as `aten::addmm`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operator: Option<String>,
    /// The framework's module, such as `lm_head`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    /// The executable or library that the kernel came from. Only a run that writes a trace says so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub library: Option<String>,
    /// Its part in an autotuner's search.
    pub tuning: Tuning,
    /// The text of `caller` and `forward`. The daemon fills this in.
    #[serde(skip_serializing_if = "has_no_text")]
    pub sources: Sources,
    /// The kernel's registers and instructions. Only a run that asks for [`Probes::SCRATCH`](crate::Probes::SCRATCH)
    /// is told of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<Arc<Resources>>,
    /// For a shadow run: why its figures may be wrong, as a clause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
    /// For a shadow run or a rehearsal: how long the card took over the original.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nanoseconds: Option<u64>,
}

/// A place in an executable or a library.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ReturnAddress {
    /// The file's path.
    pub file: String,
    /// As the file's symbols count it, wherever it is loaded.
    pub address: u64,
}

impl ReturnAddress {
    /// The place at `address` in `file`.
    pub fn new(file: String, address: u64) -> Self {
        Self { file, address }
    }
}

fn has_no_text(sources: &Sources) -> bool {
    sources.0.is_empty()
}

/// How a dispatch's records were made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Probing {
    /// A clone with probes ran in the kernel's place.
    Clone,
    /// The kernel's machine code was patched through NVIDIA's Sanitizer API.
    Patch,
    /// The software GPU's interpreter observed the kernel.
    Interpreter,
    /// A card ran the kernel, and the interpreter ran its workgroups, or some of them, on a copy of the memory.
    Shadow,
    /// The source does not say, or the dispatch was only timed.
    #[default]
    #[serde(other)]
    Unknown,
}

/// A launch's part in an autotuner's search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Tuning {
    /// The autotuner launched it only to time it.
    Trial,
    /// It is the configuration that the autotuner chose.
    Winner,
    /// No autotuner is known to be involved.
    #[default]
    #[serde(other)]
    None,
}
