//! A Triton kernel becomes a script that needs neither its program nor its autotuner.

use std::fs;
use std::process::Command;

use omniprobe_tests::{Run, repository, tool};
use serde_json::{Value, json};

use super::{Desk, Way, assert_one_line, results};

#[test]
fn the_winner_is_pinned_in_a_script_that_runs_alone() {
    let (desk, python) = (Desk::new(Way::Emulated), tool("triton").join("bin/python"));
    let at_home = |mut command: Command| {
        command.env("TRITON_HOME", desk.path("")).env_remove("TRITON_CACHE_DIR").env("TRITON_DEFAULT_FP_FUSION", "1");
        command
    };
    for how in ["timed", "cached"] {
        let mut command = at_home(desk.capture("-k scale", &python));
        command.arg(repository("tests/programs/capture/autotuned.py")).env("LD_LIBRARY_PATH", tool("rocm").join("lib"));
        let printed = command.env("PYTHONPATH", repository("assets/examples/triton")).succeed().stdout;
        let ["right", block, was] = printed.split_whitespace().collect::<Vec<_>>()[..] else { panic!("{printed}") };
        assert_eq!(was, how);
        let script = fs::read_to_string(desk.path("c/sources/scale_script.py")).unwrap();
        assert!(
            script.contains(&format!("'BLOCK': {block},\n    'ROUNDS': True,")) && !script.contains("CONFIGS"),
            "{script}"
        );
    }

    let run_script = |status| {
        let mut command = at_home(Command::new(&python));
        command.arg(desk.path("c/sources/scale_script.py")).args(["--emulate=gfx942", "--no-findings", "--json"]);
        let finished = command.env("XDG_CACHE_HOME", repository("target/test-cache")).finish().exited_with(status);
        serde_json::from_str::<Value>(&finished.stdout).unwrap()["versions"].take()
    };
    assert_eq!(results(&run_script(0)), ["same", "same"]);
    let tuned =
        at_home(desk.omniprobe("tune c -D BLOCK=256 -D num_warps=4 -D ROUNDS=True,False --grid count/BLOCK --json"))
            .succeed();
    let tuned = &serde_json::from_str::<Value>(&tuned.stdout).unwrap()["captures"][0];
    assert_eq!((&tuned["winner"]["grid"][0], &tuned["winner"]["block"][0]), (&json!(8), &json!(256)), "{tuned}");
    assert_eq!(results(&tuned["rejected"]), ["wrong"]);
    assert_one_line(at_home(desk.omniprobe("replay c -D TILE=1")).finish(), 2, "TILE is neither a constexpr");

    desk.edit("c/sources/scale_script.py", "tl.constexpr(3.0)", "tl.constexpr(4.0)");
    let difference = &run_script(3)[1]["differences"][0];
    assert_eq!((&difference["buffer"], &difference["type"]), (&json!("argument 0 (values)"), &json!("f32")));
}
