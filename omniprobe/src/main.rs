//! The `omniprobe` command: the launcher, the daemon and the subcommands.

mod cache;
mod cli;
mod commands;
mod daemon;
mod launcher;
mod libraries;
mod message;
mod progress;
mod recording;
mod signals;

use std::process::ExitCode;

/// Exit statuses of our own. Otherwise the status is the program's.
pub mod status {
    pub const BAD_INPUT: u8 = 2;
    pub const GATE_FAILED: u8 = 3;
    /// The program succeeded, but omniprobe could not do its job.
    pub const TOOL_FAILED: u8 = 125;
}

fn main() -> ExitCode {
    cli::run().unwrap_or_else(|error| {
        message::say(format_args!("{error:#}"));
        ExitCode::from(status::BAD_INPUT)
    })
}
