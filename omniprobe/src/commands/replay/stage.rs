//! A capture together with the GPU that it is replayed on.

use std::ffi::OsString;
use std::fs::Permissions;
use std::io::PipeReader;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use omniprobe_arch::{Architecture, Vendor};
use omniprobe_capture::{Capture, SOURCES};
use omniprobe_replay::{Code, Job, Outcome, Version};
use tempfile::TempDir;

use super::flags::{ReplayFlags, emulated_gpu};
use super::player;
use super::sources::{path_of, spelled};
use super::trial::Trial;
use crate::commands::doctor::installed;
use crate::libraries::Libraries;
use crate::{cache, cli};

const PASSES_ON_A_CARD: u32 = 20;
const SEQUEL_OUTCOME: &str = "sequel-outcome";

pub struct Stage {
    pub capture: Capture,
    /// Whether the GPU is the software GPU.
    pub emulates: bool,
    /// All of a job but its versions.
    pub job: Job,
    scratch: TempDir,
    /// How long a version may take.
    limit: Option<Duration>,
}

/// The capture's addresses cannot be had, which is no fault of the input's.
#[derive(Debug, thiserror::Error)]
#[error("{0}; try again, or on a machine whose limits (`ulimit -v`) and address space are like the program's")]
pub struct NoRoom(String);

impl Stage {
    pub fn open(path: &Path, flags: &ReplayFlags) -> anyhow::Result<Self> {
        let capture = Capture::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let cannot = || format!("cannot replay {}", path.display());
        Code::original(&capture).with_context(cannot)?;
        let (gpu, emulated) = (&capture.description.architecture, emulated_gpu(&flags.emulate));
        let can_emulate = Architecture::emulated().any(|row| row.name == gpu);
        let is_nvidias = Vendor::of(gpu) == Some(Vendor::Nvidia);
        match &emulated {
            Some(name) if name == gpu => {}
            Some(_) if can_emulate => bail!("{}: its code is for {gpu}; use --emulate {gpu}", cannot()),
            Some(_) => bail!("{}: its code is for {gpu}, which the software GPU cannot emulate", cannot()),
            // NVIDIA's driver says itself whether it has a GPU.
            None if is_nvidias || Path::new("/dev/kfd").exists() => {}
            None if can_emulate => {
                bail!("this machine has no AMD GPU (no /dev/kfd); add `--emulate {gpu}` to use the software GPU")
            }
            None => bail!("{}: it needs a {gpu}, and this machine has no AMD GPU (no /dev/kfd)", cannot()),
        }

        let mut job = Job::default();
        (job.capture, job.comparison) = (path.into(), flags.comparison());
        job.comparison.check(&capture.description)?;
        let plays_card = std::env::var_os("OMNIPROBE_EMULATE_CARD").is_some_and(|kind| !kind.is_empty());
        let library = || match is_nvidias {
            true => installed::CUDA_DRIVER.into(),
            false => installed::rocm_library("libhsa-runtime64.so.1").into(),
        };
        job.runtime = (emulated.is_none() || plays_card).then(library);
        let timed =
            flags.passes.map_or(if emulated.is_some() { 1 } else { PASSES_ON_A_CARD }, |passes| passes.get().into());
        // A card's first pass loads the code and sets up scratch memory.
        job.passes = timed + u32::from(job.runtime.is_some());

        let mut folder = tempfile::Builder::new();
        folder.prefix("omniprobe-replay-").permissions(Permissions::from_mode(0o700));
        let scratch = folder.tempdir().or_else(|_| Ok::<_, anyhow::Error>(folder.tempdir_in(cache::directory()?)?))?;
        let limit = flags.timeout.map(|seconds| Duration::from_secs(seconds.get().into()));
        Ok(Self { capture, emulates: emulated.is_some(), job, scratch, limit })
    }

    /// A path for a file that lasts as long as this does.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// The captured code in the captured shape.
    pub fn original(&self) -> Version {
        let mut version = Version::default();
        (version.label, version.launch) = ("original".into(), self.capture.description.launch);
        version
    }

    /// Tries the original, whose time then limits the other versions'.
    pub fn try_original(&mut self) -> anyhow::Result<Trial> {
        let start = Instant::now();
        let trial = self.try_version(&self.original())?;
        self.accept_original(trial, start)
    }

