//! `omniprobe replay`: runs a captured dispatch again, and other versions of its kernel beside it.
//!
//! A [`stage`] has a [`player`] try each version, which gives a [`trial`]. `tune` uses the same parts.

pub mod answer;
pub mod clang;
pub mod estimate;
pub mod flags;
pub mod nvcc;
pub mod player;
pub mod rebuild;
pub mod shape;
pub mod sources;
pub mod stage;
pub mod toolchain;
pub mod trial;
pub mod wording;

use std::ffi::OsString;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use omniprobe_replay::{Code, Version};

use self::flags::ReplayFlags;
use self::rebuild::Rebuilder;
use self::shape::Shape;
use self::stage::{NoRoom, Stage};
use self::toolchain::{Hints, Refusal};
use self::trial::Trial;
use crate::message::{self, say};
use crate::status;

const EXAMPLES: &str = "Examples:
  omniprobe replay gemm.capture                        time it, and check it against the program's own result
  omniprobe replay gemm.capture -i -a MemoryAnalysis   run any analyzer on it
  omniprobe replay gemm.capture --code new.hsaco       try another version, which may be a cubin too
  omniprobe replay gemm.capture --rebuild              compile and try the edited copies in gemm.capture/sources

Replaying a capture runs its code. Exit status: 3 if a version is wrong or stops, 2 for bad input.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct Args {
    /// The capture
    #[arg(value_name = "DIR")]
    capture: Option<PathBuf>,

    /// Also try the kernel in this code object, bundle, cubin, fatbin, PTX or program. It may be given more than once
    #[arg(long, value_name = "FILE")]
    code: Vec<PathBuf>,

    /// Also compile the capture's copies of the sources, and try that
    #[arg(long)]
    rebuild: bool,

    /// With --rebuild, do not show what CostAnalysis finds in each version
    #[arg(long)]
    no_findings: bool,

    /// A macro for that compilation; for Triton, a constexpr or an option such as num_warps. Implies --rebuild
    #[arg(short = 'D', long = "define", value_name = "NAME=VALUE", value_parser = flags::define)]
    defines: Vec<(String, String)>,

    /// The threads of the other versions' workgroups, such as 256, 16x16 or TILExTILE
    #[arg(long, value_name = "SIZES")]
    block: Option<String>,

    /// Their number of workgroups, such as 1024/TILEx1024/TILE [default: enough for as many threads as before]
    #[arg(long, value_name = "SIZES")]
    grid: Option<String>,

    /// Their dynamic LDS, such as TILE*TILE*4 [default: as captured]
    #[arg(long, value_name = "BYTES")]
    lds: Option<String>,

    #[command(flatten)]
    flags: ReplayFlags,

    #[command(flatten, next_help_heading = "Analysing")]
    analysis: AnalysisFlags,
}

/// They are passed on to the run that analyses, which checks them.
#[derive(clap::Args)]
struct AnalysisFlags {
    /// Also analyse each version that runs to its end. Each flag below implies this
    #[arg(short, long)]
    instrumented: bool,

    /// The analyzers, as for a program
    #[arg(short, long, value_name = "NAME", num_args = 1.., value_delimiter = ',')]
    analyzers: Vec<String>,

    /// The report's format
    #[arg(short = 't', long, value_name = "FORMAT")]
    log_format: Option<String>,

    /// The report's file
    #[arg(short, long, value_name = "FILE")]
    log_location: Option<PathBuf>,

    /// Exit 3 if the figures pass this limit
    #[arg(long, value_name = "LIMIT[=N]")]
    fail_on: Vec<String>,

    /// Also write a trace
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,

    /// Analyse only every Nth workgroup. The software GPU then runs no others, and so checks no results
    #[arg(long, value_name = "N")]
    sample: Option<NonZero<u32>>,

    /// Likewise, only workgroups whose x index is N, or in N:M (M excluded)
    #[arg(long, value_name = "RANGE")]
    filter_x: Option<String>,

