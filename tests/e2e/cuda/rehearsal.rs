//! `advise --rehearse`, with nvcc's code on a mock card.

use omniprobe_tests::{Run, read_csv, scratch};

use super::capture::{Desk, KERNELS, built};
use super::nvcc;

/// Runs a case whose results must be right. Gives what was printed, and whether the kernel's time was measured.
fn advise(flags: &str, defines: &[&str], case: &str) -> (String, bool) {
    let desk = Desk(scratch());
    let (folder, defines) = (desk.0.path(), [&["-fatbin", "--no-compress"], defines].concat());
    nvcc(folder, KERNELS, &defines, "image");
    let mut command = desk.omniprobe(&format!("advise -v -l costs.csv {flags} --"));
    let run = command.arg(built().join("cuda_cases")).args(["image", case]).succeed();
    assert!(run.stdout.lines().any(|line| line == "right"), "{}", run.stdout);
    (run.stdout + &run.stderr, read_csv(&folder.join("costs.csv"))[0].text("timing") == "measured")
}

#[test]
fn a_kernel_that_works_in_place_and_is_launched_once_gets_a_measured_time() {
    let (said, is_measured) = advise("", &["-DUNMANAGED"], "sparse");
    assert!(!is_measured && said.contains("--rehearse"), "{said}");
    for (case, bytes) in [("sparse", 64 << 10), ("mapped", 6 << 20)] {
        let (said, is_measured) = advise("--rehearse", &["-DUNMANAGED"], case);
        assert!(is_measured && said.contains(&format!("sweep was rehearsed, and {bytes} bytes")), "{said}");
    }
}

#[test]
fn managed_variables_and_printf_forbid_a_rehearsal() {
    for (defines, why) in [(&[][..], "the host may be using"), (&["-DPRINTS"], "its module calls vprintf")] {
        let (said, is_measured) = advise("--rehearse", defines, "sparse");
        assert!(!is_measured && said.contains(&format!("sweep was not rehearsed, since {why}")), "{said}");
    }
}
