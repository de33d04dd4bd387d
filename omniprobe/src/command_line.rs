//! Reads the words and the variables of an invocation, and runs the command that they name.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, anyhow};
use clap::error::ErrorKind;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};

use crate::cli::{self, RunArgs, variables};
use crate::commands::{Command, advise};
use crate::config::RunConfig;
use crate::launcher;

const EXAMPLES: &str = "Examples:
  omniprobe advise -- ./app                             what to fix first, and the time that it would save
  omniprobe -i -a MemoryAnalysis -- ./app               wasted cache lines and bank conflicts, by source line
  omniprobe -i -a Heatmap -l heat.png -- ./app          a picture of address against time
  omniprobe -i -a BasicBlockAnalysis -k gemm -d 2 -- python train.py
  omniprobe -- ./app                                    only time each kernel
  omniprobe cc -- hipcc app.hip -o app                  for an AMD card, HIP programs are built with probes
  omniprobe --emulate gfx942 -i -a MemoryAnalysis -- ./app          with no GPU at all

Exit status: the program's own; 2 for bad input, 3 for a failed gate, 125 if omniprobe could not do its job.";

/// Scripts for AMD's tool may shorten these as far as they are unambiguous among themselves.
const AMD_FLAGS: [&str; 18] = [
    "--instrumented",
    "--no-instrumented",
    "--analyzers",
    "--kernels",
    "--dispatches",
    "--log-format",
    "--log-location",
    "--cache-location",
    "--filter-x",
    "--filter-y",
    "--filter-z",
    "--library-filter",
    "--instrumentation-scope",
    "--instrumentation-scope-file",
    "--env-dump",
    "--no-env-dump",
    "--verbose",
    "--help",
];

#[derive(Parser)]
#[command(name = "omniprobe", version, about, after_help = EXAMPLES, max_term_width = 120)]
#[command(override_usage = "omniprobe [OPTIONS] -- PROGRAM [ARGUMENTS]...\n       omniprobe COMMAND ...")]
#[command(args_conflicts_with_subcommands = true, args_override_self = true, infer_long_args = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,

    /// The program to run, and its arguments
    #[arg(trailing_var_arg = true, value_name = "PROGRAM", value_hint = clap::ValueHint::CommandWithArguments)]
    program: Vec<OsString>,

    #[command(flatten)]
    run: RunArgs,
}

pub fn run() -> anyhow::Result<ExitCode> {
    let mut words: Vec<_> = std::env::args_os().collect();
    let mut matches = parse(&words).or_else(|_| {
        spell_out_amd_prefixes(&mut words);
        parse(&words)
    })?;
    if matches.subcommand_name() == Some("advise") {
        advise::spell_out(&mut words);
        matches = parse(&words)?;
    }
    let mut variables = Vec::new();
    let filters = matches.subcommand_matches("analyze").map(|flags| (cli::filter_flags(), (flags, 2)));
    if let Some((known, (flags, position))) = filters.or_else(|| Some((Cli::command(), run_flags(&matches)?))) {
        // Before the user's own flags, which therefore win.
        for (name, flag) in variables::read(&known, flags) {
            words.insert(position, flag);
            matches = parse(&words).with_context(|| format!("the variable {name} is wrong"))?;
        }
        variables = run_flags(&matches).map(|(flags, _)| variables::write(&Cli::command(), flags)).unwrap_or_default();
    }

    let cli = Cli::from_arg_matches(&matches)?;
    if let Some(command) = cli.command {
        return command.run(variables, Cli::command);
    }
    let flags = &words[1..words.len() - cli.program.len()];
    let flags = flags.strip_suffix(&["--".into()]).unwrap_or(flags);
    match cli.run.env_dump {
        true => launcher::dump_environment(&RunConfig::new(cli.run, variables)?),
        false => launcher::launch(&RunConfig::new(cli.run, variables)?, flags, &cli.program),
    }
}

/// The [`RunArgs`] among `matches`, and where in the words they start.
fn run_flags(matches: &ArgMatches) -> Option<(&ArgMatches, usize)> {
    match matches.subcommand() {
        None => Some((matches, 1)),
        Some((name, flags)) => (name == "daemon").then_some((flags, 2)),
    }
}

fn parse(words: &[OsString]) -> anyhow::Result<ArgMatches> {
    Cli::command().try_get_matches_from(words).map_err(|error| {
        use ErrorKind::*;
        if matches!(error.kind(), DisplayHelp | DisplayVersion | DisplayHelpOnMissingArgumentOrSubcommand) {
            error.exit();
        }
        // One line, like every other error.
        let text = error.render().to_string();
        let said =
            text.lines().map(str::trim).take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
        let said: Vec<_> = said.filter(|line| !line.is_empty() && !line.starts_with("tip: to pass")).collect();
        anyhow!("{}; see --help", said.join(" ").trim_start_matches("error: ").replace(" tip: ", "; "))
    })
}

fn spell_out_amd_prefixes(words: &mut [OsString]) {
    let is_run = words.get(1).is_some_and(|first| first.as_encoded_bytes().starts_with(b"-"));
    let flags_end = words.iter().position(|word| word == "--").filter(|_| is_run).unwrap_or(0);
    for word in &mut words[..flags_end] {
        let Some(text) = word.to_str().filter(|text| text.starts_with("--")) else { continue };
        let (prefix, value) = text.split_at(text.find('=').unwrap_or(text.len()));
        if let [flag] = AMD_FLAGS.iter().filter(|flag| flag.starts_with(prefix)).collect::<Vec<_>>()[..] {
            *word = format!("{flag}{value}").into();
        }
    }
}
