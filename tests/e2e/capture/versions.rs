//! Other versions of a kernel are judged against the kept capture, which must replay in every release.

use omniprobe_tests::{HipBuild, Run, read_csv, sum};
use serde_json::json;

use super::{Desk, WALK, Way, results};

fn with_flaws(way: Way, flaws: &[u32]) -> Desk {
    let desk = Desk::with_kept(way);
    flaws.iter().for_each(|flaw| desk.add_code(&flaw.to_string(), WALK, &[&format!("-DFLAW={flaw}")]));
    desk
}

#[test]
fn each_flaw_is_named_with_its_buffer_and_its_index() {
    for way in [Way::Emulated, Way::AsOnACard] {
        let desk = with_flaws(way, &[1, 2, 3, 4, 6]);
        assert_eq!(results(&desk.json("replay c --code 1", 0)["versions"]), ["same", "same"]);
        let text = desk.omniprobe("replay c --code 2 --code 3 --code 4 --code 6").finish().exited_with(3).stdout;
        let expected = [
            "2: argument 0: 1 f32 element is wrong, at index 777: 7702.75, not 7701.75",
            "3: argument 2: 1 i32 element is not written, at index 999, which should be 2997",
            "4: argument 2: 1 i32 element is written beyond the original's writes, at index 1000",
            "6: variable launches: 1 byte is wrong, at offset 0: 0x04, not 0x03",
        ];
        assert_eq!(Vec::from_iter(text.lines().filter(|line| line.contains(", at "))), expected);
    }
}

#[test]
fn tolerances_types_and_ignored_buffers_apply() {
    let desk = with_flaws(Way::Emulated, &[3, 5, 6]);
    for (flags, result) in [
        ("--code 5", "wrong"),
        ("--code 5 --ulps 1", "close"),
        ("--code 5 --rtol 1e-6", "close"),
        ("--code 5 --atol 1e-6", "wrong"),
        ("--code 5 --ulps 1 --type 0=u32", "wrong"),
        ("--code 6 --ignore launches", "same"),
        ("--code 3 --keep-outputs", "same"),
    ] {
        let answer = desk.json(&format!("replay c {flags}"), if result == "wrong" { 3 } else { 0 });
        assert_eq!(results(&answer["versions"]), ["same", result], "{flags}");
    }
    let difference = json!({
        "buffer": "variable launches", "kind": "wrong", "type": "i32", "count": 1, "index": 0, "expected": "3", "found": "4"
    });
    assert_eq!(desk.json("replay c --code 6 --type i32", 3)["versions"][1]["differences"], json!([difference]));
}

#[test]
fn a_version_that_faults_or_hangs_is_stopped() {
    let versions = &with_flaws(Way::Emulated, &[7, 8]).json("replay c --code 7 --code 8 --timeout 3", 3)["versions"];
    assert_eq!(results(versions), ["same", "stopped", "stopped"]);
    assert!(versions[1]["reason"].as_str().unwrap().contains("address 0x3e8 is outside"), "{versions}");
    assert!(versions[2]["reason"].as_str().unwrap().starts_with("it had not ended after 3 s"), "{versions}");
}

#[test]
fn code_comes_alone_in_a_bundle_or_in_a_program_and_takes_another_shape() {
    let desk = Desk::with_kept(Way::Emulated);
    desk.add_code("alone", WALK, &["--no-gpu-bundle-output"]);
    desk.add_code("compressed", WALK, &["--offload-compress", "--offload-arch=gfx90a"]);
    std::fs::copy(HipBuild::new(WALK).build(), desk.path("program")).unwrap();
    let versions = &desk.json("replay c --code alone --code compressed --code program --block 256", 0)["versions"];
    assert_eq!(results(versions), ["same"; 4]);
    assert_eq!((&versions[3]["grid"], &versions[3]["block"]), (&json!([4, 1, 1]), &json!([256, 1, 1])));
    assert_eq!(results(&desk.json("replay c --grid 15", 3)["versions"]), ["same", "wrong"]);
}

#[test]
fn a_replay_is_analysed_as_its_program_is() {
    let program = HipBuild::new("assets/workloads/patterns.cu").flags(&["-g"]).build();
    for way in [Way::Emulated, Way::AsOnACard] {
        let desk = Desk::new(way);
        desk.capture("-k copy_strided", &program).succeed();
        desk.omniprobe("-i -a MemoryAnalysis -k copy_strided -d 1 -l live.csv --").arg(&program).succeed();
        desk.omniprobe("replay c -i -a MemoryAnalysis -l replayed.csv").succeed();
        let [live, replayed] = ["live.csv", "replayed.csv"].map(|name| read_csv(&desk.path(name)));
        assert!(sum(&live, "lines_used") > sum(&live, "lines_needed"));
        for column in ["line", "executions", "lines_used", "lines_needed"] {
            assert_eq!(sum(&replayed, column), sum(&live, column), "{way:?} {column}");
        }
        desk.omniprobe("replay c --fail-on excess-lines").finish().exited_with(3);
    }
}

#[test]
fn chosen_workgroups_run_alone() {
    let desk = Desk::with_kept(Way::Emulated);
    let executions = |flags: &str| {
        let run = desk.omniprobe(&format!("replay c -a MemoryAnalysis -l table.csv {flags}")).succeed();
        let is_checked = !run.stderr.contains("the results are not checked");
        (omniprobe_tests::read_csv(&desk.path("table.csv"))[0].number("executions"), is_checked)
    };
    let (whole, is_checked) = executions("");
    assert!(is_checked);
    assert_eq!([executions("--sample 4"), executions("--filter-x 3:5")], [(whole / 4, false), (whole / 8, false)]);
    assert!(desk.json("replay c --sample 4", 0)["passed"].is_null());
}
