//! The compiler pass and its plugins.

mod accesses;
mod blocks;
mod compilers;
mod gpus;
mod machine_code;
mod oracle;
mod plugins;
mod survey;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use omniprobe_tests::{Clang, Finished, HipBuild, Row, Run, omniprobe, read_csv, repository, scratch, sum};

fn source(name: &str) -> PathBuf {
    repository("tests/programs/instrument").join(name)
}

fn program(name: &str) -> HipBuild {
    HipBuild::new(source(name).to_str().unwrap())
}

/// Adds a compiler's HIP flags to a command that starts it.
fn with_hip_flags(mut command: Command, clang: Clang, target: &str) -> Command {
    command.args(clang.hip_flags()).args(["-O2", &format!("--offload-arch={target}"), "-I"]);
    command.arg(repository("assets/workloads"));
    command
}

fn plain(clang: Clang, target: &str) -> Command {
    with_hip_flags(Command::new(clang.program("clang++")), clang, target)
}

fn through_cc(clang: Clang, target: &str) -> Command {
    let mut command = omniprobe();
    command.args(["cc", "--"]).arg(clang.program("clang++"));
    with_hip_flags(command, clang, target)
}

/// Adds clones to a file of IR, and makes a code object of it in `folder`.
fn compile_probed(name: &str, clang: Clang, target: &str, folder: &Path) -> PathBuf {
    let [ir, object, module] = ["probed.ll", "probed.o", "probed.hsaco"].map(|name| folder.join(name));
    omniprobe().args(["rewrite", "--target", target, "-o"]).arg(&ir).arg(source(name)).succeed();
    let mut llc = Command::new(clang.program("llc"));
    llc.args([&format!("-mcpu={target}"), "--amdhsa-code-object-version=5", "-filetype=obj", "-o"]);
    llc.args([&object, &ir]).succeed();
    Command::new(clang.program("ld.lld")).args(["-shared", "-o"]).args([&module, &object]).succeed();
    module
}

/// A run on the software GPU in which only clones are analysed: a kernel without one is not observed instead.
/// Probes count all that they would on a card.
fn probed(target: &str) -> Command {
    let mut command = omniprobe();
    command.args(["--emulate", target, "-i"]).env("OMNIPROBE_EMULATE_CARD", "large-bar");
    command
}

/// One analyzer's table, and what the run printed.
struct Analysis {
    rows: Vec<Row>,
    run: Finished,
}

impl Analysis {
    #[track_caller]
    fn of(launcher: &mut Command, analyzer: &str, program: &Path, arguments: &[&OsStr]) -> Self {
        let folder = scratch();
        let table = folder.path().join("table.csv");
        let run = launcher.args(["-a", analyzer, "-l"]).arg(&table).arg("--").arg(program).args(arguments).succeed();
        Self { rows: read_csv(&table), run }
    }

    #[track_caller]
    fn memory(launcher: &mut Command, program: &Path) -> Self {
        Self::of(launcher, "MemoryAnalysis", program, &[])
    }

    /// Lines used and bank conflicts.
    #[track_caller]
    fn totals(&self, kernel: &str) -> [u64; 2] {
        let rows = || self.rows.iter().filter(|row| row.kernel() == kernel);
        ["lines_used", "bank_conflicts"].map(|column| sum(rows(), column))
    }

    /// The chosen columns of each row, joined by spaces, and sorted.
    #[track_caller]
    fn lines(&self, columns: &[&str]) -> Vec<String> {
        let cell = |row: &Row, column| match column {
            "kernel" => row.kernel().to_owned(),
            "file" => row.text(column).rsplit('/').next().unwrap().to_owned(),
            _ => row.text(column).to_owned(),
        };
        let line = |row| columns.iter().map(|&column| cell(row, column)).collect::<Vec<_>>().join(" ");
        let mut lines: Vec<_> = self.rows.iter().map(line).collect();
        lines.sort();
        lines
    }
}
