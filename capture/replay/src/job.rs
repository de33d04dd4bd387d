//! What a player is asked to do, and what it answers. Both travel between processes, and neither is stored.

use std::ffi::OsString;

use omniprobe_capture::Launch;
use serde::{Deserialize, Serialize};

use crate::compare::{Comparison, Difference};

/// Start from `default()` and set the fields.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Job {
    /// The capture's folder.
    pub capture: OsString,
    /// What to run, in order.
    pub versions: Vec<Version>,
    /// The HSA runtime's library, or NVIDIA's driver. Without one, the software GPU runs the kernel in this process.
    pub runtime: Option<OsString>,
    /// How often each version runs.
    pub passes: u32,
    /// Whether the run is for a daemon to analyse. Its results are then not compared.
    pub is_analysed: bool,
    /// Whether the software GPU then leaves out the workgroups that are not to be analysed.
    pub runs_only_chosen: bool,
    /// After so many seconds the player is to end itself, since nobody else watches it.
    pub time_limit: Option<u32>,
    /// How results are judged.
    pub comparison: Comparison,
}

/// One version of the kernel.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Version {
    /// Its name in reports.
    pub label: String,
    /// The file that holds it. Without one, it is the captured code.
    pub code: Option<OsString>,
    /// Its kernel's name, if that is not the captured one's.
    pub kernel: Option<String>,
    /// How it is launched.
    pub launch: Launch,
}

/// How the last version that was tried ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Outcome {
    /// It ran to its end.
    Ran(Run),
    /// It stopped, as this clause says.
    Faulted(String),
    /// It cannot be run, for this reason, although others may.
    Unfit(String),
    /// This process uses addresses that the capture needs. Another may have more luck.
    AddressTaken(String),
    /// No version can be run, for this reason.
    Impossible(String),
}

/// What is known of a version that ran to its end.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Run {
    /// The time of each pass. The passes end at the first wrong result.
    pub nanoseconds: Vec<u64>,
    /// How many bytes the program's own dispatch wrote, all of which were compared. `None` if it never ended.
    pub compared_bytes: Option<u64>,
    /// How many elements differ, but by no more than the tolerances allow.
    pub tolerated: u64,
    /// Where the results are wrong.
    pub differences: Vec<Difference>,
    /// What else the user should know, each as a clause.
    pub notes: Vec<String>,
}
