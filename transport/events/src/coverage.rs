//! What a run left out.

use serde::{Deserialize, Serialize};

use crate::Process;

/// What a source knows at its end about the launches and data that it did not deliver.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Coverage {
    /// Whether instrumenting was asked for.
    pub instrumenting: bool,
    /// How many launches of the program's own kernels there were.
    pub seen: u64,
    /// How many of those the user's options left out.
    pub deselected: u64,
    /// The kernels that should have been instrumented, but ran unchanged.
    pub skipped: Vec<Skipped>,
    /// Losses that belong to no one dispatch, each as a clause: `the trace is cut short`.
    pub losses: Vec<String>,
    /// Each process's share of the launches. Only a live run knows it.
    #[serde(skip)]
    pub processes: Vec<(Process, Coverage)>,
}

/// Begins the one loss that is not certain. Traces and tables hold it, so it must never change.
const STILL_RUNNING: &str = "processes that the program started were still running";

impl Coverage {
    /// Notes that the run ended while these processes, such as `sleep (pid 7)`, might still have launched kernels.
    pub fn leave_running(&mut self, processes: &str) {
        self.losses.push(format!("{STILL_RUNNING}, so any kernels that they launched later are missing: {processes}"));
    }

    /// Whether one of [`Self::losses`] only may have cost data. Scripts leave servers behind, and that is no failure.
    pub fn is_possible_loss(loss: &str) -> bool {
        loss.starts_with(STILL_RUNNING)
    }

    /// The launches of these processes together.
    pub fn sum(instrumenting: bool, processes: impl IntoIterator<Item = (Process, Coverage)>) -> Self {
        let mut sum = Self { instrumenting, ..Self::default() };
        for (process, share) in processes {
            sum.seen += share.seen;
            sum.deselected += share.deselected;
            share.skipped.iter().for_each(|it| sum.skip(&it.kernel, &it.reason, it.dispatches));
            sum.processes.push((process, share));
        }
        sum
    }

    /// Counts dispatches that ran unchanged, and keeps `skipped` in order.
    pub fn skip(&mut self, kernel: &str, reason: &str, dispatches: u64) {
        match self.skipped.binary_search_by(|known| (&*known.kernel, &*known.reason).cmp(&(kernel, reason))) {
            Ok(index) => self.skipped[index].dispatches = self.skipped[index].dispatches.saturating_add(dispatches),
            Err(index) => {
                self.skipped.insert(index, Skipped { kernel: kernel.into(), reason: reason.into(), dispatches })
            }
        }
    }
}

/// The dispatches of one kernel that ran unchanged for one reason.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Skipped {
    /// The kernel's name.
    pub kernel: String,
    /// Why it could not be instrumented, and what the user can do about that.
    pub reason: String,
    /// How many dispatches ran unchanged.
    pub dispatches: u64,
}
