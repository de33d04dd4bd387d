//! Bad input gets one line with the cause and the cure, before the program starts.

use super::*;

#[test]
fn bad_flags_and_files_are_refused_in_one_line() {
    let folder = scratch();
    std::fs::write(folder.path().join("scope"), "a.hip:1\r\nb.hip:9:3\r\n").unwrap();
    std::fs::write(folder.path().join("filter"), "{\n  \"exclude\": [1]\n}").unwrap();
    std::fs::write(folder.path().join("old.csv"), "precious").unwrap();
    let cases: [(&str, &[&str]); 15] = [
        ("-a MemoryAnalysys", &["MemoryAnalysys", "MemoryAnalysis"]),
        ("-l /proc/no/such.csv", &["/proc/no/such.csv"]),
        ("-t yaml", &["yaml", "parquet"]),
        ("-k copy(float*", &["character 5", "put \\ before"]),
        ("-d sometimes", &["sometimes", "N:M"]),
        ("-d 5:2", &["empty"]),
        ("--filter-x -1", &["--filter-x", "from 0"]),
        ("--filter-y 9:3", &["reversed", "3:9"]),
        ("--ring-size 1000", &["power of two"]),
        ("--instrumentation-scope a.hip:1:x", &["a.hip:1:x", "not a line number"]),
        ("--instrumentation-scope-file scope", &["scope:2", "b.hip:9:3"]),
        ("--library-filter filter", &["line 2", "exclude"]),
        ("--library-filter missing", &["missing", "check the path"]),
        ("--record .", &["folder", "--record"]),
        ("--emulate gfx1030", &["gfx1030", "gfx942"]),
    ];
    for (flags, said) in cases {
        let run = emulated(&format!("-i -l old.csv {flags} -- touch ran")).current_dir(&folder).finish().exited_with(2);
        assert_eq!(run.stderr.lines().count(), 1, "{}", run.stderr);
        said.iter().for_each(|part| assert_contains(&run.stderr, part));
    }
    assert!(!folder.path().join("ran").exists());
    assert_eq!(std::fs::read_to_string(folder.path().join("old.csv")).unwrap(), "precious");
}

#[test]
fn a_bad_variable_is_named() {
    let run = emulated("-i -- true").env("LOGDUR_DISPATCHES", "often").finish().exited_with(2);
    assert_contains(&run.stderr, "the variable LOGDUR_DISPATCHES is wrong");
}

#[test]
fn a_program_that_cannot_start_leaves_earlier_outputs_alone() {
    let folder = scratch();
    for (name, content) in
        [("old.csv", "precious"), ("old.trace", "precious"), ("text", ""), ("script", "#!/no/such/shell\n")]
    {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    std::fs::set_permissions(folder.path().join("script"), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    for (program, cure) in [
        ("./missing", "check the path"),
        ("text", "./text"),
        ("./text", "chmod"),
        ("./script", "#!"),
        ("", "no program"),
    ] {
        let run = emulated(&format!("-i -l old.csv --record old.trace -- {program}"))
            .current_dir(&folder)
            .finish()
            .exited_with(2);
        assert_eq!(run.stderr.lines().count(), 1, "{}", run.stderr);
        assert_contains(&run.stderr, cure);
    }
    assert_eq!(
        ["old.csv", "old.trace"].map(|name| std::fs::read_to_string(folder.path().join(name)).unwrap()),
        ["precious"; 2]
    );
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 4);
}

#[test]
fn without_a_gpu_the_software_one_is_offered() {
    let run = omniprobe().args(["-i", "--", "echo", "ran"]).env_remove("LD_LIBRARY_PATH").finish();
    if ["/dev/kfd", "/dev/nvidiactl", "/dev/dxg"].iter().any(|device| Path::new(device).exists()) {
        assert!(run.exited_with(0).stdout.starts_with("ran"));
    } else {
        assert_eq!(run.stdout, "");
        assert_contains(&run.exited_with(2).stderr, "--emulate gfx942");
    }
}
