//! How the preload gets into the runtime.

use std::fmt::Write;

use omniprobe_tests::{repository, sum, tool};

use super::*;

fn compile(source: &Path, output: &Path, flags: &[&str]) {
    let (rocm, mut clang) = (
        tool("rocm"),
        Command::new(Clang::V19.program(if source.extension().unwrap() == "c" { "clang" } else { "clang++" })),
    );
    clang.arg(source).arg("-o").arg(output).arg("-isystem").arg(rocm.join("include")).args(flags);
    clang.arg("-L").arg(rocm.join("lib")).arg(format!("-Wl,-rpath,{}", rocm.join("lib").display())).succeed();
}

fn plain_hsa(folder: &Path) -> PathBuf {
    let program = folder.join("plain_hsa");
    compile(&repository("tests/programs/launcher/plain_hsa.cpp"), &program, &["-lhsa-runtime64", "-ldl"]);
    program
}

#[test]
fn a_runtime_that_is_started_twice_is_followed_twice() {
    let folder = scratch();
    let (program, module) = (plain_hsa(folder.path()), module(1, 1).display().to_string());
    let (rows, run) = table(emulated("-i -v -a MemoryAnalysis"), &program, &module);
    assert_contains(&run.stderr, "attached to the HSA runtime through OnLoad");
    assert_eq!(dispatch_ids(&rows), Vec::from_iter(1..=200));
    assert_eq!(table(emulated(""), &program, &module).0.len(), 200);
}

#[test]
fn the_sdks_route_and_the_newer_way_to_make_queues_work() {
    let folder = scratch();
    let [runtime, sdk] = ["libhsa-runtime64.so.1", "librocprofiler-sdk.so.1"].map(|name| folder.path().join(name));
    std::os::unix::fs::symlink(tool("rocm").join("lib/libhsa-runtime64.so.1"), &runtime).unwrap();
    compile(&repository("tests/programs/launcher/newer_rocm.c"), &sdk, &["-shared", "-fPIC", "-ldl"]);

    let mut command = emulated("-i -v -a MemoryAnalysis");
    command.env("LD_PRELOAD", format!("{}:{}", runtime.display(), sdk.display())).env("HSA_TOOLS_LIB", &sdk);
    command.env("LD_LIBRARY_PATH", tool("rocm").join("lib"));
    let (rows, run) = table(command, &plain_hsa(folder.path()), &format!("{} described", module(1, 1).display()));
    assert_contains(&run.stderr, "attached to the HSA runtime through rocprofiler_configure");
    assert_eq!(sum(&rows, "executions"), 200);
}

#[test]
fn constants_and_table_slots_are_those_of_the_real_headers() {
    let mut checks = String::from(
        "#include <cstddef>\n#include <hsa/hsa.h>\n#define AMD_INTERNAL_BUILD\n#include <hsa_api_trace.h>\n#include <hsa/hsa_ven_amd_loader.h>
        static_assert(offsetof(HsaApiTable, core_) == 16 && offsetof(HsaApiTable, amd_ext_) == 24);
        static_assert(offsetof(hsa_ven_amd_loader_1_01_pfn_t, hsa_ven_amd_loader_loaded_code_object_get_info) == 32);
        using Packet = hsa_kernel_dispatch_packet_t;
        static_assert(offsetof(Packet, grid_size_x) == 12 && offsetof(Packet, private_segment_size) == 24);
        static_assert(offsetof(Packet, kernel_object) == 32 && offsetof(Packet, completion_signal) == 56);
        static_assert(offsetof(hsa_barrier_and_packet_t, dep_signal) == 8);\n",
    );
    let mut table = None;
    for line in std::fs::read_to_string(repository("preload/src/hsa/sys.rs")).unwrap().lines() {
        match line.split([' ', ':', ';']).filter(|word| !word.is_empty()).collect::<Vec<_>>()[..] {
            ["pub", "const", name, "Status", "=", value] => {
                writeln!(checks, "static_assert(HSA_STATUS_{name} == {value});")
            }
            ["pub", "const", name, _, "=", value] => writeln!(checks, "static_assert(HSA_{name} == {value});"),
            [start, "{"] if start.starts_with("table!") => {
                table = [("table!(core", "CoreApiTable"), ("table!(extension", "AmdExtTable")]
                    .into_iter()
                    .find(|it| it.0 == start);
                Ok(())
            }
            [index, name, ..] if index.parse::<u32>().is_ok() => table.map_or(Ok(()), |(_, table)| {
                writeln!(checks, "static_assert(offsetof({table}, {name}_fn) == 16 + 8 * {index});")
            }),
            _ => Ok(()),
        }
        .unwrap();
    }
    assert!(checks.lines().count() > 70, "{checks}");
    let folder = scratch();
    let source = folder.path().join("layouts.cpp");
    std::fs::write(&source, checks).unwrap();
    let (rocm, mut clang) = (tool("rocm"), Command::new(Clang::V19.program("clang++")));
    clang
        .arg("-fsyntax-only")
        .arg(source)
        .arg("-I")
        .arg(rocm.join("include"))
        .arg("-I")
        .arg(rocm.join("include/hsa"))
        .succeed();
}
