//! The real preload and daemon, between a program and a mock driver.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use omniprobe_tests::{Finished, Run, omniprobe, read_csv, repository, scratch, tool};

use super::nvcc;

const KERNELS: &str = "tests/programs/cuda/kernels.cu";
const CLONE: &str = "launched clone, step 3";
pub(super) const ORIGINAL: &str = "launched original, step 3";

pub(super) fn cc(folder: &Path, source: &str, flags: &[&str]) {
    let include = tool("cuda").join("targets/x86_64-linux/include");
    let source = repository("tests/programs/cuda").join(source);
    Command::new("cc").arg("-I").arg(include).arg(source).args(flags).current_dir(folder).succeed();
}

/// The folder with the mock driver, the programs and their kernels.
pub(super) fn built() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("cuda");
        std::fs::create_dir_all(&folder).unwrap();
        cc(
            &folder,
            "mock_driver.c",
            &["-shared", "-fPIC", "-Wl,-Bsymbolic,-soname,libcuda.so.1", "-o", "libcuda.so.1"],
        );
        cc(&folder, "mock_sanitizer.c", &["-shared", "-fPIC", "libcuda.so.1", "-o", "libsanitizer-public.so"]);
        cc(&folder, "driver_api.c", &["libcuda.so.1", "-pthread", "-o", "driver_api"]);
        nvcc(&folder, KERNELS, &["-ptx", "-lineinfo"], "kernels.ptx");
        nvcc(&folder, KERNELS, &["-fatbin", "-lineinfo"], "kernels.fatbin");
        nvcc(&folder, KERNELS, &["-cubin", "-lineinfo"], "kernels.cubin");
        nvcc(&folder, KERNELS, &["-cubin"], "bare.cubin");
        folder
    })
}

pub(super) fn on_mock(flags: &[&str], program: &[&str]) -> Command {
    let mut command = omniprobe();
    command.args(flags).args(["--", "./driver_api"]).args(program).current_dir(built());
    command.env("LD_LIBRARY_PATH", built()).env("MOCK_PTXAS", tool("cuda").join("bin/ptxas"));
    // This machine may have the real library, which would not get along with the mock.
    command.env("OMNIPROBE_SANITIZER", "/absent");
    command
}

fn analysis(program: &[&str]) -> Command {
    on_mock(&["-i", "-a", "MemoryAnalysis"], program)
}

fn count(run: &Finished, line: &str) -> usize {
    run.stdout.lines().filter(|printed| *printed == line).count()
}

pub(super) fn says(run: &Finished, words: &str) -> bool {
    run.stdout.contains(words) || run.stderr.contains(words)
}

#[test]
fn every_way_of_launching_runs_the_clone_and_is_reported() {
    let folder = scratch();
    let table = folder.path().join("table.csv");
    let ways = read_csv(&repository("tests/programs/cuda/driver_api.csv"));
    assert!(!ways.is_empty());
    for row in &ways {
        let (way, launches): (&str, usize) = (row.text("way"), row.text("launches").parse().unwrap());
        let flags = ["-i", "-a", "MemoryAnalysis", "-l", table.to_str().unwrap()];
        let run = on_mock(&flags, &["kernels.ptx", way]).succeed();
        assert_eq!((count(&run, CLONE), count(&run, ORIGINAL)), (launches, 0), "{way}: {run:?}");
        let rows = read_csv(&table);
        let stores: Vec<_> = rows.iter().filter(|row| row.text("kind") == "write").collect();
        assert_eq!(stores.len(), launches, "{way}");
        // The mock runs no probe. It writes fixed counters, so this tests only their way to the table.
        for row in stores {
            let figures = ["kernel", "line", "executions", "lines_needed", "lines_used"].map(|column| row.text(column));
            assert_eq!(figures, ["fill", "4", "1", "4", "8"], "{way}");
        }
    }
}

