//! Kernels that were built with AMD's own plugins.

use omniprobe_tests::{repository, sum};
use serde_json::Value;

use super::*;

const WAVES: u64 = 100;

fn built() -> PathBuf {
    HipBuild::new("tests/programs/launcher/amd_plugin.hip").flags(&["-gline-tables-only"]).build()
}

#[test]
fn addresses_arrive_through_the_handshake_with_their_file_names() {
    for flags in ["", "--rings 2 --ring-size 1K"] {
        let rows = memory_table(flags, &built(), "");
        let figures = |row: &Row| ["executions", "lines_used", "bank_conflicts"].map(|column| row.number(column));
        let mut found: Vec<_> = rows.iter().map(figures).collect();
        found.sort();
        assert_eq!(found, [[1, 0, 2], [1, 0, 2], [1, 2, 0], [1, 8, 0]].map(|each| each.map(|figure| figure * WAVES)));
        assert!(
            rows.iter().all(|row| Path::new(row.text("file")) == repository("tests/programs/launcher/amd_plugin.hip")),
            "{rows:?}"
        );
    }
}

#[test]
fn block_starts_and_intervals_arrive_and_filters_apply() {
    let run = emulated("-i -d 1 -a BasicBlockLogger --filter-x 3:5 --").arg(built()).succeed();
    let records = run.stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let mut seen: Vec<_> =
        records.filter_map(|record| record["block_idx_x"].as_u64().zip(record["user_data"].as_u64())).collect();
    seen.sort();
    assert_eq!(seen, [(3, 0), (3, 0), (3, 1), (3, 1), (4, 0), (4, 0), (4, 1), (4, 1)]);

    let run = emulated("-i -d 1 -a Heatmap --").arg(built()).succeed();
    assert_contains(&run.stdout, &format!("total time for all {WAVES} intervals: {}", WAVES * 7));
}

#[test]
fn their_messages_can_be_recorded_and_show_source_lines() {
    let folder = scratch();
    emulated("-l /dev/null --record run.trace --").arg(built()).current_dir(&folder).succeed();
    let analyze = |flags: &[&str]| {
        omniprobe().args(["analyze", "run.trace", "-a", "MemoryAnalysis"]).args(flags).current_dir(&folder).succeed()
    };
    assert_contains(&analyze(&[]).stdout, "staged[threadIdx.x * 2] = in[i * stride];");
    analyze(&["-l", "out.csv"]);
    assert_eq!(sum(&read_csv(&folder.path().join("out.csv")), "executions"), 4 * WAVES);
}

#[test]
fn their_waves_do_not_wait_for_a_dead_daemon() {
    let (launcher, daemon) = stall(emulated("-i -l /dev/null --rings 1 --ring-size 1K --").arg(built()).arg("pause"));
    signal(daemon, libc::SIGKILL);
    assert_eq!(Finished::wait_for(launcher).exited_with(125).stdout, "amd_plugin: ok\n");
}
