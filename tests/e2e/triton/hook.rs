//! The hook inside other people's Python programs.

use std::fs;
use std::path::Path;

use omniprobe_tests::{Run, repository};

use super::{COMPILE_ONE, User, compiled};

const INSTRUMENT: &str = "-i -a MemoryAnalysis -c clones";
const VARIANT: &str = "BLOCK=256, KIND=fp16, num_warps=2, num_stages=1";

#[test]
fn other_programs_keep_their_sitecustomize_and_load_nothing_more() {
    let user = User::new();
    fs::create_dir(user.path("site")).unwrap();
    fs::write(user.path("site/sitecustomize.py"), "print('mine ran')\nMARK = 7\n").unwrap();
    let script = "import sys, sitecustomize; print(sitecustomize.MARK, sorted(sys.modules))";

    let mut watched = user.python(INSTRUMENT);
    let watched = watched.env("PYTHONPATH", user.path("site")).args(["-c", script]).succeed();
    let mut plain = std::process::Command::new(omniprobe_tests::tool("triton").join("bin/python"));
    let plain = plain.env("PYTHONPATH", user.path("site")).args(["-c", script]).succeed();

    assert!(plain.stdout.starts_with("mine ran\n7 ["), "{}", plain.stdout);
    assert!(watched.stdout.starts_with(&plain.stdout), "{}", watched.stdout);
}

#[test]
fn nvidia_kernels_get_ptx_with_lines_even_from_the_cache() {
    let user = User::new();
    let no_lines = "os.environ['TRITON_DISABLE_LINE_INFO'] = '1'; triton.knobs.compilation.store_binary_only = True";
    let no_compiling = "triton.compiler.ASTSource.make_ir = None";
    for statements in [&[no_lines][..], &[no_lines, no_compiling]] {
        let (result, _) = user.compile_one(INSTRUMENT, "cuda", statements);
        let ptx = result["notes"]["ptx"].as_str().unwrap();
        assert!(ptx.contains(".loc\t1 20 ") && ptx.contains(repository(COMPILE_ONE).to_str().unwrap()), "{ptx}");
        assert_eq!(result["notes"]["variant"], VARIANT);
        assert_eq!(result["notes"]["arguments"], serde_json::json!(["x"]));
        assert!(!Path::new(result["notes_folder"].as_str().unwrap()).exists(), "the notes outlive the run");
    }
}

#[test]
fn a_timed_run_names_variants_and_adds_no_clones() {
    let (result, _) = User::new().compile_one("", "hip", &[]);
    assert_eq!(result["notes"]["variant"], VARIANT);
    assert_eq!(result["cloned"], false);
}

#[test]
fn a_worker_with_a_path_of_its_own_is_covered() {
    // This is how torch.compile starts its workers.
    let parent = "import os, subprocess, sys
subprocess.check_call([sys.executable, *sys.argv[1:]], env={**os.environ, 'PYTHONPATH': os.pathsep.join(sys.path)})";
    let user = User::new();
    let (result, _) = compiled(user.python(INSTRUMENT).args(["-c", parent]).arg(repository(COMPILE_ONE)).arg("hip"));
    assert_eq!(result["cloned"], true);
}

#[test]
fn the_users_own_stage_hook_still_runs() {
    let hook = "after_stage('llir', lambda ir: ir + '; my hook was here\\n')";
    let (result, _) = User::new().compile_one(INSTRUMENT, "hip", &[hook]);
    assert!(result["ir"].as_str().unwrap().contains("my hook was here"));
    assert_eq!(result["cloned"], true);
}

#[test]
fn a_kernel_that_cannot_be_cloned_is_left_alone_with_one_line() {
    let edited_by_hand = "after_stage('amdgcn', lambda code: code.replace('s_endpgm', 's_nop 3\\ns_endpgm'))";
    let bad_scope = "os.environ['INSTRUMENTATION_SCOPE'] = 'k.py:9:3'";
    let broken_generator = "sys.executable = '/bin/false'";
    let user = User::new();
    for (statement, cause) in [
        (edited_by_hand, "a hook or an override"),
        (bad_scope, "the rewriter failed"),
        (broken_generator, "code generator failed: exit status 1"),
    ] {
        let (result, run) = user.compile_one(INSTRUMENT, "hip", &[statement]);
        let said: Vec<_> = run.stderr.lines().filter(|line| line.contains("Triton kernel double")).collect();
        assert!(said.len() == 1 && said[0].contains(cause), "{}", run.stderr);
        assert_eq!(result["cloned"], false);
        assert_eq!(result["notes"]["variant"], VARIANT);
    }
}
