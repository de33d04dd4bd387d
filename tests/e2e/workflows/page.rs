//! The HTML report in Firefox, and block timelines in Perfetto's format.

use std::collections::BTreeSet;

use omniprobe_tests::{HipBuild, Run, read_csv, repository, sum};
use serde_json::json;

use super::support::{Folder, has};

#[test]
fn a_browser_shows_each_kernel_s_findings_source_heat_and_blocks() {
    let folder = Folder::new();
    let patterns = HipBuild::new("assets/workloads/patterns.cu").instrumented().build();
    let flags = "--emulate gfx942 -i -a MemoryAnalysis Heatmap BasicBlockAnalysis -l report.html --";
    folder.command(flags).arg(patterns).succeed();
    let seen = folder.browse("report.html");
    let views = seen["views"].as_array().unwrap();
    assert_eq!((views.len(), &seen["transposes"]), (15, &json!(3)));
    for (number, view) in views.iter().enumerate() {
        let id = if number == 0 { "overview".into() } else { format!("k{number}") };
        assert_eq!(json!([view["sections"], view["requests"], view["overflows"]]), json!([[id], 0, false]));
    }

    let overview = views[0]["text"].as_str().unwrap();
    for part in ["Most excess cache lines", "15,872", "Variants", "instrumented 14 of 14 dispatches"] {
        has(overview, part);
    }
    let view = |name: &str| views.iter().find(|view| view["text"].as_str().unwrap().starts_with(name)).unwrap();
    let strided = view("copy_strided");
    assert_eq!(strided["figures"], json!([{ "lanes": 64, "lines": 64, "passes": 0, "conflicts": 0 }]));
    assert!(strided["hot_lines"].as_array().unwrap().contains(&"out[i] = in[i * stride];".into()));
    let plots = ["Reads over time", "How often", "The first 4", "Writes over time", "The first 4"];
    let titles = strided["plots"].as_array().unwrap();
    assert_eq!(titles.len(), plots.len());
    titles.iter().zip(plots).for_each(|(title, wanted)| has(title.as_str().unwrap(), wanted));
    has(strided["text"].as_str().unwrap(), "Time in blocks");

    let tiled = view("void transpose_tiled<0>");
    assert_eq!(tiled["figures"], json!([{ "lanes": 64, "lines": 0, "passes": 64, "conflicts": 62 }]));
    has(tiled["text"].as_str().unwrap(), "from 32 to 33 elements");
    let tried = json!({ "switch_colours": 1, "read_a_lane": 1, "enlarge_a_plot": 1, "bank_pictures": 7 });
    assert_eq!(folder.use_page("report.html"), json!({ "900": tried, "1400": tried }));
    has(view("void transpose_tiled<1>")["text"].as_str().unwrap(), "No excess cache lines and no bank conflicts");
}

/// The trace is of `assets/workloads/torch_ops.py` on an H200. To be small, it has one workgroup in 1024, and lacks the
/// softmax and the single-precision product.
#[test]
fn a_page_of_pytorch_s_kernels_works_by_keyboard_at_both_widths() {
    let folder = Folder::new();
    std::fs::copy(repository("tests/fixtures/pytorch.trace"), folder.join("run.trace")).unwrap();
    folder.omniprobe("analyze run.trace -a CostAnalysis MemoryAnalysis Heatmap -l report.html", 0);
    // Its arguments hold a stale pointer, whose upper half must not be taken for the length of a row.
    ["torch_ops.py:24", "sort or group the indices"].iter().for_each(|part| has(&folder.text("report.html"), part));
    let tried = folder.use_page("report.html");
    for width in ["900", "1400"] {
        for action in ["switch_colours", "read_a_lane", "enlarge_a_plot", "bank_pictures", "link_to_a_folded_finding"] {
            assert!(tried[width][action].as_u64() > Some(0), "{action} at {width}: {tried}");
        }
    }
}

#[test]
fn heatmaps_name_the_parameters_and_find_the_rows() {
    let folder = Folder::new();
    let shapes = HipBuild::new("assets/workloads/shapes.cu").flags(&["-g"]).instrumented().build();
    folder.command("--emulate gfx942 -a Heatmap --record run.trace -l heat.svg --").arg(shapes).succeed();
    for (file, heading) in [
        ("1-row_sweep", "matrix (argument 0), 256 KiB: 65.54k reads, each byte once; rows of 1024 bytes (inferred)"),
        ("2-column_sweep", "matrix (argument 0), 256 KiB: 65.54k reads, each byte once; rows of 1024 bytes (inferred)"),
        ("3-tiled_product", "b (argument 1), 256 KiB: 1.05M reads, each byte 16 times; rows of 1024 bytes (inferred)"),
        ("4-stencil", "in (argument 0), 256 KiB: 326.66k reads; rows of 1024 bytes (inferred)"),
        ("5-gather", "65.54k reads; rows of 1024 bytes (arbitrary"),
    ] {
        has(&folder.text(&format!("heat.{file}.svg")), heading);
    }
    folder.omniprobe("analyze run.trace -k gather -l given.svg --row-bytes table=2K", 0);
    assert_eq!(folder.text("given.svg").matches("rows of 2048 bytes (as given)").count(), 1);
    has(&folder.omniprobe("analyze run.trace -l given.svg --row-bytes table=0", 2).stderr, "at least one byte");
}

#[test]
fn documents_are_refused_where_they_would_be_empty_or_spoilt() {
    let folder = Folder::new();
    has(&folder.emulate("-l report.html -- true", 2).stderr, "needs -i");
    has(&folder.emulate("-i -l report.html --append -- true", 2).stderr, "--append");
    has(&folder.emulate("-i -a AddressLogger -l report.html -- true", 2).stderr, "cannot be written as html");
    assert!(!folder.join("report.html").exists());
}

#[test]
fn the_timeline_has_a_slice_for_each_logged_block_on_its_wave_s_track() {
    let folder = Folder::new();
    folder.emulate("-a BasicBlockLogger --record run.trace -l run.pftrace -- ./strides 1 1 2", 0);
    folder.omniprobe("analyze run.trace -a BasicBlockAnalysis -l blocks.csv", 0);
    let blocks = read_csv(&folder.join("blocks.csv"));
    let slices = folder.script("read_timeline.py", &["run.pftrace"]);
    let slices = slices.as_array().unwrap();
    assert_eq!(slices.len() as u64, sum(&blocks, "Count"));
    let waves: BTreeSet<_> = slices.iter().map(|slice| slice["tracks"].to_string()).collect();
    assert_eq!(waves.len(), 8);
    has(waves.first().unwrap(), "strided(float const*");
    assert!(slices.iter().all(|slice| slice["name"].as_str().unwrap().starts_with("strides.hip:")));
    assert!(slices.iter().map(|slice| slice["length"].as_u64().unwrap()).sum::<u64>() >= sum(&blocks, "Duration"));
}
