//! The whole path gives the right answers.

use std::collections::BTreeMap;

use omniprobe_tests::sum;

use super::*;

const TOTALS: [&str; 3] = ["lines_needed", "lines_used", "bank_conflicts"];

pub fn totals_by_kernel(rows: &[Row]) -> BTreeMap<String, [u64; 3]> {
    let mut totals = BTreeMap::<_, [u64; 3]>::new();
    for row in rows {
        let name = row.kernel().replace("HIP_vector_type<float, ", "float").replace("u>", "");
        totals.entry(name).or_default().iter_mut().zip(TOTALS).for_each(|(total, column)| *total += row.number(column));
    }
    totals
}

#[test]
fn patterns_give_the_expected_totals_on_both_targets_counted_and_streamed() {
    let expected = totals_by_kernel(&read_csv(&repository("assets/workloads/patterns.expected-gfx942.csv")));
    assert_eq!(expected.len(), 14);
    for target in ["gfx90a", "gfx942"] {
        for how in ["", "--stream"] {
            let (rows, run) =
                table(emulated(&format!("--emulate {target} -i -a MemoryAnalysis {how}")), &patterns(), "");
            assert_eq!(run.stdout, "patterns: ok\n");
            assert_eq!(totals_by_kernel(&rows), expected, "{target} {how}");
        }
        assert_eq!(table(emulated(&format!("--emulate {target}")), &patterns(), "").1.stdout, "patterns: ok\n");
    }
}

#[test]
fn the_published_transpose_gives_its_figures() {
    let rows = memory_table("", &program("launches"), "transpose");
    let figures =
        |row: &Row| (row.text("space").into(), row.text("kind").into(), TOTALS.map(|column| row.number(column)));
    let mut found: Vec<(String, String, _)> = rows.iter().map(figures).collect();
    found.sort();
    let expected = [
        ("global", "read", [32768, 65536, 0]),
        ("global", "write", [32768, 65536, 0]),
        ("lds", "read", [0, 0, 229376]),
        ("lds", "write", [0, 0, 0]),
    ];
    assert_eq!(found, expected.map(|(space, kind, totals)| (space.into(), kind.into(), totals)));
    assert!(rows.iter().all(|row| row.number("executions") == 16384));
}

#[test]
fn a_tiny_ring_loses_nothing() {
    let folder = scratch();
    let mut command = emulated("-i -a MemoryAnalysis Heatmap AddressLogger --rings 1 --ring-size 1K -l out.csv --");
    command.arg(patterns()).current_dir(&folder).succeed();
    let [memory, heatmap, log] =
        ["MemoryAnalysis", "Heatmap", "AddressLogger"].map(|name| read_csv(&output_of(folder.path(), name)));

    assert_eq!(totals_by_kernel(&memory), totals_by_kernel(&memory_table("", &patterns(), "")));
    assert_eq!(log.len() as u64, sum(&memory, "executions"));
    let address = |text: &str| u64::from_str_radix(text.trim_start_matches("0x"), 16).unwrap();
    let global_lanes = log.iter().flat_map(|row| &row.0).filter(|(column, value)| {
        column.starts_with("address") && value.starts_with("0x") && address(value) >= 1 << 16
    });
    assert_eq!(global_lanes.count() as u64, sum(&heatmap, "accesses"));
}

fn output_of(folder: &Path, analyzer: &str) -> PathBuf {
    let mut files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    files
        .find(|path| path.file_name().unwrap().to_str().unwrap().to_lowercase().contains(&analyzer.to_lowercase()))
        .unwrap()
}
