//! `omniprobe advise` on the software GPU, and `diff` and `--fail-on` on its table.

use omniprobe_tests::{Finished, HipBuild, Row, Run, read_csv, sum};

use super::support::{Folder, has};

/// A folder in which `./app` is this program.
fn with(program: HipBuild) -> Folder {
    let folder = Folder::new();
    std::os::unix::fs::symlink(program.flags(&["-g"]).build(), folder.join("app")).unwrap();
    folder
}

fn advise(folder: &Folder, words: &str, status: i32) -> Finished {
    folder
        .command(&format!("advise --emulate gfx942 {words}"))
        .env_remove("OMNIPROBE_OBSERVE")
        .finish()
        .exited_with(status)
}

fn of<'a>(rows: &'a [Row], kernel: &'a str) -> impl Iterator<Item = &'a Row> {
    rows.iter().filter(move |row| row.kernel() == kernel)
}

#[test]
fn what_lines_and_conflicts_cannot_see_is_found_and_ranked() {
    let folder = with(HipBuild::new("assets/workloads/blind.hip").instrumented());
    let run = advise(&folder, "--record run.trace -- ./app", 0);
    let place = |kernel: &str| run.stdout.find(&format!(" {kernel}: ")).unwrap_or_else(|| panic!("{}", run.stdout));
    assert!(
        ["contended", "spills", "sparse"].map(place).is_sorted() && run.stdout.lines().count() < 40,
        "{}",
        run.stdout
    );
    has(&run.stdout, "blind.hip:35  for (int k = 0; k < 32; k++) unsafeAtomicAdd(");
    has(&run.stdout, "why: 131,072 atomics take turns on one address");
    has(&run.stdout, "a model of the MI300X, unchecked on a card");
    assert!(!run.stderr.contains("instrumented alternative"), "{}", run.stderr);

    folder.omniprobe("analyze run.trace -a CostAnalysis -l advice.html", 0);
    let page = folder.text("advice.html");
    let parts = ["Kernels by GPU time", "limited by atomics", "What to fix first", "blind.hip:35", "Roofline"];
    assert!(parts.map(|part| page.find(part).expect(part)).is_sorted());
    folder.omniprobe("analyze run.trace -a CostAnalysis -l roofline.svg", 0);
    has(&folder.text("roofline.svg"), "#1 contended(");
    assert_eq!(folder.text("roofline.svg").matches("<circle").count(), 4);

    advise(&folder, "-l live.csv -- ./app", 0);
    has(&folder.text("live.csv"), "kernel,dispatch,file,line,column,cause,kernel_ns,saved_ns,");
    let rows = read_csv(&folder.join("live.csv"));
    assert!(sum(of(&rows, "sparse"), "saved_ns") > 2 * sum(of(&rows, "rows"), "saved_ns"));
    let first = |kernel| of(&rows, kernel).next().unwrap();
    let causes = ["spills", "contended"].map(|kernel| (first(kernel).text("cause"), first(kernel).number("line")));
    assert_eq!(causes, [("scratch", 28), ("contended-atomics", 35)]);
    assert!(
        rows.iter()
            .all(|row| row.text("timing") == "model"
                && sum(of(&rows, row.kernel()), "saved_ns") < row.number("kernel_ns"))
    );
    let traffic = ["rows", "sparse"].map(|kernel| first(kernel).number("dram_bytes"));
    assert_eq!(traffic, [512 << 10, 16 << 20]);

    folder.omniprobe("analyze run.trace -a CostAnalysis -l stored.csv", 0);
    let figures = |rows: &[Row]| Vec::from_iter(rows.iter().map(|row| (row.number("line"), row.number("saved_ns"))));
    assert_eq!(figures(&read_csv(&folder.join("stored.csv"))), figures(&rows));
    for (ending, wanted) in
        [("json", "\"cause\":\"scratch\""), ("sarif", "wasted-time"), ("html", "atomics take turns")]
    {
        folder.omniprobe(&format!("analyze run.trace -a CostAnalysis -l stored.{ending}"), 0);
        has(&folder.text(&format!("stored.{ending}")), wanted);
    }
    // The trace has accesses to scratch for CostAnalysis's sake, and no other analyzer gets them.
    assert!(!folder.omniprobe("analyze run.trace -a MemoryAnalysis", 0).stdout.contains("scratch"));
}