    /// Likewise for y
    #[arg(long, value_name = "RANGE")]
    filter_y: Option<String>,

    /// Likewise for z
    #[arg(long, value_name = "RANGE")]
    filter_z: Option<String>,
}

impl AnalysisFlags {
    /// `None` if no analysis is asked for.
    fn words(&self) -> Option<Vec<OsString>> {
        let flag = |name: &str, value: OsString| OsString::from_iter([format!("--{name}=").into(), value]);
        let mut words = Vec::from_iter(self.analyzers.iter().map(|name| flag("analyzers", name.into())));
        words.extend(self.log_format.iter().map(|format| flag("log-format", format.into())));
        words.extend(self.log_location.iter().map(|path| flag("log-location", path.into())));
        words.extend(self.fail_on.iter().map(|limit| flag("fail-on", limit.into())));
        words.extend(self.record.iter().map(|path| flag("record", path.into())));
        words.extend(self.workgroups().map(|(name, value)| flag(name, value.into())));
        (self.instrumented || !words.is_empty()).then_some(words)
    }

    /// The flags that choose workgroups, with their values.
    fn workgroups(&self) -> impl Iterator<Item = (&str, String)> {
        let ranges = [("filter-x", &self.filter_x), ("filter-y", &self.filter_y), ("filter-z", &self.filter_z)];
        let ranges = ranges.into_iter().filter_map(|(name, range)| Some((name, range.clone()?)));
        ranges.chain(self.sample.map(|step| ("sample", step.to_string())))
    }
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        ending(self.replay())
    }

    fn replay(mut self) -> anyhow::Result<u8> {
        let path = match self.capture.take() {
            Some(path) => path,
            // `-a` takes any number of names, and so also a folder that follows them.
            None if self.analysis.analyzers.len() > 1 => self.analysis.analyzers.pop().unwrap_or_default().into(),
            None => bail!("name the capture to replay; see `omniprobe replay --help`"),
        };
        let mut stage = Stage::open(&path, &self.flags)?;
        let (mut others, template) = self.other_versions(&stage)?;
        let rebuild = self.rebuilds().then_some(|stage: &Stage| self.rebuild(stage, template));
        // The workgroups of a cooperative launch wait for each other.
        let can_run_some = stage.job.runtime.is_none() && !stage.capture.description.launch.cooperative;
        stage.job.runs_only_chosen = can_run_some && self.analysis.workgroups().next().is_some();
        if stage.job.runs_only_chosen {
            others.extend(rebuild.map(|rebuild| rebuild(&stage)).transpose()?);
            say("only the chosen workgroups run, so the results are not checked");
            return self.analyse(&stage, &[vec![stage.original()], others].concat(), &[]);
        }
        let mut known = vec![None; others.len()];
        let mut trials = vec![match rebuild {
            None => stage.try_original()?,
            Some(rebuild) => {
                let (original, rebuilt, trial) = stage.try_original_beside(rebuild)?;
                others.push(rebuilt);
                known.push(trial);
                original
            }
        }];
        for (version, known) in others.iter().zip(known) {
            let trial = known.map_or_else(|| stage.try_version(version), Ok)?;
            ensure!(trial.is_fit(), "cannot run {}: {}", version.label, trial.reason.unwrap_or_default());
            trials.push(trial);
        }
        let versions = [vec![stage.original()], others].concat();
        if self.rebuilds() && !self.no_findings && self.analysis.words().is_none() {
            for (version, trial) in versions.iter().zip(&mut trials).filter(|(_, trial)| trial.has_ended()) {
                trial.estimate = estimate::of(&stage, version).inspect_err(|error| say(format_args!("{error:#}"))).ok();
            }
        }
        if !self.flags.json {
            answer::print(&answer::text(&stage, &trials))?;
        }

        let ended = Vec::from_iter(versions.into_iter().zip(&trials).filter(|it| it.1.has_ended()).map(|it| it.0));
        self.analyse(&stage, &ended, &trials)
    }

    /// Runs any analyzers on `versions`, and gives the exit status.
    fn analyse(&self, stage: &Stage, versions: &[Version], trials: &[Trial]) -> anyhow::Result<u8> {
        let words = self.analysis.words().filter(|_| !versions.is_empty());
        let analysis = words.map(|words| stage.analyse(versions, &words, self.flags.json)).transpose()?;
        if self.flags.json {
            analysis.iter().for_each(|output| message::write(String::from_utf8_lossy(&output.stderr).into()));
            answer::print(&[format!("{:#}", answer::json(stage, trials, analysis.as_ref()))])?;
        }
        Ok(match analysis.map(|output| output.status.code()) {
            _ if !trials.iter().all(Trial::has_passed) => status::GATE_FAILED,
            Some(code) => code.map_or(status::TOOL_FAILED, |code| code as u8),
            None => 0,
        })
    }

    fn rebuilds(&self) -> bool {
        self.rebuild || !self.defines.is_empty() || self.flags.command.is_some()
    }

    /// Those that need no compiling, and the launch and kernel for one that does.
    fn other_versions(&self, stage: &Stage) -> anyhow::Result<(Vec<Version>, Version)> {
        let shape = Shape { block: self.block.clone(), grid: self.grid.clone(), lds: self.lds.clone() };
        let mut template = stage.original();
        (template.launch, template.kernel) =
            (shape.apply(&stage.capture.description, &self.defines)?, self.flags.kernel.clone());
        let mut versions = Vec::new();
        // The player gets a copy, since the file may be a pipe, or be compiled again meanwhile.
        let mut add = |label: String, bytes: &[u8]| {
            Code::in_file(&stage.capture, bytes, template.kernel.as_deref())
                .with_context(|| format!("cannot run {label}"))?;
            let (mut version, copy) = (template.clone(), stage.scratch(&format!("{}.code", versions.len())));
            std::fs::write(&copy, bytes)?;
            (version.label, version.code) = (label, Some(copy.into()));
            versions.push(version);
            anyhow::Ok(())
        };
        for path in &self.code {
            add(
                sources::spelled(path),
                &std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?,
            )?;
        }
        if let Some(name) = self.flags.kernel.clone().filter(|_| self.code.is_empty() && !self.rebuilds()) {
            add(name, &stage.capture.code)?;
        }
        if !self.rebuilds() && versions.is_empty() && shape.words().next().is_some() {
            template.label = Vec::from_iter(shape.words()).join(", ");
            versions.push(template.clone());
        }
        Ok((versions, template))
    }

    fn rebuild(&self, stage: &Stage, mut version: Version) -> anyhow::Result<Version> {
        let (capture, output) = (&stage.capture, stage.scratch("rebuilt.code"));
        let rebuilder =
            Rebuilder::new(stage, self.flags.command.as_deref(), !self.no_findings || self.analysis.words().is_some())?;
        for source in &capture.description.build.sources {
            let copy = sources::copy_of(capture, source);
            if sources::differs(&sources::path_of(&source.path), source) && !sources::differs(&copy, source) {
                say(format_args!("{} has changed, but what is compiled is its copy, {}", source.path, copy.display()));
            }
        }
        rebuilder.build(capture, &self.defines, &Hints::default(), &output).map_err(|error| {
            match error.downcast() {
                Ok(Refusal { diagnostics, .. }) => {
                    message::write(diagnostics);
                    anyhow::anyhow!("the kernel does not compile")
                }
                Err(other) => other,
            }
        })?;
        version.label = "rebuilt".into();
        rebuilder.fit(&mut version, &output).map(|()| version)
    }
}

/// The exit status of `replay` or `tune`.
pub fn ending(status: anyhow::Result<u8>) -> anyhow::Result<ExitCode> {
    match status {
        Err(error) if error.is::<NoRoom>() => {
            say(format_args!("{error:#}"));
            Ok(status::TOOL_FAILED.into())
        }
        other => other.map(ExitCode::from),
    }
}
