//! `omniprobe merge`.

use std::path::PathBuf;
use std::process::ExitCode;

use omniprobe_report::Sums;

use crate::cli::single::{SingleArgs, conclude};
use crate::message::say;
use crate::status;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  omniprobe merge run.parquet                       totals for each kernel, from the dataset of an MPI job
  omniprobe merge rank*.trace -l baseline.csv       a row for each kernel and site

Formats: text, csv, json, parquet.")]
pub struct Args {
    /// Traces, MemoryAnalysis tables (CSV, JSON or Parquet), or folders of them
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    #[command(flatten)]
    output: SingleArgs,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let output = self.output.open(&Sums::FORMATS, &self.inputs)?;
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
