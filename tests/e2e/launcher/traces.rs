//! Record once, analyse anywhere.

use omniprobe_tests::{repository, sum};

use super::*;

fn analyze(trace: &Path, analyzer: &str, status: i32) -> (Vec<Row>, Finished) {
    let folder = scratch();
    let file = folder.path().join("table.csv");
    let run =
        omniprobe().arg("analyze").arg(trace).args(["-a", analyzer, "-l"]).arg(&file).finish().exited_with(status);
    (read_csv(&file), run)
}

fn sorted(mut rows: Vec<Row>) -> Vec<Row> {
    rows.sort();
    rows
}

#[test]
fn every_analyzer_gives_its_live_figures_from_a_trace() {
    let folder = scratch();
    let trace = folder.path().join("run.trace");
    for analyzer in ["MemoryAnalysis", "Heatmap", "AddressLogger", "BasicBlockAnalysis", "BasicBlockLogger"] {
        let (live, _) = table(emulated(&format!("-a {analyzer} --record {}", trace.display())), &patterns(), "");
        assert!(!live.is_empty() && sorted(analyze(&trace, analyzer, 0).0) == sorted(live), "{analyzer}");
    }
}

#[test]
fn a_trace_cut_short_is_read_up_to_the_cut_with_a_warning() {
    let folder = scratch();
    let trace = folder.path().join("run.trace");
    let whole =
        sum(&memory_table(&format!("--record {}", trace.display()), &program("launches"), "transpose"), "executions");
    let bytes = std::fs::read(&trace).unwrap();
    std::fs::write(&trace, &bytes[..bytes.len() - 1]).unwrap();

    let (rows, run) = analyze(&trace, "MemoryAnalysis", 125);
    assert_contains(&run.stderr, "the trace is cut short");
    let (last, figures) = rows.split_last().unwrap();
    assert_contains(last.text("coverage"), "the trace is cut short");
    assert!((1..whole).contains(&sum(figures, "executions")));
}

#[test]
fn a_trace_holds_of_many_allocations_only_those_that_a_dispatch_reaches() {
    let folder = scratch();
    let (trace, program) = (folder.path().join("run.trace"), HipBuild::new("benchmarks/scale.hip").instrumented());
    emulated("-l /dev/null --record")
        .arg(&trace)
        .arg("--")
        .arg(program.build())
        .args(["allocations", "3000"])
        .succeed();
    let bytes = std::fs::metadata(&trace).unwrap().len();
    assert!(bytes < 3000 * 100, "{bytes}");
    let (rows, _) = analyze(&trace, "Heatmap", 0);
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row.text("buffers"))), ["argument 0"; 3000]);
}

#[test]
fn a_version_1_trace_still_opens() {
    let trace = repository("tests/fixtures/patterns.v1.trace");
    let expected = read_csv(&repository("assets/workloads/patterns.expected-gfx942.csv"));
    let (rows, _) = analyze(&trace, "MemoryAnalysis", 0);
    for column in ["lines_needed", "lines_used", "bank_conflicts"] {
        assert_eq!(sum(&rows, column), sum(&expected, column));
    }
    assert_eq!(dispatch_ids(&analyze(&trace, "BasicBlockAnalysis", 0).0).len(), 14);
    // The source file is not on this machine.
    let text = omniprobe().arg("analyze").arg(trace).args(["-a", "MemoryAnalysis"]).succeed().stdout;
    assert_contains(&text, "out[i] = in[i * stride];");
}
