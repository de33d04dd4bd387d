//! The pass against the software GPU's own view of the original kernels' machine code.

use std::collections::BTreeSet;

use omniprobe_tests::{Clang, Row};

use super::{Analysis, probed, program};

fn agrees_with_observation(clang: Clang, level: &str, targets: &[&str]) {
    let program = program("varied.hip").clang(clang).flags(&[level]).targets(&targets.join(",")).instrumented().build();
    for target in targets {
        let pass = Analysis::memory(&mut probed(target), &program);
        let observed = Analysis::memory(probed(target).env("OMNIPROBE_OBSERVE", "always"), &program);
        assert_eq!(pass.run.stdout, "varied: ok\n");
        assert_eq!(observed.run.stdout, "varied: ok\n");

        let kernels: BTreeSet<_> = observed.rows.iter().map(Row::kernel).collect();
        assert_eq!(kernels.len(), 42);
        let differences: Vec<_> = kernels
            .into_iter()
            .map(|kernel| (kernel, pass.totals(kernel), observed.totals(kernel)))
            .filter(|(_, pass, observed)| pass != observed)
            .collect();
        assert_eq!(differences, [], "{target} {level}: kernel, then lines and conflicts by the pass and as observed");

        // Four waves copy structs of 16 bytes through LDS. Older back ends cut each copy into dwords, which conflict.
        let conflicts = if clang == Clang::Newest { 0 } else { 4 * 48 };
        assert_eq!(pass.totals("stage_structs<4>")[1], conflicts);

        let is_merged = |row: &&Row| row.kernel() == "four_neighbours" && row.text("kind") == "read";
        let [merged] = Vec::from_iter(pass.rows.iter().filter(is_merged))[..] else { panic!("four reads are one") };
        assert_eq!((merged.number("bytes"), merged.text("isa_instruction")), (16, "global_load_dwordx4"));
        // The newest optimiser has merged them before the plugin runs.
        assert!(merged.number("ir_bytes") < 16 || clang == Clang::Newest);
        assert!(pass.rows.iter().all(|row| row.number("line") > 0));
        let unmatched = pass.rows.iter().filter(|row| row.text("isa_instruction").is_empty()).count();
        assert!(unmatched * 20 < pass.rows.len(), "{unmatched} of {} sites have no instruction", pass.rows.len());
    }
}

#[test]
fn at_o2() {
    agrees_with_observation(Clang::V19, "-O2", &["gfx90a", "gfx942"]);
}

#[test]
fn at_o3() {
    agrees_with_observation(Clang::V19, "-O3", &["gfx90a", "gfx942"]);
}

#[test]
fn with_clang_22() {
    agrees_with_observation(Clang::V22, "-O3", &["gfx942"]);
}

#[test]
fn with_the_newest_clang() {
    agrees_with_observation(Clang::Newest, "-O3", &["gfx942"]);
}
