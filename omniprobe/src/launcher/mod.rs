//! The launcher: checks what it can, starts the daemon and then the program, and waits for both.

pub mod environment;
pub mod preflight;
mod supervise;
mod triton;

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use omniprobe_transport::text;
use tokio::process::Command;

use crate::config::RunConfig;
use crate::{cli, sessions};

/// `flags` are the words that gave `config`. The daemon makes the same configuration from them.
pub fn launch(config: &RunConfig, flags: &[OsString], command: &[OsString]) -> anyhow::Result<ExitCode> {
    check_scope(config)?;
    let (name, arguments) =
        command.split_first().context("there is no program to run; try `omniprobe -i -a MemoryAnalysis -- ./app`")?;
    preflight::find_program(name)?;
    if !config.emulates {
        // Mistakes in the flags come first: they would still be there on a machine with a GPU.
        preflight::find_gpu().or_else(|missing| {
            config.settings()?;
            sessions::open(&config.output, Vec::new())?;
            Err(missing)
        })?;
    }
    let variables = environment::for_program(config)?;
    let _notes = triton::Notes::named_in(&variables);
    let mut program = Command::new(name);
    program.args(arguments).envs(variables);

    let mut daemon = Command::new(std::env::current_exe()?);
    daemon.args(["daemon", "--lifeline"]).args(flags);
    // They are among the flags by now.
    for name in cli::variable_names() {
        daemon.env_remove(name);
    }
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(supervise::run(daemon, program))
}

/// Only the launcher refuses a scope that has no effect. A daemon that a preload starts may find one in the environment.
fn check_scope(config: &RunConfig) -> anyhow::Result<()> {
    ensure!(config.instruments || !config.has_scope(), "a scope says what to instrument, so it needs -i; add that");
    Ok(())
}

/// Prints the variables that the program would get.
pub fn dump_environment(config: &RunConfig) -> anyhow::Result<ExitCode> {
    check_scope(config)?;
    config.settings()?;
    let variables = environment::for_program(config)?;
    let pair = |(name, value): &(String, OsString)| [name.as_bytes(), b"=", &text::quoted(value.as_bytes())].concat();
    let pairs: Vec<_> = variables.iter().map(pair).collect();
    std::io::stdout().write_all(&[pairs.join(&b' '), b"\n".into()].concat())?;
    Ok(ExitCode::SUCCESS)
}
