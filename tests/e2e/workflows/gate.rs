//! `omniprobe diff`, `--fail-on` and SARIF.

use std::process::Command;

use omniprobe_tests::{Run, read_csv, tool};

use super::support::{Folder, has};

#[test]
fn diff_gives_one_verdict_for_every_mix_of_formats() {
    let folder = Folder::new();
    let endings = ["trace", "csv", "json", "parquet"];
    for (name, arguments) in [("good", "1 1 3"), ("bad", "32 2 1")] {
        folder.emulate(&format!("-a MemoryAnalysis --record {name}.trace -- ./strides {arguments}"), 0);
        for ending in &endings[1..] {
            folder.omniprobe(&format!("analyze {name}.trace -a MemoryAnalysis -l {name}.{ending}"), 0);
        }
    }
    for (old, new) in endings.iter().flat_map(|old| endings.map(|new| (old, new))) {
        let worse = folder.omniprobe(&format!("diff good.{old} bad.{new}"), 3).stdout;
        has(&worse, "global read of 4 bytes: 1 -> 32 lines used per line needed");
        has(&worse, "LDS write of 4 bytes: 0 -> 2 bank conflicts per execution");
        has(&worse, "FAILED: 3 sites worse, 0 better, 1 unchanged");
        has(&folder.omniprobe(&format!("diff bad.{old} good.{new}"), 0).stdout, "0 sites worse, 3 better, 1 unchanged");
        has(&folder.omniprobe(&format!("diff bad.{old} bad.{new}"), 0).stdout, "0 sites worse, 0 better, 4 unchanged");
    }
}

#[test]
fn diff_passes_nothing_that_is_empty_cut_short_or_foreign() {
    let folder = Folder::new();
    folder.emulate("-a MemoryAnalysis --record run.trace -l run.csv -- ./strides 1 1", 0);
    folder.emulate("-i -a MemoryAnalysis -k no_such_kernel -l empty.csv -- ./strides 1 1", 0);
    has(&folder.omniprobe("diff run.csv empty.csv", 3).stdout, "nothing was analysed in NEW");

    let trace = std::fs::read(folder.join("run.trace")).unwrap();
    std::fs::write(folder.join("cut.trace"), &trace[..trace.len() - 1]).unwrap();
    has(&folder.omniprobe("diff run.csv cut.trace", 3).stderr, "NEW: incomplete");

    folder.omniprobe("analyze run.trace -a Heatmap -l heat.csv", 0);
    has(&folder.omniprobe("diff run.csv heat.csv", 2).stderr, "does not have MemoryAnalysis's columns");
    has(&folder.omniprobe("diff run.csv missing.csv", 2).stderr, "cannot read missing.csv");
    has(&folder.omniprobe("diff run.csv run.trace -t json -l run.csv", 2).stderr, "part of the input");
    has(&folder.omniprobe("diff run.csv run.csv --tolerance lots", 2).stderr, "percentage");
}

#[test]
fn fail_on_holds_a_run_and_its_trace_to_each_limit() {
    let folder = Folder::new();
    has(&folder.emulate("--fail-on excess-lines,bank-conflicts -- ./strides 1 1", 0).stdout, "No bank conflicts found");
    // In a dispatch, 4 waves use 64 lines for 2, and have 2 conflicts at each of 2 sites.
    let run = folder.emulate("--fail-on bank-conflicts --record run.trace -- ./strides 32 2 3", 3);
    has(&run.stderr, "has 16 bank conflicts per dispatch");
    for (limit, most) in [("excess-lines", 248), ("bank-conflicts", 16), ("line-ratio", 32), ("conflict-rate", 2)] {
        folder.omniprobe(&format!("analyze run.trace --fail-on {limit}={most},uninstrumented"), 0);
        has(&folder.omniprobe(&format!("analyze run.trace --fail-on {limit}={}", most - 1), 3).stderr, "strides.hip:");
    }
    has(&folder.emulate("--fail-on bank-conflicts -- true", 3).stderr, "nothing was analysed");
    has(&folder.emulate("--fail-on bank-conflicts -a Heatmap -- true", 2).stderr, "add that to -a");
    folder.emulate("--fail-on bank-conflicts -- false", 1);
}

#[test]
fn a_failed_gate_outweighs_a_trace_that_cannot_be_written() {
    let folder = Folder::new();
    for (strides, status) in [("32 2", 3), ("1 1", 125)] {
        let run =
            folder.emulate(&format!("--fail-on bank-conflicts --record /dev/full -- ./strides {strides}"), status);
        has(&run.stderr, "the trace /dev/full is incomplete");
    }
}

/// Microsoft's sarif-tools lists each result's level, rule and line.
fn read_sarif(folder: &Folder, name: &str) -> Vec<String> {
    let mut reader = Command::new(tool("python").join("bin/python"));
    reader.current_dir(folder.path()).args(["-m", "sarif", "csv", name, "--output", "sarif.csv"]).succeed();
    let rows = read_csv(&folder.join("sarif.csv"));
    assert!(rows.iter().all(|row| row.text("Location").ends_with("tests/programs/workflows/strides.hip")));
    let mut results: Vec<_> =
        rows.iter().map(|row| ["Severity", "Code", "Line"].map(|it| row.text(it)).join(" ")).collect();
    results.sort();
    results
}

#[test]
fn a_sarif_reader_finds_the_lines_of_a_run_and_of_a_diff() {
    let folder = Folder::new();
    folder.emulate("--fail-on excess-lines --record bad.trace -l run.sarif -- ./strides 32 2", 3);
    let expected = ["error excess-cache-lines 12", "warning bank-conflicts 12", "warning bank-conflicts 14"];
    assert_eq!(read_sarif(&folder, "run.sarif"), expected);

    folder.emulate("-i -a MemoryAnalysis -l old.csv -- ./strides 32 1", 0);
    has(&folder.omniprobe("diff old.csv bad.trace -l diff.sarif", 3).stdout, "FAILED");
    assert_eq!(read_sarif(&folder, "diff.sarif"), ["error bank-conflicts 12", "error bank-conflicts 14"]);

    folder.emulate("-i -l empty.sarif -- true", 0);
    assert_eq!(folder.json("empty.sarif")["runs"][0]["invocations"][0]["executionSuccessful"], false);
}
