//! The subcommands, one module each.

pub mod advise;
mod analyze;
mod capture;
mod cc;
mod completions;
mod daemon;
mod diff;
mod doctor;
mod mcp;
mod merge;
mod plugin;
mod replay;
mod rewrite;
mod shadow;
mod tune;

use std::process::ExitCode;

use crate::cli::variables::Variables;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a program, and say what to fix first and how much time that would save
    Advise(Box<advise::Args>),
    /// Run analyzers on a trace, or on a file of AMD's messages
    Analyze(Box<analyze::Args>),
    /// Compare two runs, and fail if the new one wastes more
    Diff(diff::Args),
    /// Sum the tables or traces of many ranks or runs
    Merge(merge::Args),
    /// Save one dispatch of a program, with its code and its memory
    Capture(capture::Args),
    /// Run a capture again: time it, analyse it, or check another version of its kernel
    Replay(Box<replay::Args>),
    /// Find the fastest version of a captured kernel that gives the right results
    Tune(Box<tune::Args>),
    /// Run one version of a capture, in a process of its own
    #[command(hide = true)]
    Play(replay::player::Args),
    /// Interpret one dispatch of a card's, in a process of its own
    #[command(hide = true)]
    Shadow,
    /// Offer advise, capture, replay and tune to coding assistants, over stdio
    Mcp(mcp::Args),
    /// Serve programs that something else starts
    Daemon(Box<daemon::Args>),
    /// Run a compiler command with instrumentation
    Cc(cc::Args),
    /// Print the path of a compiler plugin, for -fpass-plugin
    Plugin(plugin::Args),
    /// Add clones to LLVM IR
    #[command(hide = true)]
    Rewrite(rewrite::Args),
    /// Say what works on this machine, and how to mend the rest
    Doctor(doctor::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    /// `variables` say what a daemon's flags say, and `grammar` makes the whole command line's.
    pub fn run(self, variables: Variables, grammar: fn() -> clap::Command) -> anyhow::Result<ExitCode> {
        match self {
            Self::Advise(_) => unreachable!("its words have been made into those of a run"),
            Self::Daemon(args) => args.run(variables),
            Self::Analyze(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Merge(args) => args.run(),
            Self::Capture(args) => args.run(),
            Self::Replay(args) => args.run(),
            Self::Tune(args) => args.run(),
            Self::Play(args) => args.run(),
            Self::Shadow => shadow::run(),
            Self::Mcp(args) => args.run(grammar()),
            Self::Cc(args) => args.run(),
            Self::Plugin(args) => args.run(),
            Self::Rewrite(args) => args.run(),
            Self::Doctor(args) => args.run(),
            Self::Completions(args) => args.run(grammar()),
        }
    }
}
