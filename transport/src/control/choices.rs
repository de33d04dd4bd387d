//! What the daemon wants of a program, beyond its [`Settings`](super::Settings), which cannot grow.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Which launches are probed, and by what means.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Choices {
    /// Only the first dispatch of each kernel and shape.
    pub once: bool,
    /// Only launches inside an NVTX or ROCTX range that has one of these names. Empty means anywhere.
    pub ranges: Vec<String>,
    /// Only launches between the program's calls that start and stop a profiler.
    pub from_profiler_start: bool,
    /// Whether NVIDIA kernels that get no clone may be patched.
    pub patching: bool,
    /// Whether each probed launch names its kernel's library, so that a trace can be filtered by it later.
    pub name_libraries: bool,
    /// Probes only a sample of each dispatch's workgroups, which has about this many or more.
    pub fewest_workgroups: Option<u32>,
    /// Whether repeated launches may be timed in a sample, since no output shows them one by one.
    pub sample_timings: bool,
    /// How long a shadow run may take. Without it, closed kernels on an AMD card are only timed.
    pub shadow_budget: Option<Duration>,
    /// Whether only the first dispatch of each kernel and shape gets a shadow run.
    pub shadow_once: bool,
    /// Whether the first probed launch of each kernel and shape is first run, timed and undone.
    pub rehearse: bool,
    /// Whether a kernel's repeated dispatches need no examples of their own, since no output explains them one by one.
    pub share_examples: bool,
}
