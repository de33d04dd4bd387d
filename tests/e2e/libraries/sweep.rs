//! More shapes, more of each library's kernels, and more libraries. All but one run with and without analysis.

use omniprobe_tests::Rocm;

use super::{Checker, Mode};

const ROCM: Rocm = Rocm::V7WithLibraries;
const TARGETS: [&str; 4] = ["gfx90a", "gfx942", "gfx1100", "gfx1201"];
/// A product checker's first two arguments: one shape of each kind, with this many of the library's kernels.
const SHAPES_AND_SOLUTIONS: [&str; 2] = ["1", "6"];
const SEEDS: [&str; 2] = ["11", "12"];

fn has_right_results(checker: &Checker, targets: &[&str], arguments: &[&str], fewest_cases: u32) {
    for target in targets {
        for mode in [Mode::Plain, Mode::Analysed] {
            assert!(checker.run(target, mode, arguments) >= fewest_cases);
        }
    }
}

fn has_right_products(checker: &Checker, targets: &[&str]) {
    for seed in SEEDS {
        has_right_results(checker, targets, &[&SHAPES_AND_SOLUTIONS[..], &[seed]].concat(), 150);
    }
}

/// For a library of templates, whose kernels are compiled into the program.
fn with_kernels(source: &str) -> Checker {
    Checker { rocm: ROCM, program: Checker::build(ROCM, source).targets(&TARGETS.join(",")).build() }
}

#[test]
#[ignore = "part of the sweep"]
fn rocblas_products() {
    has_right_products(&Checker::calling(ROCM, "rocblas_products.cpp", "rocblas"), &TARGETS);
}

#[test]
#[ignore = "part of the sweep"]
fn rocblas_routines() {
    has_right_results(&Checker::calling(ROCM, "rocblas_routines.cpp", "rocblas"), &TARGETS, &[], 136);
}

#[test]
#[ignore = "part of the sweep"]
fn hipblaslt() {
    // Debian's hipBLASLt has no kernels for gfx942.
    has_right_products(&Checker::calling(ROCM, "hipblaslt.cpp", "hipblaslt"), &["gfx90a", "gfx1100", "gfx1201"]);
}

#[test]
#[ignore = "part of the sweep"]
fn rocsparse() {
    has_right_results(&Checker::calling(ROCM, "rocsparse.cpp", "rocsparse"), &TARGETS, &[], 64);
}

#[test]
#[ignore = "part of the sweep"]
fn rocfft() {
    has_right_results(&Checker::calling(ROCM, "rocfft.cpp", "rocfft"), &TARGETS, &[], 6);
}

#[test]
#[ignore = "part of the sweep"]
fn miopen() {
    has_right_results(&Checker::calling(ROCM, "miopen.cpp", "MIOpen"), &TARGETS, &[], 7);
}

#[test]
#[ignore = "part of the sweep"]
fn rocprim() {
    // It is not analysed, because MemoryAnalysis takes minutes to look for a padding that would help the sort.
    let checker = with_kernels("rocprim.hip");
    for target in TARGETS {
        assert_eq!(checker.run(target, Mode::Plain, &[]), 20);
    }
}

#[test]
#[ignore = "part of the sweep"]
fn composable_kernel() {
    has_right_results(&with_kernels("composable_kernel.hip"), &TARGETS, &[], 12);
}
