//! Findings on the software GPU: their order, their advice, and the buffers that they name.

use std::path::Path;

use omniprobe_tests::{HipBuild, Run, omniprobe};

const TILES: &str = "tests/programs/findings/tiles.hip";

fn report(program: &Path, flags: &[&str]) -> String {
    omniprobe().args(["--emulate", "gfx942", "-i"]).args(flags).arg("--").arg(program).succeed().stdout
}

/// The lines of a section that start with `prefix`, without it.
fn lines_of<'a>(report: &'a str, heading: &str, prefix: &str) -> Vec<&'a str> {
    let section = report.split_once(heading).unwrap().1.split("=== End").next().unwrap();
    section.lines().filter_map(|line| line.strip_prefix(prefix)).collect()
}

#[test]
fn the_worst_sites_head_their_lists() {
    let program = HipBuild::new("assets/workloads/patterns.cu").instrumented().build();
    for flags in [&["-a", "MemoryAnalysis"][..], &["-a", "MemoryAnalysis", "--stream"]] {
        let text = report(&program, flags);
        let kernels = lines_of(&text, "=== L2 cache line", "\tin ");
        assert!(kernels[0].starts_with("copy_strided(") && kernels[1].starts_with("gather("), "{text}");
        assert!(kernels[0].contains("; buffer ") && kernels[0].contains("argument 0"), "{text}");
        let patterns = lines_of(&text, "=== L2 cache line", "\tlanes ");
        assert!(patterns[0].starts_with("are 128 bytes apart: 32.0 times"), "{text}");
        assert!(patterns[1].starts_with("are scattered"), "{text}");
        assert!(patterns.iter().any(|it| it.starts_with("start 4 bytes past a line")), "{text}");
        assert!(lines_of(&text, "=== Bank conflicts", "\tin ")[0].starts_with("void transpose_tiled<0>("), "{text}");
        let fix = lines_of(&text, "=== Bank conflicts", "\tfix: ")[0];
        assert!(
            fix.starts_with("pad each row of `tile` from 32 to 33 elements") && fix.contains("become 0,"),
            "{text}"
        );
        assert!(text.contains("out[y * DIM + x] = tile[threadIdx.x][threadIdx.y];\n"));
        assert!(text.contains("coverage: instrumented 14 of 14 dispatches"), "{text}");
    }
}

#[test]
fn the_proposed_padding_leaves_no_conflict_for_4_8_and_16_bytes() {
    let text = report(&HipBuild::new(TILES).instrumented().build(), &["-a", "MemoryAnalysis"]);
    let kernels = lines_of(&text, "=== Bank conflicts", "\tin ");
    let fixes = lines_of(&text, "=== Bank conflicts", "\tfix: pad each row of `tile` from 32 to ");
    assert_eq!((kernels.len(), fixes.len()), (3, 3), "{text}");
    let padding = |element: &str| {
        let index = kernels.iter().position(|kernel| kernel.contains(element)).unwrap();
        (fixes[index].split(' ').next().unwrap().parse::<u32>().unwrap() - 32).to_string()
    };
    let paddings = ["transpose<float,", "transpose<double,", "transpose<HIP_vector_type"].map(padding).join(",");

    let mended = HipBuild::new(TILES).flags(&[&format!("-DPADDINGS={paddings}")]).instrumented().build();
    let text = report(&mended, &["-a", "MemoryAnalysis"]);
    assert!(text.contains("tiles: ok") && text.contains("No bank conflicts found"), "{text}");
}

#[test]
fn untouched_bytes_and_an_overrun_are_reported() {
    let text = report(&HipBuild::new(TILES).instrumented().build(), &["-a", "Heatmap", "-k", "overrun"]);
    assert!(text.contains(", 8192 bytes: 1024 reads, 0 writes, 4096 bytes never touched (50%)"), "{text}");
    assert!(text.contains(", 4000 bytes: 0 reads, 1000 writes, every byte touched"), "{text}");
    let stray = text.lines().find(|line| line.starts_with("\t24 accesses outside every allocation")).expect(&text);
    assert!(stray.contains("tiles.hip:25:") && stray.contains("at offset 4000 of") && stray.contains("argument 1"));
}
