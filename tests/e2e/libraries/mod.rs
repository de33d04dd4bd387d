//! AMD's libraries judge the interpreter: each program compares a library's results with the CPU's.
//!
//! Every test run has rocBLAS's products. The sweep takes much longer and installs several gigabytes, so it runs only
//! when asked for: `scripts/test libraries:: -- --ignored --nocapture`.

mod sweep;

use std::path::PathBuf;

use omniprobe_tests::{HipBuild, Rocm, Run, observing, scratch};

#[derive(Clone, Copy, Debug)]
enum Mode {
    Plain,
    Analysed,
}

/// A program of `tests/programs/libraries`.
struct Checker {
    rocm: Rocm,
    program: PathBuf,
}

impl Checker {
    /// A program that only calls `library`, and has no kernels of its own.
    fn calling(rocm: Rocm, source: &str, library: &str) -> Self {
        let flags = ["-x", "c++", "-O1", "-D__HIP_PLATFORM_AMD__", "-Wl,--no-as-needed", &format!("-l{library}")];
        Self { rocm, program: Self::build(rocm, source).flags(&flags).build() }
    }

    fn build(rocm: Rocm, source: &str) -> HipBuild {
        HipBuild::new(&format!("tests/programs/libraries/{source}")).rocm(rocm)
    }

    /// Fails the test if a case is wrong, and gives the number of cases.
    fn run(&self, target: &str, mode: Mode, arguments: &[&str]) -> u32 {
        let (folder, libraries) = (scratch(), self.rocm.path().join("lib"));
        let mut command = observing();
        command.args(["--emulate", target, "-l"]).arg(folder.path().join("log.txt"));
        if let Mode::Analysed = mode {
            command.args(["-i", "-a", "MemoryAnalysis"]).env("OMNIPROBE_OBSERVE", "always");
        }
        // The libraries would look for their kernels under /usr, and keep those that they compile in the user's home.
        command.env("ROCBLAS_TENSILE_LIBPATH", libraries.join("rocblas/5/library"));
        command.env("HIPBLASLT_TENSILE_LIBPATH", libraries.join("hipblaslt/library"));
        command.env("HOME", folder.path());
        let finished = command.arg("--").arg(&self.program).args(arguments).succeed();

        if let Mode::Analysed = mode {
            let coverage = finished.stderr.split_once("coverage: instrumented ").expect(&finished.stderr).1;
            let [analysed, "of", all] = coverage.split(' ').take(3).collect::<Vec<_>>()[..] else {
                panic!("{coverage}")
            };
            assert!(analysed == all && all != "0", "{}", finished.stderr);
        }
        let verdict = finished.stdout.lines().last().unwrap_or_default();
        println!("{verdict} ({target}, {mode:?})");
        let cases = verdict.strip_suffix(" cases, 0 wrong").and_then(|start| start.rsplit(' ').next());
        cases.expect(verdict).parse().unwrap()
    }
}

/// One shape for each type and transposition. Each seed gives other shapes.
fn rocblas_products_are_right(target: &str, mode: Mode, seed: &str) {
    let checker = Checker::calling(Rocm::V7, "rocblas_products.cpp", "rocblas");
    assert_eq!(checker.run(target, mode, &["1", "0", seed]), 58);
}

#[test]
fn rocblas_products_on_gfx90a() {
    rocblas_products_are_right("gfx90a", Mode::Plain, "1");
}

#[test]
fn rocblas_products_on_gfx942() {
    rocblas_products_are_right("gfx942", Mode::Plain, "2");
}

#[test]
fn analysed_rocblas_products_on_gfx90a() {
    rocblas_products_are_right("gfx90a", Mode::Analysed, "3");
}

#[test]
fn analysed_rocblas_products_on_gfx942() {
    rocblas_products_are_right("gfx942", Mode::Analysed, "4");
}

#[test]
fn analysed_rocblas_products_on_gfx1100() {
    rocblas_products_are_right("gfx1100", Mode::Analysed, "5");
}

#[test]
fn rocblas_products_on_gfx1201() {
    rocblas_products_are_right("gfx1201", Mode::Plain, "6");
}
