//! `omniprobe diff`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use omniprobe_report::{Diff, Leniency, Single, Sums};

use crate::cli::single::{SingleArgs, conclude};
use crate::message::say;
use crate::status;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  omniprobe diff baseline.csv run.trace
  omniprobe diff old.parquet new.json --tolerance 5 -l diff.sarif

Formats: text, json, sarif. With -l, the console still gets text.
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

    #[command(flatten)]
    output: SingleArgs,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let inputs = [self.old, self.new];
        let output = self.output.open(&Diff::FORMATS, &inputs)?;
        let (old, new) = (Sums::read(&inputs[..1])?, Sums::read(&inputs[1..])?);
        if let Some(damage) = old.damage().filter(|_| !self.allow_incomplete) {
            bail!("{damage}; record the baseline again, or pass --allow-incomplete");
        }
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
