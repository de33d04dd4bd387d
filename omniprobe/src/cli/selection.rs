//! The flags that choose what is instrumented, and how.

use std::num::NonZero;

use anyhow::{Context, ensure};
use omniprobe_transport::Needs;
use omniprobe_transport::control::{Choices, Settings};
use omniprobe_transport::ring::Geometry;

use super::filters::FilterArgs;
use super::shadow::{DispatchesAreChosen, ShadowArgs};

#[derive(clap::Args)]
#[command(next_help_heading = "What to instrument")]
pub struct SelectionArgs {
    // Before the filters, which take `-d` out of the matches.
    #[command(flatten)]
    dispatches_are_chosen: DispatchesAreChosen,

    #[command(flatten)]
    filters: FilterArgs,

    /// Only dispatches between the program's calls that start and stop a profiler, such as cudaProfilerStart
    #[arg(long)]
    from_profiler_start: bool,

    /// Run each kernel once before it is probed, to time it, and put back what it wrote. For kernels that are launched once
    #[arg(long)]
    rehearse: bool,

    /// Send every access to the daemon, even where the device could count them
    #[arg(long, help_heading = "Tuning")]
    stream: bool,

    /// The number of rings for each GPU, a power of two
    #[arg(long, value_name = "N", value_parser = ring_count, help_heading = "Tuning")]
    rings: Option<u32>,

    /// The size of each ring, a power of two such as 256K
    #[arg(long, value_name = "BYTES", value_parser = ring_size, help_heading = "Tuning")]
    ring_size: Option<u32>,

    /// How long the program waits for a daemon that gives no sign of life
    #[arg(long, value_name = "SECONDS", default_value = "20", help_heading = "Tuning")]
    patience: NonZero<u16>,

    #[command(flatten)]
    shadow: ShadowArgs,
}

impl SelectionArgs {
    /// Checks the flags and the files that they name. What the analyzers need is added later.
    pub fn settings(&self, instrument: bool) -> anyhow::Result<Settings> {
        if let (Some(count), Some(bytes)) = (self.rings, self.ring_size) {
            ensure!(Geometry { count, bytes }.is_valid(), "--rings times --ring-size is over 4 GiB; lower one of them");
        }
        Ok(Settings {
            instrument,
            needs: Needs { every_access: self.stream, ..Needs::default() },
            ring_count: self.rings,
            ring_bytes: self.ring_size,
            patience_ms: u64::from(self.patience.get()) * 1000,
            ..self.filters.settings()?
        })
    }

    /// What the flags say that the settings have no room for.
    pub fn choices(&self) -> Choices {
        let mut choices = self.filters.choices();
        choices.from_profiler_start = self.from_profiler_start;
        choices.rehearse = self.rehearse;
        choices.shadow_budget = self.shadow.budget();
        choices.shadow_once = !self.dispatches_are_chosen.0;
        choices
    }

    pub fn chooses_workgroups(&self) -> bool {
        self.filters.chooses_workgroups()
    }

    pub fn has_scope(&self) -> bool {
        self.filters.has_scope()
    }
}

fn ring_count(text: &str) -> anyhow::Result<u32> {
    let count = text.parse().ok().filter(|&count| Geometry { count, bytes: Geometry::MIN_BYTES }.is_valid());
    count.with_context(|| format!("write a power of two from 1 to {}", Geometry::MAX_COUNT))
}

fn ring_size(text: &str) -> anyhow::Result<u32> {
    let bytes = super::output::byte_size(text).ok().and_then(|bytes| u32::try_from(bytes).ok());
    bytes.filter(|&bytes| Geometry { count: 1, bytes }.is_valid()).context("write a power of two from 1K to 256M")
}
