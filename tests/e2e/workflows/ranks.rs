//! Four ranks under Open MPI's mpirun, on this machine. Rank N launches N + 1 dispatches.

use std::process::Command;

use omniprobe_tests::{Finished, Run, omniprobe, omniprobe_path, read_csv, sum, tool};

use super::support::{Folder, code_blocks, has};

/// The totals of 10 dispatches of `strides 32 2`.
const TOTALS: [(&str, u64); 4] =
    [("executions", 160), ("lines_needed", 160), ("lines_used", 2640), ("bank_conflicts", 160)];

fn mpirun() -> Vec<String> {
    let mpirun = tool("mpi").join("bin/mpirun").display().to_string();
    let flags = "--allow-run-as-root --host localhost:4 --oversubscribe --bind-to none -n 4".split(' ');
    [mpirun].into_iter().chain(flags.map(Into::into)).collect()
}

/// `mpirun omniprobe FLAGS -- ./strides`.
fn with_a_daemon_each(folder: &Folder, flags: &str) -> Finished {
    let (words, plain) = (mpirun(), omniprobe());
    let mut command = Command::new(&words[0]);
    command.current_dir(folder.path()).envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.args(&words[1..]).arg(omniprobe_path());
    command.args(format!("--emulate gfx942 -i {flags} -- ./strides 32 2").split(' ')).succeed()
}

/// `omniprobe FLAGS -- mpirun ./strides`.
fn with_one_daemon(folder: &Folder, flags: &str) -> Finished {
    folder.command(&format!("--emulate gfx942 -i {flags} --")).args(mpirun()).args(["./strides", "32", "2"]).succeed()
}

#[track_caller]
fn check_merge(folder: &Folder, inputs: &str) {
    has(&folder.omniprobe(&format!("merge {inputs} -l merged.csv"), 0).stderr, "10 dispatches of 1 kernel");
    let rows = read_csv(&folder.join("merged.csv"));
    assert_eq!((rows.len(), rows[0].number("dispatches")), (4, 10));
    assert_eq!(TOTALS.map(|(column, _)| (column, sum(&rows, column))), TOTALS);
}

/// DuckDB runs the query in the manual, which reads `run.parquet`.
#[track_caller]
fn check_dataset(folder: &Folder) {
    check_merge(folder, "run.parquet");
    let (_, query) = code_blocks("clusters.md").into_iter().find(|block| block.0 == "sql").unwrap();
    let found = folder.script("read_dataset.py", &["run.parquet", &query]);
    assert_eq!(found["ranks"], serde_json::json!([0, 1, 2, 3]));
    for (column, total) in TOTALS {
        assert_eq!(found["pyarrow"][column], total);
        let sites = found["duckdb"].as_array().unwrap();
        assert_eq!(sites.iter().map(|site| site[column].as_u64().unwrap()).sum::<u64>(), total);
    }
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    assert!(folder.join(&format!("run.parquet/host={}/rank=3/part-0.parquet", host.trim())).is_file());
}

#[test]
fn ranks_with_a_daemon_each_form_a_dataset_and_never_share_a_file() {
    let folder = Folder::new();
    with_a_daemon_each(&folder, "-a MemoryAnalysis -l run.parquet --record run.trace");
    check_dataset(&folder);
    check_merge(&folder, "run.rank0.trace run.rank1.trace run.rank2.trace run.rank3.trace run.rank3.trace");
    has(&folder.omniprobe("diff run.rank0.trace run.parquet", 0).stdout, "4 unchanged");
}

#[test]
fn ranks_that_share_a_daemon_form_the_same_dataset() {
    let folder = Folder::new();
    let run = with_one_daemon(&folder, "-a MemoryAnalysis -t parquet -l run.parquet/ --record traces/%h/%r-%p.trace");
    (1..=4).for_each(|count| has(&run.stderr, &format!("instrumented {count} of {count} dispatch")));
    check_dataset(&folder);
    check_merge(&folder, "traces");
}

#[test]
fn placeholders_name_the_process_that_ran_the_kernels() {
    let folder = Folder::new();
    with_one_daemon(&folder, "-a MemoryAnalysis Heatmap -l out/100%%-%r-%p.csv");
    let names: Vec<_> = folder.join("out").read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(names.len(), 8);
    for name in names.iter().map(|name| name.to_str().unwrap()) {
        for row in read_csv(&folder.join("out").join(name)) {
            assert!(name.starts_with(&format!("100%-{}-{}.", row.text("rank"), row.text("pid"))), "{name}");
        }
    }
    check_merge(&folder, "out");
}
