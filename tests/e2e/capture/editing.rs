//! The edit loop, and `tune`.

use std::fs;

use omniprobe_tests::{HipBuild, Run, repository};
use serde_json::{Value, json};

use super::{Desk, WALK, Way, assert_one_line, results};

const TRANSPOSE: &str = "tests/programs/capture/transpose.hip";

fn labels(versions: &Value) -> Vec<&str> {
    versions.as_array().unwrap().iter().map(|version| version["version"].as_str().unwrap()).collect()
}

#[test]
fn edited_copies_are_rebuilt_even_when_the_sources_have_gone() {
    let desk = Desk::new(Way::Emulated);
    fs::create_dir(desk.path("my sources")).unwrap();
    for name in ["walk.hip", "walk.h"] {
        fs::copy(repository(WALK).with_file_name(name), desk.path("my sources").join(name)).unwrap();
    }
    let source = desk.path("my sources/walk.hip");
    HipBuild::new(source.to_str().unwrap()).instrumented().command(&desk.path("walk")).succeed();
    desk.capture("-k walk -d 2", &desk.path("walk")).succeed();
    fs::remove_dir_all(desk.path("my sources")).unwrap();

    desk.edit("c/sources/walk.h", "STEP 1", "STEP 8");
    let versions = &desk.json("replay c --rebuild", 0)["versions"];
    assert_eq!(results(versions), ["same", "same"]);
    let [original, rebuilt] = [0, 1].map(|index| versions[index]["time"]["median_ns"].as_f64().unwrap());
    assert!(rebuilt < original, "{versions}");
    assert!(versions[1]["estimate"]["model_ns"].as_u64().unwrap() > 0, "{versions}");

    desk.edit("c/sources/walk.hip", "3 * index", "3 * nothing");
    let said = desk.omniprobe("replay c --rebuild").finish().exited_with(2).stderr;
    assert!(said.contains("c/sources/walk.hip:") && said.ends_with("the kernel does not compile\n"), "{said}");
    assert_one_line(desk.capture("-k walk", &desk.path("walk")).finish(), 2, "that would lose your work");
}

#[test]
fn tune_rejects_ranks_resumes_and_names_a_winner_for_each_shape() {
    let desk = Desk::new(Way::Emulated);
    let build = HipBuild::new(TRANSPOSE).flags(&["-g"]);
    let command = build.command(&desk.path("unused"));
    let words =
        Vec::from_iter([command.get_program()].into_iter().chain(command.get_args()).map(|it| it.to_str().unwrap()));
    let database = json!([{"directory": desk.path(""), "file": repository(TRANSPOSE), "arguments": words}]);
    fs::write(desk.path("compile_commands.json"), format!("\u{feff}{database}")).unwrap();
    desk.capture("-k transpose -d 1 -o small", &build.build()).succeed();
    desk.capture("-k transpose -d 2 -o large", &build.build()).succeed();

    let first = &desk.json("tune large -D PAD=-1,0,1", 0)["captures"][0];
    assert_eq!(
        (labels(&first["ranked"]), &first["ranked_by"]),
        (vec!["PAD=1", "PAD=0"], &json!("estimate")),
        "{first}"
    );
    assert!(first["winner"]["speed_up"].as_f64().unwrap() > 1.0, "{first}");
    assert_eq!((results(&first["rejected"]), &first["resumed"]), (vec!["wrong"], &json!(0)));

    let text = desk.omniprobe("tune small large -D PAD=0,1,nothing -o winners.json").succeed().stdout;
    for expected in [
        "ranked by CostAnalysis's estimate",
        "2 of the 3 trials are from an earlier run",
        "PAD=nothing: it does not compile",
    ] {
        assert!(text.contains(expected), "{text}");
    }
    let winners: Value = serde_json::from_slice(&fs::read(desk.path("winners.json")).unwrap()).unwrap();
    for (winner, grid) in winners["captures"].as_array().unwrap().iter().zip([2, 16]) {
        assert_eq!(
            (&winner["grid"][0], &winner["winner"]["settings"]["defines"]),
            (&json!(grid), &json!({"PAD": "1"}))
        );
    }

    let shaped =
        &desk.json("tune small -D TILE=16 --block TILExTILE,8x8 --waves-per-eu 2 --max-registers 32", 0)["captures"][0];
    assert_eq!(labels(&shaped["ranked"]), ["TILE=16, waves-per-eu 2, max-registers 32, block TILExTILE"]);
    desk.edit(&format!("large/sources/{TRANSPOSE}"), "#ifndef PAD", "#if 1");
    assert_one_line(desk.omniprobe("tune large -D PAD=1").finish(), 2, "the source defines PAD itself");
    desk.omniprobe("tune small --block 8x8").finish().exited_with(3);
}
