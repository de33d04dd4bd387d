//! `omniprobe merge`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;
use omniprobe_report::{Format, Single, Sums, WriteError};

use crate::message::say;
use crate::status;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  omniprobe merge run.parquet                       totals for each kernel, from the dataset of an MPI job
  omniprobe merge rank*.trace -l baseline.csv       a row for each kernel and site")]
pub struct Args {
    /// Traces, MemoryAnalysis tables (CSV, JSON or Parquet), or folders of them
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// text, csv, json or parquet [default: by the ending of -l, or else text]
    #[arg(short = 't', long, value_name = "FORMAT")]
    log_format: Option<Format>,

    /// The file to write [default: console]
    #[arg(short, long, value_name = "FILE", short_alias = 'o', alias = "output")]
    log_location: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let file = file_of(&self.log_location);
        check_not_an_input(file, &self.inputs)?;
        let output = Single::open(self.log_format, file, &Sums::FORMATS)?;
        let sums = Sums::read(&self.inputs)?;
        let losses = sums.losses();
        sums.notes().iter().chain(&losses).for_each(say);
        if sums.is_empty() {
            say("nothing was analysed in these files; check that their kernels were instrumented");
        } else if !output.is_console() {
            say(format_args!("summed {}", sums.extent()));
        }
        let written = conclude(sums.write(output));
        Ok(if written && losses.is_empty() { ExitCode::SUCCESS } else { status::TOOL_FAILED.into() })
    }
}

pub(super) fn file_of(location: &Option<PathBuf>) -> Option<&Path> {
    location.as_deref().filter(|path| !crate::cli::output::is_console(path))
}

/// An output would replace an input, or, in an input's folder, be counted with it the next time.
pub(super) fn check_not_an_input(output: Option<&Path>, inputs: &[PathBuf]) -> anyhow::Result<()> {
    let Some(output) = output.and_then(|output| std::path::absolute(output).ok()) else { return Ok(()) };
    let existing = output.ancestors().find_map(|path| path.canonicalize().ok()).unwrap_or_default();
    for input in inputs {
        let is_within = input.canonicalize().is_ok_and(|input| existing.starts_with(input));
        ensure!(!is_within, "the output would become part of the input {}; give -l another path", input.display());
    }
    Ok(())
}

/// Tells the user what became of an output, and whether it was written.
pub(super) fn conclude(written: Result<Option<String>, WriteError>) -> bool {
    written.map(|message| message.map(say)).map_err(say).is_ok()
}
