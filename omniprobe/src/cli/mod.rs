//! The command line.

pub mod output;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;

#[derive(Parser)]
#[command(name = "omniprobe", version, about)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

impl Cli {
    pub fn from_process() -> Self {
        Self::parse()
    }

    pub fn run(self) -> anyhow::Result<ExitCode> {
        self.command.run()
    }
}
