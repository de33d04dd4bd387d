//! AMD's flags and variables.

use std::io::{BufRead, BufReader};

use omniprobe_tests::sum;
use serde_json::Value;

use super::*;

fn kernels(rows: &[Row]) -> Vec<&str> {
    let mut names: Vec<_> = rows.iter().map(Row::kernel).collect();
    names.dedup();
    names
}

#[test]
fn intelliperfs_call_works_as_written() {
    let folder = scratch();
    let file = folder.path().join("new/folder/out.log");
    let name = "void transpose_tiled<0>(float const*, float*) [clone .kd]";
    let pattern = r"(^void\ transpose_tiled<0>\(float\ const\*,\ float\*\)\ \[clone\ \.kd\]$)|(^void\ __amd_crk_transpose_tiled<0>\(float\ const\*,\ float\*,\ void\*\)\ \[clone\ \.kd\]$)";
    let mut command = emulated("--instrumented --analyzers MemoryAnalysis --kernels");
    let run = command
        .args([pattern, "--log-format", "json", "--log-location"])
        .arg(&file)
        .arg("--")
        .arg(patterns())
        .succeed();
    assert_contains(&run.stderr, &format!("Found instrumented alternative for {name}"));

    let document: Vec<Value> = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let [only] = &document[..] else { panic!("{document:?}") };
    assert_eq!(only["kernel_analysis"]["kernel_info"]["name"], name);
    let file = only["kernel_analysis"]["bank_conflicts"]["accesses"][0]["source_location"]["file"].as_str().unwrap();
    assert!(file.ends_with("patterns.cu"));
}

#[test]
fn a_kernel_with_no_clone_runs_and_is_named_once_with_the_cure() {
    let plain = HipBuild::new("tests/programs/launcher/faults.hip").build();
    let run = emulated("-i -a MemoryAnalysis --").arg(plain).arg("plain").succeed();
    assert_contains(&run.stdout, "faults: ok");
    assert_contains(&run.stdout, "nothing was analysed");
    assert_eq!(run.stderr.matches("No instrumented alternative found for scale(int*) [clone .kd]").count(), 1);
    assert_contains(&run.stderr, "omniprobe cc");
}

#[test]
fn dispatches_are_chosen_by_number_and_range() {
    let all = dispatch_ids(&memory_table("", &program("launches"), "repeat 6"));
    assert_eq!(all.len(), 6);
    for (choice, wanted) in [("1", 0..1), ("4", 3..4), ("2:5", 1..4), ("5:", 4..6)] {
        let rows = memory_table(&format!("-d {choice}"), &program("launches"), "repeat 6");
        assert_eq!(dispatch_ids(&rows), all[wanted], "-d {choice}");
    }
}

#[test]
fn workgroup_filters_and_sampling_keep_what_they_say() {
    for (flags, kept) in [
        ("--filter-x 1:4 --filter-y 2 --filter-z 0:2", 3 * 2),
        ("--filter-y 3:3", 0),
        ("--sample 7", 120_u64.div_ceil(7)),
    ] {
        let rows = memory_table(flags, &program("launches"), "grid 6 5 4");
        // A dispatch of which nothing was kept has one empty row that says so.
        assert_eq!(sum(rows.iter().filter(|row| !row.text("executions").is_empty()), "executions"), kept, "{flags}");
        assert!(rows.iter().all(|row| row.text("coverage").starts_with(if flags.contains("sample") {
            "sampled"
        } else {
            "filtered"
        })));
    }
}

#[test]
fn variables_stand_for_flags_in_both_spellings_and_flags_win() {
    for prefix in ["LOGDUR", "OMNIPROBE"] {
        let with_variables = |flags| {
            let mut command = emulated(flags);
            let values =
                [("INSTRUMENTED", "TRUE"), ("HANDLERS", "/opt/lib/libMemAnalysis64.so"), ("FILTER", "^gather")];
            command
                .envs(values.map(|(name, value)| (format!("{prefix}_{name}"), value)))
                .env("DH_COMMS_GROUP_FILTER_X", "0:2");
            table(command, &patterns(), "").0
        };
        let rows = with_variables("");
        assert_eq!((kernels(&rows), sum(&rows, "executions")), (vec!["gather"], 2 * 4 * 3));
        assert_eq!(kernels(&with_variables("--k histogram")), ["histogram"]);
    }
}

