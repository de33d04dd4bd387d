//! A shadow run is bounded, and nothing of it reaches the program.

use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;

use omniprobe_tests::sum;

use super::*;

#[test]
fn the_host_cannot_read_the_card_s_memory() {
    let status = Card::new().analysing("", &cases()).arg("peek").finish().status;
    assert_eq!(status.signal().or(status.code().map(|code| code - 128)), Some(libc::SIGSEGV));
}

#[test]
fn stores_and_atomics_happen_once_and_each_shape_is_taken_once() {
    let card = Card::new();
    let dispatches = || BTreeSet::from_iter(card.rows().iter().map(|row| row.number("dispatch"))).len();
    has(&card.case("", "effects").stderr, "only at its first dispatch of each shape");
    assert_eq!(dispatches(), 2);
    card.case("-d all", "effects");
    assert_eq!(dispatches(), 3);
    for flags in ["--no-shadow", "--shadow-budget 0"] {
        has(&card.case(flags, "effects").stderr, "none of 3 dispatches was instrumented");
    }
    has(&card.omniprobe("--shadow-budget -1 -- true").finish().exited_with(2).stderr, "-1");
    has(&card.omniprobe("--shadow-budget nan -- true").finish().exited_with(2).stderr, "a number of seconds");
}

#[test]
fn managed_pooled_and_registered_memory_is_read_in_a_graph_too() {
    let card = Card::new();
    let run = card.case("-d all", "memories");
    assert!(card.rows().iter().all(|row| row.text("coverage") == "complete"), "{}", run.stderr);
    assert_eq!(sum(&card.rows(), "executions"), 3 * 2 * 256);
}

#[test]
fn a_kernel_that_calls_or_waits_runs_all_the_same() {
    let card = Card::new();
    let run = card.case("", "printf");
    assert_eq!(run.stdout.matches("hello from the GPU").count(), 1);
    has(&run.stderr, "it calls the host");
    has(&card.case("", "chain").stderr, "given up, since it waits for another workgroup");
    for name in ["sleeping", "spinning"] {
        let said = card.case("--shadow-budget 0.2", name).stderr;
        has(&said, "waits for another workgroup or for the host");
        has(&said, "its queue had not drained after 1 s");
    }
}

#[test]
fn a_bad_address_is_left_for_the_card_to_fault_on() {
    let run = Card::new().analysing("", &cases()).arg("null").finish().exited_with(134);
    has(&run.stderr, "the software GPU stopped in kernel add_one");
}

#[test]
fn a_dispatch_over_the_budget_is_sampled_and_keeps_its_edges() {
    let card = Card::new();
    card.case("--shadow-budget 0.5 --record run.trace", "large");
    let rows = card.rows();
    let every: u64 = rows[0].text("coverage").strip_prefix("sampled: 1 workgroup in ").unwrap().parse().unwrap();
    assert!(rows.iter().all(|row| row.number("executions") == 20_000u64.div_ceil(every)), "{rows:?}");

    // The sample's steps are not regular, and a filter must not take them to be.
    for corner in ["--filter-x 0 --filter-y 0", "--filter-x 199 --filter-y 99"] {
        card.omniprobe(&format!("analyze run.trace -a MemoryAnalysis -l table.csv {corner}")).succeed();
        assert_eq!(sum(&card.rows(), "executions"), 2, "{corner}");
    }
}

#[test]
fn the_program_outlives_the_interpreter_s_process() {
    let card = Card::new();
    let mut command = card.analysing("", &cases());
    let launcher = command.arg("large").env("OMNIPROBE_SHADOW_MISREAD", "marks this test's process").start();
    let is_shadow = |pid: &i32| {
        let read = |name| std::fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default();
        read("cmdline") == "omniprobe\0shadow\0" && read("environ").contains("marks this test's process")
    };
    let find = || {
        std::thread::sleep(std::time::Duration::from_millis(5));
        let entries = std::fs::read_dir("/proc").unwrap();
        entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).find(is_shadow)
    };
    let shadow = (0..20_000).find_map(|_| find()).expect("a shadow's process starts");
    // SAFETY: `kill` takes no pointers.
    assert_eq!(unsafe { libc::kill(shadow, libc::SIGKILL) }, 0);
    let run = Finished::wait_for(launcher).exited_with(0);
    assert_eq!(run.stdout, "large: ok\n");
    has(&run.stderr, "the interpreter's process ended");
}

#[test]
fn gates_and_baselines_without_closed_kernels_still_pass() {
    // `scale` has no clone, and wastes lines.
    let program = HipBuild::new("tests/programs/shadow/beside_closed.hip").flags(&["-lhiprtc"]).instrumented().build();
    let card = Card::new();
    card.analysing("--no-shadow -l old.csv --fail-on excess-lines", &program).succeed();
    has(&card.analysing("--fail-on excess-lines", &program).succeed().stderr, "judged only with `--fail-on patched`");
    has(&card.omniprobe("diff old.csv table.csv").succeed().stderr, "not compared: 1 kernel");
    has(&card.analysing("--fail-on excess-lines,patched", &program).finish().exited_with(3).stderr, "scale");
}
