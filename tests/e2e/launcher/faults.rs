//! Under every fault the program keeps its own results, and the report is whole or says what it lacks.

use std::process::Child;

use omniprobe_tests::sum;
use tempfile::TempDir;

use super::*;

/// A read and a write by each of `scale`'s waves.
const SCALE_EXECUTIONS: u64 = 2 * (1 << 18) / 64;
const TINY_RINGS: &str = "--stream --rings 2 --ring-size 1K";

/// A run of the faults program in a folder of its own, which is also its place for temporary files.
struct Trial(TempDir);

impl Trial {
    fn new() -> Self {
        Self(scratch())
    }

    fn command(&self, flags: &str, arguments: &str) -> Command {
        let mut command = emulated(&format!("-i -a MemoryAnalysis -l out.csv {flags} --"));
        command.arg(program("faults")).args(arguments.split(' ')).current_dir(&self.0).env("TMPDIR", self.0.path());
        command
    }

    /// Also checks that no process and no stray file is left.
    #[track_caller]
    fn end(&self, launcher: Child, status: i32) -> Finished {
        let group = launcher.id() as i32;
        let run = Finished::wait_for(launcher).exited_with(status);
        // SAFETY: signal 0 only asks whether the group exists.
        assert_eq!(unsafe { libc::kill(-group, 0) }, -1, "a process was left behind");
        let names: Vec<_> = std::fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        assert!(names.iter().all(|name| name == "out.csv" || name.to_str().unwrap().starts_with("core")), "{names:?}");
        run
    }

    /// The executions of a kernel in rows that are marked incomplete, and in the others.
    fn executions(&self, kernel: &str) -> (u64, u64) {
        let rows = read_csv(&self.0.path().join("out.csv"));
        let is_marked = |row: &&Row| row.0.values().any(|value| value.contains("incomplete"));
        let (marked, whole): (Vec<_>, Vec<_>) = rows.iter().filter(|row| row.kernel() == kernel).partition(is_marked);
        (sum(marked, "executions"), sum(whole, "executions"))
    }
}

#[test]
fn what_was_waited_for_survives_a_crash() {
    let trial = Trial::new();
    trial.end(trial.command("", "abort").start(), 128 + libc::SIGABRT);
    assert_eq!(trial.executions("scale"), (0, SCALE_EXECUTIONS));
}

#[test]
fn a_kernel_cut_short_is_reported_with_what_it_sent_and_marked() {
    for (mode, status) in [("exit-mid-kernel", 125), ("killed-mid-kernel", 128 + libc::SIGKILL)] {
        let trial = Trial::new();
        assert_contains(&trial.end(trial.command("--stream", mode).start(), status).stderr, "incomplete");
        assert_eq!((trial.executions("scale"), trial.executions("endless")), ((0, SCALE_EXECUTIONS), (101, 0)));
    }
}

#[test]
fn forks_and_execs_are_followed() {
    for (mode, dispatches) in [("fork", 2), ("exec", 3)] {
        let trial = Trial::new();
        assert_eq!(trial.end(trial.command("", mode).start(), 0).stdout, "faults: ok\n");
        assert_eq!(trial.executions("scale"), (0, dispatches * SCALE_EXECUTIONS));
    }
}

#[test]
fn a_kernel_outlives_its_daemon() {
    let trial = Trial::new();
    let (launcher, daemon) = stall(&mut trial.command(TINY_RINGS, "pause"));
    signal(daemon, libc::SIGKILL);
    let run = trial.end(launcher, 125);
    assert_eq!(run.stdout, "faults: ok\n");
    assert_contains(&run.stderr, "the daemon was ended by signal 9");
}

#[test]
fn a_daemon_that_is_stopped_for_a_while_loses_nothing() {
    let trial = Trial::new();
    let (launcher, daemon) = stall(&mut trial.command(TINY_RINGS, "pause"));
    std::thread::sleep(std::time::Duration::from_secs(1));
    signal(daemon, libc::SIGCONT);
    trial.end(launcher, 0);
    assert_eq!(trial.executions("scale"), (0, 2 * SCALE_EXECUTIONS));
}

#[test]
fn a_daemon_that_stays_stopped_is_given_up_on() {
    let trial = Trial::new();
    let (launcher, _) = stall(&mut trial.command(&format!("{TINY_RINGS} --patience 2"), "pause"));
    let run = trial.end(launcher, 125);
    assert_eq!(run.stdout, "faults: ok\n");
    assert_contains(&run.stderr, "the daemon has stopped");
    let (marked, whole) = trial.executions("scale");
    assert!(marked > 0 && whole == SCALE_EXECUTIONS, "{marked} {whole}");
}

