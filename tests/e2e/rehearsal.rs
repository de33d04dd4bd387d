//! `--rehearse`, with the software GPU playing a card whose memory the host cannot read.

use omniprobe_tests::{Finished, HipBuild, Run, observing};

/// Runs one of `cases.hip`, whose kernel must have had its effect exactly once.
#[track_caller]
fn case(flags: &str, name: &str) -> Finished {
    let program = HipBuild::new("tests/programs/rehearsal/cases.hip").instrumented().build();
    let mut command = observing();
    command.env("OMNIPROBE_EMULATE_CARD", "small-bar").args(["advise", "--emulate", "gfx942", "--rehearse", "-v"]);
    let run = command.args(flags.split_whitespace()).arg("--").arg(program).arg(name).succeed();
    assert_eq!(run.stdout.lines().filter(|&line| line == "64 1").count(), 1, "{}", run.stdout);
    run
}

#[track_caller]
fn says(run: &Finished, parts: &[&str]) {
    let text = format!("{}{}", run.stdout, run.stderr);
    parts.iter().for_each(|part| assert!(text.contains(part), "there is no {part:?} in:\n{text}"));
}

#[test]
fn a_list_and_a_variable_are_put_back_before_the_probes_run() {
    says(&case("", "walks"), &["walks(Node const*) was rehearsed", "instrumented 1 of 1"]);
}

#[test]
fn kernels_that_reach_the_host_run_once_and_are_probed() {
    says(&case("", "pinned"), &["was not rehearsed, since it can reach memory that the host", "instrumented 1 of 1"]);
    let run = case("", "prints");
    says(&run, &["was not rehearsed, since it may call printf", "instrumented 1 of 1"]);
    assert_eq!(run.stdout.lines().filter(|&line| line == "from the kernel").count(), 1);
}

#[test]
fn a_rehearsal_that_waits_for_the_host_becomes_the_launch() {
    says(&case("--patience 3", "waits"), &["its rehearsal could not be undone", "none of 1 dispatch was instrumented"]);
}
