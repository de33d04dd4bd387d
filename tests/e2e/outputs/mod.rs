//! Output files, read back by other programs.

mod console;
mod help;
mod live;
mod plugins;
mod streams;

use std::process::Command;

use omniprobe_tests::{omniprobe, repository};

/// Analyses one of the streams in assets/streams.
fn analyze(stream: &str) -> Command {
    let mut command = omniprobe();
    command.args(["analyze", "--from", "dh-comms"]).arg(repository(&format!("assets/streams/{stream}.bin")));
    command
}
