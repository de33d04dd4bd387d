//! Makes another version from a capture's copies of the sources, with clang, nvcc or Triton.

use std::fs;
use std::hash::Hash;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};
use omniprobe_arch::Vendor;
use omniprobe_capture::{Capture, Language};
use omniprobe_replay::Version;
use serde::Deserialize;

use super::clang::{self, CompileCommand};
use super::nvcc::NvccCommand;
use super::sources::{copy_of, path_of};
use super::stage::Stage;
use super::toolchain::{Hints, Recorded, Refusal};

/// The status with which a Triton kernel's script refuses a name that it does not know.
const UNKNOWN_NAME: i32 = 2;

#[derive(Hash)]
pub enum Rebuilder {
    /// `is_given` says that the command is the user's, and so may compile files that the capture has no copies of.
    Clang {
        command: CompileCommand,
        is_given: bool,
    },
    Nvcc {
        command: NvccCommand,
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
    /// The workgroups that make one of its programs. Earlier scripts do not say.
    cluster: Option<NonZero<u32>>,
}

impl Rebuilder {
    /// `given` is `--command`. A version that a card `is_analysed` on needs clones.
    pub fn new(stage: &Stage, given: Option<&str>, is_analysed: bool) -> anyhow::Result<Self> {
        let (build, gpu) = (&stage.capture.description.build, &stage.capture.description.architecture);
        match build.language {
            // A capture that has no sources names no language.
            Language::Hip | Language::Cuda if Vendor::of(gpu) == Some(Vendor::Nvidia) => {
                let Recorded { words, directory, source } = Recorded::new(build, given, "give --compile-commands")?;
                Ok(Self::Nvcc {
                    command: NvccCommand::new(&words, &directory, source.as_deref(), gpu)?,
                    is_given: given.is_some(),
                })
            }
            Language::Hip => {
                let Recorded { words, directory, source } =
                    Recorded::new(build, given, "build the program with `omniprobe cc`")?;
                let command = CompileCommand::new(&words, &directory, source.as_deref(), gpu)?;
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
        match self {
            Self::Clang { command, is_given: true } => files.extend(clang::headers(command).unwrap_or_default()),
            Self::Nvcc { command, is_given: true } => files.extend(command.headers().unwrap_or_default()),
            _ => {}
        }
        (self, Vec::from_iter(files.into_iter().map(|file| fs::read(file).ok())))
    }

    /// The error may be a [`Refusal`].
    pub fn build(
        &self,
        capture: &Capture,
        defines: &[(String, String)],
        hints: &Hints,
        output: &Path,
    ) -> anyhow::Result<()> {
        let python = match self {
            Self::Clang { command, .. } => return clang::compile(capture, command, defines, hints, output),
            Self::Nvcc { command, .. } => return command.compile(capture, defines, hints, output),
            Self::Triton { python } => python,
        };
        ensure!(
            *hints == Hints::default(),
            "Triton takes no flags of a compiler's; give its options with -D, as in -D waves_per_eu=1,2 or -D maxnreg=64,128"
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
            let TritonLaunch { threads, lds_bytes, cluster } =
                serde_json::from_slice(&fs::read(file.with_added_extension("json"))?)?;
            let launch = &mut version.launch;
            let programs = launch.workgroups()[0].div_ceil(launch.cluster_size.map_or(1, |size| size[0].max(1)).into());
            let cluster = cluster.map_or(1, NonZero::get);
            launch.threads[0] = programs.saturating_mul(u64::from(cluster) * u64::from(threads));
            launch.cluster_size = (cluster > 1).then_some([cluster, 1, 1]);
            (launch.workgroup_size[0], launch.dynamic_lds_bytes) = (threads, lds_bytes);
        }
        Ok(())
    }
}
