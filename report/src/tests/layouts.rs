//! AMD's layouts, without its faults.

use omniprobe_transport::Timing;
use serde_json::json;

use super::*;
use crate::Builtin::{AddressLogger, BasicBlockAnalysis, BasicBlockLogger, Heatmap, MemoryAnalysis};

fn twice(session: &Session) {
    run(session, dispatch(7));
    run(session, dispatch(9));
}

fn keys(object: &serde_json::Value) -> String {
    object.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
}

#[test]
fn memory_json_is_one_array_whichever_dispatches_were_seen() {
    assert_eq!(json_values(&written(MemoryAnalysis, "json", |_| {})), [json!([])]);
    let [array] = &json_values(&written(MemoryAnalysis, "json", twice))[..] else { panic!("several documents") };
    assert_eq!(array.as_array().unwrap().len(), 2);
    let analysis = &array[0]["kernel_analysis"];
    assert_eq!(analysis["kernel_info"], json!({"name": "copy(float*, int) [clone .kd]", "dispatch_id": 7}));
    // The LDS access came first, and has its file's name all the same.
    let conflict = &analysis["bank_conflicts"]["accesses"][0];
    assert_eq!(conflict["source_location"], json!({"file": "k.hip", "line": 70_000, "column": 6}));
    assert_eq!(
        conflict["access_info"],
        json!({"type": "read", "execution_count": 1, "ir_bytes": 4, "total_conflicts": 62})
    );
    // No instruction was matched, and the access counts all the same.
    let global = &analysis["cache_analysis"]["accesses"][0];
    assert_eq!(global["code_context"], "x = in[i]; // \x1b[2J");
    let lines = json!({"needed": 2, "used": 64});
    let expected = json!({"type": "read", "execution_count": 1, "ir_bytes": 4, "isa_bytes": 0, "isa_instruction": "", "cache_lines": lines});
    assert_eq!(global["access_info"], expected);
}

#[test]
fn metadata_describes_the_gpu_that_ran_each_dispatch() {
    let targets = [("gfx908", 64), ("gfx950", 128), ("gfx1201", 256), ("sm_90", 32)];
    let text = written(MemoryAnalysis, "json", |session| {
        for (architecture, _) in targets {
            let gpu = Gpu { architecture: architecture.into(), ..Gpu::default() };
            run(session, dispatch_of(Kernel { gpu, ..kernel("k()", "k.hip") }, 1, 100));
        }
    });
    for (index, (architecture, line)) in targets.into_iter().enumerate() {
        let metadata = &json_values(&text)[0][index]["metadata"];
        assert_eq!(metadata["gpu_info"], json!({"architecture": architecture, "cache_line_size": line}));
        assert_eq!(metadata["version"], env!("CARGO_PKG_VERSION"));
    }
}

#[test]
fn csv_has_one_header_and_nothing_but_rows() {
    let memory = "kernel,dispatch,file,line,column,space,kind,bytes,executions,lines_needed,lines_used,bank_conflicts,";
    let addresses =
        "ADDRESS_MESSAGE,timestamp,kernel,src_line,dispatch,exec_mask,xcc_id,se_id,cu_id,kind,address,address_1,";
    for (analyzer, header, rows) in [
        (MemoryAnalysis, memory, 4),
        (Heatmap, "kernel,dispatch,start_address,end_address,accesses,", 2),
        (AddressLogger, addresses, 4),
        (BasicBlockAnalysis, "Start Line,End Line,Duration,FileName,Branchiness,Overhead,Count,kernel,", 2),
        (BasicBlockLogger, "kernel,dispatch,timestamp,", 2),
    ] {
        let text = written(analyzer, "csv", twice);
        assert!(text.starts_with(header), "{text}");
        assert_eq!(csv_rows(&text).len(), rows);
        assert!(csv_rows(&text).iter().all(|row| row["kernel"].starts_with("copy(float*, int)")));
    }
}

#[test]
fn the_address_log_has_amds_rows() {
    let feed = |session: &Session| {
        let mut records = RecordBuffer::default();
        let wave = Wave { mask: 0b101, time: 5, xcc: 1, shader_engine: 2, compute_unit: 3, ..Wave::default() };
        records.push_lanes(1, Space::Global, wave, &[0xabc, 0, 0x7f << 40]);
        deliver(session, dispatch(7), &records, None);
    };
    let header = "ADDRESS_MESSAGE,timestamp,kernel,src_line,dispatch,exec_mask,xcc_id,se_id,cu_id,kind,address\n";
    let row = "ADDRESS_MESSAGE,5,\"copy(float*, int) [clone .kd]\",70001,7,0x0000000000000005,1,2,3,1,\
               0x0000000000000abc,0x00007f0000000000\n";
    assert_eq!(written(AddressLogger, "log", feed), [header, row].concat());
    assert_eq!(written(AddressLogger, "csv", feed).split_once('\n').unwrap().1, row);
    let object = &json_values(&written(AddressLogger, "json", feed))[0];
    let common = "kernel_name dispatch_id exec timestamp dwarf_line dwarf_column block_idx_x block_idx_y block_idx_z \
                  wave_num xcc_id se_id cu_id active_lane_count user_type";
    assert_eq!(keys(object), format!("{common} op_type addresses"));
    assert_eq!((&object["op_type"], &object["addresses"]), (&json!("read"), &json!([0xabc, 0x7fu64 << 40])));

    let blocks = json_values(&written(BasicBlockLogger, "json", twice));
    assert_eq!((blocks.len(), keys(&blocks[0])), (2, format!("{common} user_data")));
    assert_eq!((&blocks[0]["user_type"], &blocks[0]["user_data"]), (&json!(2), &json!(70_000)));
}

