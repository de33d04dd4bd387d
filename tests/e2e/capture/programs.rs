//! Programs are captured unharmed, and their dispatches replay to the same bytes.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use omniprobe_tests::{HipBuild, Rocm, Run};

use super::{CASES, Desk, WALK, Way, results};

const WAYS: [Way; 2] = [Way::Emulated, Way::AsOnACard];

#[test]
fn a_list_and_both_kinds_of_variable_replay_right_in_either_way() {
    for (way, memory) in WAYS.into_iter().zip(["touched", "reachable"]) {
        let mut desk = Desk::new(way);
        let captured = desk.capture("-k walk -d 3", &HipBuild::new(WALK).build()).succeed();
        assert_eq!(captured.stdout, "right\n");
        assert!(captured.stderr.contains("omniprobe: captured dispatch 3 of walk in c ("), "{}", captured.stderr);
        for name in ["c", "c/launch", "c/before", "c/after"] {
            assert_eq!(fs::metadata(desk.path(name)).unwrap().permissions().mode() & 0o077, 0, "{name}");
        }
        for way in WAYS {
            desk.way = way;
            let answer = desk.json("replay c --passes 3", 0);
            assert_eq!((results(&answer["versions"]), &answer["memory"]), (vec!["same"], &memory.into()), "{answer}");
            assert_eq!(answer["versions"][0]["time"]["passes"], 3);
        }
    }
}

#[test]
fn only_the_touched_pages_of_a_large_allocation_are_saved() {
    let desk = Desk::new(Way::Emulated);
    desk.capture_case("sparse", "").exited_with(0);
    let bytes: u64 =
        ["launch", "before", "after"].iter().map(|name| fs::metadata(desk.path("c").join(name)).unwrap().len()).sum();
    assert!((128 << 10..400 << 10).contains(&bytes), "{bytes}");

    desk.add_code("further", CASES, &["-DREACH=2"]);
    let answer = desk.json("replay c --code further", 3);
    assert_eq!(results(&answer["versions"]), ["same", "wrong"]);
    assert_eq!(answer["versions"][0]["compared_bytes"], 64 << 10);
    let note = answer["versions"][1]["notes"][0].as_str().unwrap();
    assert!(note.starts_with("it read 16 pages that the capture does not hold, the first in argument 0"), "{note}");
}

#[test]
fn an_output_that_held_its_result_already_must_still_be_written() {
    for way in WAYS {
        let desk = Desk::new(way);
        desk.capture_case("repeats", "-d 2").exited_with(0);
        desk.add_code("further", CASES, &["-DREACH=2"]);
        let versions = &desk.json("replay c --code further", 3)["versions"];
        assert_eq!(results(versions), ["same", "wrong"], "{way:?}");
        let [difference] = &versions[1]["differences"].as_array().unwrap()[..] else { panic!("{versions}") };
        assert!(
            difference["kind"] == "unwritten"
                && difference["buffer"] == "argument 2 (out)"
                && difference["index"] == 63
        );
    }
}

#[test]
fn a_kernel_that_faults_leaves_its_input() {
    for way in WAYS {
        let desk = Desk::new(way);
        assert!(desk.capture_case("faults", "").exited_with(134).stderr.contains("input but no results"));
        desk.add_code("mended", CASES, &["-DMENDED"]);
        let versions = &desk.json("replay c --code mended", 3)["versions"];
        assert_eq!(results(versions), ["stopped", "unchecked"]);
        assert!(versions[0]["reason"].as_str().unwrap().contains("address 0x0 is outside"), "{versions}");
    }
}

#[test]
fn forks_pools_grid_barriers_and_printf_are_followed() {
    for (way, case) in WAYS.into_iter().flat_map(|way| ["forked", "pooled", "cooperates", "prints"].map(|it| (way, it)))
    {
        let desk = Desk::new(way);
        let captured = desk.capture_case(case, "").exited_with(0);
        assert_eq!(captured.stdout.lines().count(), if case == "prints" { 2 } else { 0 });
        // Another build has its functions and variables elsewhere.
        desk.add_code("other", CASES, &["-DMENDED"]);
        let versions = &desk.json("replay c --code other", 0)["versions"];
        assert_eq!(results(versions), ["same", "same"], "{way:?} {case}");
        assert!(versions[0]["compared_bytes"].as_u64().unwrap() > 0, "{way:?} {case}");
    }
}

#[test]
fn a_pointer_that_is_disguised_needs_all_the_memory_on_a_card() {
    let mut desk = Desk::new(Way::AsOnACard);
    for (flags, status, result) in [("", 3, "stopped"), ("--memory all", 0, "same")] {
        desk.way = Way::AsOnACard;
        desk.capture_case("disguises", flags).exited_with(0);
        desk.way = Way::Emulated;
        let original = &desk.json("replay c", status)["versions"][0];
        assert_eq!(original["result"], result);
        assert!(original["reason"].as_str().is_none_or(|why| why.ends_with("--memory all")), "{original}");
    }
}

#[test]
fn a_rocblas_product_replays_to_the_same_bytes() {
    let flags = ["-x", "c++", "-O1", "-D__HIP_PLATFORM_AMD__", "-Wl,--no-as-needed", "-lrocblas"];
    let program = HipBuild::new("tests/programs/capture/rocblas_product.cpp").rocm(Rocm::V7).flags(&flags).build();
    for way in WAYS {
        let desk = Desk::new(way);
        let mut command = desk.capture("-k Cijk", &program);
        command.env("ROCBLAS_TENSILE_LIBPATH", Rocm::V7.path().join("lib/rocblas/5/library"));
        assert_eq!(command.env("HOME", desk.path("")).succeed().stdout, "right\n");
        let original = &desk.json("replay c", 0)["versions"][0];
        assert_eq!((&original["result"], &original["compared_bytes"]), (&"same".into(), &(96 * 96 * 4).into()));
    }
}
