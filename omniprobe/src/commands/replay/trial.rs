//! What became of one version. In JSON it is an answer's entry for that version, so keys may only be added.

use omniprobe_replay::{Difference, Outcome, Version};
use serde::{Deserialize, Serialize};

use super::wording;

/// Of more differences than this, the text names only the first.
const MOST_SHOWN: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Its results are the program's, byte for byte.
    Same,
    /// They are within the tolerances.
    Close,
    /// It ran, and the capture has no results to compare with.
    Unchecked,
    Wrong,
    /// It faulted, or did not end.
    Stopped,
    /// It could not be built or launched.
    #[default]
    Unfit,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trial {
    pub version: String,
    pub result: Verdict,
    /// Why it stopped, or is unfit.
    pub reason: Option<String>,
    pub grid: [u64; 3],
    pub block: [u32; 3],
    pub time: Option<Times>,
    /// Only where a command needs it.
    pub estimate: Option<Estimate>,
    pub compared_bytes: Option<u64>,
    pub tolerated_elements: u64,
    pub differences: Vec<Difference>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Times {
    pub passes: usize,
    pub least_ns: u64,
    pub median_ns: f64,
    pub greatest_ns: u64,
}

/// What CostAnalysis makes of a version.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Estimate {
    pub model_ns: u64,
    /// The largest saving comes first.
    pub findings: Vec<Finding>,
}

/// A row of CostAnalysis's table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub file: String,
    pub line: Option<u32>,
    pub cause: String,
    pub saved_ns: Option<u64>,
    pub reason: String,
    pub change: String,
    #[serde(skip_serializing)]
    pub model_ns: Option<u64>,
}

impl Times {
    fn of(mut times: Vec<u64>) -> Option<Self> {
        times.sort_unstable();
        let (passes, &least_ns, &greatest_ns) = (times.len(), times.first()?, times.last()?);
        let median_ns = (times[(passes - 1) / 2] as f64 + times[passes / 2] as f64) / 2.0;
        Some(Self { passes, least_ns, median_ns, greatest_ns })
    }

    /// Whether each has passes on both sides of the other's median.
    pub fn overlaps(&self, other: &Self) -> bool {
        let covers =
            |one: &Self, two: &Self| (one.least_ns as f64) < two.median_ns && two.median_ns < one.greatest_ns as f64;
        covers(self, other) && covers(other, self)
    }

    /// From the least to the greatest, as a share of the median.
    pub fn spread(&self) -> String {
        format!("{:.1}%", 100.0 * (self.greatest_ns - self.least_ns) as f64 / self.median_ns.max(1.0))
    }
}

impl Trial {
    /// The first `warm_ups` passes are not timed.
    pub fn new(version: &Version, outcome: Outcome, warm_ups: usize) -> Self {
        let (grid, block) = (version.launch.workgroups(), version.launch.workgroup_size);
        let trial = Self { version: version.label.clone(), grid, block, ..Self::default() };
        let run = match outcome {
            Outcome::Ran(run) => run,
            Outcome::Faulted(why) => return Self { result: Verdict::Stopped, reason: Some(why), ..trial },
            Outcome::Unfit(why) => return Self { reason: Some(why), ..trial },
            _ => return trial,
        };
        let result = match (run.compared_bytes, run.tolerated) {
            _ if !run.differences.is_empty() => Verdict::Wrong,
            (None, _) => Verdict::Unchecked,
            (_, 0) => Verdict::Same,
            _ => Verdict::Close,
        };
        let time = Times::of(run.nanoseconds.into_iter().skip(warm_ups).collect());
        let (compared_bytes, tolerated_elements) = (run.compared_bytes, run.tolerated);
        Self {
            result,
            time,
            compared_bytes,
            tolerated_elements,
            differences: run.differences,
            notes: run.notes,
            ..trial
        }
    }

    pub fn is_fit(&self) -> bool {
        self.result != Verdict::Unfit
    }

    pub fn has_ended(&self) -> bool {
        !matches!(self.result, Verdict::Unfit | Verdict::Stopped)
    }

    pub fn has_passed(&self) -> bool {
        self.has_ended() && self.result != Verdict::Wrong
    }

    /// The result in a word or two.
    pub fn word(&self) -> &'static str {
        match self.result {
            Verdict::Same => "same",
            Verdict::Close => "close",
            Verdict::Unchecked => "not checked",
            Verdict::Wrong => "WRONG",
            Verdict::Stopped => "STOPPED",
            Verdict::Unfit => "cannot run",
        }
    }

    /// What else there is to say, each as a clause.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::from_iter(self.reason.clone());
        remarks.extend(self.differences.iter().take(MOST_SHOWN).map(Difference::to_string));
        if let Some(more @ 1..) = self.differences.len().checked_sub(MOST_SHOWN) {
            remarks.push(format!("and {more} more, which --json lists"));
        }
        match self.tolerated_elements {
            0 => {}
            1 => remarks.push("1 element differs within the tolerances".into()),
            count => remarks.push(format!("{count} elements differ within the tolerances")),
        }
        remarks.into_iter().chain(self.notes.clone()).collect()
    }

    /// The least and the median time, and the spread.
    pub fn time_cells(&self) -> Vec<String> {
        let cells =
            |time: Times| vec![wording::time(time.least_ns as f64), wording::time(time.median_ns), time.spread()];
        self.time.map_or_else(|| vec![String::new(); 3], cells)
    }
}
