//! `omniprobe advise`: a run with CostAnalysis on one dispatch of each kernel and shape.

use std::ffi::OsString;

use crate::cli::RunArgs;

/// The flags of a run that `advise` stands for.
const IMPLIED: [&str; 3] = ["--instrumented", "--analyzers=CostAnalysis", "--dispatches=once"];
/// The flags of a run that `advise` takes, but that have little use with it.
const UNLISTED: [&str; 17] = [
    "instrumented",
    "analyzers",
    "cache_location",
    "env_dump",
    "append",
    "per_dispatch",
    "variants",
    "page_size",
    "row_bytes",
    "filter_x",
    "filter_y",
    "filter_z",
    "instrumentation_scope",
    "instrumentation_scope_file",
    "stream",
    "rings",
    "ring_size",
];

#[derive(clap::Args)]
#[command(args_override_self = true, override_usage = "omniprobe advise [OPTIONS] -- PROGRAM [ARGUMENTS]...")]
#[command(mut_args = |flag| { let is_unlisted = UNLISTED.contains(&flag.get_id().as_str()); if is_unlisted { flag.hide(true) } else { flag } })]
#[command(mut_arg("dispatches", |flag| flag.default_value("once")))]
#[command(after_help = "Examples:
  omniprobe advise -- python train.py
  omniprobe advise --emulate gfx942 -- ./app                 with no GPU
  omniprobe advise -l costs.csv --fail-on saved-percent=20 -- ./app

It probes some workgroups of one dispatch of each kernel and shape, and times the rest.
Savings are estimates. It takes every flag of a run; see `omniprobe --help`.")]
pub struct Args {
    /// The program to run, and its arguments
    #[arg(trailing_var_arg = true, required = true, value_name = "PROGRAM", value_hint = clap::ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
    #[command(flatten)]
    run: RunArgs,
}

/// Makes the words of `omniprobe advise ...` into those of a run. The user's flags come later, and so win.
pub fn spell_out(words: &mut Vec<OsString>) {
    words.splice(1..2, IMPLIED.map(OsString::from));
}
