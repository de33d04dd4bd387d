//! The flags of shadow runs.

use std::time::Duration;

use anyhow::Context;
use clap::parser::ValueSource;
use clap::{ArgMatches, Command};

const LONGEST_BUDGET_SECONDS: f64 = 86_400.0;

#[derive(clap::Args)]
pub struct ShadowArgs {
    /// On an AMD card: how long the interpreter may take over one dispatch of a kernel that has no clone
    #[arg(long, value_name = "SECONDS", default_value = "2", value_parser = budget, help_heading = "Tuning")]
    shadow_budget: Duration,

    /// Only time such kernels
    #[arg(long, help_heading = "Tuning")]
    no_shadow: bool,
}

impl ShadowArgs {
    pub fn budget(&self) -> Option<Duration> {
        Some(self.shadow_budget).filter(|budget| !self.no_shadow && !budget.is_zero())
    }
}

/// Whether `-d` was given. A shadow run is too slow for every dispatch, unless the user asks for that.
pub struct DispatchesAreChosen(pub bool);

impl clap::FromArgMatches for DispatchesAreChosen {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.value_source("dispatches") == Some(ValueSource::CommandLine)))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl clap::Args for DispatchesAreChosen {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

fn budget(text: &str) -> anyhow::Result<Duration> {
    let seconds = text.trim().parse().ok().filter(|seconds| (0.0..=LONGEST_BUDGET_SECONDS).contains(seconds));
    seconds.map(Duration::from_secs_f64).context("write a number of seconds up to a day's, such as 0.5 or 10")
}
