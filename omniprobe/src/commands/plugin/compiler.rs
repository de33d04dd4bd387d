//! Finds out which compiler a command is, and where its LLVM lies.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, bail};
use omniprobe_instrument::amd::BackEnd;

use crate::message::say;

const HEADERS_VARIABLE: &str = "OMNIPROBE_LLVM_INCLUDE";
const OLDEST_LLVM: u32 = 17;

pub enum Compiler {
    /// Also behind hipcc or another script.
    Clang(Clang),
    Nvcc,
    Other,
}

pub struct Clang {
    /// The line of `--version` that names the release and its revision.
    pub version: String,
    pub major: u32,
    folder: PathBuf,
}

impl Compiler {
    pub fn identify(command: &OsStr) -> anyhow::Result<Self> {
        let output = Command::new(command).arg("--version").stdin(Stdio::null()).output();
        let output =
            output.with_context(|| format!("cannot run the compiler '{}'; give its path", command.display()))?;
        let text = String::from_utf8_lossy(&output.stdout);
        if let Some(clang) = Clang::from_version(&text) {
            return Ok(Self::Clang(clang));
        }
        // A compiler that is broken must not pass for one that has no kernels to instrument.
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr);
            bail!(
                "`{} --version` failed: {}",
                command.display(),
                complaint.lines().next().unwrap_or("it printed nothing")
            );
        }
        Ok(if text.contains("Cuda compiler driver") { Self::Nvcc } else { Self::Other })
    }
}

impl Clang {
    fn from_version(text: &str) -> Option<Self> {
        let version = text.lines().find(|line| line.contains("clang version "))?;
        let major = version.split_once("clang version ")?.1.split('.').next()?.parse().ok()?;
        let folder = text.lines().find_map(|line| line.strip_prefix("InstalledDir: "))?;
        Some(Self { version: version.into(), major, folder: folder.into() })
    }

    /// The compiler itself, with no script or link before it.
    pub fn executable(&self) -> anyhow::Result<PathBuf> {
        let names = [format!("clang-{}", self.major), "clang".into()];
        let found = names.iter().find_map(|name| self.folder.join(name).canonicalize().ok());
        found.with_context(|| {
            format!("the compiler says that it is in {}, but no clang is there", self.folder.display())
        })
    }

    /// The folder that holds `llvm/`, with the headers of this very release.
    pub fn headers(&self) -> anyhow::Result<PathBuf> {
        let major = self.major;
        if major < OLDEST_LLVM {
            bail!("this is clang {major}, and instrumenting needs {OLDEST_LLVM} or later (ROCm 6.0)");
        }
        let folder = match std::env::var_os(HEADERS_VARIABLE).filter(|folder| !folder.is_empty()) {
            Some(folder) => folder.into(),
            None => self.executable()?.ancestors().nth(2).unwrap_or(Path::new("/")).join("include"),
        };
        let configuration = fs::read_to_string(folder.join("llvm/Config/llvm-config.h")).unwrap_or_default();
        if !configuration.contains(&format!("#define LLVM_VERSION_MAJOR {major}\n")) {
            bail!(
                "the plugin is built against the headers of LLVM {major}, and they are not in {}; install rocm-llvm-dev \
                 (ROCm), llvm-{major}-dev (Debian, Ubuntu) or llvmdev={major} (conda), or set {HEADERS_VARIABLE} to their \
                 folder. With --emulate, a program needs no instrumented build",
                folder.display()
            );
        }
        Ok(folder)
    }

    /// Finds out how the compiler's back end behaves, by compiling a sample in the folder `work`.
    pub fn back_end(&self, work: &Path) -> anyhow::Result<BackEnd> {
        fs::write(work.join("sample.ll"), BackEnd::SAMPLE)?;
        let mut command = Command::new(self.executable()?);
        command.args(["--target=amdgcn-amd-amdhsa", &format!("-mcpu={}", BackEnd::SAMPLE_GPU), "-nogpulib", "-w"]);
        let result = command.args(["-O2", "-S", "-o", "-", "sample.ll"]).current_dir(work).output()?;
        if !result.status.success() {
            // The command line that wants the plugin may have no kernels at all, and must still be run.
            say(format_args!(
                "warning: the compiler cannot compile a sample for AMD GPUs, so copies of structs will be counted as \
                 LLVM 22 compiles them: {}",
                first_complaint(&result)
            ));
            return Ok(BackEnd::default());
        }
        Ok(BackEnd::from_assembly(&String::from_utf8_lossy(&result.stdout)))
    }
}

/// The line in which a compiler or its linker says why it failed.
pub fn first_complaint(result: &Output) -> String {
    let complaints = String::from_utf8_lossy(&result.stderr);
    let first = complaints.lines().find(|line| line.contains("error") || line.contains("cannot"));
    first.map_or_else(|| result.status.to_string(), String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clang_is_found_behind_hipcc() {
        let text = "HIP version: 6.3.42134-a9a80e791\nAMD clang version 18.0.0git (roc-6.3.3 25012 e5bf7e55c)\n\
                    Target: x86_64-unknown-linux-gnu\nInstalledDir: /opt/rocm-6.3.3/lib/llvm/bin\n";
        let clang = Clang::from_version(text).unwrap();
        assert_eq!((clang.major, clang.folder), (18, "/opt/rocm-6.3.3/lib/llvm/bin".into()));
        assert!(Clang::from_version("g++ (Debian 12.2.0-14) 12.2.0\n").is_none());
    }
}
