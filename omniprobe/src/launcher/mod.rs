//! The launcher: checks what it can, starts the daemon and then the program, and waits for both.

pub mod environment;
pub mod preflight;
mod supervise;
mod triton;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use tokio::process::Command;

use crate::cli::{self, RunArgs};

/// `flags` are the words that gave `args`; the daemon gets them too.
pub fn launch(args: &RunArgs, flags: &[OsString], command: &[OsString]) -> anyhow::Result<ExitCode> {
    ensure!(
        args.instruments() || !args.selection.has_scope(),
        "a scope says what to instrument, so it needs -i; add that"
    );
    if args.env_dump {
        return dump_environment(args);
    }
    let (name, arguments) =
        command.split_first().context("there is no program to run; try `omniprobe -i -a MemoryAnalysis -- ./app`")?;
    preflight::find_program(name)?;
    if args.emulate.is_none() {
        // Mistakes in the flags come first: they would still be there on a machine with a GPU.
        preflight::find_gpu().or_else(|missing| {
            args.selection.settings(true)?;
            args.output.open(args.instruments())?;
            Err(missing)
        })?;
    }
    let variables = environment::for_program(args)?;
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

fn dump_environment(args: &RunArgs) -> anyhow::Result<ExitCode> {
    args.selection.settings(true)?;
    let variables = environment::for_program(args)?;
    let pairs: Vec<_> =
        variables.iter().map(|(name, value)| [name.as_bytes(), b"=", value.as_encoded_bytes()].concat()).collect();
    std::io::stdout().write_all(&[pairs.join(&b' '), b"\n".into()].concat())?;
    Ok(ExitCode::SUCCESS)
}