#[test]
fn heatmap_json_keeps_intervals_and_leaves_out_lds() {
    let object = &json_values(&written(Heatmap, "json", twice))[0];
    let page = 0x7fu64 << 40;
    assert_eq!(object["pages"], json!([{"start_address": page, "end_address": page + 0xf_ffff, "accesses": 64}]));
    assert_eq!(object["time_intervals"], json!({"count": 1, "total": 40, "first_start": 5, "last_stop": 45}));
}

#[test]
fn block_json_is_valid_with_and_without_blocks() {
    let lines = json_values(&written(BasicBlockAnalysis, "json", |session| {
        run(session, dispatch(1));
        deliver(session, dispatch(2), &RecordBuffer::default(), None);
    }));
    assert_eq!(lines[0]["resources"], json!([{"xcc_1": [{"se_2": [{"cu_3": ["(0,0,0)"], "avg_wave_count": 1}]}]}]));
    let amd = "kernel kernel_file_name block_duration block_end_line block_start_line dispatch_id block_branchiness \
               block_count block_overhead kernel_branchiness instructions";
    assert!(keys(&lines[1]).starts_with(amd));
    assert_eq!(lines[2..], [json!({"kernel": "copy(float*, int) [clone .kd]", "dispatch": 2, "resources": []})]);
}

#[test]
fn names_stay_text_in_every_format() {
    let (name, file) = ("=cmd(\"a,b\")\\\n\x1b[31m", "@dir,\"x\"/caf\\xe9.hip");
    for analyzer in Builtin::ALL {
        let feed = |session: &Session| run(session, dispatch_of(kernel(name, file), 1, 100));
        let rows = csv_rows(&written(analyzer, "csv", feed));
        assert!(rows.iter().all(|row| row["kernel"].starts_with(&format!("'{name}"))) && !rows.is_empty());
        assert!(rows.iter().filter_map(|row| row.get("file")).all(|cell| *cell == format!("'{file}")));
        let json = json_values(&written(analyzer, "json", feed))[0].to_string();
        assert!(json.contains(&json!(format!("{name} [clone .kd]")).to_string()));
        let text = written(analyzer, "txt", feed);
        assert!(text.contains("=cmd(") && !text.contains('\x1b'), "{text}");
    }
}

#[test]
fn threads_and_processes_stay_apart() {
    for analyzer in Builtin::ALL {
        let feed = |session: &Session| {
            run(session, dispatch_of(kernel("k()", "k.hip"), 1, 100));
            std::thread::scope(|scope| {
                for pid in [201, 202, 203] {
                    scope.spawn(move || {
                        (1..=100).for_each(|id| run(session, dispatch_of(kernel("k()", "k.hip"), id, pid)))
                    });
                }
            });
        };
        let rows = csv_rows(&written(analyzer, "csv", feed));
        let of_202 = rows.iter().filter(|row| row.get("pid").is_some_and(|pid| pid == "202")).count();
        assert_eq!(of_202 * 301, rows.len() * 100);
        let json = json_values(&written(analyzer, "json", feed));
        assert!(json.iter().any(|value| value.to_string().contains("\"pid\":202")));
        assert!(written(analyzer, "txt", feed).contains("202"));
    }
}

#[test]
fn the_duration_log_names_processes_only_if_there_are_several() {
    let log = |ending, pids: &[u32]| {
        let timed = |session: &Session, pid| {
            session.timed(&dispatch_of(kernel("k(int)", "k.hip"), 4, pid), Timing { launched: 1, start: 2, end: 3 });
        };
        outcome(&[], ending, |session| pids.iter().for_each(|&pid| timed(session, pid))).1
    };
    assert_eq!(log("txt", &[7]), "kernel,dispatch,startNs,endNs\n\"k(int) [clone .kd]\",1,2,3\n");
    let rows = csv_rows(&log("csv", &[[7; 30_000], [8; 30_000]].concat()));
    assert_eq!((rows.len(), &rows[0]["pid"][..], &rows[59_999]["pid"][..]), (60_000, "7", "8"));
    assert_eq!(json_values(&log("json", &[7]))[0]["endNs"], 3);
}

#[test]
fn an_appended_duration_log_keeps_to_its_header_with_several_processes() {
    let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    for pids in [&[7, 8][..], &[9]] {
        let session = Session::open(&Options { append: true, ..options(file.path()) }, Vec::new()).unwrap();
        for &pid in pids {
            session.timed(&dispatch_of(kernel("k(int)", "k.hip"), 4, pid), Timing { launched: 1, start: 2, end: 3 });
        }
        let said = session.conclude(&Coverage::default()).messages.concat();
        assert_eq!(said.contains("no columns that tell processes apart"), pids.len() > 1, "{said}");
    }
    let expected = String::from("kernel,dispatch,startNs,endNs\n") + &"\"k(int) [clone .kd]\",1,2,3\n".repeat(3);
    assert_eq!(std::fs::read_to_string(file.path()).unwrap(), expected);
}
