//! `omniprobe tune`: finds the fastest version of a captured kernel that gives the right results.
//!
//! For each capture, a `search` tries every combination in the `space`, and keeps a `journal` from which it can resume.
//! A `ranking` then orders the trials.

mod journal;
mod ranking;
mod search;
mod space;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use serde_json::json;

use self::ranking::Ranking;
use self::search::{Builds, Search};
use self::space::Space;
use super::replay::flags::ReplayFlags;
use super::replay::stage::Stage;
use super::replay::{self, answer};
use crate::status;

const EXAMPLES: &str = "Examples:
  omniprobe tune gemm.capture -D TILE=16,32,64 --block TILExTILE
  omniprobe tune small.capture large.capture -D UNROLL=1,2,4 --waves-per-eu 1,2 -o winners.json

Tuning runs a capture's compile command and its code. Exit status: 3 if no version is right, 2 for bad input.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct Args {
    /// The captures, such as one for each shape of the problem
    #[arg(required = true, value_name = "DIR")]
    captures: Vec<PathBuf>,

    /// Write the winner for each capture to this file, as JSON
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Try again what an earlier run has tried
    #[arg(long)]
    fresh: bool,

    /// How many versions each list shows
    #[arg(long, value_name = "N", default_value = "20")]
    top: usize,

    #[command(flatten)]
    flags: ReplayFlags,

    #[command(flatten)]
    space: Space,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        replay::ending(self.tune())
    }

    fn tune(&self) -> anyhow::Result<u8> {
        let combinations = self.space.combinations()?;
        let mut stages =
            self.captures.iter().map(|path| Stage::open(path, &self.flags)).collect::<anyhow::Result<Vec<_>>>()?;
        if let Some(capture) = stages.iter().map(|stage| &stage.capture).find(|it| it.description.unfinished.is_some())
        {
            bail!("{} has no results to check versions against; capture a dispatch that ends", capture.path.display());
        }
        let (mut builds, mut answers, mut winners, mut status) = (Builds::new(), Vec::new(), Vec::new(), 0);
        for (index, stage) in stages.iter_mut().enumerate() {
            let found =
                Search { stage, flags: &self.flags, builds: &mut builds, is_fresh: self.fresh }.run(&combinations)?;
            let ranking = Ranking::new(stage, &combinations, &found);
            if !self.flags.json {
                answer::print(&[vec![String::new(); index.min(1)], ranking.text(self.top)].concat())?;
            }
            answers.push(ranking.json(true));
            winners.push(ranking.json(false));
            status = if ranking.has_winner() { status } else { status::GATE_FAILED };
        }
        if self.flags.json {
            answer::print(&[format!("{:#}", json!({"captures": answers}))])?;
        }
        if let Some(path) = &self.output {
            let cannot = || {
                format!("cannot write {}; give -o another file, and the trials will not be repeated", path.display())
            };
            std::fs::write(path, format!("{:#}\n", json!({"captures": winners}))).with_context(cannot)?;
        }
        Ok(status)
    }
}
