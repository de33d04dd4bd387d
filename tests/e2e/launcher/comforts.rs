//! Help, completions, the doctor and the demonstration.

use omniprobe_tests::omniprobe_path;

use super::*;

#[test]
fn the_doctor_starts_the_real_runtime_and_names_cures() {
    let mut doctor = omniprobe();
    let said = doctor
        .args(["doctor", "--cc"])
        .arg(Clang::V19.program("clang++"))
        .env("ROCM_PATH", Rocm::chosen().path())
        .succeed()
        .stdout;
    assert_contains(&said, "ok  software GPU");
    assert_contains(&said, "ok  HIP compiler");

    let said = omniprobe().arg("doctor").env("PATH", "/nowhere").succeed().stdout;
    assert_contains(&said, "no  HIP compiler  none is on PATH; name one with --cc");
}

#[test]
fn bash_completes_flags() {
    let script = r#"source <("$0" completions bash); COMP_WORDS=(omniprobe --emu); COMP_CWORD=1
        _omniprobe omniprobe --emu omniprobe; echo "${COMPREPLY[@]}""#;
    assert_eq!(Command::new("bash").args(["-c", script]).arg(omniprobe_path()).succeed().stdout, "--emulate\n");
}

#[test]
fn every_command_has_an_example_in_its_help() {
    for command in ["", "cc", "plugin", "analyze", "diff", "merge", "daemon", "doctor", "completions"] {
        assert_contains(&omniprobe().args(command.split_whitespace()).arg("--help").succeed().stdout, "Example");
    }
}

#[test]
fn the_readmes_demonstration_runs() {
    let folder = scratch();
    let mut demo = Command::new(repository("scripts/demo"));
    demo.env("OMNIPROBE_BIN", omniprobe_path()).env("CARGO_TARGET_DIR", folder.path());
    let run = demo.env("XDG_CACHE_HOME", repository("target/test-cache")).succeed();
    assert_contains(&run.stdout, "15872 bank conflicts");
    assert!(std::fs::read(folder.path().join("demo/heat.png")).unwrap().starts_with(b"\x89PNG"));
}
