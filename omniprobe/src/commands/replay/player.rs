//! The player: a process of its own for each version, since it needs the capture's addresses and may fault or hang.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::Context;
use omniprobe_replay::{Job, Outcome};
use rustix::process::{Resource, Rlimit, Signal};

use crate::commands::doctor::installed;

/// How often a player is started whose own libraries lie where the capture's memory must.
const ATTEMPTS: u32 = 4;

/// `omniprobe play`.
#[derive(clap::Args)]
pub struct Args {
    /// The job, as JSON
    job: String,
    /// The file to write the outcome to
    outcome: PathBuf,
    /// If this is given, one more version may follow on stdin, as JSON. Its outcome goes to this file
    sequel: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
        // A kernel that faults on a card aborts this process, whose memory is the user's data.
        rustix::process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
        let job: Job = serde_json::from_str(&self.job)?;
        job.time_limit.into_iter().for_each(end_after);
        let (start, mut path) = (Instant::now(), self.outcome);
        let outcome = omniprobe_replay::play_with_sequel(&job, |first| {
            let (sequel, limit) = (self.sequel?, limit_after(start));
            fs::write(&path, serde_json::to_vec(first).ok()?).ok()?;
            let version = serde_json::from_reader(std::io::stdin()).ok()?;
            end_after(limit.as_secs() as u32);
            path = sequel;
            Some(version)
        });
        fs::write(path, serde_json::to_vec(&outcome)?)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn end_after(seconds: u32) {
    // SAFETY: the call takes no pointers.
    unsafe { libc::alarm(seconds) };
}

/// How long other versions may take, if the original has taken the time since `start`.
pub fn limit_after(start: Instant) -> Duration {
    20 * start.elapsed() + Duration::from_secs(10)
}

/// `None` if the player did not get to the end.
pub fn read(outcome: &Path) -> Option<Outcome> {
    serde_json::from_slice(&fs::read(outcome).ok()?).ok()
}

/// The command line of a player that does `job`.
pub fn words(job: &Job, outcome: &Path) -> anyhow::Result<Vec<OsString>> {
    let mut words = job.runtime.as_ref().map(|library| installed::loader_for(library.as_ref())).unwrap_or_default();
    words.extend([std::env::current_exe()?.into(), "play".into(), serde_json::to_string(job)?.into(), outcome.into()]);
    Ok(words)
}

/// Runs what `command` makes until a player has had the capture's addresses. `run` gives the outcome of one that wrote none.
pub fn attempt(
    outcome: &Path,
    mut command: impl FnMut() -> anyhow::Result<Command>,
    mut run: impl FnMut(&mut Command) -> anyhow::Result<Outcome>,
) -> anyhow::Result<Outcome> {
    let mut attempts = 0;
    loop {
        let _ = fs::remove_file(outcome);
        let mut command = command()?;
        if attempts % 2 == 1 {
            // SAFETY: the function makes only system calls.
            unsafe { command.pre_exec(move_libraries) };
        }
        let otherwise = run(&mut command)?;
        attempts += 1;
        match read(outcome).unwrap_or(otherwise) {
            Outcome::AddressTaken(_) if attempts < ATTEMPTS => {}
            last => return Ok(last),
        }
    }
}

/// Where addresses are not random, every process has its libraries in one place, unless its stack has no limit.
fn move_libraries() -> std::io::Result<()> {
    let limit = rustix::process::getrlimit(Resource::Stack);
    let _ = rustix::process::setrlimit(Resource::Stack, Rlimit { current: None, ..limit });
    Ok(())
}

/// Runs a player to its end or to the `limit`, and says what became of it in case it does not. Its output goes to `log`.
pub fn supervise(command: &mut Command, log: &Path, limit: Option<Duration>) -> anyhow::Result<Outcome> {
    let (file, start) = (File::create(log)?, Instant::now());
    let mut player = command.stdout(file.try_clone()?).stderr(file).spawn().context("the player does not start")?;
    let status = loop {
        if let Some(status) = player.try_wait()? {
            break status;
        }
        if let Some(limit) = limit.filter(|&limit| start.elapsed() > limit) {
            player.kill().and_then(|()| player.wait())?;
            return Ok(Outcome::Faulted(format!(
                "it had not ended after {} s; if it is only slow, raise --timeout",
                limit.as_secs()
            )));
        }
        std::thread::sleep((start.elapsed() / 20).clamp(Duration::from_millis(1), Duration::from_millis(50)));
    };
    let said = String::from_utf8_lossy(&fs::read(log)?).into_owned();
    let last = said.lines().rfind(|line| !line.trim().is_empty()).map(|line| line.trim_start_matches("omniprobe: "));
    Ok(Outcome::Faulted(last.map_or(format!("its process ended with {status}"), Into::into)))
}
