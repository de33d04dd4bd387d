//! `omniprobe diff`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use omniprobe_report::{Diff, Leniency, Single, Sums, TimeDiff, WriteError};

use crate::cli::single::{SingleArgs, conclude};
use crate::message::say;
use crate::status;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  omniprobe diff baseline.csv run.trace
  omniprobe diff old.parquet new.json --tolerance 5 -l diff.sarif

Formats: text, json, sarif. With -l, the console still gets text.
With MemoryAnalysis, sites are compared by lines used per line needed, and by bank conflicts per execution.
With CostAnalysis, whose table `omniprobe advise -l FILE.csv` writes, kernels are compared by the time of a launch.
Exit status: 0 if nothing got worse; 3 if something did, nothing was analysed or data is missing; 2 for bad input.")]
pub struct Args {
    /// The baseline: a trace, a table of MemoryAnalysis or CostAnalysis (CSV, JSON or Parquet), or a folder of them
    old: PathBuf,

    /// The run to judge, in any of those forms
    new: PathBuf,

    /// How much a site's cost or a kernel's time may grow, in percent [default: 0 for sites, 5 for times]
    #[arg(long, value_name = "PERCENT", value_parser = share)]
    tolerance: Option<f64>,

    /// Whose figures to compare [default: those of OLD's table; for a trace, MemoryAnalysis's]
    #[arg(short, long, value_name = "NAME", value_parser = ["MemoryAnalysis", "CostAnalysis"])]
    analyzer: Option<String>,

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
        let asks_for_times = self.analyzer.map(|name| name == "CostAnalysis");
        let old = match asks_for_times {
            Some(true) => Sums::read_costs(&inputs[0])?,
            Some(false) => Sums::read(&inputs[..1])?,
            None => Sums::read_either(&inputs[0])?,
        };
        let compares_times = asks_for_times.unwrap_or(old.has_costs());
        let new = if compares_times { Sums::read_costs(&inputs[1])? } else { Sums::read(&inputs[1..])? };
        if let Some(damage) = old.damage().filter(|_| !self.allow_incomplete) {
            bail!("{damage}; record the baseline again, or pass --allow-incomplete");
        }
        let leniency =
            |usual| Leniency { tolerance: self.tolerance.unwrap_or(usual), incomplete: self.allow_incomplete };
        if compares_times {
            let diff = TimeDiff::new(&old, &new, leniency(TimeDiff::USUAL_TOLERANCE));
            report(diff.warnings(), diff.passes(), output, |output| diff.write(output))
        } else {
            let diff = Diff::new(&old, &new, leniency(0.0));
            report(diff.warnings(), diff.passes(), output, |output| diff.write(output))
        }
    }
}

fn report(
    warnings: &[String],
    passes: bool,
    output: Single,
    write: impl Fn(Single) -> Result<Option<String>, WriteError>,
) -> anyhow::Result<ExitCode> {
    warnings.iter().for_each(say);
    if !output.is_console() {
        conclude(write(Single::open(None, None, &Diff::FORMATS)?));
    }
    Ok(match (conclude(write(output)), passes) {
        (_, false) => status::GATE_FAILED.into(),
        (false, true) => status::TOOL_FAILED.into(),
        (true, true) => ExitCode::SUCCESS,
    })
}

fn share(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim_end_matches('%').trim().parse().ok().filter(|it: &f64| it.is_finite() && *it >= 0.0);
    percent.map(|percent| percent / 100.0).ok_or("give a percentage from 0 up, such as 5 or 2.5%")
}
