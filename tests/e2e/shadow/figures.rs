//! Closed kernels of every origin get the right figures, and keep their results.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;

use omniprobe_tests::{Clang, Rocm, repository, sum, tool};

use super::*;

const FIGURES: [&str; 3] = ["lines_needed", "lines_used", "bank_conflicts"];

fn totals(rows: &[Row]) -> [u64; 3] {
    FIGURES.map(|figure| sum(rows, figure))
}

#[test]
fn patterns_give_the_expected_totals_with_and_without_a_large_bar() {
    let program = HipBuild::new("assets/workloads/patterns.cu").targets("gfx90a,gfx942").build();
    let expected = read_csv(&repository("assets/workloads/patterns.expected-gfx942.csv"));
    for (flags, bar) in [("", ""), ("--emulate gfx90a --rings 1 --ring-size 1K", ""), ("", "large-bar")] {
        let card = Card::new();
        let run = card.analysing(flags, &program).env("OMNIPROBE_EMULATE_CARD", bar).succeed();
        assert_eq!(run.stdout, "patterns: ok\n");
        let rows = card.rows();
        let dispatches = rows.chunk_by(|first, second| first.text("dispatch") == second.text("dispatch"));
        assert_eq!(Vec::from_iter(dispatches.map(totals)), Vec::from_iter(expected.chunks(1).map(totals)));
        assert!(rows.iter().all(|row| [row.text("probing"), row.text("coverage")] == ["shadow", "complete"]));
    }
}

#[test]
fn the_varied_kernels_agree_with_direct_observation() {
    let program = HipBuild::new("tests/programs/instrument/varied.hip").build();
    let [shadowed, observed] = ["shadow", "always"].map(|how| {
        let card = Card::new();
        let run = card.analysing("-d all", &program).env("OMNIPROBE_OBSERVE", how).succeed();
        assert_eq!(run.stdout, "varied: ok\n");
        assert!(!run.stderr.contains("not to be trusted"), "{}", run.stderr);
        let site = |row: &Row| {
            let place = ["file", "space", "kind", "executions"].map(|column| row.text(column).to_owned());
            (row.kernel().to_owned(), place, FIGURES.map(|figure| row.number(figure)))
        };
        BTreeSet::from_iter(card.rows().iter().map(site))
    });
    assert_eq!(BTreeSet::from_iter(shadowed.iter().map(|site| &site.0)).len(), 42);
    assert_eq!(Vec::from_iter(shadowed.symmetric_difference(&observed)), Vec::<&_>::new());
}

#[test]
fn a_kernel_with_a_clone_still_runs_that() {
    let card = Card::new();
    card.analysing("", &HipBuild::new("assets/workloads/patterns.cu").instrumented().build()).succeed();
    assert_eq!(BTreeSet::from_iter(card.rows().iter().map(|row| row.text("probing"))), ["clone"].into());
}

#[test]
fn a_hiprtc_kernel_has_its_source_lines() {
    let card = Card::new();
    let program = HipBuild::new("tests/programs/emulator/modules.hip").flags(&["-lhiprtc"]).build();
    has(&card.analysing("", &program).succeed().stdout, ": ok");
    let rows = card.rows();
    assert_eq!((rows[0].text("function"), rows[0].number("line"), totals(&rows)), ("pick", 2, [4, 66, 0]));
}

#[test]
fn a_flydsl_kernel_has_its_python_lines() {
    let (card, rocm) = (Card::new(), Rocm::chosen());
    let (home, libraries) = (card.0.path(), rocm.path().join("lib"));
    // FlyDSL looks for the files of AMD's own ROCm 7.
    std::fs::create_dir_all(home.join("llvm/bin")).unwrap();
    symlink(Clang::V22.program("ld.lld"), home.join("llvm/bin/ld.lld")).unwrap();
    symlink(Rocm::V6.path().join("lib/amdgcn"), home.join("amdgcn")).unwrap();
    let python = tool("flydsl").join("bin/python");
    let mut command = if rocm == Rocm::V6 {
        symlink(libraries.join("libamdhip64.so.6"), home.join("libamdhip64.so.7")).unwrap();
        let mut command = card.analysing("", &python);
        command.env("LD_LIBRARY_PATH", std::env::join_paths([home, &libraries]).unwrap());
        command
    } else {
        let mut command = card.analysing("", &libraries.join("ld-linux-x86-64.so.2"));
        command.arg("--library-path").arg(&libraries).arg(python);
        command
    };
    command.arg(repository("tests/programs/shadow/flydsl_gather.py")).arg("libamdhip64.so.7");
    command.env("HOME", home).env("ROCM_PATH", home).env("FLYDSL_GPU_ARCH", "gfx942");
    assert_eq!(command.succeed().stdout, "gather: ok\n");
    let rows = card.rows();
    assert!(rows[0].text("file").ends_with("flydsl_gather.py") && rows[0].text("probing") == "shadow", "{rows:?}");
    assert_eq!(totals(&rows), [32, 528, 0]);
}

#[test]
fn a_rocblas_product_shows_its_machine_code_and_labels_live_and_from_a_trace() {
    let flags = ["-x", "c++", "-O1", "-D__HIP_PLATFORM_AMD__", "-Wl,--no-as-needed", "-lrocblas"];
    let program = HipBuild::new("tests/programs/capture/rocblas_product.cpp").rocm(Rocm::V7).flags(&flags).build();
    let card = Card::new();
    let mut command = card.analysing("-v -l console --record run.trace", &program);
    let run = command.env("ROCBLAS_TENSILE_LIBPATH", Rocm::V7.path().join("lib/rocblas/5/library")).succeed();
    has(&run.stdout, "right\n");
    has(&run.stderr, &format!(" on {} bytes", 96 * 96 * 4));

    let quotes =
        |report: &str| Vec::from_iter(report.lines().filter(|line| line.starts_with("    ")).map(String::from));
    let live = quotes(&run.stdout);
    let is_labelled =
        |quote: &String| quote.split_once(": ").is_some_and(|it| it.0.contains("+0x") && it.1.contains(", v"));
    assert!(live.iter().any(is_labelled), "{}", run.stdout);
    assert_eq!(quotes(&card.omniprobe("analyze run.trace -a MemoryAnalysis").succeed().stdout), live);

    card.omniprobe("analyze run.trace -a MemoryAnalysis BasicBlockAnalysis -l page.html").succeed();
    let page = std::fs::read_to_string(card.0.path().join("page.html")).unwrap();
    ["Machine code", "LoopBeginL", "    v_mfma_f32_", "    s_cbranch_scc"].iter().for_each(|part| has(&page, part));
}

#[test]
fn advise_sees_a_closed_kernel_s_spills() {
    let mut command = Card::new().omniprobe("advise --emulate gfx942 --shadow-budget 200 --");
    let run = command.current_dir("/").arg(HipBuild::new("assets/workloads/blind.hip").build()).succeed();
    ["atomics take turns", "bytes in scratch memory", "shadow runs:"].iter().for_each(|part| has(&run.stdout, part));
}
