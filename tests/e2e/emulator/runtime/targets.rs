//! The target features that the GPU reports, and what happens to code that was built for others.

use std::process::Command;

use omniprobe_tests::{Clang, Finished, HipBuild, Rocm, Run, scratch};

use super::super::{emulate, program};
use super::{FAULT, passes};

fn built_for(targets: &str) -> HipBuild {
    program("targets").targets(targets)
}

fn case(gpu: &str, build: &HipBuild, name: &str) -> Command {
    let mut command = emulate(gpu, &[], &build.build());
    command.arg(name).env_remove("HSA_XNACK");
    command
}

/// The one line that says why the kernels cannot run.
#[track_caller]
fn complaint(finished: &Finished) -> &str {
    let lines: Vec<_> = finished.stderr.lines().filter(|line| line.contains("they were built for")).collect();
    assert_eq!(lines.len(), 1, "{}", finished.stderr);
    lines[0]
}

/// HIP 6 gives the program an error, with which it exits. HIP 7 would crash, so the software GPU stops it.
#[track_caller]
fn is_refused(command: &mut Command, cause: &str, cure: &str) {
    let finished = command.finish();
    assert!(matches!(finished.status.code(), Some(1 | 2)), "{finished:?}");
    assert!(complaint(&finished).contains(cause) && complaint(&finished).contains(cure), "{}", finished.stderr);
}

#[test]
fn code_for_the_features_of_real_cards_runs() {
    let build = built_for("gfx90a:sramecc+:xnack-,gfx942:sramecc+:xnack-");
    for gpu in ["gfx90a", "gfx942"] {
        let finished = case(gpu, &build, "launch").succeed();
        assert!(finished.stdout.starts_with(&format!("{gpu}:sramecc+:xnack-\nlaunch: ok\n")), "{}", finished.stdout);
        assert!(!finished.stderr.contains("cannot run"), "{}", finished.stderr);
    }
    let mut with_xnack = case("gfx942", &build, "launch");
    is_refused(with_xnack.env("HSA_XNACK", "1"), "the software GPU is gfx942:sramecc+:xnack+", "set HSA_XNACK=0");
}

#[test]
fn with_xnack_kernels_reach_all_of_the_programs_memory() {
    let build = built_for("gfx942:xnack+");
    passes(case("gfx942", &build, "unpinned").env("HSA_XNACK", "1"), "unpinned");
    case("gfx942", &build, "null").env("HSA_XNACK", "1").finish().exited_with(FAULT);
    is_refused(&mut case("gfx942", &build, "launch"), "built for gfx942:xnack+,", "set HSA_XNACK=1");
}

#[test]
fn code_that_cannot_run_gets_its_cause_and_its_cure() {
    let build = built_for("gfx90a,gfx942:sramecc-").flags(&["--offload-compress"]);
    let cure = "use --emulate gfx90a, or rebuild with --offload-arch=gfx942";
    is_refused(&mut case("gfx942", &build, "launch"), "gfx942:sramecc-", cure);

    // A program that leaves those kernels alone goes on, and a crash of its own stays its own.
    complaint(&case("gfx942", &build, "unused").succeed());
    case("gfx942", &build, "crash").finish().exited_with(128 + libc::SIGSEGV);
}

#[test]
fn a_generic_target_runs_where_hip_knows_it() {
    let build = built_for("gfx9-4-generic").clang(Clang::V22).flags(&["-mcode-object-version=6", "-nogpulib"]);
    is_refused(&mut case("gfx90a", &build, "launch"), "gfx9-4-generic", "rebuild with --offload-arch=gfx90a");
    match Rocm::chosen() {
        Rocm::V6 => is_refused(&mut case("gfx942", &build, "launch"), "gfx9-4-generic", "use ROCm 6.4 or later"),
        Rocm::V7 | Rocm::V7WithLibraries => passes(&mut case("gfx942", &build, "launch"), "launch"),
    }
}

#[test]
fn a_library_that_is_opened_privately_is_judged_too() {
    let (folder, rocm) = (scratch(), Rocm::chosen());
    let (source, host) = (folder.path().join("host.c"), folder.path().join("host"));
    let call = r#"((int (*)(char *))dlsym(dlopen(words[1], RTLD_NOW | RTLD_LOCAL), "try_case"))("launch")"#;
    std::fs::write(&source, format!("#include <dlfcn.h>\nint main(int count, char **words) {{ return {call}; }}"))
        .unwrap();
    Command::new(rocm.clang().program("clang")).arg(source).arg("-o").arg(&host).args(rocm.library_flags()).succeed();

    let library = built_for("gfx942").flags(&["-shared", "-fPIC"]).build();
    passes(emulate("gfx942", &[], &host).arg(&library), "launch");
    is_refused(emulate("gfx90a", &[], &host).arg(&library), library.to_str().unwrap(), "use --emulate gfx942");
}
