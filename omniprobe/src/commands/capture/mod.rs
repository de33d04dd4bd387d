//! `omniprobe capture`: runs a program, and has the preload save one dispatch of it.
//!
//! The preload writes into a hidden folder beside the `destination`. When the program has ended, this adds what it can
//! find of the `build`, may `trim` the memory, and gives the folder its name.

mod build;
mod database;
mod destination;
mod trim;
mod triton;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Write;
use std::num::NonZero;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow};
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser};
use clap::{Args as _, FromArgMatches};
use omniprobe_arch::Architecture;
use omniprobe_capture::{Capture, Extent, Order, SOURCES, Staging, Writer};
use omniprobe_codeobj::base_name;
use omniprobe_selection::Pattern;
use serde_json::json;

use self::database::Database;
use self::destination::Destination;
use super::replay::flags::emulated_gpu;
use super::replay::wording;
use crate::cli::RunArgs;
use crate::config::RunConfig;
use crate::launcher::environment::nvtx_tool;
use crate::libraries::Libraries;
use crate::message::say;
use crate::{launcher, signals, status};

const EXAMPLES: &str = "Examples:
  omniprobe capture -k gemm -d 3 -o gemm.capture -- ./app
  omniprobe replay gemm.capture

A capture holds the program's data.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct Args {
    /// The kernel, as an ECMAScript pattern for its name
    #[arg(short, long, value_name = "REGEX")]
    kernels: String,

    /// Which of its dispatches, counted from 1. An autotuner's trials do not count
    #[arg(short, long, visible_alias = "dispatches", value_name = "N", default_value = "1", value_parser = dispatch_number)]
    dispatch: NonZero<u64>,

    /// Count only dispatches inside the NVTX or ROCTX range of this name. It may be given more than once
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    range: Vec<String>,

    /// The folder to make. %r stands for the rank
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,

    /// Which memory to save
    #[arg(long, value_enum, default_value = "touched")]
    memory: Memory,

    /// Where the compile command is listed [default: a compile_commands.json near the sources]
    #[arg(long, value_name = "FILE")]
    compile_commands: Option<PathBuf>,

    /// Run on the software GPU, as this AMD target
    #[arg(long, value_name = "TARGET", value_parser = PossibleValuesParser::new(Architecture::emulated().map(|gpu| gpu.name)))]
    emulate: Option<String>,

    /// Answer in JSON. The program's own output then goes to stderr
    #[arg(long)]
    json: bool,

    /// The program to run, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM", value_hint = clap::ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Memory {
    /// The pages that the kernel touches, where probes can tell, and otherwise what is reachable
    Touched,
    /// Whole allocations, as far as pointers lead from the arguments and the variables
    Reachable,
    /// All the program's allocations
    All,
}