#[test]
fn the_dumped_variables_work_without_the_launcher() {
    let folder = scratch();
    let dump =
        emulated("-e -i -a MemoryAnalysis -k gather -l out.csv -- touch ran").current_dir(&folder).succeed().stdout;
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
    assert_eq!(dump.lines().count(), 1);
    assert_contains(&dump, "LOGDUR_INSTRUMENTED=true");
    assert_contains(&dump, "LOGDUR_HANDLERS=libMemAnalysis64.so");

    let dump = dump.replace("libomniprobe_preload.so", "liblogDuration64.so");
    let variables = dump.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    let mut program = Command::new(patterns());
    // With no pipes to wait for, this shows that the report is there when the program has ended.
    let status = program.envs(variables).env("XDG_CACHE_HOME", folder.path()).current_dir(&folder).status().unwrap();
    assert!(status.success());
    assert_eq!(kernels(&read_csv(&folder.path().join("out.csv"))), ["gather"]);
}

#[test]
fn library_filters_exclude_however_they_were_saved() {
    let folder = scratch();
    let filter = folder.path().join("filter.json");
    let run_with = |content: &[u8]| {
        std::fs::write(&filter, content).unwrap();
        memory_table(&format!("--library-filter {}", filter.display()), &program("launches"), "repeat 1").len()
    };
    let clean = "{\n\"include\": [\"~/lib/*.so\"],\n\"exclude\": [\"**/launche?\"]\n}\n";
    let typed = format!("\u{feff}  {}", clean.replace('\n', " \r\n").replace("?\"", "? \"").trim_end());
    let utf16: Vec<u8> = typed.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!([clean.as_bytes(), typed.as_bytes(), &utf16].map(run_with), [0; 3]);
    assert_eq!(run_with(br#"{"exclude": ["*/launches"]}"#), 2);
}

#[test]
fn library_filters_know_compressed_code_and_say_when_they_cannot_tell() {
    let folder = scratch();
    let filter = folder.path().join("filter.json");
    let compressed = HipBuild::new("tests/programs/launcher/launches.hip").flags(&["--offload-compress"]);
    let compressed = compressed.instrumented().build();
    let run_with = |glob: &str, program: &Path, arguments: &str| {
        std::fs::write(&filter, format!(r#"{{"exclude": ["{glob}"]}}"#)).unwrap();
        let command = emulated(&format!("-i -a MemoryAnalysis --library-filter {}", filter.display()));
        let (rows, run) = table(command, program, arguments);
        (rows.len(), run.stderr.contains("--library-filter cannot tell"))
    };
    assert_eq!(run_with("**/launches", &compressed, "repeat 1"), (0, false));
    assert_eq!(run_with("**/other", &compressed, "repeat 1"), (2, false));

    let bundle = ["--offload-device-only", "--offload-compress", "-w", "-DNUMBER=1", "-DSTRIDE=1"];
    let module = HipBuild::new("tests/programs/launcher/module.hip").flags(&bundle).instrumented().build();
    assert_eq!(run_with("**/module", &program("launches"), &format!("modules {}", module.display())), (1, true));
}

#[test]
fn a_daemon_serves_programs_that_it_did_not_start() {
    let folder = scratch();
    let socket = folder.path().join("socket");
    let mut daemon = omniprobe();
    daemon.args("daemon --emulate gfx942 -i -a MemoryAnalysis -l out.csv --socket".split(' ')).arg(&socket);
    let mut daemon = daemon.current_dir(&folder).start();
    let mut script = String::new();
    let mut invitation = BufReader::new(daemon.stdout.as_mut().unwrap());
    while !script.contains("OMNIPROBE_SOCKET") {
        assert_ne!(invitation.read_line(&mut script).unwrap(), 0);
    }
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&socket.metadata().unwrap()) & 0o077, 0);

    Command::new("sh").arg("-c").arg(script + r#""$0" repeat 2 && "$0" repeat 3"#).arg(program("launches")).succeed();
    signal(daemon.id() as i32, libc::SIGINT);
    Finished::wait_for(daemon).exited_with(0);
    let rows = read_csv(&folder.path().join("out.csv"));
    let processes: std::collections::BTreeSet<_> = rows.iter().map(|row| row.text("pid")).collect();
    assert_eq!((processes.len(), sum(&rows, "executions")), (2, 10));
    assert!(!socket.exists());
}
