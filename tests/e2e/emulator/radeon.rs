//! Radeon, in waves of 32 and of 64. The programs check themselves.

use omniprobe_tests::{HipBuild, Rocm, Run, observing, read_csv, repository, scratch, sum};

use super::observation::{analyse, assert_totals, columns};
use super::{emulate, program};

const RADEONS: [&str; 2] = ["gfx1100", "gfx1201"];
/// With this, the compiler names halves of registers, and the assembler accepts them.
const TRUE_16: [&str; 4] = ["-Xclang", "-target-feature", "-Xclang", "+real-true16"];

fn in_waves_of_32(build: HipBuild) -> HipBuild {
    build.targets(&RADEONS.join(",")).flags(&["-DLANES_OF_WAVE=32"])
}

/// HIP 6 refuses to be compiled for these.
fn in_waves_of_64(build: HipBuild) -> HipBuild {
    build.rocm(Rocm::V7).targets(&RADEONS.join(",")).flags(&["-mwavefrontsize64", "-DLANES_OF_WAVE=64"])
}

#[track_caller]
fn passes(build: HipBuild, arguments: &[&str], verdict: &str) {
    let program = build.build();
    for target in RADEONS {
        let stdout = emulate(target, &[], &program).args(arguments).succeed().stdout;
        assert!(stdout.contains(verdict), "{target}: {stdout}");
    }
}

fn arithmetic() -> HipBuild {
    program("arithmetic").flags(&["-ffp-contract=off"])
}

fn patterns() -> HipBuild {
    HipBuild::new("assets/workloads/patterns.cu").flags(&["-gline-tables-only"])
}

#[test]
fn arithmetic_in_waves_of_32() {
    passes(in_waves_of_32(arithmetic()), &[], "arithmetic: ok");
}

#[test]
fn arithmetic_in_waves_of_64_and_halves_of_registers() {
    passes(in_waves_of_64(arithmetic()).flags(&TRUE_16), &[], "arithmetic: ok");
}

#[test]
fn lanes_memory_calls_and_the_device_library() {
    let verdict = "thread 70 has 2.50 and a string\nwaves: ok";
    passes(in_waves_of_32(program("waves")), &[], verdict);
    passes(in_waves_of_64(program("waves")), &[], verdict);
}

#[test]
fn unoptimised_code() {
    passes(in_waves_of_32(program("waves").rocm(Rocm::V7)).flags(&["-O0"]), &[], "waves: ok");
}

#[test]
fn the_instructions_that_gfx9_lacks() {
    for in_waves in [in_waves_of_32, in_waves_of_64] {
        passes(in_waves(program("radeon_assembly").rocm(Rocm::V7)).flags(&TRUE_16), &[], "assembly: ok");
    }
}

#[test]
fn matrix_instructions() {
    for in_waves in [in_waves_of_32, in_waves_of_64] {
        passes(in_waves(program("radeon_matrix").rocm(Rocm::V7)).flags(&["-std=c++20"]), &[], "matrix: ok");
    }
}

#[test]
fn the_runtimes_services() {
    for case in ["memory", "streams", "waiting", "clocks"] {
        passes(in_waves_of_32(program("runtime")).flags(&["-lhsa-runtime64"]), &[case], &format!("{case}: ok"));
    }
}

#[test]
fn the_varied_kernels_are_right() {
    for in_waves in [in_waves_of_32, in_waves_of_64] {
        passes(in_waves(HipBuild::new("tests/programs/instrument/varied.hip")), &[], "varied: ok");
    }
}

#[test]
fn observed_patterns_give_the_expected_totals() {
    for target in RADEONS {
        assert_totals(&analyse(target, "MemoryAnalysis", &[], &in_waves_of_32(patterns()).build(), None), target);
    }
    // gfx1100 has the lines and the banks of gfx942.
    assert_totals(&analyse("gfx1100", "MemoryAnalysis", &[], &in_waves_of_64(patterns()).build(), None), "gfx942");
}

#[test]
fn a_block_with_all_of_its_lanes_is_not_divergent_in_a_wave_of_either_size() {
    for (build, waves) in [(in_waves_of_32(patterns()), 512), (in_waves_of_64(patterns()), 256)] {
        let rows = analyse("gfx1201", "BasicBlockAnalysis", &["-k", "^copy_coalesced$"], &build.build(), None);
        assert_eq!(columns(&rows, &["Count", "Branchiness"]), [format!("{waves} 0.0")]);
    }
}

#[test]
fn a_dispatch_is_captured_and_replayed_with_no_runtime() {
    let (folder, program) = (scratch(), in_waves_of_32(patterns()).build());
    for target in RADEONS {
        let omniprobe = |command: &str, words: &str| {
            let mut omniprobe = observing();
            omniprobe.current_dir(folder.path()).args([command, "--emulate", target]).args(words.split(' '));
            omniprobe
        };
        omniprobe("capture", &format!("-k ^copy_strided$ -o {target} --")).arg(&program).succeed();
        let mut replay = omniprobe("replay", &format!("{target} -i -a MemoryAnalysis -l {target}.csv"));
        replay.env("ROCM_PATH", "/nowhere").succeed();
        let expected = read_csv(&repository(&format!("assets/workloads/patterns.expected-{target}.csv")));
        let expected = expected.iter().filter(|row| row.text("kernel") == "copy_strided");
        let rows = read_csv(&folder.path().join(format!("{target}.csv")));
        assert_eq!(sum(&rows, "lines_used"), sum(expected, "lines_used"));
    }
}

#[test]
fn advice_rests_on_a_radeon_card() {
    let program = in_waves_of_32(HipBuild::new("assets/workloads/blind.hip")).flags(&["-g"]).build();
    for (target, card) in [("gfx1100", "RX 7900 XTX"), ("gfx1201", "RX 9070 XT")] {
        let stdout = observing().args(["advise", "--emulate", target, "--"]).arg(&program).succeed().stdout;
        let model = format!("a model of the {card}, unchecked on a card");
        for words in [&model, "atomics take turns on", " spills: ", " sparse: "] {
            assert!(stdout.contains(words), "there is no {words:?} in:\n{stdout}");
        }
    }
}

#[test]
fn the_gpu_has_no_target_features_and_refuses_code_for_another() {
    let program = program("targets").targets("gfx1100").build();
    let stdout = emulate("gfx1100", &[], &program).arg("launch").env("HSA_XNACK", "1").succeed().stdout;
    assert!(stdout.starts_with("gfx1100\nlaunch: ok\n"), "{stdout}");
    let stderr = emulate("gfx1201", &[], &program).arg("launch").finish().stderr;
    assert!(stderr.contains("the software GPU is gfx1201; use --emulate gfx1100, or rebuild"), "{stderr}");
}
