//! `omniprobe doctor --self-test`.

use std::os::unix::fs::PermissionsExt;

use omniprobe_tests::tool;

use super::*;

/// The self-test on a machine whose `PATH` is one `folder`.
fn self_test(folder: &Path, flags: &str) -> Command {
    let mut command = omniprobe();
    command.args(["doctor", "--self-test"]).args(flags.split_whitespace());
    command.env("PATH", folder).env("ROCM_PATH", Rocm::chosen().path()).current_dir(folder);
    command
}

fn step<'a>(report: &'a str, name: &str) -> &'a str {
    let line = report.lines().find(|line| line.get(8..).is_some_and(|rest| rest.starts_with(name)));
    line.unwrap_or_else(|| panic!("there is no step {name} in:\n{report}"))
}

fn script(path: &Path, text: &str) {
    std::fs::write(path, format!("#!/bin/sh\n{text}\n")).unwrap();
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn every_way_of_probing_passes_on_the_software_gpu() {
    let home = scratch();
    let mut command = self_test(home.path(), "--emulate gfx90a --time-limit 250 --cc");
    command.arg(Rocm::chosen().clang().program("clang++")).env("TRITON_HOME", home.path());
    // Triton's Python cannot load ROCm 7, which needs Debian's C library.
    let has_triton = Rocm::chosen() == Rocm::V6;
    if has_triton {
        command.env("PATH", format!("{}:{}", tool("triton").join("bin").display(), std::env::var("PATH").unwrap()));
        // Triton would load the system's C++ library, which may be older than this ROCm needs.
        command.env("LD_LIBRARY_PATH", Rocm::V6.path().join("lib"));
    }
    let report = command.succeed().stdout;
    assert_contains(&report, "Software GPU gfx90a:sramecc+:xnack-");
    for name in ["observation", "shadow runs", "clones, counted", "clones, streamed"] {
        assert_contains(step(&report, name), "202752 lines used, 380928 conflicts");
    }
    assert_contains(&report, if has_triton { "9 ok, 0 failed, 0 not run" } else { "8 ok, 0 failed, 1 not run" });
}

#[test]
fn what_cannot_be_tested_is_named_with_its_cure() {
    let folder = scratch();
    let report = self_test(folder.path(), "--emulate gfx942 --cc /bin/true").succeed().stdout;
    assert_contains(step(&report, "clones"), "not run clones");
    assert_contains(&report, "3 ok, 0 failed, 2 not run. Results and figures are right in the steps that ran.");

    std::fs::create_dir(folder.path().join("lib")).unwrap();
    std::fs::write(folder.path().join("lib/libamdhip64.so"), "").unwrap();
    let run = self_test(folder.path(), "--emulate gfx942").env("ROCM_PATH", folder.path()).finish().exited_with(125);
    assert_contains(&run.stdout, "set ROCM_PATH");
}

#[test]
fn a_step_that_sees_nothing_fails_and_one_that_hangs_is_ended() {
    let folder = scratch();
    let python = folder.path().join("python3");
    script(&python, "echo 3.9.0");
    let run = self_test(folder.path(), "--emulate gfx942 --cc /bin/true").finish().exited_with(3);
    assert_contains(step(&run.stdout, "Triton"), "FAILED");
    assert_contains(&run.stdout, "Do not trust omniprobe on this machine");

    // On a busy machine an earlier step may be the one that runs out of time.
    script(&python, "[ \"$1\" = -c ] && echo 3.9.0 && exit\nexec /bin/sleep 1000");
    let run = self_test(folder.path(), "--emulate gfx942 --cc /bin/true --time-limit 3").finish();
    assert_contains(&run.stdout, "it did not end within 3 s");
}
