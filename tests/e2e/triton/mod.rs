//! Stock Triton under omniprobe.

mod caches;
mod figures;
mod hook;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use omniprobe_tests::{Finished, Rocm, Run, omniprobe, repository, scratch, tool};
use serde_json::Value;
use tempfile::TempDir;

const EXAMPLES: &str = "assets/examples/triton";
const COMPILE_ONE: &str = "tests/programs/triton/compile_one.py";

/// A user with a home folder of their own, and so an empty Triton cache.
struct User {
    home: TempDir,
    gpu: &'static str,
    rocm: Rocm,
}

impl User {
    fn new() -> Self {
        Self::with("gfx942", Rocm::V6)
    }

    fn with(gpu: &'static str, rocm: Rocm) -> Self {
        Self { home: scratch(), gpu, rocm }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    /// Python on the software GPU. Paths in `flags` are relative to the home folder.
    fn python(&self, flags: &str) -> Command {
        let mut command = omniprobe();
        command.current_dir(self.home.path()).args(["--emulate", self.gpu]).args(flags.split_whitespace());
        let libraries = self.rocm.path().join("lib");
        if self.rocm == Rocm::V6 {
            command.arg("--").env("LD_LIBRARY_PATH", libraries);
        } else {
            // ROCm 7 needs its own loader and C library, which Python's child processes must not get.
            command.arg("--").arg(libraries.join("ld-linux-x86-64.so.2")).arg("--library-path").arg(&libraries);
            command.env("TRITON_LIBHIP_PATH", libraries.join("libamdhip64.so"));
        }
        command.arg(tool("triton").join("bin/python"));
        command.env("TRITON_HOME", self.home.path()).env_remove("TRITON_CACHE_DIR");
        command.env("PYTHONPATH", repository(EXAMPLES));
        // Triton warns unless this is chosen.
        command.env("TRITON_DEFAULT_FP_FUSION", "1");
        command
    }

    fn compile_one(&self, flags: &str, vendor: &str, statements: &[&str]) -> (Value, Finished) {
        compiled(self.python(flags).arg(repository(COMPILE_ONE)).arg(vendor).args(statements))
    }
}

/// Runs a command that ends in `compile_one.py`.
fn compiled(command: &mut Command) -> (Value, Finished) {
    let run = command.succeed();
    let line = run.stdout.lines().find(|line| line.starts_with('{')).expect("the script prints its result");
    (serde_json::from_str(line).unwrap(), run)
}

/// Every file below `folder`, in order.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect();
    files.sort();
    files
}
