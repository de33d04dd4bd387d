//! What a run left out.

use serde::{Deserialize, Serialize};

/// What a source knows, once it has ended, beyond the dispatches that it delivered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Coverage {
    /// Whether instrumenting was asked for.
    pub instrumenting: bool,
    /// Launches of the program's own kernels.
    pub seen: u64,
    /// Of those, the ones that the user's options left out.
    pub deselected: u64,
    /// Kernels that were wanted and ran unchanged.
    pub skipped: Vec<Skipped>,
    /// Losses that belong to no one dispatch, each as a clause: `the trace is cut short`.
    pub losses: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Skipped {
    pub kernel: String,
    /// The cause and the cure.
    pub reason: String,
    pub dispatches: u64,
}
