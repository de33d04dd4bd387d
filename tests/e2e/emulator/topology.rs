//! The driver's files under `/sys`, as programs and AMD's own tools read them.

use std::path::Path;
use std::process::Command;

use omniprobe_tests::{Rocm, Run};

use super::{TARGETS, emulate, program};

fn on_two_gpus(target: &str, program: &Path) -> Command {
    let mut command = emulate(target, &[], program);
    command.env("OMNIPROBE_EMULATE_GPUS", "2");
    command
}

#[test]
fn every_way_of_reading_files_finds_them() {
    let build = program("topology").targets("gfx90a").flags(&["-std=c++17", "-D_FORTIFY_SOURCE=2"]);
    let stdout = on_two_gpus("gfx90a", &build.build()).succeed().stdout;
    assert!(stdout.starts_with("topology: ok"), "{stdout}");
}

#[test]
fn python_and_the_shell_find_them() {
    let script = "import glob, os
for node in sorted(glob.glob('/sys/class/kfd/kfd/topology/nodes/*/gpu_id')):
    print(os.path.realpath(node), open(node).read().strip())";
    let stdout = emulate("gfx942", &[], Path::new("python3")).args(["-c", script]).succeed().stdout;
    let nodes = "/sys/devices/virtual/kfd/kfd/topology/nodes";
    assert!(stdout.starts_with(&format!("{nodes}/0/gpu_id 0\n{nodes}/1/gpu_id 1000\n")), "{stdout}");

    let script = "ls /sys/class/drm && cat /sys/class/drm/card*/device/device && find /sys/module/amdgpu -type f";
    let stdout = emulate("gfx942", &[], Path::new("sh")).args(["-c", script]).succeed().stdout;
    assert!(stdout.starts_with("card0\nrenderD128\n0x74a1\n/sys/module/amdgpu/initstate\n"), "{stdout}");
}

#[test]
fn rocminfo_and_the_enumerator_name_the_gpu() {
    let programs = Rocm::V7.path().join("bin");
    for target in TARGETS {
        let stdout = on_two_gpus(target, &programs.join("rocminfo")).succeed().stdout;
        assert_eq!(stdout.matches(&format!("amdgcn-amd-amdhsa--{target}:sramecc+:xnack-")).count(), 2, "{stdout}");
        let stdout = on_two_gpus(target, &programs.join("rocm_agent_enumerator")).succeed().stdout;
        assert!(stdout.starts_with(&format!("{target}\n{target}\nkernel,")), "{stdout}");
    }
}

#[test]
fn the_smi_library_finds_the_cards_that_hip_does() {
    let build = program("smi").rocm(Rocm::V7).targets("gfx942").flags(&["-l:librocm_smi64.so.7"]);
    let stdout = on_two_gpus("gfx942", &build.build()).succeed().stdout;
    assert!(stdout.starts_with("smi: ok"), "{stdout}");
}

#[test]
fn rocblas_bench_runs_and_checks_a_product() {
    let rocm = Rocm::V7.path();
    let mut bench = emulate("gfx942", &[], &rocm.join("root/usr/libexec/rocm/librocblas5-bench/rocblas-bench"));
    bench.args("-f gemm -r f32_r -m 48 -n 40 -k 24 -i 1 -j 0 -v 1".split(' '));
    let stdout = bench.env("ROCBLAS_TENSILE_LIBPATH", rocm.join("lib/rocblas/5/library")).succeed().stdout;
    assert!(stdout.contains("Omniprobe software GPU gfx942:sramecc+:xnack-"), "{stdout}");

    let mut lines = stdout.lines().skip_while(|line| !line.contains("norm_error"));
    let (names, values) = (lines.next().expect(&stdout), lines.next().unwrap());
    let (_, error) = names.split(',').zip(values.split(',')).find(|(name, _)| name.contains("norm_error")).unwrap();
    assert!(error.trim().parse::<f64>().unwrap() < 1e-6, "{stdout}");
}
