//! Outputs of programs on the software GPU.

use std::fs;
use std::path::Path;

use omniprobe_tests::{HipBuild, Run, omniprobe, python, read_csv, scratch, sum};
use serde_json::Value;

/// Runs tiles.hip with `flags` and `-l output`, and gives what omniprobe said.
pub fn run_tiles(flags: &[&str], output: &Path) -> String {
    let program = HipBuild::new("tests/programs/findings/tiles.hip").instrumented().build();
    let mut command = omniprobe();
    command.args(["--emulate", "gfx942"]).args(flags).arg("--log-location").arg(output).arg("--").arg(program);
    command.succeed().stderr
}

#[test]
fn intelliperfs_call_gives_one_json_array() {
    let folder = scratch();
    let output = folder.path().join("bank_conflicts.out");
    let name = "void transpose<double, 0>(double const*, double*) [clone .kd]";
    let clone = "void __amd_crk_transpose<double, 0>(double const*, double*, void*) [clone .kd]";
    let escaped = |name: &str| -> String {
        name.chars().flat_map(|c| "()[]*. ".contains(c).then_some('\\').into_iter().chain([c])).collect()
    };
    let kernels = format!("^{}$|^{}$", escaped(name), escaped(clone));
    for _ in 0..2 {
        run_tiles(
            &["--instrumented", "--analyzers", "MemoryAnalysis", "--kernels", &kernels, "--log-format", "json"],
            &output,
        );
        let array: Vec<Value> = serde_json::from_slice(&fs::read(&output).unwrap()).unwrap();
        assert_eq!(array.len(), 1);
        assert_eq!(array[0]["kernel_analysis"]["kernel_info"]["name"], name);
        let file = &array[0]["kernel_analysis"]["bank_conflicts"]["accesses"][0]["source_location"]["file"];
        assert!(file.as_str().unwrap().ends_with("tiles.hip"));
    }
}

#[test]
fn a_divergent_loop_takes_the_time() {
    let folder = scratch();
    let said = run_tiles(
        &["-i", "-k", "diverge", "-a", "BasicBlockAnalysis", "BasicBlockLogger"],
        &folder.path().join("out.csv"),
    );
    assert!(said.contains("counts instructions"), "{said}");
    let blocks = read_csv(&folder.path().join("out.BasicBlockAnalysis.csv"));
    let hottest = blocks.iter().max_by_key(|block| block.number("Duration")).unwrap();
    assert_eq!((hottest.number("Count"), hottest.text("Branchiness")), (8 * 50, "0.75"));
    assert!((hottest.number("Start Line")..=hottest.number("End Line")).contains(&33), "{hottest:?}");
    let log = read_csv(&folder.path().join("out.BasicBlockLogger.csv"));
    assert_eq!((log.len() as u64, sum(&log, "duration")), (sum(&blocks, "Count"), sum(&blocks, "Duration")));
}

#[test]
fn pictures_are_written_and_named() {
    let folder = scratch();
    let said = run_tiles(&["-i", "-a", "Heatmap", "BasicBlockAnalysis"], &folder.path().join("out.png"));
    let pictures: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    // The run's heat, that of each of five kernels, and the blocks.
    assert_eq!(pictures.len(), 7, "{said}");
    for picture in pictures {
        assert!(said.contains(&format!("wrote {}", picture.display())));
        let bytes = fs::read(picture).unwrap();
        let height = u32::from_be_bytes(bytes[20..24].try_into().unwrap());
        assert!(bytes.starts_with(b"\x89PNG") && height > 300);
    }
}

#[test]
fn pyarrow_reads_the_duration_log() {
    let folder = scratch();
    let output = folder.path().join("times.parquet");
    run_tiles(&[], &output);
    let script = "import sys, pyarrow.parquet as p
for row in p.read_table(sys.argv[1]).to_pylist(): print(row['kernel'], row['endNs'] > row['startNs'])";
    let rows = python().args(["-c", script]).arg(output).succeed().stdout;
    assert!(rows.contains("diverge(float*, int) [clone .kd] True"), "{rows}");
}
