//! Every kind of access, against figures worked out by hand, and counting on the device against streaming.

use std::ffi::OsStr;

use omniprobe_tests::{Clang, HipBuild, Run, omniprobe, scratch, sum};

use super::{Analysis, compile_probed, probed, program};

/// Lines used and conflicts of the kernels in features.hip.
const FEATURES: [(&str, [u64; 2]); 9] = [
    ("no_arguments", [2 * 2 * 64, 0]),
    // Two values of 16 bytes and two single bytes, read and written.
    ("copy_any_length", [2 * 4 * 64, 0]),
    ("recursion", [5 * 2 + 2, 0]),
    ("flat_pointers", [16 + 2, 31 + 31]),
    ("lds_in_callee", [2 + 2, 2 + 2]),
    ("buffers", [2 + 20 + 2, 0]),
    ("straight_into_lds", [4 + 2, 0]),
    // The table of functions, and the output.
    ("out_of_reach", [1 + 2, 0]),
    ("arguments_and_scratch", [2, 0]),
];

fn check_features(build: HipBuild, target: &str) -> Analysis {
    let program = build.instrumented().targets(target).build();
    let analysis = Analysis::memory(&mut probed(target), &program);
    for (kernel, expected) in FEATURES {
        assert_eq!(analysis.totals(kernel), expected, "{kernel} on {target}");
    }
    let original = omniprobe().args(["--emulate", target, "-l", "/dev/null", "--"]).arg(&program).succeed();
    assert!(original.stdout.contains("features: ok, digest"));
    assert_eq!(analysis.run.stdout, original.stdout, "clones compute the same bits");
    analysis
}

#[test]
fn every_construct_is_probed_or_named() {
    let analysis = check_features(program("features.hip"), "gfx942");
    let note = analysis.run.stderr.lines().find(|line| line.contains("not covered")).expect("a note on coverage");
    assert!(note.ends_with("indirect call, inline assembly (global_load_dword)"), "{note}");
    assert!(note.contains("out_of_reach") && !note.contains("recursion"), "{note}");
    let sites = analysis.lines(&["kernel", "space", "kind", "isa_instruction"]);
    for site in ["straight_into_lds lds write global_load_lds_dword", "flat_pointers lds read flat_load_dword"] {
        assert!(sites.contains(&site.into()), "{site} is not in {sites:#?}");
    }
}

#[test]
fn clang_22_and_gfx90a_give_the_same_figures() {
    check_features(program("features.hip").clang(Clang::V22), "gfx90a");
}

#[test]
fn the_newest_clang_gives_the_same_figures() {
    check_features(program("features.hip").clang(Clang::Newest), "gfx90a");
}

#[test]
fn unoptimised_code_is_probed() {
    let program = HipBuild::new("assets/workloads/patterns.cu").flags(&["-O0"]).instrumented().build();
    let kernels = "copy_strided|transpose_tiled<0>|copy_through_call|histogram";
    let analysis = Analysis::memory(probed("gfx942").args(["-k", kernels]), &program);
    assert_eq!(analysis.run.stdout, "patterns: ok\n");
    assert_eq!(analysis.totals("copy_strided"), [16896, 0]);
    assert_eq!(analysis.totals("transpose_tiled<0>"), [1024, 15872]);
    assert_eq!(analysis.totals("copy_through_call"), [4608, 0]);
    assert_eq!(analysis.totals("histogram"), [2560, 0]);
}

#[test]
fn ir_of_other_front_ends_is_probed() {
    let (folder, loader) = (scratch(), program("loader.hip").flags(&["-ldl"]).build());
    for clang in [Clang::V19, Clang::V22] {
        let module = compile_probed("intrinsics.ll", clang, "gfx942", folder.path());
        let kernels = ["masked", "gathered", "resource", "aggregate"].map(OsStr::new);
        let arguments = [&[module.as_os_str()][..], &kernels].concat();
        let analysis = Analysis::of(&mut probed("gfx942"), "MemoryAnalysis", &loader, &arguments);
        assert_eq!(analysis.run.stdout, "1520\n64704\n16\n42\n");
        assert_eq!(
            analysis.lines(&["kernel", "space", "kind", "bytes", "executions", "lines_used", "bank_conflicts"]),
            [
                "aggregate global write 4 1 2 0",
                "aggregate lds write 1 1 0 14",
                "aggregate lds write 4 1 0 14",
                "gathered global read 4 2 65 0",
                "gathered global write 8 1 4 0",
                "masked global read 4 3 18 0",
                "masked global write 16 1 2 0",
                "resource global read/write 4 1 1 0",
            ]
        );
    }
}

#[test]
fn counting_on_the_device_equals_streaming() {
    let program = program("random.hip").targets("gfx90a,gfx942").instrumented().build();
    let columns = "kernel line column space kind bytes executions lines_needed lines_used bank_conflicts";
    let columns: Vec<_> = columns.split(' ').collect();
    for target in ["gfx90a", "gfx942"] {
        let counted = Analysis::memory(&mut probed(target), &program);
        let streamed =
            Analysis::memory(probed(target).args(["--stream", "--rings", "2", "--ring-size", "4096"]), &program);
        assert_eq!(counted.lines(&columns), streamed.lines(&columns));
        let widths = counted.lines(&["space", "kind", "bytes"]);
        for wanted in ["lds read 1", "lds read 12", "lds write 16", "lds read/write 8", "global write 12"] {
            assert!(widths.contains(&wanted.into()), "no {wanted}");
        }
        assert!(sum(&counted.rows, "bank_conflicts") > 10_000);
    }
}

#[test]
fn the_workgroup_filter_acts_on_counted_and_streamed_accesses() {
    let program = HipBuild::new("assets/workloads/patterns.cu").instrumented().build();
    for streaming in [&[][..], &["--stream"]] {
        // Of 4 x 4 workgroups, x in 1:4 and y in 2:4 are numbers 9 to 11 and 13 to 15.
        for (every, kept) in [("1", 6), ("3", 2)] {
            let filter = ["-k", "transpose_tiled<0>", "--filter-x", "1:4", "--filter-y", "2:4", "--sample", every];
            let analysis = Analysis::memory(probed("gfx942").args(filter).args(streaming), &program);
            assert_eq!(analysis.totals("transpose_tiled<0>"), [1024 / 16 * kept, 15872 / 16 * kept]);
        }
    }
}