#[test]
fn scratch_that_a_clone_cannot_probe_is_guessed_and_said_to_be() {
    let folder = with(HipBuild::new("tests/programs/workflows/layouts.hip").instrumented());
    let run = folder.omniprobe("advise --emulate gfx942 -k indexed -- ./app", 0);
    has(
        run.stdout.split("\n1. Save ").nth(1).unwrap_or_default().split("fix:").next().unwrap_or_default(),
        "scratch memory",
    );
    has(&run.stdout, "scratch memory is not probed, so its traffic is a guess, in indexed(");
}

#[test]
fn changes_are_worded_for_the_code_at_hand_and_a_sample_stands_for_the_whole() {
    let folder = with(HipBuild::new("tests/programs/workflows/layouts.hip"));
    let report = advise(&folder, "--top 9 --record sample.trace -- ./app", 0).stdout;
    has(&report, "fix: pad each row of `scores` from 33 to 34 elements");
    has(&report, "fix: swap the thread axes");
    has(&report, "inlined at layouts.hip:2");
    has(&report, "also at layouts.hip:21 from layouts.hip:2");
    has(&report, "sampled: the figures of 5 dispatches are scaled up");

    folder.omniprobe("analyze sample.trace -a CostAnalysis -l sample.csv", 0);
    advise(&folder, "--sample 1 -l whole.csv -- ./app", 0);
    let (sample, whole) = (read_csv(&folder.join("sample.csv")), read_csv(&folder.join("whole.csv")));
    assert_eq!(
        of(&whole, "stencil").map(|row| (row.text("cause"), row.number("dram_bytes"))).collect::<Vec<_>>(),
        [("", 4 << 20)]
    );
    for row in &whole {
        for column in ["l2_bytes", "dram_bytes", "kernel_ns"] {
            let (estimate, exact) = (of(&sample, row.kernel()).next().unwrap().number(column), row.number(column));
            assert!(estimate.abs_diff(exact) <= exact / 20, "{}'s {column} is {estimate}, not {exact}", row.kernel());
        }
    }
}

#[test]
fn ci_can_gate_on_time() {
    let folder = with(HipBuild::new("assets/workloads/costs.cu"));
    for (name, kernel) in [("slow", "column_store<false>"), ("fast", "column_store<true>")] {
        let mut run = folder.command(&format!("advise --emulate gfx942 --record {name}.trace -k {kernel} -- ./app 18"));
        run.env_remove("OMNIPROBE_OBSERVE").succeed();
        for ending in ["csv", "json", "parquet"] {
            folder.omniprobe(&format!("analyze {name}.trace -a CostAnalysis -l {name}.{ending}"), 0);
        }
    }
    for (old, new) in [("csv", "csv"), ("json", "parquet"), ("parquet", "trace")] {
        let slower = folder.omniprobe(&format!("diff fast.{old} slow.{new}"), 3).stdout;
        has(&slower, "FAILED: 1 kernel slower");
        has(&slower, "costs.cu:23:");
        has(&folder.omniprobe(&format!("diff slow.{old} fast.{new}"), 0).stdout, "0 kernels slower, 1 faster");
    }
    folder.omniprobe("diff fast.trace slow.trace -a CostAnalysis -l diff.sarif", 3);
    has(&folder.text("diff.sarif"), "costs.cu");
    folder.omniprobe("diff fast.csv slow.csv --tolerance 500", 0);

    std::fs::write(
        folder.join("saved.csv"),
        "\u{feff}Kernel;Dispatch;Cause;Kernel ns;Saved ns\r\ncolumn_store;1;;2.100;0\r\n",
    )
    .unwrap();
    folder.omniprobe("diff saved.csv slow.csv", 3);
    folder.omniprobe("analyze slow.trace -a MemoryAnalysis -l memory.csv", 0);
    has(&folder.omniprobe("diff fast.csv memory.csv", 2).stderr, "it does not have CostAnalysis's columns");

    has(
        &folder.omniprobe("analyze slow.trace --fail-on saved-percent=10", 3).stderr,
        "percent of the kernel's time at ",
    );
    has(
        &folder.omniprobe("analyze fast.trace -a CostAnalysis", 0).stdout,
        "most of the time is the overhead of launches",
    );
    folder.omniprobe("analyze slow.trace --fail-on saved-ns=100000", 0);
    folder.omniprobe("analyze fast.trace -a CostAnalysis --fail-on saved-percent,uninstrumented", 0);
}
