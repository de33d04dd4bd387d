//! Launches that have broken other tools.

use omniprobe_tests::sum;
use serde_json::Value;

use super::*;

#[test]
fn unsynchronised_launches_give_one_json_array_of_the_chosen_ones() {
    let folder = scratch();
    let file = folder.path().join("out.json");
    emulated("-i -a MemoryAnalysis -k second -l")
        .arg(&file)
        .arg("--")
        .arg(program("launches"))
        .arg("unsynchronised")
        .succeed();
    let document: Vec<Value> = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let names: Vec<_> = document.iter().map(|dispatch| &dispatch["kernel_analysis"]["kernel_info"]["name"]).collect();
    assert_eq!(names, ["second(int*) [clone .kd]"; 2]);
}

#[test]
fn dynamic_lds_recursion_bounds_events_and_far_lines_are_kept() {
    for flags in ["", "--stream"] {
        let rows = memory_table(flags, &program("launches"), "shapes");
        let of = |kernel: &str| rows.iter().filter(|row| row.kernel() == kernel).collect::<Vec<_>>();
        // 16 waves write and read every eighth dword: 8 lanes to a bank in each half of a wave.
        assert_eq!(sum(of("reverse_in_dynamic_lds"), "bank_conflicts"), 2 * 16 * 2 * 7);
        assert_eq!(sum(of("recurse"), "executions"), 7 + 1);
        assert_eq!(sum(of("no_arguments"), "executions"), 1);
        assert_eq!(sum(of("bounded"), "executions"), 2);
        assert_eq!(sum(of("widest"), "executions"), 16);
        assert_eq!(of("far_down")[0].number("line"), 70_000);
    }
}

#[test]
fn timing_leaves_the_programs_own_events_alone() {
    let (rows, _) = table(emulated(""), &program("launches"), "shapes");
    let ours: Vec<_> = rows.iter().filter(|row| !row.kernel().starts_with("__amd_rocclr")).collect();
    let names = ["recurse", "reverse_in_dynamic_lds", "no_arguments", "bounded", "widest", "far_down"];
    assert_eq!(ours.iter().map(|row| row.kernel()).collect::<Vec<_>>(), names);
    assert!(ours.iter().all(|row| row.number("startNs") < row.number("endNs")), "{ours:?}");
}

#[test]
fn workgroup_indices_have_their_full_width() {
    let run = emulated("-i -a AddressLogger -t json --filter-x 69998:80000 --")
        .arg(program("launches"))
        .args(["grid", "70000", "1", "1"])
        .succeed();
    let records = run.stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let mut indices: Vec<_> = records.filter_map(|record| record["block_idx_x"].as_u64()).collect();
    indices.sort();
    assert_eq!(indices, [69998, 69999]);
}

/// The program's result depends on the order of all 51,200 kernels.
#[test]
fn graph_replays_keep_their_order() {
    let rows = memory_table("", &program("launches"), "graph 200");
    let ids: Vec<_> = rows.iter().filter(|row| row.text("kind") == "write").map(|row| row.number("dispatch")).collect();
    assert_eq!(ids.len(), 200 * 256);
    assert!(ids.is_sorted());
}

#[test]
fn a_cooperative_launch_is_analysed_on_the_software_gpu() {
    let rows = memory_table("", &program("launches"), "cooperative");
    let own_writes = rows.iter().filter(|row| row.text("kind") == "write" && row.text("inlined_at").is_empty());
    assert_eq!(sum(own_writes.filter(|row| row.text("file").ends_with("launches.hip")), "executions"), 4);
}

#[test]
fn two_threads_run_one_kernel_on_two_gpus() {
    let mut command = emulated("-i -a MemoryAnalysis");
    command.env("OMNIPROBE_EMULATE_GPUS", "2");
    let (rows, _) = table(command, &program("launches"), "two-gpus");
    assert_eq!((dispatch_ids(&rows).len(), sum(&rows, "executions")), (40, 80));
}

#[test]
fn kernels_that_wait_for_each_other_both_end() {
    for mode in ["two-streams", "two-processes"] {
        let rows = memory_table("--stream --rings 1 --ring-size 1K", &program("launches"), mode);
        assert_eq!(sum(rows.iter().filter(|row| row.text("kind") == "write"), "executions"), 2, "{mode}");
    }
}

#[test]
fn each_process_has_all_its_rings_read_however_many_threads_there_are() {
    for threads in [1, 3, 8] {
        let flags = format!("--stream --rings 2 --threads {threads}");
        let rows = memory_table(&flags, &program("launches"), "two-processes");
        assert_eq!(sum(rows.iter().filter(|row| row.text("kind") == "write"), "executions"), 2, "{threads}");
    }
}

#[test]
fn a_module_loaded_where_another_was_runs_its_own_clone() {
    let modules = [module(1, 1), module(2, 32), module(3, 4)].map(|path| path.display().to_string());
    let rows = memory_table("", &program("launches"), &format!("modules {}", modules.join(" ")));
    assert_eq!(rows.iter().map(|row| row.number("lines_used")).collect::<Vec<_>>(), [2, 64, 8]);
}
