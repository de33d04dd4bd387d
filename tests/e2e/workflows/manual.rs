//! Runs the commands of the walk-through and of the example workflow, as they are written.

use std::fs;
use std::path::Path;
use std::process::Command;

use omniprobe_tests::{Clang, Finished, Run, observing, omniprobe_path, repository, scratch, tool};

use super::support::{code_blocks, has};

/// Runs `script` in a shell that has `omniprobe` and Debian's `hipcc`.
fn shell(folder: &Path, script: &str) -> Finished {
    let (compilers, clang) = (scratch(), Clang::V19);
    // This hipcc asks for its distribution's clang by name.
    std::os::unix::fs::symlink(clang.program("clang++"), compilers.path().join("clang++-17")).unwrap();
    let path = [omniprobe_path().parent().unwrap().into(), tool("hipcc").join("usr/bin")];
    let path = std::env::join_paths(path.into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())));
    let mut shell = Command::new("bash");
    shell.current_dir(folder).envs(observing().get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.env("PATH", path.unwrap()).env("HIP_CLANG_PATH", compilers.path());
    shell.env("HIP_PLATFORM", "amd").env("HIP_PATH", tool("rocm"));
    shell.env("HIPCC_COMPILE_FLAGS_APPEND", clang.hip_flags().join(" ".as_ref()));
    shell.env("HIPCC_LINK_FLAGS_APPEND", clang.link_flags().join(" ".as_ref()));
    shell.args(["-e", "-c", &format!("exec 2>&1\n{script}")]).finish()
}

fn copy_the_example(folder: &Path) {
    for name in ["main.hip", "kernel.h"] {
        fs::copy(repository("assets/examples/transpose").join(name), folder.join(name)).unwrap();
    }
}

/// Each `sh` block must succeed, and print every line of the `text` block that follows it.
#[test]
fn the_walkthrough_takes_a_slow_transpose_to_a_clean_one() {
    let (folder, mut printed, mut checked) = (scratch(), String::new(), 0);
    copy_the_example(folder.path());
    for (language, content) in code_blocks("walkthrough.md") {
        if language == "sh" {
            printed = shell(folder.path(), &content).exited_with(0).stdout.replace('\t', "        ");
            continue;
        }
        content.lines().for_each(|line| has(&printed, line.trim()));
        checked += 1;
    }
    assert!(checked >= 4);
}

#[test]
fn the_example_workflow_passes_its_baseline_and_fails_a_regression() {
    let folder = scratch();
    copy_the_example(folder.path());
    let workflow = fs::read_to_string(repository("assets/examples/ci/github.yml")).unwrap();
    let steps = workflow.lines().filter_map(|line| line.trim().strip_prefix("run: "));
    let steps: Vec<_> = steps.filter(|step| step.starts_with("omniprobe")).collect();
    let (compare, measure) = steps.split_last().unwrap();

    shell(folder.path(), &measure.join("\n")).exited_with(0);
    let table = fs::read_to_string(folder.path().join("new.csv")).unwrap();
    for (baseline, status) in [(table.clone(), 0), (table.replace(",512,8192,", ",512,512,"), 3)] {
        fs::write(folder.path().join("baseline.csv"), baseline).unwrap();
        shell(folder.path(), compare).exited_with(status);
    }
    has(&fs::read_to_string(folder.path().join("diff.sarif")).unwrap(), "\"uri\": \"kernel.h\"");
}
