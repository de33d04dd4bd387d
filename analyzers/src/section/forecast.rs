//! How long a dispatch takes, what limits it, and which changes would shorten it.

use omniprobe_events::Site;

/// The time of one analysed dispatch, and of the launches that it stands for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Forecast {
    /// The workgroups in each dimension.
    pub grid: [u32; 3],
    /// The launches that it stands for, itself included.
    pub launches: f64,
    /// The time of one launch without probes.
    pub nanoseconds: f64,
    /// Otherwise that time is a model's.
    pub is_measured: bool,
    /// What takes most of that time, such as `DRAM bandwidth`.
    pub limit: &'static str,
    /// The largest first. Together they give what all the changes would save.
    pub savings: Vec<Saving>,
    /// The number of wasteful places whose mending would save next to nothing.
    pub harmless: u64,
}

/// One cause at one place, and the time that it costs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Saving {
    /// What programs know the cause by, such as `bank-conflicts`.
    pub cause: &'static str,
    /// The user's own line that it stands on, and the calls that led there.
    pub site: Site,
    /// The text of that line, if it is known.
    pub code: Option<String>,
    /// Whether the kernel is a library's, so that the line is the one that launched it.
    pub is_at_caller: bool,
    /// What happens, as a clause.
    pub reason: String,
    /// What to do. Savings of one kernel that have the same change are made together.
    pub change: String,
    /// Whether one such change also mends the other kernels that call for it.
    pub spans_kernels: bool,
    /// What it would save of one launch.
    pub nanoseconds: f64,
}

impl Forecast {
    /// What all the changes would save of one launch.
    pub fn saved(&self) -> f64 {
        self.savings.iter().fold(0.0, |sum, saving| sum + saving.nanoseconds)
    }
}
