//! The flags of a run.

use std::num::NonZero;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use omniprobe_arch::Architecture;

use super::output::OutputArgs;
use super::selection::SelectionArgs;

#[derive(clap::Args)]
pub struct RunArgs {
    /// Run instrumented clones and analyse them; without this, kernels are only timed
    #[arg(short, long, overrides_with = "no_instrumented")]
    pub instrumented: bool,

    #[arg(long, hide = true)]
    no_instrumented: bool,

    /// Run on the software GPU, as this AMD target
    #[arg(long, value_name = "TARGET", value_parser = PossibleValuesParser::new(Architecture::emulated().map(|gpu| gpu.name)))]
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

    /// How long to wait for kernels from processes that the program leaves running
    #[arg(long, value_name = "SECONDS", default_value = "10", help_heading = "Tuning")]
    pub linger: u32,

    /// Only time the NVIDIA kernels that have no PTX, so that another profiler can run in the same process
    #[arg(long, help_heading = "Tuning")]
    pub no_patching: bool,

    /// Drain threads [default: one for each core; one fewer from four cores on]
    #[arg(long, value_name = "N", help_heading = "Tuning")]
    pub threads: Option<NonZero<u8>>,
}