#[test]
fn a_daemon_that_is_told_to_stop_reports_what_it_has() {
    let trial = Trial::new();
    let mut launcher = trial.command("", "pause").stdin(std::process::Stdio::piped()).start();
    wait_for_line(&mut launcher, "paused");
    signal(daemon_of(&launcher), libc::SIGTERM);
    while !trial.0.path().join("out.csv").exists() {
        assert!(launcher.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    drop(launcher.stdin.take());
    assert_contains(&trial.end(launcher, 125).stdout, "faults: ok");
    assert_eq!(trial.executions("scale"), (0, SCALE_EXECUTIONS));
}

#[test]
fn ctrl_c_once_finishes_the_report() {
    let trial = Trial::new();
    let mut launcher = trial.command("--stream", "hang").start();
    wait_for_line(&mut launcher, "running");
    signal(-(launcher.id() as i32), libc::SIGINT);
    trial.end(launcher, 128 + libc::SIGINT);
    assert_eq!((trial.executions("scale"), trial.executions("endless")), ((0, SCALE_EXECUTIONS), (101, 0)));
}

#[test]
fn ctrl_c_twice_leaves_at_once() {
    let trial = Trial::new();
    let mut launcher = trial.command("", "hang-deaf").start();
    wait_for_line(&mut launcher, "running");
    signal(launcher.id() as i32, libc::SIGINT);
    wait_for_line(&mut launcher, "interrupted");
    signal(-(launcher.id() as i32), libc::SIGINT);
    assert_contains(&trial.end(launcher, 128 + libc::SIGINT).stderr, "interrupted twice");
}

#[test]
fn a_kernel_that_overwrites_the_rings_harms_only_the_report() {
    // Everything; then the rings' data alone, with garbage and with what looks like records of an unknown dispatch.
    for arguments in ["0 0x9e3779b97f4a7c15", "73728 0x9e3779b97f4a7c15", "73728 0x77770107"] {
        let trial = Trial::new();
        let run = trial.end(
            trial.command(&format!("{TINY_RINGS} --patience 2 -k scale"), &format!("overwrite {arguments}")).start(),
            125,
        );
        assert_eq!(run.stdout, "faults: ok\n", "{arguments}");
    }
}

#[test]
fn a_full_disk_fails_the_run_but_not_the_program() {
    for flags in ["-a AddressLogger -t csv -l /dev/full", "-l /dev/null --record /dev/full"] {
        let run = emulated(&format!("-i {flags} --")).arg(program("faults")).arg("plain").finish().exited_with(125);
        assert_eq!(run.stdout, "faults: ok\n");
        assert_contains(&run.stderr, "No space left on device");
    }
}

#[test]
fn a_closed_stdout_is_no_crash() {
    let mut command = emulated("-i -a AddressLogger -- sh -c");
    let mut launcher = command.arg("exec \"$0\" plain >&2").arg(program("faults")).start();
    drop(launcher.stdout.take());
    let run = Finished::wait_for(launcher).exited_with(0);
    assert_contains(&run.stderr, "faults: ok");
    assert!(!run.stderr.contains("panic"), "{}", run.stderr);
}

#[test]
fn a_cache_and_a_temporary_folder_that_cannot_be_written_are_worked_around() {
    let trial = Trial::new();
    trial.end(
        trial
            .command("", "plain")
            .envs(["XDG_CACHE_HOME", "HOME"].map(|name| (name, "/proc/nowhere")))
            .env("TMPDIR", "/proc")
            .start(),
        0,
    );
    assert_eq!(trial.executions("scale"), (0, 2 * SCALE_EXECUTIONS));
}

#[test]
fn runs_share_an_empty_cache_that_only_their_user_can_reach() {
    let (cache, trials) = (scratch(), [(); 3].map(|()| Trial::new()));
    let launchers =
        trials.each_ref().map(|trial| trial.command("", "plain").env("XDG_CACHE_HOME", cache.path()).start());
    for (trial, launcher) in trials.iter().zip(launchers) {
        trial.end(launcher, 0);
        assert_eq!(trial.executions("scale"), (0, 2 * SCALE_EXECUTIONS));
    }
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&cache.path().join("omniprobe").metadata().unwrap()) & 0o077, 0);
}
