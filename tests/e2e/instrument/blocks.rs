//! Block probes: counts, lanes and ticks.

use std::path::Path;

use omniprobe_tests::{Row, Run, read_csv, scratch, sum};

use super::{Analysis, probed, program};

const CALLEE_LOOP: u64 = 7;

fn blocks(flags: &[&str], program: &Path, rounds: &str) -> Analysis {
    let analysis = Analysis::of(probed("gfx942").args(flags), "BasicBlockAnalysis", program, &[rounds.as_ref()]);
    assert_eq!(analysis.run.stdout, "blocks: ok\n");
    analysis
}

fn in_kernel(analysis: &Analysis) -> impl Iterator<Item = &Row> {
    analysis.rows.iter().filter(|row| row.text("function") == "branches")
}

#[test]
fn blocks_have_their_lines_counts_and_lanes() {
    let analysis = blocks(&[], &program("blocks.hip").instrumented().build(), "10");
    let rows = analysis.lines(&["function", "block", "Start Line", "End Line", "Count", "Branchiness"]);
    assert_eq!(rows[..3], ["branches 0 12 13 4 0.0", "branches 1 14 14 4 0.75", "branches 2 15 16 4 0.0"], "{rows:#?}");
    let looping = analysis.rows.iter().find(|row| row.number("Count") == 40).expect("the callee's loop");
    assert_eq!((looping.text("function"), looping.number("End Line")), ("stir", CALLEE_LOOP));
}

#[test]
fn ticks_leave_out_callees_probes_and_waiting() {
    let program = program("blocks.hip").instrumented().build();
    let short = blocks(&[], &program, "1");
    let long = blocks(&["--rings", "1", "--ring-size", "1024"], &program, "2000");
    assert_eq!(sum(in_kernel(&long), "Duration"), sum(in_kernel(&short), "Duration"));
    // Reading the clock takes two instructions, and each round has at least two of its own.
    assert!(sum(&long.rows, "Duration") >= 4 * 2000 * 4);

    // The clock counts instructions, and one call of the access probe has more than any block of this kernel.
    let folder = scratch();
    let mut both = probed("gfx942");
    both.args(["-a", "BasicBlockAnalysis", "MemoryAnalysis", "-l"]).arg(folder.path().join("both.csv"));
    both.arg("--").arg(&program).arg("1").succeed();
    let tables: Vec<_> = folder.path().read_dir().unwrap().map(|file| read_csv(&file.unwrap().path())).collect();
    let having = |column| tables.iter().flatten().filter(move |row| row.0.contains_key(column));
    assert_eq!(sum(having("Count"), "Count"), sum(&short.rows, "Count"));
    assert!(having("max").all(|row| (1..100).contains(&row.number("max"))));
    assert_eq!(sum(having("executions"), "executions"), 3 * 4);
}

#[test]
fn a_block_starts_after_the_ticks_of_the_one_before() {
    let program = program("blocks.hip").instrumented().build();
    let log = Analysis::of(&mut probed("gfx942"), "BasicBlockLogger", &program, &["1".as_ref()]);
    let in_first_wave = |row: &&Row| row.number("wave_num") == 0 && row.number("block_idx_x") == 0;
    let mut blocks = Vec::from_iter(log.rows.iter().filter(in_first_wave));
    blocks.sort_by_key(|row| row.number("timestamp"));
    assert!(blocks.len() >= 4, "{}", blocks.len());
    // On the software GPU both clocks count instructions, and the probe between two blocks has a few hundred.
    let [first, second] = [blocks[0], blocks[1]];
    let gap = second.number("timestamp") - first.number("timestamp") - first.number("duration");
    assert!((10..1000).contains(&gap), "{gap}");
}
