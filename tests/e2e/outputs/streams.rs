//! Saved streams of AMD's messages.

use std::fs;

use omniprobe_tests::{Row, Run, omniprobe, python, read_csv, repository, scratch};

use super::analyze;

const STREAMS: [&str; 3] = ["lds", "mixed-gfx906", "mixed-gfx90a"];

#[test]
fn the_streams_give_amds_figures() {
    let folder = scratch();
    for stream in STREAMS {
        analyze(stream).args(["-a", "MemoryAnalysis,Heatmap", "-l"]).arg(folder.path().join("out.csv")).succeed();
        let ours = read_csv(&folder.path().join("out.MemoryAnalysis.csv"));
        let mut expected = read_csv(&repository(&format!("assets/streams/{stream}.expected.csv")));
        // AMD groups the lanes of 16-byte writes as it does those of reads. Both groupings have 8 lanes, so at these
        // regular strides the figures are the same.
        let shown = |row: &Row| Row(expected[0].0.keys().map(|name| (name.clone(), row.text(name).into())).collect());
        assert_eq!(ours.iter().map(shown).collect::<Vec<_>>(), expected);

        // AMD counts LDS offsets as page 0.
        expected = read_csv(&repository(&format!("assets/streams/{stream}.expected-heatmap.csv"))).split_off(1);
        let pages = read_csv(&folder.path().join("out.Heatmap.csv"));
        let ours: Vec<_> =
            pages.iter().map(|row| (format!("{:#x}", row.number("start_address")), row.number("accesses"))).collect();
        assert_eq!(
            ours,
            expected.iter().map(|row| (row.text("page").into(), row.number("accesses"))).collect::<Vec<_>>()
        );
    }
}

#[test]
fn pyarrow_reads_the_same_figures_from_every_format() {
    let folder = scratch();
    for ending in ["csv", "json", "parquet"] {
        let all = ["MemoryAnalysis", "Heatmap", "AddressLogger", "BasicBlockAnalysis", "BasicBlockLogger"];
        let run = analyze("mixed-gfx90a")
            .arg("-a")
            .args(all)
            .arg("-l")
            .arg(folder.path().join(format!("out.{ending}")))
            .succeed();
        assert!(all.iter().all(|name| run.stderr.contains(&format!("out.{name}.{ending}"))), "{}", run.stderr);
    }
    let check = python().arg(repository("tests/e2e/outputs/read_back.py")).arg(folder.path()).succeed();
    assert_eq!(check.stdout, "formats agree\n");
}

#[test]
fn the_file_may_follow_the_analyzers_and_amds_library_names_work() {
    let mut command = omniprobe();
    command.args([
        "analyze",
        "--from",
        "dh-comms",
        "-t",
        "CSV",
        "--arch",
        "gfx908",
        "-a",
        "/opt/lib/libMemAnalysis64.so",
    ]);
    let run = command.arg(repository("assets/streams/mixed-gfx90a.bin")).succeed();
    assert!(run.stdout.contains(",13,6,global,read,2,26,52,52,0,"), "{}", run.stdout);
}

#[test]
fn bad_input_gets_one_line_and_leaves_the_earlier_output() {
    let folder = scratch();
    let [junk, output] = ["junk.bin", "out.csv"].map(|name| folder.path().join(name));
    fs::write(&junk, "not messages\n".repeat(100)).unwrap();
    fs::write(&output, "earlier").unwrap();
    for (words, complaint) in [
        ("--from dh-comms junk.bin", "does not start with a dh_comms message"),
        ("junk.bin", "it is not a trace"),
        ("missing.bin", "No such file"),
        ("junk.bin -a Heatmaps", "choose from MemoryAnalysis, Heatmap"),
        ("junk.bin -t xml", "the formats are"),
        ("--from dh-comms junk.bin --arch gfx1", "no memory model"),
        ("out.csv", "which is the input"),
    ] {
        let run = omniprobe()
            .current_dir(&folder)
            .args(["analyze", "-l", "out.csv"])
            .args(words.split(' '))
            .finish()
            .exited_with(2);
        assert!(run.stderr.contains(complaint) && run.stderr.lines().count() == 1, "{}", run.stderr);
        assert_eq!(fs::read_to_string(&output).unwrap(), "earlier");
    }
}

#[test]
fn a_stream_that_is_cut_short_is_reported_as_incomplete() {
    let folder = scratch();
    let [cut, output] = ["cut.bin", "out.csv"].map(|name| folder.path().join(name));
    fs::write(&cut, &fs::read(repository("assets/streams/lds.bin")).unwrap()[..1000]).unwrap();
    let mut command = omniprobe();
    command.args(["analyze", "--from", "dh-comms"]).arg(cut).args(["-a", "MemoryAnalysis", "-l"]).arg(&output);
    assert!(command.finish().exited_with(125).stderr.contains("past byte 832"));
    let rows = read_csv(&output);
    assert!(rows.len() == 1 && rows[0].text("coverage").starts_with("incomplete"));
}
