//! The probes of gfx950 and of Radeon: counting, streaming and observation must agree, in waves of either size.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use omniprobe_tests::{Clang, HipBuild, Rocm, Row, read_csv, repository, scratch, sum};

use super::{Analysis, compile_probed, probed, program};

const FIGURES: [&str; 3] = ["lines_needed", "lines_used", "bank_conflicts"];
const RADEONS: [&str; 2] = ["gfx1100", "gfx1201"];

#[derive(Clone, Copy)]
enum Family {
    Cdna4,
    RadeonIn32,
    RadeonIn64,
}

impl Family {
    fn targets(self) -> &'static [&'static str] {
        if matches!(self, Self::Cdna4) { &["gfx950"] } else { &RADEONS }
    }

    /// HIP 6 knows neither gfx950 nor Radeon's waves of 64.
    fn build(self, build: HipBuild) -> PathBuf {
        let build = build.targets(&self.targets().join(",")).instrumented();
        match self {
            Self::Cdna4 => build.rocm(Rocm::V7),
            Self::RadeonIn32 => build,
            Self::RadeonIn64 => build.rocm(Rocm::V7).flags(&["-mwavefrontsize64"]),
        }
        .build()
    }
}

fn totals_by_dispatch(rows: &[Row]) -> Vec<(String, [u64; 3])> {
    let mut dispatches = BTreeMap::<_, Vec<_>>::new();
    rows.iter().for_each(|row| dispatches.entry(row.number("dispatch")).or_default().push(row));
    let totals = |rows: Vec<&Row>| (rows[0].kernel().into(), FIGURES.map(|figure| sum(rows.iter().copied(), figure)));
    dispatches.into_values().map(totals).collect()
}

/// Gives the counted analysis, once the streamed and the observed one have the same totals and the program is right.
#[track_caller]
fn agreeing(target: &str, program: &Path) -> Analysis {
    let counted = Analysis::memory(&mut probed(target), program);
    assert!(counted.run.stdout.ends_with(": ok\n") && !counted.run.stderr.contains("every access is streamed"));
    let streamed = Analysis::memory(probed(target).arg("--stream"), program);
    let observed = Analysis::memory(probed(target).env("OMNIPROBE_OBSERVE", "always"), program);
    for (way, other) in [("streamed", streamed), ("observed", observed)] {
        assert_eq!(other.run.stdout, counted.run.stdout);
        assert_eq!(totals_by_dispatch(&counted.rows), totals_by_dispatch(&other.rows), "{target}, {way}");
    }
    counted
}

/// `expected` names the tables of patterns.cu that were worked out for the targets, where there are any.
fn workloads_agree(family: Family, expected: &[&str]) {
    let patterns = family.build(HipBuild::new("assets/workloads/patterns.cu"));
    let varied = family.build(program("varied.hip"));
    for (index, target) in family.targets().iter().enumerate() {
        let totals = Vec::from_iter(totals_by_dispatch(&agreeing(target, &patterns).rows).into_iter().map(|it| it.1));
        assert_eq!(totals.len(), 14);
        if let Some(name) = expected.get(index) {
            let rows = read_csv(&repository(&format!("assets/workloads/patterns.expected-{name}.csv")));
            assert_eq!(totals, Vec::from_iter(rows.iter().map(|row| FIGURES.map(|it| row.number(it)))), "{target}");
        }
        let mut kernels = agreeing(target, &varied).lines(&["kernel"]);
        kernels.dedup();
        assert_eq!(kernels.len(), 42);
    }
}

#[test]
fn workloads_on_gfx950() {
    workloads_agree(Family::Cdna4, &[]);
}

#[test]
fn workloads_in_radeons_waves_of_32() {
    workloads_agree(Family::RadeonIn32, &RADEONS);
}

#[test]
fn workloads_in_radeons_waves_of_64() {
    // gfx1100 has the lines and the banks of gfx942.
    workloads_agree(Family::RadeonIn64, &["gfx942"]);
}

