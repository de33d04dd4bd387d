//! Kernels with no clone are observed, one machine instruction at a time.

use std::path::{Path, PathBuf};
use std::process::Command;

use omniprobe_tests::{Clang, HipBuild, Row, Run, read_csv, repository, scratch, sum};

use super::{TARGETS, emulate, program};

const FIGURES: [&str; 3] = ["lines_needed", "lines_used", "bank_conflicts"];

fn patterns() -> PathBuf {
    HipBuild::new("assets/workloads/patterns.cu").targets(&TARGETS.join(",")).flags(&["-gline-tables-only"]).build()
}

fn modules() -> PathBuf {
    program("modules").targets("gfx942").flags(&["-lhiprtc"]).build()
}

fn assembled(folder: &Path) -> PathBuf {
    let object = folder.join("by_hand.hsaco");
    let mut clang = Command::new(Clang::V19.program("clang"));
    clang.args(["-target", "amdgcn-amd-amdhsa", "-mcpu=gfx942", "-o"]).arg(&object);
    clang.arg(repository("tests/programs/emulator/hand_written.s")).succeed();
    object
}

pub(super) fn analyse(
    target: &str,
    analyzer: &str,
    flags: &[&str],
    program: &Path,
    argument: Option<&Path>,
) -> Vec<Row> {
    let folder = scratch();
    let table = folder.path().join("table.csv");
    let flags = [&["-i", "-a", analyzer, "-l", table.to_str().unwrap()], flags].concat();
    let stdout = emulate(target, &flags, program).args(argument).succeed().stdout;
    assert!(stdout.contains(": ok"), "{stdout}");
    read_csv(&table)
}

pub(super) fn columns(rows: &[Row], names: &[&str]) -> Vec<String> {
    rows.iter().map(|row| names.iter().map(|name| row.text(name)).collect::<Vec<_>>().join(" ")).collect()
}

/// The totals of patterns.cu must be those that were worked out for `gpu`.
#[track_caller]
pub(super) fn assert_totals(rows: &[Row], gpu: &str) {
    let totals = |kernel: &[Row]| FIGURES.map(|figure| sum(kernel, figure));
    let expected = read_csv(&repository(&format!("assets/workloads/patterns.expected-{gpu}.csv")));
    let dispatches = rows.chunk_by(|a, b| a.text("dispatch") == b.text("dispatch"));
    assert_eq!(dispatches.map(totals).collect::<Vec<_>>(), expected.chunks(1).map(totals).collect::<Vec<_>>());
}

#[test]
fn patterns_without_a_plugin_gives_the_expected_totals() {
    for target in TARGETS {
        assert_totals(&analyse(target, "MemoryAnalysis", &[], &patterns(), None), "gfx942");
    }
}

#[test]
fn a_tiny_ring_loses_nothing() {
    let flags = ["--rings", "1", "--ring-size", "1024"];
    assert_totals(&analyse("gfx942", "MemoryAnalysis", &flags, &patterns(), None), "gfx942");
}

#[test]
fn filters_sampling_and_scopes_apply() {
    let executions = |flags: &[&str]| {
        let rows = analyse("gfx942", "MemoryAnalysis", &[&["-k", "^gather$"], flags].concat(), &patterns(), None);
        columns(&rows, &["line", "executions"])
    };
    assert_eq!(executions(&["--filter-x", "8:24", "--sample", "4"]), ["31 16", "32 16", "32 16"]);
    assert_eq!(executions(&["--instrumentation-scope", "patterns.cu:31"]), ["31 256"]);
}

#[test]
fn a_hiprtc_kernel_has_lines_and_an_inline_chain() {
    let rows = analyse("gfx942", "MemoryAnalysis", &[], &modules(), None);
    let shown = columns(&rows, &["function", "line", "kind", "lines_needed", "lines_used"]);
    assert_eq!(shown, ["pick 2 read 2 64", "at_run_time 5 write 2 2"]);
    assert!(rows[0].text("inlined_at").ends_with("picker.hip:5:22"), "{rows:?}");
}

#[test]
fn hand_written_assembly_is_placed_by_symbol_and_offset() {
    let folder = scratch();
    let rows = analyse("gfx942", "MemoryAnalysis", &[], &modules(), Some(&assembled(folder.path())));
    assert_eq!(
        columns(&rows, &["file", "isa_instruction", "space", "kind", "executions", "lines_used", "bank_conflicts"]),
        [
            "by_hand+0x14 s_load_dword global read 1 1 0",
            "by_hand+0x1c global_load_dword global read 1 64 0",
            "by_hand+0x28 ds_write2_b32 lds write 2 0 124",
            "by_hand+0x34 ds_read_b32 lds read 3 0 186",
            "by_hand+0x64 buffer_load_dword global read 1 5 0",
            "by_hand+0x64 buffer_load_dword lds write 1 0 0",
            "by_hand+0x6c global_store_dword global write 1 2 0",
        ]
    );
}

#[test]
fn machine_blocks_are_counted_and_timed_in_instructions() {
    let folder = scratch();
    let rows = analyse("gfx942", "BasicBlockAnalysis", &[], &modules(), Some(&assembled(folder.path())));
    assert_eq!(
        columns(&rows, &["FileName", "Count", "Duration"]),
        ["by_hand+0x0 1 9", "by_hand+0x34 3 12", "by_hand+0x48 1 8"]
    );
}
