//! `omniprobe diff`.

use std::path::PathBuf;
use std::process::ExitCode;

use omniprobe_report::{Diff, Format, Leniency, Single, Sums};

use super::merge::{check_not_an_input, conclude, file_of};
use crate::message::say;
use crate::status;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  omniprobe diff baseline.csv run.trace
  omniprobe diff old.parquet new.json --tolerance 5 -l diff.sarif

Sites are compared by lines used per line needed, and by bank conflicts per execution.
Exit status: 0 if nothing got worse; 3 if something did, nothing was analysed or data is missing; 2 for bad input.")]
pub struct Args {
    /// The baseline: a trace, a MemoryAnalysis table (CSV, JSON or Parquet), or a folder of them
    old: PathBuf,

    /// The run to judge, in any of those forms
    new: PathBuf,

    /// How much a site's cost may grow, in percent
    #[arg(long, value_name = "PERCENT", default_value = "0", value_parser = share)]
    tolerance: f64,

    /// Let runs that lost data pass, with a warning
    #[arg(long)]
    allow_incomplete: bool,

    /// text, json or sarif [default: by the ending of -l, or else text]
    #[arg(short = 't', long, value_name = "FORMAT")]
    log_format: Option<Format>,

    /// Write this file too; the console gets text [default: console]
    #[arg(short, long, value_name = "FILE", short_alias = 'o', alias = "output")]
    log_location: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (inputs, file) = ([self.old, self.new], file_of(&self.log_location));
        check_not_an_input(file, &inputs)?;
        let output = Single::open(self.log_format, file, &Diff::FORMATS)?;
        let (old, new) = (Sums::read(&inputs[..1])?, Sums::read(&inputs[1..])?);
        let diff = Diff::new(&old, &new, Leniency { tolerance: self.tolerance, incomplete: self.allow_incomplete });
        diff.warnings().iter().for_each(say);
        if !output.is_console() {
            conclude(diff.write(Single::open(None, None, &Diff::FORMATS)?));
        }
        Ok(match (conclude(diff.write(output)), diff.passes()) {
            (_, false) => status::GATE_FAILED.into(),
            (false, true) => status::TOOL_FAILED.into(),
            (true, true) => ExitCode::SUCCESS,
        })
    }
}

fn share(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim_end_matches('%').trim().parse().ok().filter(|it: &f64| it.is_finite() && *it >= 0.0);
    percent.map(|percent| percent / 100.0).ok_or("give a percentage from 0 up, such as 5 or 2.5%")
}