#[test]
fn fatbins_and_cubins_give_their_ptx() {
    for image in ["kernels.fatbin", "kernels.cubin"] {
        let run = analysis(&[image, "name"]).succeed();
        assert!(count(&run, CLONE) == 1 && says(&run, "kernels.cu:4"), "{image}: {run:?}");
    }
}

#[test]
fn a_cubin_that_is_loaded_from_a_file_gets_the_notes_beside_it() {
    let folder = scratch();
    let cubin = folder.path().join("fill.cubin");
    std::fs::copy(built().join("bare.cubin"), &cubin).unwrap();
    let ptx = std::fs::read_to_string(built().join("kernels.ptx")).unwrap();
    let notes = serde_json::json!({"ptx": ptx, "variant": "XBLOCK=32"});
    std::fs::write(folder.path().join("fill.cubin.omniprobe-notes"), notes.to_string()).unwrap();
    let run = analysis(&[cubin.to_str().unwrap(), "file"]).env("XDG_CACHE_HOME", folder.path()).succeed();
    assert!(count(&run, CLONE) == 1 && says(&run, "kernels.cu:4") && says(&run, "variant XBLOCK=32"), "{run:?}");

    // A Triton kernel's clone gets more registers than the original's 32.
    let compiled = Command::new("find").arg(folder.path()).args(["-name", "*-sm_90-r48-*"]).succeed();
    assert_eq!(compiled.stdout.lines().count(), 2, "{}", compiled.stdout);
}

#[test]
fn a_kernel_without_ptx_runs_unchanged_and_is_named() {
    let run = analysis(&["bare.cubin", "name"]).finish();
    assert!(count(&run, ORIGINAL) == 1 && says(&run, "fill") && says(&run, "build it with -lineinfo"), "{run:?}");
}

#[test]
fn a_clone_that_does_not_compile_leaves_the_original() {
    let cache = scratch();
    let run = analysis(&["kernels.ptx", "name"])
        .env("XDG_CACHE_HOME", cache.path())
        .env("MOCK_PTXAS", "cat >/dev/null; false")
        .finish();
    assert!(count(&run, ORIGINAL) == 1 && says(&run, "does not compile: ptxas refused it"), "{run:?}");
}

#[test]
fn a_second_run_compiles_nothing_unless_the_cache_is_damaged() {
    let cache = scratch();
    let compilations =
        || count(&analysis(&["kernels.ptx", "name"]).env("XDG_CACHE_HOME", cache.path()).succeed(), "compiled");
    assert_eq!([compilations(), compilations()], [3, 0]);
    Command::new("find")
        .arg(cache.path())
        .args(["-name", "*sm_90*", "-exec", "truncate", "-s", "-1", "{}", "+"])
        .succeed();
    assert_eq!(compilations(), 3);
}

#[test]
fn no_clone_is_loaded_while_a_kernel_may_be_waiting_for_it() {
    let run = analysis(&["kernels.ptx", "name", "proc-address"]).env("MOCK_WAITING", "1").finish();
    assert_eq!((count(&run, CLONE), count(&run, ORIGINAL)), (1, 1), "{run:?}");
    assert!(says(&run, "driver_api: ok") && says(&run, "while other kernels run"), "{run:?}");
}

#[test]
fn repeated_launches_are_timed_in_a_sample_and_still_waited_for() {
    let flags = ["-i", "-a", "MemoryAnalysis", "-d", "once"];
    let run = on_mock(&flags, &["kernels.ptx", "often", "name"]).env("MOCK_STUCK", "2000").finish();
    assert_eq!((count(&run, CLONE), count(&run, ORIGINAL)), (1, 2000), "{}", run.stderr);
    assert!((256..400).contains(&count(&run, "timed")), "{}", count(&run, "timed"));
    assert!(says(&run, "timed in a sample") && says(&run, "while other kernels run"), "{}", run.stderr);

    let folder = scratch();
    for (flag, name) in [("--record", "run.trace"), ("--variants", "variants.json")] {
        let path = folder.path().join(name);
        let flags = [&flags[..], &[flag, path.to_str().unwrap()]].concat();
        let run = on_mock(&flags, &["kernels.ptx", "often"]).env("MOCK_STUCK", "-1").succeed();
        assert!(count(&run, "timed") >= 1999 && !says(&run, "timed in a sample"), "{flag}: {}", run.stderr);
    }
}