    /// The same, while `compile` makes another version. Starting a card takes as long as compiling, so that version
    /// gets the original's player if it can. This then gives its trial too.
    pub fn try_original_beside(
        &mut self,
        compile: impl FnOnce(&Self) -> anyhow::Result<Version>,
    ) -> anyhow::Result<(Trial, Version, Option<Trial>)> {
        if self.job.runtime.is_none() {
            let version = compile(self)?;
            return Ok((self.try_original()?, version, None));
        }
        let (start, (sequel, sending)) = (Instant::now(), std::io::pipe()?);
        let (version, original) = std::thread::scope(|scope| {
            let original = scope.spawn(|| self.play(&self.original(), Some(&sequel)));
            let version = compile(self);
            // The player waits until the pipe is closed.
            let _ = version.as_ref().map(move |version| serde_json::to_writer(sending, version));
            (version, original.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let (version, original) = (version?, original?);
        let trial = player::read(&self.scratch(SEQUEL_OUTCOME)).map(|it| self.trial(&version, it)).transpose()?;
        Ok((self.accept_original(original, start)?, version, trial))
    }

    fn accept_original(&mut self, trial: Trial, start: Instant) -> anyhow::Result<Trial> {
        self.limit = self.limit.or(Some(player::limit_after(start)));
        ensure!(trial.is_fit(), "cannot replay {}: {}", self.capture.path.display(), trial.reason.unwrap_or_default());
        Ok(trial)
    }

    pub fn try_version(&self, version: &Version) -> anyhow::Result<Trial> {
        self.play(version, None)
    }

    fn play(&self, version: &Version, sequel: Option<&PipeReader>) -> anyhow::Result<Trial> {
        let (mut job, outcome) = (self.job.clone(), self.scratch("outcome"));
        job.versions = vec![version.clone()];
        let command = || {
            let words = player::words(&job, &outcome)?;
            let mut command = Command::new(&words[0]);
            command.args(&words[1..]).stdin(Stdio::null());
            if let Some(sequel) = sequel {
                command.arg(self.scratch(SEQUEL_OUTCOME)).stdin(sequel.try_clone()?);
            }
            if self.emulates && job.runtime.is_some() {
                command.env("LD_PRELOAD", Libraries::unpack()?.softgpu());
                command.env("OMNIPROBE_EMULATE", &self.capture.description.architecture);
            }
            Ok(command)
        };
        let ended = player::attempt(&outcome, command, |it| player::supervise(it, &self.scratch("log"), self.limit))?;
        self.trial(version, ended)
    }

    fn trial(&self, version: &Version, ended: Outcome) -> anyhow::Result<Trial> {
        Ok(Trial::new(version, possible(ended)?, usize::from(self.job.runtime.is_some())))
    }

    /// Runs each version once under `omniprobe -i` with these `flags`. If `is_quiet`, its output is given and not shown.
    pub fn analyse(&self, versions: &[Version], flags: &[OsString], is_quiet: bool) -> anyhow::Result<Output> {
        let (mut job, outcome, mut output) = (self.job.clone(), self.scratch("outcome"), None);
        (job.versions, job.passes, job.is_analysed) = (versions.into(), 1, true);
        let command = || {
            let mut command = Command::new(std::env::current_exe()?);
            cli::variable_names().iter().for_each(|name| _ = command.env_remove(name));
            command
                .arg("-i")
                .args(self.emulates.then(|| format!("--emulate={}", self.capture.description.architecture)));
            command
                .args(self.source_map())
                .args(flags)
                .arg("--")
                .args(player::words(&job, &outcome)?)
                .stdin(Stdio::null());
            if !is_quiet {
                command.stdout(Stdio::inherit()).stderr(Stdio::inherit());
            }
            Ok(command)
        };
        let run = |command: &mut Command| {
            output = Some(command.output()?);
            Ok(Outcome::Faulted(String::new()))
        };
        possible(player::attempt(&outcome, command, run)?)?;
        output.context("the analysis did not run")
    }

    /// Where the program's sources are not, the report shows the capture's copies.
    fn source_map(&self) -> Option<String> {
        let source = self.capture.description.build.sources.first().filter(|it| !path_of(&it.path).exists())?;
        let copies = self.capture.path.join(SOURCES).canonicalize().ok()?;
        let map = format!("{}={}", source.path.strip_suffix(&source.copy)?, spelled(&copies));
        (map.matches(['=', ',']).count() == 1).then(|| format!("--source-map={map}"))
    }
}

fn possible(outcome: Outcome) -> anyhow::Result<Outcome> {
    match outcome {
        Outcome::Impossible(why) => bail!(why),
        Outcome::AddressTaken(why) => bail!(NoRoom(why)),
        other => Ok(other),
    }
}
