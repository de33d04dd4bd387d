//! What gfx950 has and earlier GPUs lack. Only ROCm 7 knows it.

use omniprobe_tests::{HipBuild, Rocm, Run};

use super::{emulate, program};

fn built(name: &str) -> HipBuild {
    program(name).rocm(Rocm::V7).targets("gfx950")
}

fn passes(name: &str) {
    let stdout = emulate("gfx950", &[], &built(&format!("cdna4_{name}")).build()).succeed().stdout;
    assert!(stdout.contains(&format!("{name}: ok")), "{stdout}");
}

#[test]
fn conversions_agree_with_hips_host_code() {
    passes("conversions");
}

#[test]
fn deep_sparse_and_scaled_products() {
    passes("matrix");
}

#[test]
fn truth_tables_swaps_and_sixteen_bit_floats() {
    passes("lanes");
}

#[test]
fn compiled_arithmetic() {
    let program = built("arithmetic").flags(&["-ffp-contract=off", "-O3"]).build();
    assert!(emulate("gfx950", &[], &program).succeed().stdout.contains("arithmetic: ok"));
}

#[test]
fn rocm_6_is_said_not_to_know_the_gpu() {
    let run = emulate("gfx950", &[], &program("targets").rocm(Rocm::V6).build()).arg("launch").finish();
    let start = "omniprobe: the program uses ROCm 6, which does not know gfx950; use ROCm 7 or later, or --emulate one";
    assert!(run.stderr.starts_with(start) && !run.stderr.contains("cannot run"), "{}", run.stderr);
    run.exited_with(2);
}
