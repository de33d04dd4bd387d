//! How the preload gets into the runtime.

use std::fmt::Write;

use omniprobe_tests::sum;

use super::*;

/// The program takes its runtime from `folder`, if there is one there.
fn plain_hsa(folder: &Path) -> PathBuf {
    let search = format!("-Wl,-rpath,{}", folder.display());
    compile("plain_hsa.cpp", folder, "plain_hsa", &[&search, "-lhsa-runtime64", "-ldl"])
}

/// A folder with a ROCm that has rocprofiler-sdk. Gives the runtime's path and the SDK's.
fn rocm_with_sdk(folder: &Path) -> (PathBuf, PathBuf) {
    let runtime = folder.join("libhsa-runtime64.so.1");
    std::os::unix::fs::symlink(Rocm::chosen().path().join("lib/libhsa-runtime64.so.1"), &runtime).unwrap();
    (runtime, compile("newer_rocm.c", folder, "librocprofiler-sdk.so.1", &["-shared", "-fPIC", "-ldl"]))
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
fn a_loaded_sdks_route_and_the_newer_way_to_make_queues_work() {
    let folder = scratch();
    let (_, sdk) = rocm_with_sdk(folder.path());
    let mut command = emulated("-i -v -a MemoryAnalysis");
    command.env("LD_PRELOAD", &sdk).env("HSA_TOOLS_LIB", &sdk);
    let (rows, run) = table(command, &plain_hsa(folder.path()), &format!("{} described", module(1, 1).display()));
    assert_contains(&run.stderr, "attached to the HSA runtime through rocprofiler_configure");
    assert_eq!(sum(&rows, "executions"), 200);
}

/// ROCr loads the SDK if it sees `rocprofiler_configure`, and the SDK aborts where it finds no driver.
#[test]
fn an_installed_sdk_is_asked_only_by_a_runtime_that_has_no_on_load() {
    let folder = scratch();
    let (runtime, _) = rocm_with_sdk(folder.path());
    let program = plain_hsa(folder.path());
    let asks_for_sdk = || emulated("-l /dev/null --").arg(&program).arg("--asks-for-sdk").succeed().stdout;
    assert_eq!(asks_for_sdk(), "no\n");

    let (mut bytes, name) = (std::fs::read(&runtime).unwrap(), b"HSA_AMD_TOOL_PRIORITY");
    while let Some(at) = bytes.windows(name.len()).position(|window| window == name) {
        bytes[at] = b'_';
    }
    std::fs::remove_file(&runtime).unwrap();
    std::fs::write(&runtime, bytes).unwrap();
    assert_eq!(asks_for_sdk(), "yes\n");
}

#[test]
fn a_profiler_in_the_same_process_sees_every_kernel_whichever_of_us_comes_first() {
    for priority in ["5", "50"] {
        let (folder, define) = (scratch(), format!("-DPRIORITY={priority}"));
        let profiler = compile("profiler.cpp", folder.path(), "libprofiler.so", &["-shared", "-fPIC", &define]);
        for flags in ["", "-i -a MemoryAnalysis"] {
            let mut command = emulated(flags);
            command.env("LD_PRELOAD", &profiler);
            let (rows, run) = table(command, &program("launches"), "odd-shape 20");
            assert_contains(&run.stderr, "profiler: 20 launches");
            let ours = rows.iter().filter(|row| row.kernel() == "number_workgroups");
            assert_eq!(ours.count(), 20, "{priority} {flags}");
        }
    }
}

#[test]
fn constants_and_table_slots_are_those_of_the_real_headers() {
    let mut checks = String::from(
        "#include <cstddef>\n#include <hsa/hsa.h>\n#define AMD_INTERNAL_BUILD\n#include <hsa_api_trace.h>\n#include <hsa/hsa_ven_amd_loader.h>
        #include <hsa/amd_hsa_queue.h>
        #include <hsa/amd_hsa_signal.h>
        #define HSA_WHOLE_QUEUE_BYTES sizeof(amd_queue_t)
        static_assert(offsetof(amd_signal_t, event_mailbox_ptr) == 16);
        static_assert(offsetof(HsaApiTable, core_) == 16 && offsetof(HsaApiTable, amd_ext_) == 24);
        static_assert(offsetof(hsa_ven_amd_loader_1_01_pfn_t, hsa_ven_amd_loader_loaded_code_object_get_info) == 32);
        using Packet = hsa_kernel_dispatch_packet_t;
        static_assert(offsetof(Packet, grid_size_x) == 12 && offsetof(Packet, private_segment_size) == 24);
        static_assert(offsetof(Packet, kernel_object) == 32 && offsetof(Packet, completion_signal) == 56);
        static_assert(offsetof(hsa_queue_t, base_address) == 8 && offsetof(hsa_queue_t, doorbell_signal) == 16);
        static_assert(offsetof(hsa_queue_t, size) == 24 && offsetof(amd_aql_intercept_marker_t, user_data) == 16);
        static_assert(AMD_AQL_FORMAT_INTERCEPT_MARKER == 0xfe);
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
    let (rocm, mut clang) = (Rocm::chosen().path(), Command::new(Clang::V19.program("clang++")));
    clang
        .arg("-fsyntax-only")
        .arg(source)
        .arg("-I")
        .arg(rocm.join("include"))
        .arg("-I")
        .arg(rocm.join("include/hsa"))
        .succeed();
}
