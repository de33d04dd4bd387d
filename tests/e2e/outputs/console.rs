//! Reports on terminals, pipes and redirected streams.

use std::fs::{self, File};
use std::io::Write;

use omniprobe_tests::{Finished, Run, python, scratch};

use super::analyze;

#[test]
fn colour_is_for_terminals_and_honours_no_color() {
    let mut command = analyze("lds");
    command.args(["-a", "MemoryAnalysis"]);
    let on_a_terminal = |no_color: &str| {
        let mut terminal = python();
        terminal
            .args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])"])
            .arg(command.get_program())
            .args(command.get_args());
        terminal.env("TERM", "xterm").env("NO_COLOR", no_color).stdin(std::process::Stdio::null()).succeed().stdout
    };
    assert!(on_a_terminal("").contains("\x1b[31mlanes are"));
    for plain in [on_a_terminal("1"), command.succeed().stdout] {
        assert!(plain.contains("\tlanes are") && !plain.contains("\x1b[3"), "{plain}");
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let mut child = analyze("mixed-gfx90a").args(["-a", "AddressLogger"]).start();
    drop(child.stdout.take());
    assert!(!Finished::wait_for(child).exited_with(0).stderr.contains("could not write"));
}

#[test]
fn analyzers_take_turns_on_the_console() {
    let text =
        analyze("mixed-gfx90a").args(["-a", "BasicBlockLogger", "AddressLogger", "MemoryAnalysis"]).succeed().stdout;
    let parts: Vec<_> = text.split("Omniprobe Message Logger complete.\n").collect();
    assert!(parts[0].lines().all(|line| line.starts_with("{\"kernel_name\":")));
    assert!(parts[1].lines().all(|line| line.starts_with("ADDRESS_MESSAGE,")));
    assert!(parts[2].starts_with("\n=== L2 cache line use report"));
    assert_eq!(text.matches("coverage: ").count(), 1);
}

#[test]
fn dev_stdout_is_written_in_place_even_when_it_is_a_file() {
    let folder = scratch();
    let path = folder.path().join("captured");
    let mut file = File::create(&path).unwrap();
    file.write_all(b"before\n").unwrap();
    let run = analyze("mixed-gfx90a").args(["-t", "csv", "-l", "/dev/stdout"]).stdout(file).output().unwrap();
    assert!(run.status.success());
    assert!(fs::read_to_string(path).unwrap().starts_with("before\nkernel,dispatch,start_address"));
}
