//! Compiled code gives the same results on the software GPU as on the CPU. The programs check themselves.

use omniprobe_tests::{Clang, HipBuild, Run};

use super::{TARGETS, emulate, program};

fn passes(build: HipBuild, targets: &[&str], output: &str) {
    let program = build.targets(&targets.join(",")).build();
    for target in targets {
        let stdout = emulate(target, &[], &program).succeed().stdout;
        assert!(output.lines().all(|line| stdout.contains(line)), "{target}: {stdout}");
    }
}

fn arithmetic() -> HipBuild {
    program("arithmetic").flags(&["-ffp-contract=off"])
}

const WAVES: &str = "thread 70 has 2.50 and a string\nwaves: ok";

#[test]
fn arithmetic_from_clang_19_on_gfx90a() {
    passes(arithmetic(), &["gfx90a"], "arithmetic: ok");
}

#[test]
fn arithmetic_from_clang_22_on_gfx942() {
    passes(arithmetic().clang(Clang::V22).flags(&["-O3"]), &["gfx942"], "arithmetic: ok");
}

#[test]
fn lanes_memory_calls_and_the_device_library() {
    passes(program("waves"), &TARGETS, WAVES);
}

#[test]
fn unoptimised_code() {
    passes(program("waves").clang(Clang::V22).flags(&["-O0"]), &TARGETS, WAVES);
}

#[test]
fn what_assembly_libraries_rely_on() {
    passes(program("assembly"), &TARGETS, "assembly: ok");
}

#[test]
fn matrix_instructions() {
    passes(program("matrix"), &TARGETS, "matrix: ok");
}
