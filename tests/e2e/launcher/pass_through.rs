//! The program's streams, signals, environment and exit status are its own.

use std::io::Write;
use std::process::Stdio;

use super::*;

fn shell(script: &str) -> Command {
    let mut command = emulated("-l /dev/null -- sh -c");
    command.arg(script);
    command
}

#[test]
fn bytes_pass_through_unchanged() {
    let mut child = shell("cat; echo; echo mine >&2").stdin(Stdio::piped()).start();
    child.stdin.take().unwrap().write_all(b"a\n\n\xff\0b").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.stdout, b"a\n\n\xff\0b\n");
    assert!(output.stderr.starts_with(b"mine\n"));
}

#[test]
fn the_exit_status_is_the_programs() {
    shell("exit 0").succeed();
    shell("exit 7").finish().exited_with(7);
    shell("kill -SEGV $$").finish().exited_with(128 + libc::SIGSEGV);
}

#[test]
fn the_separator_may_be_left_out_and_arguments_stay_the_programs() {
    assert_eq!(emulated("-l /dev/null echo -i --help --k -- x").succeed().stdout, "-i --help --k -- x\n");
}

#[test]
fn an_earlier_preload_is_kept_behind_ours() {
    let run = shell("echo $LD_PRELOAD").env("LD_PRELOAD", "libm.so.6").succeed();
    assert!(
        run.stdout.ends_with(".so:libm.so.6\n") && run.stdout.split(':').next().unwrap().contains("preload"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_signal_reaches_the_program_once_whether_it_went_to_the_launcher_or_the_group() {
    for to_group in [false, true] {
        let script = "import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
print('ready', flush=True)
signal.sigwait([signal.SIGUSR1])
sys.exit(9 if signal.sigtimedwait([signal.SIGUSR1], 1) is None else 1)";
        let mut child = emulated("--").arg(omniprobe_tests::python().get_program()).args(["-c", script]).start();
        wait_for_line(&mut child, "ready");
        signal(child.id() as i32 * if to_group { -1 } else { 1 }, libc::SIGUSR1);
        Finished::wait_for(child).exited_with(9);
    }
}

#[test]
fn ignored_signals_stay_ignored_and_no_descriptor_leaks() {
    // Signals 1 to 28. glibc keeps 32 and 33 for itself, and its `posix_spawn` leaves them ignored.
    let script = "grep -E 'SigIgn|SigBlk' /proc/self/status | cut -c1-8,18-; ls /proc/self/fd";
    let ours = shell(script);
    let under_nohup = |command: &Command| {
        let mut nohup = Command::new("nohup");
        nohup
            .arg(command.get_program())
            .args(command.get_args())
            .envs(command.get_envs().map(|(name, value)| (name, value.unwrap())));
        nohup.stdin(Stdio::null()).succeed().stdout
    };
    assert_eq!(under_nohup(&ours), under_nohup(Command::new("sh").args(["-c", script])));
}

#[test]
fn a_run_with_no_dispatch_or_no_instrumented_one_is_not_a_clean_report() {
    for (run, why) in [
        (emulated("-i -a MemoryAnalysis -- true").succeed(), "no kernel dispatch"),
        (
            emulated("-i -a MemoryAnalysis -k nothing --").arg(program("launches")).args(["repeat", "1"]).succeed(),
            "instrumented",
        ),
    ] {
        assert_contains(&format!("{}{}", run.stdout, run.stderr), "nothing was analysed");
        assert_contains(&format!("{}{}", run.stdout, run.stderr), why);
        assert!(!run.stdout.contains("No bank conflicts found"), "{}", run.stdout);
    }
}
