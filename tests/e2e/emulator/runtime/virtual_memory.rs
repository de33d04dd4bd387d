//! Mapped, managed and stream-ordered memory.

use std::process::Command;

use omniprobe_tests::{Run, read_csv, scratch, sum};

use super::super::{emulate, program};
use super::{FAULT, passes};

fn case(flags: &[&str], name: &str) -> Command {
    let mut command = emulate("gfx942", flags, &program("virtual_memory").targets("gfx942").build());
    command.arg(name);
    command
}

#[test]
fn buffers_are_mapped_twice_moved_and_freed() {
    passes(&mut case(&[], "mappings"), "mappings");
}

#[test]
fn an_exported_buffer_is_imported_again() {
    passes(&mut case(&[], "exported"), "exported");
}

#[test]
fn sharing_with_another_process_is_an_error_and_no_signal() {
    passes(&mut case(&[], "ipc"), "ipc");
}

#[test]
fn two_gpus_share_a_buffer() {
    passes(case(&[], "gpus").env("OMNIPROBE_EMULATE_GPUS", "2"), "gpus");
}

#[test]
fn managed_memory_and_pools_work() {
    passes(&mut case(&[], "pools"), "pools");
}

#[test]
fn many_cycles_leak_nothing() {
    passes(&mut case(&[], "cycles"), "cycles");
}

#[test]
fn clones_use_each_kind_of_memory() {
    let (folder, executable) = (scratch(), program("virtual_memory").targets("gfx942").instrumented().build());
    for name in ["mappings", "pools"] {
        let table = folder.path().join(format!("{name}.csv"));
        let flags = ["-i", "-a", "MemoryAnalysis", "-l", table.to_str().unwrap()];
        passes(emulate("gfx942", &flags, &executable).arg(name), name);
        // Each case launches one wave four times, and the wave loads once and stores once.
        assert_eq!(sum(&read_csv(&table), "executions"), 8, "{name}");
    }
}

#[test]
fn a_kernel_faults_on_memory_that_was_unmapped() {
    let stderr = case(&[], "unmapped").finish().exited_with(FAULT).stderr;
    assert!(stderr.contains("is outside the memory that the GPU can reach"), "{stderr}");
}
