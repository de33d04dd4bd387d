//! The subcommands, one module each.

mod completions;
pub mod daemon;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Serve programs that something else starts
    Daemon(Box<daemon::Args>),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Daemon(args) => args.run(),
            Self::Completions(args) => args.run(),
        }
    }
}
