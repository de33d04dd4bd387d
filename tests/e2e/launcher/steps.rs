//! `--range` and `--from-profiler-start`, with the real ROCTX and NVTX.

use omniprobe_tests::{HipBuild, Rocm, Run, tool};

use super::{assert_contains, dispatch_ids, emulated, memory_table, program};

#[test]
fn ranges_and_the_profilers_start_choose_launches() {
    let nvtx = tool("nvtx").join("targets/x86_64-linux/include");
    let flags = ["-w", "-g", "-idirafter", nvtx.to_str().unwrap(), "-l:libroctx64.so.4"];
    let steps = HipBuild::new("tests/programs/launcher/steps.hip").rocm(Rocm::V7).flags(&flags).instrumented().build();
    let all = dispatch_ids(&memory_table("", &steps, ""));
    assert_eq!(all.len(), 8);
    for (flags, launches) in [
        ("--range step", &[1, 2, 4][..]),
        ("--range inner --range everywhere --range mine@last", &[2, 5, 6]),
        ("--range step -d 2", &[2]),
        ("--from-profiler-start", &[5, 6]),
    ] {
        let expected = Vec::from_iter(launches.iter().map(|&launch| all[launch]));
        assert_eq!(dispatch_ids(&memory_table(flags, &steps, "")), expected, "{flags}");
    }

    let run = emulated("-i -a MemoryAnalysis --range inner --range stop --").arg(&steps).succeed();
    assert_contains(&run.stdout, "steps.hip:16 `auto launch = [&] { fill<<<1, 64>>>(out); };`; in range step > inner");
    assert_contains(&run.stderr, "the range 'stop' was never entered");
}

#[test]
fn a_profiler_that_never_starts_is_said() {
    let run = emulated("-i -a MemoryAnalysis --from-profiler-start --").arg(program("shapes")).finish();
    assert_contains(&run.stderr, "no kernel ran while the program had a profiler started");
}
