//! The flags of a run, which the launcher and the daemon share.

use std::num::NonZero;
use std::path::PathBuf;

use super::output::OutputArgs;
use super::selection::SelectionArgs;
use crate::launcher::environment::Variables;

#[derive(clap::Args)]
pub struct RunArgs {
    /// Run instrumented clones and analyse them; without this, kernels are only timed
    #[arg(short, long, overrides_with = "no_instrumented")]
    instrumented: bool,

    #[arg(long, hide = true)]
    no_instrumented: bool,

    /// Run on the software GPU, as this AMD target
    #[arg(long, value_name = "TARGET", value_parser = ["gfx90a", "gfx942"])]
    pub emulate: Option<String>,

    /// Where Triton's instrumented kernels are kept [default: in omniprobe's cache]
    #[arg(short, long, value_name = "DIR")]
    pub cache_location: Option<PathBuf>,

    /// Also write a trace, on which `omniprobe analyze` can run any analyzer later. Implies -i
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,

    /// Print the variables that would be set, and run nothing
    #[arg(short, long, overrides_with = "no_env_dump")]
    pub env_dump: bool,

    #[arg(long, hide = true)]
    no_env_dump: bool,

    /// Say more about what the preload does
    #[arg(short, long)]
    pub verbose: bool,

    #[command(flatten)]
    pub output: OutputArgs,

    #[command(flatten)]
    pub selection: SelectionArgs,

    /// Drain threads [default: one for each core; one fewer from four cores on]
    #[arg(long, value_name = "N", help_heading = "Tuning")]
    threads: Option<NonZero<u8>>,

    /// These flags again, as variables for the program.
    #[arg(skip)]
    pub variables: Variables,
}

impl RunArgs {
    pub fn instruments(&self) -> bool {
        self.instrumented || self.record.is_some() || !self.output.fail_on.is_empty()
    }

    pub fn threads(&self) -> usize {
        // A program spins while it waits for a kernel, and a thread that shares its core holds the kernel up.
        let spare_cores = || if cores() < 4 { cores() } else { cores() - 1 };
        self.threads.map_or_else(spare_cores, |threads| threads.get().into())
    }
}

/// The cores that are worth a thread each.
pub fn cores() -> usize {
    const MOST: usize = 64;
    std::thread::available_parallelism().map_or(1, NonZero::get).min(MOST)
}