#[test]
fn a_counted_launch_is_waited_for_though_its_stream_was_idle_before() {
    let mut command = on_mock(&["-i", "-a", "MemoryAnalysis", "-d", "once"], &["kernels.ptx", "break", "name"]);
    let run = command.env("MOCK_STUCK", "2001").finish();
    assert!(count(&run, CLONE) == 2 && says(&run, "while other kernels run"), "{}", run.stderr);
}

#[test]
fn a_loop_is_probed_in_its_first_step_timed_in_three_and_then_only_sampled() {
    let mut command = on_mock(&["-i", "-a", "MemoryAnalysis", "-d", "once"], &["kernels.ptx", "steps"]);
    let run = command.env("MOCK_STUCK", "-1").succeed();
    let timed_in = |step: &str| step.lines().filter(|line| *line == "timed").count();
    let timed: Vec<_> = run.stdout.split("next step\n").skip(2).map(timed_in).collect();
    assert!(timed[..3].iter().all(|&count| count >= 300), "{timed:?}");
    assert_eq!(timed[3..], [0, 16], "one burst");
    let last_steps = run.stdout.split("driver_api: ok").next().unwrap().splitn(6, "next step\n").last().unwrap();
    assert!(!last_steps.contains("in the program's thread"), "the sample is not left to the watcher");
    assert!(says(&run, "instrumented 300 of 1800 dispatches"), "{}", run.stderr);
}

