//! What the preload does only on a card, with the software GPU playing one.

use omniprobe_arch::Architecture;

use super::figures::totals_by_kernel;
use super::*;

fn on_card(bar: &str, flags: &str) -> Command {
    let mut command = emulated(flags);
    command.env("OMNIPROBE_EMULATE_CARD", bar);
    command
}

#[test]
fn copies_of_the_counters_are_summed_with_and_without_a_large_bar() {
    let expected = totals_by_kernel(&read_csv(&repository("assets/workloads/patterns.expected-gfx942.csv")));
    for (bar, flags) in [("large-bar", ""), ("small-bar", "--emulate gfx90a"), ("large-bar", "--stream")] {
        let (rows, run) = table(on_card(bar, &format!("-i -a MemoryAnalysis {flags}")), &patterns(), "");
        assert_eq!(totals_by_kernel(&rows), expected, "{bar} {flags}");
        assert!(!run.stderr.contains("every access is streamed"), "{}", run.stderr);
    }
}

#[test]
fn a_cooperative_launch_runs_unchanged_and_says_so() {
    let run = on_card("large-bar", "-i -a MemoryAnalysis --").arg(program("launches")).arg("cooperative").succeed();
    assert_contains(&run.stdout, "launches: ok\n");
    assert_contains(&run.stderr, "it was launched cooperatively");
}

#[test]
fn the_host_reads_device_memory_a_few_times_for_each_dispatch() {
    let folder = scratch();
    let counter = compile("count_reads.cpp", folder.path(), "libcount.so", &["-shared", "-fPIC", "-ldl"]);
    let reads = |launches: u32| -> u32 {
        let mut command = on_card("large-bar", "-i -a MemoryAnalysis");
        // As on MI300, HIP then keeps arguments in device memory.
        command.env("LD_PRELOAD", &counter).env("HIP_FORCE_DEV_KERNARG", "1");
        let (rows, run) = table(command, &program("launches"), &format!("odd-shape {launches}"));
        assert_eq!(rows.len(), launches as usize);
        let (_, count) = run.stderr.split_once("reads of device memory: ").expect("the counter reports");
        count.lines().next().unwrap().parse().unwrap()
    };
    let each = (reads(12) - reads(2)) / 10;
    // None at all would mean that the counter is blind: the arguments must be read.
    assert!((1..=36).contains(&each), "{each} reads for each dispatch");
}

#[test]
fn the_stored_finish_kernel_is_its_source_compiled_for_each_gpu_with_counting_probes() {
    const CODE_OBJECT_BYTES: usize = 8192;
    let (source, stored) = ["cl", "bin"].map(|end| repository(&format!("preload/src/hsa/finish/finish.{end}"))).into();
    let (folder, mut compiled) = (scratch(), Vec::new());
    let mut listing = Command::new(Clang::V22.program("clang"));
    let listing = listing.args(["--target=amdgcn-amd-amdhsa", "-nogpulib", "--print-supported-cpus"]).succeed().stderr;
    let counts = |name: &&str| Architecture::find(name).is_some_and(|gpu| gpu.has_probes && gpu.memory.is_some());
    for gpu in listing.split_whitespace().filter(|name| !name.ends_with("-generic")).filter(counts) {
        let (file, mut clang) = (folder.path().join(gpu), Command::new(Clang::V22.program("clang")));
        clang.args("-x cl --no-default-config --target=amdgcn-amd-amdhsa -mcode-object-version=5".split(' '));
        clang.args(["-nogpulib", "-O2", &format!("-mcpu={gpu}")]);
        clang.arg(&source).arg("-o").arg(&file).succeed();
        Command::new(Clang::V22.program("llvm-objcopy")).arg("--remove-section=.comment").arg(&file).succeed();
        let mut bytes = std::fs::read(file).unwrap();
        assert!(bytes.len() <= CODE_OBJECT_BYTES);
        bytes.resize(CODE_OBJECT_BYTES, 0);
        compiled.extend(bytes);
    }
    if std::env::var_os("OMNIPROBE_RENEW").is_some() {
        std::fs::write(&stored, &compiled).unwrap();
    }
    assert!(compiled == std::fs::read(&stored).unwrap(), "run this test with OMNIPROBE_RENEW=1 to renew finish.bin");
}
