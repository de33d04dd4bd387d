//! The `omniprobe` command: the launcher, the daemon and the subcommands.
//!
//! Imports run in one direction: `command_line`, `commands`, `launcher` and `daemon`, `config`, and then `cli`.

mod cache;
mod cli;
mod command_line;
mod commands;
mod config;
mod daemon;
mod launcher;
mod libraries;
mod message;
mod progress;
mod recording;
mod sessions;
mod signals;
mod sources;
mod status;

use std::process::ExitCode;

fn main() -> ExitCode {
    command_line::run().unwrap_or_else(|error| {
        message::say(format_args!("{error:#}"));
        ExitCode::from(status::BAD_INPUT)
    })
}
