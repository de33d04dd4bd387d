//! The real runtime's services work over the stand-in driver, and faults stop the run with their place.

mod targets;
mod virtual_memory;

use std::path::Path;
use std::process::Command;

use omniprobe_tests::{Run, scratch};

use super::{TARGETS, emulate, program};

const FAULT: i32 = 134;

fn case(target: &str, name: &str) -> Command {
    let mut command = emulate(target, &[], &program("runtime").flags(&["-lhsa-runtime64"]).build());
    command.arg(name);
    command
}

#[track_caller]
fn passes(command: &mut Command, name: &str) {
    let stdout = command.succeed().stdout;
    assert!(stdout.contains(&format!("{name}: ok")), "{stdout}");
}

#[test]
fn copies_fills_and_every_kind_of_memory() {
    TARGETS.iter().for_each(|target| passes(&mut case(target, "memory"), "memory"));
}

#[test]
fn streams_events_and_graphs() {
    passes(&mut case("gfx942", "streams"), "streams");
}

#[test]
fn waves_wait_for_other_waves_workgroups_and_streams() {
    TARGETS.iter().for_each(|target| passes(&mut case(target, "waiting"), "waiting"));
}

#[test]
fn a_waves_clock_counts_its_own_instructions() {
    passes(&mut case("gfx90a", "clocks"), "clocks");
}

#[test]
fn several_gpus_reach_each_others_memory() {
    passes(case("gfx942", "gpus").env("OMNIPROBE_EMULATE_GPUS", "3"), "gpus");
}

#[test]
fn processes_restart_hsa_fork_and_wait_for_each_other() {
    passes(&mut case("gfx942", "processes"), "processes");
}

#[test]
fn an_idle_gpu_seldom_wakes_and_leaves_no_file() {
    let folder = scratch();
    passes(case("gfx942", "idle").env("TMPDIR", folder.path()).current_dir(folder.path()), "idle");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_process_that_opens_no_gpu_gets_no_threads() {
    let mut shell = emulate("gfx942", &[], Path::new("sh"));
    let stdout = shell.args(["-c", "ls /proc/$$/task | wc -l; grep -c softgpu /proc/$$/maps"]).succeed().stdout;
    assert!(matches!(stdout.lines().collect::<Vec<_>>()[..], ["1", mappings, ..] if mappings != "0"), "{stdout}");
}

#[test]
fn faults_name_the_kernel_the_offset_and_the_instruction() {
    let outside = "is outside the memory that the GPU can reach";
    for (name, parts) in [
        ("null", ["kernel add(int*, int) at offset 0x", "(global_load_dword)", "address 0x0 is outside"]),
        ("unpinned", ["kernel add(int*, int) at offset 0x", "(global_load_dword)", outside]),
        ("unknown", ["kernel unknown_instruction() at offset 0x4,", "bfff0000", "invalid or not implemented"]),
        ("assert", ["kernel failed_assertion(int) at offset", "(s_trap)", "trapped"]),
    ] {
        let stderr = case("gfx942", name).finish().exited_with(FAULT).stderr;
        let faults: Vec<_> =
            stderr.lines().filter(|line| line.starts_with("omniprobe: the software GPU stopped")).collect();
        assert!(faults.len() == 1 && parts.iter().all(|part| faults[0].contains(part)), "{name}: {stderr}");
        assert_eq!(stderr.contains("assertion `value == 1' failed"), name == "assert", "{stderr}");
    }
}

#[test]
fn a_bad_number_of_gpus_is_refused_with_the_cure() {
    let stderr = case("gfx942", "clocks").env("OMNIPROBE_EMULATE_GPUS", "0").finish().exited_with(2).stderr;
    assert!(stderr.contains("set it to a number from 1 to 16"), "{stderr}");
}