#[test]
fn random_accesses_are_counted_as_they_are_streamed() {
    let columns = [&["kernel", "line", "column", "space", "kind", "bytes", "executions"][..], &FIGURES].concat();
    for family in [Family::Cdna4, Family::RadeonIn32, Family::RadeonIn64] {
        let program = family.build(program("random.hip"));
        for target in family.targets() {
            let counted = Analysis::memory(&mut probed(target), &program);
            let streamed = Analysis::memory(probed(target).arg("--stream"), &program);
            assert_eq!(counted.lines(&columns), streamed.lines(&columns), "{target}");
            assert!(sum(&counted.rows, "bank_conflicts") > 10_000);
        }
    }
}

#[test]
fn all_of_gfx950s_lds_and_its_wide_and_transposing_accesses_are_probed() {
    let program = Family::Cdna4.build(HipBuild::new("tests/programs/emulator/cdna4_lds.hip"));
    let columns = ["kernel", "isa_instruction", "space", "bytes", "executions", "lines_used", "bank_conflicts"];
    let sites = agreeing("gfx950", &program).lines(&columns);
    for site in [
        "whole_lds ds_read_b32 lds 4 640 0 0",
        "into_lds<12, false> global_load_lds_dwordx3 global 12 1 16 0",
        "into_lds<16, false> global_load_lds_dwordx4 lds 16 1 0 0",
        "into_lds<16, true> buffer_load_dwordx4 global 16 1 11 0",
        // Each half of the wave spreads over 1024 bytes, and so goes round the 64 banks four times.
        "transposed<4> ds_read_b64_tr_b4 lds 8 1 0 6",
        "transposed<16> ds_read_b64_tr_b16 lds 8 1 0 6",
        // Each of 8 groups has two lanes on every bank that it uses.
        "transposed<6> ds_read_b96_tr_b6 lds 12 1 0 8",
    ] {
        assert!(sites.contains(&site.into()), "{site} is not in {sites:#?}");
    }
}

#[test]
fn one_module_has_both_sizes_of_wave_and_each_check_of_a_buffers_range() {
    let (folder, loader) = (scratch(), program("loader.hip").flags(&["-ldl"]).build());
    let module = compile_probed("radeon.ll", Clang::V22, "gfx1201", folder.path());
    let kernels = ["narrow", "wide", "within_record", "index", "not_empty", "bytes", "transposing"].map(OsStr::new);
    let arguments = [&[module.as_os_str()][..], &kernels].concat();
    let analysis = Analysis::of(&mut probed("gfx1201"), "MemoryAnalysis", &loader, &arguments);
    assert_eq!(analysis.run.stdout, "2016\n2016\n8\n40\n64\n5\n0\n");
    assert_eq!(
        analysis.lines(&["kernel", "kind", "executions", "lines_used"]),
        [
            "bytes read/write 1 5",
            "index read/write 2 40",
            "narrow write 2 2",
            "not_empty read/write 2 64",
            "transposing read 2 16",
            "transposing write 2 16",
            "wide write 1 1",
            "within_record read/write 1 8",
        ]
    );
}

#[test]
fn radeons_blocks_have_their_ticks_their_wave_and_their_place() {
    let program = Family::RadeonIn32.build(program("blocks.hip"));
    for target in RADEONS {
        let table = Analysis::of(&mut probed(target), "BasicBlockAnalysis", &program, &["10".as_ref()]);
        assert_eq!(table.run.stdout, "blocks: ok\n");
        assert!(table.rows.iter().any(|row| row.number("Count") == 8 * 10), "{:#?}", table.rows);
        assert!(table.rows.iter().all(|row| (1..100).contains(&row.number("max"))), "{:#?}", table.rows);

        let log = Analysis::of(&mut probed(target), "BasicBlockLogger", &program, &["1".as_ref()]);
        let mut waves = log.lines(&["block_idx_x", "cu_id", "wave_num"]);
        waves.dedup();
        assert_eq!(waves, ["0 0 0", "0 0 1", "0 0 2", "0 0 3", "1 1 0", "1 1 1", "1 1 2", "1 1 3"]);
    }
}