/// What the report gives as the milliseconds of the layers, which really take 20.
fn time_of_layers(call_microseconds: &str, blocks: &str) -> f64 {
    let mut command = on_mock(&["-i", "-a", "MemoryAnalysis", "-d", "once"], &["kernels.ptx", "layers"]);
    let run = command.env("MOCK_CALL_US", call_microseconds).env("CUDA_LAUNCH_BLOCKING", blocks).succeed();
    let table = &run.stdout[run.stdout.find("Kernels by GPU time").unwrap()..];
    let row = table.lines().find(|row| row.contains(" fill")).unwrap();
    row.split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[test]
fn the_sample_has_each_of_the_layers_that_share_a_shape() {
    let milliseconds = time_of_layers("0", "1");
    assert!((17.0..23.0).contains(&milliseconds), "{milliseconds}");
}

#[test]
fn a_kernels_time_leaves_out_the_call_that_the_gpu_waited_for_unless_launches_block() {
    let [without_calls, with_calls] = ["0", "1"].map(|blocks| time_of_layers("2000", blocks));
    assert!((10.0..23.0).contains(&without_calls) && with_calls > 160.0, "{without_calls} {with_calls}");
}

#[test]
fn launches_that_are_only_counted_are_all_reported_though_the_program_leaves_at_once() {
    let folder = scratch();
    let table = folder.path().join("table.csv");
    for way in ["often", "legacy", "often-in-graph"] {
        let run = on_mock(&["-i", "-a", "MemoryAnalysis", "-d", "once"], &["kernels.ptx", way, "leave"]).succeed();
        let claims = ["instrumented 1 of 2000 dispatches", "left out 1999 dispatches", "timed in a sample"];
        assert!(claims.iter().all(|claim| says(&run, claim)), "{way}: {}", run.stderr);
        on_mock(&["advise", "-l", table.to_str().unwrap()], &["kernels.ptx", way, "leave"]).succeed();
        assert_eq!(read_csv(&table)[0].text("launches"), "2000", "{way}");
    }
}

#[test]
fn the_counted_launches_of_a_kernel_that_can_have_no_probes_keep_their_reason() {
    for way in ["often", "legacy", "often-in-graph"] {
        let run = analysis(&["bare.cubin", way, "leave"]).finish();
        let claims = ["none of 2000 dispatches", "not instrumented, 2000 dispatches of fill", "it has no PTX"];
        assert!(claims.iter().all(|claim| says(&run, claim)) && !says(&run, "left out"), "{way}: {}", run.stderr);

        let run = on_mock(&["-i", "-a", "MemoryAnalysis", "-d", "1:1501"], &["bare.cubin", way]).finish();
        let claims = ["not instrumented, 1500 dispatches of fill", "left out 500 dispatches"];
        assert!(claims.iter().all(|claim| says(&run, claim)), "{way}: {}", run.stderr);
    }
}

#[test]
fn every_launch_of_a_loop_is_probed_and_reported() {
    let run = on_mock(&["-i", "-a", "MemoryAnalysis", "--threads", "4"], &["kernels.ptx", "legacy", "leave"]).succeed();
    assert!(says(&run, "instrumented 2000 of 2000 dispatches") && says(&run, "executed 2000 times"), "{}", run.stderr);
}

#[test]
fn no_launch_of_an_autotuners_trial_counts_as_the_programs() {
    let run = on_mock(&["-i", "-a", "MemoryAnalysis", "-d", "once"], &["kernels.ptx", "trial", "often"]).succeed();
    let report = &run.stdout[run.stdout.find("coverage:").unwrap()..];
    assert!(report.contains("an autotuner timed 2000 dispatches") && report.contains("take 100% of"), "{report}");
}

#[test]
fn a_handle_that_comes_to_mean_another_function_is_probed_anew() {
    for way in ["reload", "move", "hand-over"] {
        let run = on_mock(&["-i", "-a", "MemoryAnalysis", "-d", "once"], &["kernels.ptx", way]).succeed();
        assert!(count(&run, CLONE) == 2 && says(&run, "instrumented 2 of 2001 dispatches"), "{way}: {}", run.stderr);
    }
}

#[test]
fn each_launch_of_a_graph_is_counted_and_has_its_own_caller() {
    let folder = scratch();
    let path = folder.path().join("table.json");
    let flags = ["-i", "-a", "MemoryAnalysis", "-l", path.to_str().unwrap()];
    let run = on_mock(&flags, &["kernels.ptx", "two-places"]).succeed();
    assert!(says(&run, "instrumented 8 of 8 dispatches"), "{run:?}");
    let table = std::fs::read_to_string(path).unwrap();
    let dispatches = table.lines().filter(|line| line.contains("dispatch_id"));
    assert_eq!(Vec::from_iter(dispatches.map(|line| line.contains("replay"))), [[false; 4], [true; 4]].concat());
}

#[test]
fn untimed_launches_in_the_legacy_stream_are_waited_for_and_no_capture_is_spoilt() {
    let flags = ["-i", "-a", "MemoryAnalysis", "-d", "once"];
    for ways in [&["kernels.ptx", "legacy", "dlsym"][..], &["kernels.ptx", "legacy", "begin-capture", "dlsym"]] {
        let stuck = on_mock(&flags, ways).env("MOCK_STUCK", "2000").finish();
        assert!(count(&stuck, CLONE) == 1 && says(&stuck, "while other kernels run"), "{}", stuck.stderr);
        let ended = on_mock(&flags, ways).succeed();
        assert_eq!(count(&ended, CLONE), 2, "{}", ended.stderr);
        assert!(![stuck, ended].iter().any(|run| says(run, "spoilt a capture")));
    }
}

#[test]
fn a_program_without_lines_names_the_function_that_launched() {
    let run = analysis(&["kernels.ptx", "dlsym"]).succeed();
    assert!(says(&run, "launched at by_dlsym\n"), "{run:?}");
}

#[test]
fn nothing_of_ours_outlives_its_module_or_graph() {
    let run = analysis(&["kernels.ptx", "unload", "graph"]).succeed();
    assert_eq!(["unloaded original", "unloaded clone", "destroyed graph"].map(|line| count(&run, line)), [2, 4, 1]);
}

#[test]
fn a_refused_launch_and_a_fork_change_nothing() {
    let run = analysis(&["kernels.ptx", "refused", "fork"]).succeed();
    assert!(count(&run, CLONE) == 2 && says(&run, "driver_api: ok"), "{run:?}");
}

#[test]
fn a_source_that_is_newer_than_the_program_gets_a_warning() {
    let (folder, old) = (scratch(), repository(KERNELS));
    let (source, ptx) = (folder.path().join("kernels.cu"), folder.path().join("kernels.ptx"));
    let code = std::fs::read_to_string(built().join("kernels.ptx")).unwrap();
    std::fs::write(&ptx, code.replace(old.to_str().unwrap(), source.to_str().unwrap())).unwrap();
    std::fs::copy(old, &source).unwrap();
    let program_written = built().join("driver_api").metadata().unwrap().modified().unwrap();
    let hour = std::time::Duration::from_secs(3600);
    for (written, is_newer) in [(program_written - hour, false), (program_written + hour, true)] {
        std::fs::File::open(&source).unwrap().set_modified(written).unwrap();
        let run = analysis(&[ptx.to_str().unwrap(), "refused"]).succeed();
        assert_eq!(says(&run, "kernels.cu is newer than the build"), is_newer, "{run:?}");
    }
}

#[test]
fn what_was_waited_for_survives_a_crash() {
    let run = analysis(&["kernels.ptx", "crash"]).finish().exited_with(128 + libc::SIGABRT);
    assert!(says(&run, "4 cache lines needed, 8 cache lines used") && !says(&run, "before the kernel"), "{run:?}");
    assert!(says(&run, "incomplete: the program was ended by signal 6"), "{run:?}");
}

#[test]
fn a_range_of_dispatches_reaches_into_graphs() {
    let run = on_mock(&["-i", "-a", "MemoryAnalysis", "-d", "2"], &["kernels.ptx", "graph"]).succeed();
    let launches: Vec<_> = run.stdout.lines().filter(|line| line.starts_with("launched")).collect();
    assert_eq!(launches, [ORIGINAL, CLONE, ORIGINAL]);
}

#[test]
fn without_instrumenting_each_launch_is_timed() {
    let folder = scratch();
    let table = folder.path().join("durations.csv");
    let run = on_mock(&["-l", table.to_str().unwrap()], &["kernels.ptx", "threads", "library"]).succeed();
    assert_eq!((count(&run, ORIGINAL), count(&run, "compiled"), read_csv(&table).len()), (101, 0, 101));
}

#[test]
fn look_ups_are_unchanged_in_a_program_without_cuda() {
    let folder = scratch();
    cc(folder.path(), "no_driver.c", &["-DLIBRARY", "-shared", "-fPIC", "-o", "libwrapper.so"]);
    cc(folder.path(), "no_driver.c", &["-L.", "-lwrapper", "-Wl,-rpath,$ORIGIN", "-ldl", "-o", "no_driver"]);
    let program = folder.path().join("no_driver");
    let alone = Command::new(&program).succeed().stdout;
    assert!(alone.starts_with("wrapped: 1"), "{alone}");
    let preloaded = omniprobe().arg("--").arg(&program).env("LD_LIBRARY_PATH", built()).finish().stdout;
    assert!(preloaded.starts_with(&alone), "{preloaded}");
}

#[test]
fn capture_leaves_graphs_alone_and_says_so() {
    let folder = scratch();
    let output = folder.path().join("c");
    let flags = ["capture", "-k", "fill", "-o", output.to_str().unwrap()];
    let run = on_mock(&flags, &["kernels.ptx", "graph"]).finish().exited_with(125);
    assert!(says(&run, "kernels that run in CUDA graphs are not counted and cannot be captured"), "{run:?}");
    assert!(count(&run, ORIGINAL) == 3 && count(&run, "destroyed graph") == 1 && !output.exists(), "{run:?}");
}
