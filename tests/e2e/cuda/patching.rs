//! Kernels without PTX, between a mock driver and a mock of NVIDIA's Sanitizer API.

use std::process::Command;

use omniprobe_tests::{Finished, Run, omniprobe, read_csv, scratch, tool};

use super::interception::{ORIGINAL, built, on_mock, says};

/// Analyses a kernel that has only machine code.
fn patching(flags: &[&str], ways: &[&str]) -> Command {
    let mut command = on_mock(&[&["-i", "-a", "MemoryAnalysis"], flags].concat(), &[&["bare.cubin"], ways].concat());
    command.env("OMNIPROBE_SANITIZER", built().join("libsanitizer-public.so"));
    command.env("OMNIPROBE_PTXAS", tool("cuda").join("bin/ptxas"));
    command
}

fn steps(run: &Finished) -> Vec<&str> {
    let known = ["subscribed", "patched", "ordered", "restored", ORIGINAL];
    run.stdout.lines().filter(|line| known.contains(line)).collect()
}

#[test]
fn a_kernel_without_ptx_is_patched_and_its_rows_say_so() {
    let folder = scratch();
    let table = folder.path().join("table.csv");
    let run = patching(&["-l", table.to_str().unwrap()], &["name"]).succeed();
    assert_eq!(steps(&run), ["subscribed", "patched", "ordered", ORIGINAL]);
    let rows = read_csv(&table);
    let cells: Vec<_> = rows.iter().map(|row| ["kernel", "kind", "probing"].map(|column| row.text(column))).collect();
    assert_eq!(cells, [["fill", "read", "patch"], ["fill", "write", "patch"]]);
    assert!(rows.iter().all(|row| row.text("file").starts_with("fill+0x")), "{rows:?}");
}

#[test]
fn a_launch_that_is_not_chosen_runs_without_the_patch_in_a_graph_too() {
    let run = patching(&["-d", "2"], &["graph"]).succeed();
    assert_eq!(steps(&run), ["subscribed", ORIGINAL, "patched", "ordered", ORIGINAL, "restored", ORIGINAL]);
}

#[test]
fn the_subscription_is_left_alone_unless_it_can_be_of_use() {
    let run = patching(&["--no-patching"], &["name"]).finish();
    assert!(steps(&run) == [ORIGINAL] && says(&run, "--no-patching was given"), "{run:?}");
    for flags in [&[][..], &["-i", "-a", "BasicBlockAnalysis"]] {
        let mut command = on_mock(flags, &["bare.cubin", "name"]);
        let run = command.env("OMNIPROBE_SANITIZER", built().join("libsanitizer-public.so")).finish();
        assert_eq!(steps(&run), [ORIGINAL], "{flags:?}");
    }
}

#[test]
fn whatever_prevents_a_patch_is_named_and_the_original_runs() {
    for (variable, value, cause) in [
        ("MOCK_TAKEN", "1", "another profiler has the driver's only subscription"),
        ("OMNIPROBE_SANITIZER", "/absent", "OMNIPROBE_SANITIZER names /absent, which does not exist"),
        ("OMNIPROBE_PTXAS", "/bin/false", "false did not assemble the probes"),
    ] {
        let run = patching(&[], &["name"]).env(variable, value).finish();
        assert!(steps(&run).ends_with(&[ORIGINAL]) && !says(&run, "patched\n"), "{run:?}");
        assert!(says(&run, "driver_api: ok") && says(&run, cause), "{run:?}");
    }
}

#[test]
fn the_doctor_names_what_patching_lacks() {
    let mut doctor = omniprobe();
    doctor.arg("doctor").env("OMNIPROBE_PTXAS", tool("cuda").join("bin/ptxas"));
    let run = doctor.env("OMNIPROBE_SANITIZER", "/absent").succeed();
    assert!(says(&run, "no  patching") && says(&run, "/absent"), "{run:?}");
    let run = doctor.env("OMNIPROBE_SANITIZER", built().join("libsanitizer-public.so")).succeed();
    assert!(says(&run, "ok  patching"), "{run:?}");
}

#[test]
fn advise_times_the_launches_that_it_does_not_probe() {
    let folder = scratch();
    let table = folder.path().join("table.csv");
    for (image, probing) in [("bare.cubin", "patch"), ("kernels.fatbin", "clone")] {
        let mut command = on_mock(&["advise", "-l", table.to_str().unwrap()], &[image, "graph"]);
        command.env("OMNIPROBE_SANITIZER", built().join("libsanitizer-public.so"));
        command.env("OMNIPROBE_PTXAS", tool("cuda").join("bin/ptxas")).succeed();
        let rows = read_csv(&table);
        let columns = ["kernel", "probing", "timing", "launches", "scratch_bytes"];
        let cells: Vec<_> = rows.iter().map(|row| columns.map(|column| row.text(column))).collect();
        assert_eq!(cells, [["fill", probing, "measured", "3", "0"]]);
    }
}
