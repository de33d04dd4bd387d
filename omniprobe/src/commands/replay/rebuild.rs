//! Makes another version from a capture's copies of the sources, with clang or with Triton.

use std::fs;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};
use omniprobe_capture::{Capture, Language};
use omniprobe_replay::Version;
use serde::Deserialize;

use super::compile::{self, CompileCommand, Refusal};
use super::sources::{copy_of, path_of};
use super::stage::Stage;

/// The status with which a Triton kernel's script refuses a name that it does not know.
const UNKNOWN_NAME: i32 = 2;

#[derive(Hash)]
pub enum Rebuilder {
    /// `is_given` says that the command is the user's, and so may compile files that the capture has no copies of.
    Clang {
        command: CompileCommand,
        is_given: bool,
    },
    Triton {
        python: Vec<PathBuf>,
    },
}

/// What a Triton kernel's script writes beside the code, since the compiler chooses it.
#[derive(Deserialize)]
struct TritonLaunch {
    threads: u32,
    lds_bytes: u32,
}

impl Rebuilder {
    /// `given` is `--command`. A version that a card `is_analysed` on needs clones.
    pub fn new(stage: &Stage, given: Option<&str>, is_analysed: bool) -> anyhow::Result<Self> {
        let build = &stage.capture.description.build;
        match build.language {
            Language::Hip => {
                let command = CompileCommand::of_capture(&stage.capture, given)?;
                let command = if is_analysed && !stage.emulates { command.with_clones()? } else { command };
                Ok(Self::Clang { command, is_given: given.is_some() })
            }
            Language::Triton => {
                let given = given.map(|words| shlex::split(words).context("--command has a quote that does not end"));
                let own =
                    std::env::var("OMNIPROBE_PYTHON").map_or_else(|_| build.command.clone(), |python| vec![python]);
                Ok(Self::Triton {
                    python: given.transpose()?.unwrap_or(own).iter().map(|word| path_of(word)).collect(),
                })
            }
            _ => bail!("this omniprobe cannot compile the capture's sources; use a newer one"),
        }
    }

    /// All that a version depends on, besides its own defines and flags.
    pub fn inputs(&self, capture: &Capture) -> impl Hash {
        let mut files = Vec::from_iter(capture.description.build.sources.iter().map(|source| copy_of(capture, source)));
        if let Self::Clang { command, is_given: true } = self {
            files.extend(compile::headers(command).unwrap_or_default());
        }
        (self, Vec::from_iter(files.into_iter().map(|file| fs::read(file).ok())))
    }

    /// The error may be a [`Refusal`].
    pub fn build(
        &self,
        capture: &Capture,
        defines: &[(String, String)],
        flags: &[String],
        output: &Path,
    ) -> anyhow::Result<()> {
        let python = match self {
            Self::Clang { command, .. } => return compile::compile(capture, command, defines, flags, output),
            Self::Triton { python } => python,
        };
        ensure!(
            flags.is_empty(),
            "Triton takes no flags of clang's; give its options with -D, as in -D waves_per_eu=1,2"
        );
        let script = capture.description.build.sources.first().map(|source| copy_of(capture, source));
        let ((python, arguments), script) = python.split_first().zip(script).context("the capture has no script")?;
        let mut command = Command::new(python);
        command.args(arguments).arg(script).arg("--compile").arg(output).stdin(Stdio::null());
        let ended = command.args(defines.iter().map(|(name, value)| format!("{name}={value}"))).output();
        let ended = ended.with_context(|| {
            format!("cannot run {}; name a Python that has Triton with --command", python.display())
        })?;
        let diagnostics = String::from_utf8_lossy(&ended.stderr).into_owned();
        let summary = diagnostics
            .lines()
            .rfind(|line| !line.trim_matches([' ', '^']).is_empty())
            .unwrap_or_default()
            .trim()
            .to_owned();
        ensure!(ended.status.code() != Some(UNKNOWN_NAME), summary);
        ensure!(ended.status.success(), Refusal { summary, diagnostics });
        Ok(())
    }

    /// Makes `version` the one that [`Self::build`] left in `file`.
    pub fn fit(&self, version: &mut Version, file: &Path) -> anyhow::Result<()> {
        version.code = Some(file.into());
        if let Self::Triton { .. } = self {
            let TritonLaunch { threads, lds_bytes } =
                serde_json::from_slice(&fs::read(file.with_added_extension("json"))?)?;
            let launch = &mut version.launch;
            launch.threads[0] = launch.workgroups()[0].saturating_mul(threads.into());
            (launch.workgroup_size[0], launch.dynamic_lds_bytes) = (threads, lds_bytes);
        }
        Ok(())
    }
}