fn dispatch_number(text: &str) -> anyhow::Result<NonZero<u64>> {
    text.trim().parse().ok().context("a capture holds one dispatch, so write one number; the first dispatch is 1")
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        Pattern::new(&self.kernels).map_err(|error| anyhow!("-k '{}' {error}", self.kernels))?;
        let database = self.compile_commands.as_deref().map(Database::read).transpose()?;
        let destination = Destination::prepare(&self.output)?;
        let staging = Staging::new(destination.staging().into());
        let mut answer = std::fs::File::from(std::io::stdout().as_fd().try_clone_to_owned()?);
        if self.json {
            rustix::stdio::dup2_stdout(std::io::stderr())?;
        }
        let ended = self.run_program(&staging)?;

        // Past a limit on file sizes, a write should fail and be reported.
        signals::ignore(libc::SIGXFSZ);
        let failed = if ended == ExitCode::SUCCESS { status::TOOL_FAILED.into() } else { ended };
        let is_given_up = |capture: &Capture| capture.description.unfinished.is_some() && staging.is_explained();
        let Some(mut capture) = Capture::open(staging.path()).ok().filter(|capture| !is_given_up(capture)) else {
            self.explain_absence(&staging).into_iter().for_each(|why| say(format_args!("nothing was captured: {why}")));
            return Ok(failed);
        };
        if matches!(self.memory, Memory::Touched)
            && let Err(error) = trim::to_touched_pages(&mut capture, self.emulate.clone())
        {
            say(format_args!(
                "whole allocations are kept, since the pages that the kernel touches are not known: {error:#}"
            ));
        }
        if let Err(error) = add_build(&mut capture, database) {
            say(format_args!("the capture has no sources, since they could not be added: {error:#}"));
            let _ = std::fs::remove_dir_all(staging.path().join(SOURCES));
        }
        let _ = std::fs::remove_dir_all(triton::folder(staging.path()));
        staging.tidy();
        match destination.publish() {
            Ok(path) => capture.path = path,
            Err(error) => {
                say(format_args!("{error:#}"));
                return Ok(failed);
            }
        }
        match self.json {
            true => writeln!(answer, "{:#}", as_json(&capture))?,
            false => self.tell(&capture),
        }
        Ok(if capture.description.unfinished.is_some() { failed } else { ended })
    }

    /// It is a run that analyses nothing, whose preload has an order.
    fn run_program(&self, staging: &Staging) -> anyhow::Result<ExitCode> {
        let mut order = Order::default();
        (order.kernels, order.dispatch, order.ranges) = (self.kernels.clone(), self.dispatch.get(), self.range.clone());
        order.staging = staging.clone();
        order.extent = match self.memory {
            Memory::Touched => Extent::Touched,
            Memory::Reachable => Extent::Reachable,
            Memory::All => Extent::All,
        };
        let (name, value) = order.variable();
        let (mut flags, mut variables) = (vec![OsString::from("--log-location=/dev/null")], vec![(name, value.into())]);
        variables.extend(triton::variables(staging.path())?);
        if !self.range.is_empty() {
            variables.extend(nvtx_tool(&Libraries::unpack()?));
        }
        if let Some(gpu) = emulated_gpu(&self.emulate) {
            flags.push(format!("--emulate={gpu}").into());
            variables.push(("OMNIPROBE_EMULATE".into(), gpu.into()));
        }
        let grammar = RunArgs::augment_args(clap::Command::new("run").no_binary_name(true));
        let config = RunConfig::new(RunArgs::from_arg_matches(&grammar.try_get_matches_from(&flags)?)?, variables)?;
        flags.push("--no-report".into());
        launcher::launch(&config, &flags, &self.program)
    }

    /// `None` if the preload has said why.
    fn explain_absence(&self, staging: &Staging) -> Option<String> {
        const MOST_NAMED: usize = 12;
        if staging.is_explained() {
            return None;
        }
        if staging.is_claimed() {
            return Some("the program ended before the dispatch had been saved".into());
        }
        let (launches, mut kernels) = (staging.launches(), BTreeMap::new());
        for (name, count) in &launches {
            let most = kernels.entry(base_name(name)).or_insert(0);
            *most = (*count).max(*most);
        }
        let in_range = if self.range.is_empty() { "" } else { " inside --range" };
        Some(match kernels.iter().max_by_key(|(_, count)| **count) {
            None => "the program launched no kernel on a GPU".into(),
            Some((name, count @ 1..)) => {
                let times = if *count == 1 { "once".into() } else { format!("{count} times") };
                format!("{name} was launched only {times}{in_range}; give -d a number up to {count}")
            }
            Some(_) => {
                let mut names = Vec::from_iter(kernels.keys().take(MOST_NAMED).map(|name| format!("{name:.100}")));
                names.extend((kernels.len() > MOST_NAMED).then(|| "others".into()));
                format!(
                    "no kernel that -k '{}' names was launched{in_range}; the program's are {}",
                    self.kernels,
                    names.join(", ")
                )
            }
        })
    }

    fn tell(&self, capture: &Capture) {
        let (description, path) = (&capture.description, capture.path.display());
        let (name, size) = (wording::kernel(description), wording::bytes(size_on_disk(&capture.path)));
        say(format_args!(
            "captured dispatch {} of {name} in {path} ({size}), with {}",
            description.dispatch,
            wording::extent(description)
        ));
        if let Some(why) = &description.unfinished {
            say(format_args!("the capture holds the kernel's input but no results: {why}"));
        }
        if let Some(source) = description.build.sources.first().filter(|_| !description.build.command.is_empty()) {
            say(format_args!(
                "to try a change, edit {path}/{SOURCES}/{} and run `omniprobe replay --rebuild`",
                source.copy
            ));
        }
    }
}

fn add_build(capture: &mut Capture, database: Option<Database>) -> anyhow::Result<()> {
    let mut description = capture.description.clone();
    if !triton::add_script(capture, &mut description)? {
        description.build = build::gather(capture, database)?;
    }
    Writer::new(&capture.path, capture.id).describe(&description, &capture.code)?;
    capture.description = description;
    Ok(())
}

fn size_on_disk(folder: &Path) -> u64 {
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten();
    files.flat_map(|file| file.metadata()).filter(|file| file.is_file()).map(|file| file.len()).sum()
}

fn as_json(capture: &Capture) -> serde_json::Value {
    let mut answer = wording::json(capture);
    answer["bytes"] = json!(size_on_disk(&capture.path));
    answer
}
