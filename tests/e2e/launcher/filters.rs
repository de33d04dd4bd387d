//! The same filters on a run and on its trace.

use std::process::Stdio;

use super::*;

fn analyze(trace: &Path, flags: &str) -> Command {
    let mut command = omniprobe();
    command.arg("analyze").arg(trace).args(["-a", "MemoryAnalysis"]).args(flags.split_whitespace());
    command
}

fn rows_of(command: &mut Command, table: &Path) -> (Vec<Row>, Finished) {
    let run = command.arg("-l").arg(table).succeed();
    (read_csv(table), run)
}

fn figures(rows: &[Row]) -> Vec<[&str; 6]> {
    let columns = ["dispatch", "kernel", "line", "executions", "lines_needed", "lines_used"];
    let mut figures: Vec<_> = rows.iter().map(|row| columns.map(|column| row.text(column))).collect();
    figures.sort();
    figures
}

fn filter_notes(run: &Finished) -> Vec<&str> {
    run.stderr.lines().filter(|line| line.contains("coverage:") || line.contains("filters left out")).collect()
}

#[test]
fn a_trace_gives_what_a_run_with_the_same_filters_gives() {
    let (folder, shapes) = (scratch(), program("shapes"));
    let (trace, stored) = (folder.path().join("run.trace"), folder.path().join("stored.csv"));
    let whole = memory_table(&format!("--record {}", trace.display()), &shapes, "");
    let ids = dispatch_ids(&whole);

    for (flags, launches) in [
        ("-k ^fill$ -d 2:4 --filter-x 1:6 --sample 2", &[2, 4][..]),
        ("-k ^(.*)*(.*)*x$|^lib::fill_more<float>$ -d 5", &[9]),
        ("-d once", &[0, 1, 4]),
    ] {
        let (live, run) = table(emulated(&format!("-i -a MemoryAnalysis {flags}")), &shapes, "");
        assert_eq!(dispatch_ids(&live), Vec::from_iter(launches.iter().map(|&launch| ids[launch])), "{flags}");
        let (rows, replay) = rows_of(&mut analyze(&trace, flags), &stored);
        assert_eq!(figures(&rows), figures(&live), "{flags}");
        assert_eq!(filter_notes(&replay), filter_notes(&run));
        assert_eq!(filter_notes(&replay).len(), 2, "{}", replay.stderr);
    }

    let mut from_variables = analyze(&trace, "--instrumentation-scope shapes.hip:8");
    from_variables.env("LOGDUR_FILTER", "^fill$").env("OMNIPROBE_DISPATCHES", "1");
    let mut expected = figures(&whole);
    expected.retain(|[dispatch, _, line, ..]| *dispatch == ids[0].to_string() && *line == "8");
    assert_eq!((figures(&rows_of(&mut from_variables, &stored).0), expected.len()), (expected, 1));

    let mut cat = Command::new("cat").arg(&trace).stdout(Stdio::piped()).spawn().unwrap();
    let mut piped = analyze(Path::new("/dev/stdin"), "-d 2 -t csv");
    let piped = piped.stdin(cat.stdout.take().unwrap()).output().unwrap();
    assert!(cat.wait().unwrap().success());
    assert_eq!(String::from_utf8_lossy(&piped.stdout).lines().count(), 1 + 3, "{piped:?}");
}
