//! What shares a run with the program: its children, a sanitizer, the runtime's own memory, and a slow reader.

use std::process::Stdio;

use omniprobe_tests::observing;

use super::*;

const NEIGHBOURS: &str = "tests/programs/launcher/neighbours.hip";

/// Runs a shell script in `folder`, with omniprobe as `$0` and the program as `$1`.
fn shell(script: &str, folder: &Path) -> Finished {
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).arg(omniprobe_tests::omniprobe_path()).arg(program("neighbours"));
    shell.env("XDG_CACHE_HOME", repository("target/test-cache")).current_dir(folder).finish()
}

#[test]
fn memory_that_the_runtime_owns_is_no_overrun_and_a_real_one_is_still_found() {
    let (plain, cloned) = (HipBuild::new(NEIGHBOURS).flags(&["-gline-tables-only"]).build(), program("neighbours"));
    for program in [plain, cloned] {
        let strays = |past: &str| {
            let mut command = observing();
            command.args(["--emulate", "gfx942", "-i", "--"]).arg(&program).args(["runtime-memory", past]);
            let report = command.succeed().stdout;
            assert_contains(&report, "instrumented 2 of 2");
            Vec::from_iter(report.lines().filter(|line| line.contains("outside every allocation")).map(String::from))
        };
        assert_eq!(strays("0"), [""; 0]);
        let [overrun] = &strays("64")[..] else { panic!("there is not just one overrun") };
        assert_contains(overrun, "at offset 256 of");
    }
}

#[test]
fn a_program_that_reaps_its_children_does_not_wait_for_the_daemon() {
    let folder = scratch();
    let run = shell(r#"env $("$0" -e --emulate gfx942 -i -a MemoryAnalysis) "$1" reap"#, folder.path()).exited_with(0);
    assert_contains(&run.stdout, "neighbours: ok");
    assert_contains(&run.stdout, "instrumented 1 of 1");
}

#[test]
fn the_dumped_variables_survive_a_shell_and_a_change_of_folder() {
    let folder = scratch();
    let script = r#"
        set -e
        mkdir elsewhere
        quoted=$("$0" -e --emulate gfx942 -i -a MemoryAnalysis -k '^(fill|a b)$' -l "it's here.csv")
        split=$("$0" -e --emulate gfx942 -a MemoryAnalysis -k '^(fill|a)$' -l split.csv)
        cd elsewhere
        eval "$quoted \"$1\" launch"
        env $split OMNIPROBE_INSTRUMENTED=yes "$1" launch"#;
    shell(script, folder.path()).exited_with(0);
    for name in ["it's here.csv", "split.csv"] {
        assert_eq!(read_csv(&folder.path().join(name))[0].number("lines_used"), 2, "{name}");
    }
}

#[test]
fn a_shared_address_sanitizer_starts() {
    let mut ask = Command::new(Rocm::chosen().clang().program("clang"));
    let runtime = PathBuf::from(ask.arg("-print-file-name=libclang_rt.asan-x86_64.so").succeed().stdout.trim());
    let search = format!("-Wl,-rpath,{}", runtime.parent().unwrap().display());
    let flags = ["-Xarch_host", "-fsanitize=address", "-shared-libsan", &search];
    let mut command = emulated("-i -a MemoryAnalysis");
    command.env("ASAN_OPTIONS", "detect_leaks=0");
    let (rows, _) = table(command, &HipBuild::new(NEIGHBOURS).flags(&flags).instrumented().build(), "launch");
    assert_eq!(rows[0].number("lines_used"), 2);
}

#[test]
fn a_late_child_is_waited_for_and_one_that_stays_is_named() {
    let folder = scratch();
    let launcher = r#""$0" --emulate gfx942 -i -a MemoryAnalysis"#;
    let late = format!(r#"{launcher} -l late.csv -- sh -c '"$0" launch; (sleep 1; "$0" launch) &' "$1""#);
    assert_contains(&shell(&late, folder.path()).exited_with(0).stderr, "instrumented 2 of 2");

    // The child stays for as long as the script's pipe is open.
    let staying = format!(
        r#"mkfifo open; exec 3<>open
        {launcher} --linger 0 -l stays.csv -- sh -c '"$0" launch; cat open >/dev/null 2>&1 &' "$1" 3>&- &&
        "$0" merge stays.csv -l merged.csv && "$0" diff late.csv merged.csv"#
    );
    assert_contains(&shell(&staying, folder.path()).exited_with(0).stderr, "NEW: incomplete: processes that");
    assert_contains(read_csv(&folder.path().join("stays.csv")).last().unwrap().text("coverage"), "still running");
}

#[test]
fn a_full_pipe_on_stderr_does_not_stop_the_heartbeat() {
    use std::io::Write;
    use std::os::unix::process::CommandExt;

    let folder = scratch();
    let (reader, mut writer) = std::io::pipe().unwrap();
    // SAFETY: the call takes no pointers.
    let capacity = unsafe { libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(&writer), libc::F_GETPIPE_SZ) };
    writer.write_all(&vec![b'\n'; capacity as usize]).unwrap();
    let mut command = emulated("-i -a MemoryAnalysis --patience 1 -l");
    command.arg(folder.path().join("table.csv")).arg("--").arg(program("neighbours")).arg("pause");
    let mut launcher = command.process_group(0).stdout(Stdio::piped()).stderr(writer).spawn().unwrap();
    drop(command);

    wait_for_line(&mut launcher, "neighbours: ok");
    launcher.stderr = Some(std::os::fd::OwnedFd::from(reader).into());
    assert_contains(Finished::wait_for(launcher).exited_with(0).stderr.trim(), "instrumented 2 of 2");
}
