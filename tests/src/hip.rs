//! Compiles HIP programs for tests, each once: builds are kept under `target/` by their inputs.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Clang, Rocm, Run, omniprobe, omniprobe_path, repository};

/// A HIP program of one source file. The defaults are [`Rocm::chosen`] and its compiler, `-O2`, gfx942 and no clones.
#[derive(Clone, Hash)]
pub struct HipBuild {
    source: PathBuf,
    rocm: Rocm,
    clang: Clang,
    targets: String,
    flags: Vec<String>,
    instrumented: bool,
}

impl HipBuild {
    /// `source` is absolute, or relative to the repository. It may include `portable.h`.
    pub fn new(source: &str) -> Self {
        let (source, targets, rocm) = (repository(source), "gfx942".into(), Rocm::chosen());
        Self { source, rocm, clang: rocm.clang(), targets, flags: Vec::new(), instrumented: false }
    }

    /// Builds for `rocm`, with its own compiler unless [`Self::clang`] follows.
    pub fn rocm(self, rocm: Rocm) -> Self {
        Self { rocm, clang: rocm.clang(), ..self }
    }

    pub fn clang(self, clang: Clang) -> Self {
        Self { clang, rocm: clang.rocm(self.rocm), ..self }
    }

    /// Targets separated by commas.
    pub fn targets(self, targets: &str) -> Self {
        Self { targets: targets.into(), ..self }
    }

    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(|&flag| flag.into()));
        self
    }

    /// Compiles through `omniprobe cc`.
    pub fn instrumented(self) -> Self {
        Self { instrumented: true, ..self }
    }

    /// The executable's path.
    pub fn build(&self) -> PathBuf {
        let folder = repository("target/test-programs").join(format!("{:016x}", self.key()));
        fs::create_dir_all(&folder).unwrap();
        let program = folder.join(self.source.file_stem().unwrap());
        let lock = File::create(folder.join(".lock")).unwrap();
        lock.lock().unwrap();
        if !program.exists() {
            let unfinished = folder.join(".unfinished");
            self.command(&unfinished).succeed();
            fs::rename(unfinished, &program).unwrap();
        }
        program
    }

    /// The command that compiles the program into `output`.
    pub fn command(&self, output: &Path) -> Command {
        let compiler = self.clang.program("clang++");
        let mut command = if self.instrumented { omniprobe() } else { Command::new(&compiler) };
        if self.instrumented {
            command.args(["cc", "--"]).arg(compiler);
        }
        command.args(["-x", "hip", "-O2", "-I"]).arg(repository("assets/workloads"));
        command.args(self.rocm.compile_flags(self.clang)).arg(format!("--offload-arch={}", self.targets));
        command.args(&self.flags).arg(&self.source).arg("-o").arg(output).args(self.rocm.link_flags());
        command
    }

    fn key(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        fs::read(&self.source).unwrap_or_else(|error| panic!("{}: {error}", self.source.display())).hash(&mut hasher);
        for folder in [self.source.parent().unwrap(), &repository("assets/workloads")] {
            let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
            let mut headers: Vec<_> = entries.filter(|path| path.extension().is_some_and(|end| end == "h")).collect();
            headers.sort();
            headers.iter().for_each(|header| fs::read(header).unwrap().hash(&mut hasher));
        }
        if self.instrumented {
            fs::metadata(omniprobe_path()).unwrap().modified().unwrap().hash(&mut hasher);
        }
        hasher.finish()
    }
}
