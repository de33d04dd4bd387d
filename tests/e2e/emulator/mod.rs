//! The software GPU beneath the real runtime.

mod cdna4;
mod decoder;
mod instructions;
mod observation;
mod radeon;
mod runtime;
mod topology;

use std::path::Path;
use std::process::Command;

use omniprobe_tests::{HipBuild, observing};

const TARGETS: [&str; 2] = ["gfx90a", "gfx942"];

fn program(name: &str) -> HipBuild {
    HipBuild::new(&format!("tests/programs/emulator/{name}.hip")).targets(&TARGETS.join(","))
}

fn emulate(target: &str, flags: &[&str], program: &Path) -> Command {
    let mut command = observing();
    command.args(["--emulate", target]).args(flags).arg("--").arg(program);
    command
}
