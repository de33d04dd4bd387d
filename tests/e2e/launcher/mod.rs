//! The launcher, the preload and the daemon.

mod amd_plugins;
mod bad_input;
mod card;
mod comforts;
mod dispatches;
mod entry;
mod faults;
mod figures;
mod filters;
mod flags;
mod neighbours;
mod pass_through;
mod queues;
mod self_test;
mod steps;
mod traces;

use std::path::{Path, PathBuf};
use std::process::Command;

use omniprobe_tests::{
    Clang, Finished, HipBuild, Rocm, Row, Run, omniprobe, read_csv, repository, scratch, wait_for_line,
};

fn program(name: &str) -> PathBuf {
    HipBuild::new(&format!("tests/programs/launcher/{name}.hip")).instrumented().build()
}

fn patterns() -> PathBuf {
    HipBuild::new("assets/workloads/patterns.cu").targets("gfx90a,gfx942").instrumented().build()
}

/// A code object whose kernel `fill` writes `number` to every `stride`th element.
fn module(number: u32, stride: u32) -> PathBuf {
    let defines = [format!("-DNUMBER={number}"), format!("-DSTRIDE={stride}")];
    let flags = ["--offload-device-only", "--no-gpu-bundle-output", "-w", &defines[0], &defines[1]];
    HipBuild::new("tests/programs/launcher/module.hip").clang(Clang::V19).flags(&flags).instrumented().build()
}

/// Compiles a C or C++ file of `tests/programs/launcher` that uses HSA alone, and gives the result's path in `folder`.
fn compile(name: &str, folder: &Path, output: &str, flags: &[&str]) -> PathBuf {
    let (rocm, output) = (Rocm::chosen(), folder.join(output));
    let mut clang = Command::new(Clang::V19.program(if name.ends_with(".c") { "clang" } else { "clang++" }));
    clang.arg(repository("tests/programs/launcher").join(name)).arg("-o").arg(&output);
    clang.arg("-isystem").arg(rocm.path().join("include")).arg("-isystem").arg(rocm.path().join("include/hsa"));
    // A preloaded library is loaded into omniprobe too, so it must not bring ROCm's C library along.
    let libraries = if flags.contains(&"-shared") { Vec::new() } else { rocm.library_flags() };
    clang.args(flags).args(libraries).succeed();
    output
}

/// `omniprobe` on the software GPU with `flags`, which are split at spaces. The program and `--` are still to come.
fn emulated(flags: &str) -> Command {
    let mut command = omniprobe();
    command.args(["--emulate", "gfx942"]).args(flags.split_whitespace());
    command
}

/// Runs `program` successfully under `command`, and gives the one table that it writes.
#[track_caller]
fn table(mut command: Command, program: &Path, arguments: &str) -> (Vec<Row>, Finished) {
    let folder = scratch();
    let file = folder.path().join("table.csv");
    let run = command.arg("-l").arg(&file).arg("--").arg(program).args(arguments.split_whitespace()).succeed();
    (read_csv(&file), run)
}

#[track_caller]
fn memory_table(flags: &str, program: &Path, arguments: &str) -> Vec<Row> {
    table(emulated(&format!("-i -a MemoryAnalysis {flags}")), program, arguments).0
}

/// The distinct dispatch ids in `rows`, ascending.
fn dispatch_ids(rows: &[Row]) -> Vec<u64> {
    let ids: std::collections::BTreeSet<_> = rows.iter().map(|row| row.number("dispatch")).collect();
    ids.into_iter().collect()
}

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "there is no {part:?} in:\n{text}");
}

/// Sends `number` to a process, or with a negative `pid` to a process group.
#[track_caller]
fn signal(pid: i32, number: i32) {
    // SAFETY: `kill` takes no pointers.
    assert_eq!(unsafe { libc::kill(pid, number) }, 0);
}

/// The process id of a launcher's daemon.
fn daemon_of(launcher: &std::process::Child) -> i32 {
    let is_daemon = |pid: &i32| {
        let read = |name| std::fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default();
        read("status").contains(&format!("PPid:\t{}\n", launcher.id())) && read("cmdline").contains("\0daemon\0")
    };
    let mut pids =
        std::fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.find(is_daemon).expect("the launcher has a daemon")
}

/// Starts `command` on a program that pauses, stops the daemon, and lets the program launch a kernel that must stall.
fn stall(command: &mut Command) -> (std::process::Child, i32) {
    let mut launcher = command.stdin(std::process::Stdio::piped()).start();
    wait_for_line(&mut launcher, "paused");
    let daemon = daemon_of(&launcher);
    signal(daemon, libc::SIGSTOP);
    drop(launcher.stdin.take());
    wait_for_line(&mut launcher, "launched");
    (launcher, daemon)
}
