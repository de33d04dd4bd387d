//! `omniprobe mcp`, with a client that we did not write.

use std::process::Command;

use omniprobe_tests::{HipBuild, Run, omniprobe_path, repository, tool};
use serde_json::{Value, json};

use super::{Desk, WALK, Way, results};

#[test]
fn an_assistant_can_get_advice_capture_replay_and_tune() {
    let (desk, program) = (Desk::new(Way::Emulated), HipBuild::new(WALK).build());
    desk.add_code("flawed", WALK, &["-DFLAW=2"]);
    let call = |tool: &str, mut arguments: Value| {
        (arguments["emulate"], arguments["directory"]) = (json!("gfx942"), json!(desk.path("")));
        json!([tool, arguments])
    };
    let calls = json!([
        call("advise", json!({"program": [program]})),
        call("capture", json!({"kernels": "walk", "dispatch": 2, "output": "-c", "program": [program]})),
        call("replay", json!({"capture": "-c", "code": ["flawed"], "keep_outputs": true})),
        call("tune", json!({"captures": ["-c"], "block": ["128"]})),
        call("replay", json!({"capture": "absent"})),
        call("replay", json!({"capture": "-c", "colour": "red"})),
    ]);
    let mut client = Command::new(tool("mcp").join("bin/python"));
    client.arg(repository("tests/programs/capture/mcp_client.py")).arg(omniprobe_path()).arg(calls.to_string());
    let got: Value =
        serde_json::from_str(&client.env("XDG_CACHE_HOME", repository("target/test-cache")).succeed().stdout).unwrap();

    let tools = got["tools"].as_array().unwrap();
    assert_eq!(Vec::from_iter(tools.iter().map(|tool| &tool["name"])), ["advise", "capture", "replay", "tune"]);
    assert_eq!(tools[1]["inputSchema"]["required"], json!(["kernels", "output", "program"]));
    let all = got["results"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(all.iter().map(|it| it["isError"] == true)),
        [false, false, false, false, true, true],
        "{got}"
    );
    let [advice, captured, replayed, tuned, absent] = [0, 1, 2, 3, 4].map(|index| &all[index]["structuredContent"]);
    assert!(advice["answer"][0]["kernel"].as_str().unwrap().starts_with("walk("), "{advice}");
    assert!(captured["answer"]["dispatch"] == 2 && captured["messages"] == "right\n", "{captured}");
    assert_eq!((&replayed["status"], results(&replayed["answer"]["versions"])), (&json!(3), vec!["same", "wrong"]));
    assert_eq!(tuned["answer"]["captures"][0]["winner"]["version"], "block 128");
    assert!(absent["messages"].as_str().unwrap().contains("cannot read absent"), "{absent}");
    assert_eq!(all[5]["content"][0]["text"], "there is no parameter colour");
}
