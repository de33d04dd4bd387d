//! Runs the daemon and the program side by side, and passes signals and the exit status through.

use std::ffi::c_int;
use std::io::{BufRead, BufReader};
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::Context;
use omniprobe_transport::control::SOCKET_VARIABLE;
use tokio::net::UnixStream;
use tokio::process::{Child, Command};

use crate::message::say;
use crate::signals::{self, Signals};
use crate::status;

/// How long to wait for the daemon to say that it got a signal too.
const ECHO_WAIT: Duration = Duration::from_millis(150);
/// Programs with a prompt take Ctrl-C all day, so two must come this close to mean "leave now".
const DOUBLE_INTERRUPT: Duration = Duration::from_secs(10);

pub async fn run(mut daemon: Command, mut command: Command) -> anyhow::Result<ExitCode> {
    let (lifeline, theirs) = std::os::unix::net::UnixStream::pair()?;
    // The command holds its end of the lifeline, and must be gone for the daemon's death to be noticed.
    daemon.stdin(OwnedFd::from(theirs));
    let mut daemon = { daemon }.spawn().context("the daemon does not start")?;
    let mut address = String::new();
    BufReader::new(&lifeline).read_line(&mut address)?;
    if address.is_empty() {
        // It has said what is wrong.
        return Ok(daemon.wait().await?.code().map_or(status::TOOL_FAILED, |code| code as u8).into());
    }
    lifeline.set_nonblocking(true)?;
    let lifeline = UnixStream::from_std(lifeline)?;

    let mut signals = Signals::catch()?;
    let mut program = match command.env(SOCKET_VARIABLE, address.trim_end()).spawn() {
        Ok(program) => program,
        Err(error) => {
            // Killed, it leaves the outputs of earlier runs as they are.
            daemon.kill().await?;
            let name = command.as_std().get_program().display();
            anyhow::bail!("cannot run {name}: {error}; check its `#!` line, and that it was built for this machine");
        }
    };

    let mut interrupted: Option<Instant> = None;
    let program_status = loop {
        let signal = tokio::select! {
            status = program.wait() => break status?,
            signal = signals.next() => signal,
        };
        if signal == libc::SIGINT
            && interrupted.replace(Instant::now()).is_some_and(|last| last.elapsed() < DOUBLE_INTERRUPT)
        {
            return leave_now([program, daemon]).await;
        }
        if !reached_whole_group(&lifeline, signal).await {
            signals::send(program.id(), signal);
        }
    };
    if let Some(signal) = program_status.signal() {
        say(format_args!("the program was ended by signal {signal}; the report covers what it had sent until then"));
    }
    if let Some(signal) = fatal_signal(program_status) {
        let _ = rustix::net::send(&lifeline, &[signal], rustix::net::SendFlags::NOSIGNAL);
    }

    drop(lifeline);
    // A daemon that somebody has stopped would never finish.
    signals::send(daemon.id(), libc::SIGCONT);
    if interrupted.is_some() {
        signals::send(daemon.id(), libc::SIGTERM);
    }
    let daemon_status = loop {
        let signal = tokio::select! {
            status = daemon.wait() => break status?,
            signal = signals.next() => signal,
        };
        // The Ctrl-C that ended the program may only now be noticed; it is still the first.
        if signal == libc::SIGINT && interrupted.replace(Instant::now()).is_some() {
            return leave_now([daemon]).await;
        }
        if [libc::SIGINT, libc::SIGTERM].contains(&signal) {
            signals::send(daemon.id(), libc::SIGTERM);
        }
    };
    Ok(exit_status(program_status, daemon_status).into())
}

/// The signal that ended the program. A shell or mpirun passes that on as a status of 128 and the signal's number.
fn fatal_signal(program: ExitStatus) -> Option<u8> {
    let passed_on = program.code().map(|code| code - 128).filter(|signal| (1..=libc::SIGSYS).contains(signal));
    program.signal().or(passed_on).map(|signal| signal as u8)
}

/// A terminal signals the whole process group, the program included; `kill` usually signals the launcher alone. The
/// daemon is in the group, so if it got the signal too, the program has it already.
async fn reached_whole_group(lifeline: &UnixStream, signal: c_int) -> bool {
    let echo = async {
        let mut byte = [0];
        while lifeline.readable().await.is_ok() {
            match lifeline.try_read(&mut byte) {
                Ok(0) => break,
                Ok(_) if c_int::from(byte[0]) == signal => return true,
                Err(error) if error.kind() != std::io::ErrorKind::WouldBlock => break,
                _ => {}
            }
        }
        false
    };
    tokio::time::timeout(ECHO_WAIT, echo).await.unwrap_or(false)
}

async fn leave_now(children: impl IntoIterator<Item = Child>) -> anyhow::Result<ExitCode> {
    for mut child in children {
        let _ = child.kill().await;
    }
    say("interrupted twice; leaving without a report");
    Ok(ExitCode::from(128 + libc::SIGINT as u8))
}

fn exit_status(program: ExitStatus, daemon: ExitStatus) -> u8 {
    if let Some(signal) = daemon.signal() {
        say(format_args!("the daemon was ended by signal {signal}, so there is no complete report"));
    }
    match (program.code(), daemon.code()) {
        (None, _) => 128 + program.signal().unwrap_or(0) as u8,
        (Some(0), Some(0)) => 0,
        (Some(0), Some(code)) if code == i32::from(status::GATE_FAILED) => status::GATE_FAILED,
        (Some(0), _) => status::TOOL_FAILED,
        (Some(code), _) => code as u8,
    }
}
