//! Runs commands so that a hang fails its test and leaves no process behind.

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::repository;

const TIME_LIMIT: Duration = Duration::from_secs(300);

/// The binary under test: `$OMNIPROBE_BIN`, or else a fresh development build.
pub fn omniprobe_path() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| {
        if let Some(path) = std::env::var_os("OMNIPROBE_BIN") {
            return PathBuf::from(path);
        }
        let mut cargo = Command::new(env!("CARGO"));
        let status = cargo.args(["build", "--quiet", "-p", "omniprobe"]).current_dir(repository("")).status();
        assert!(status.unwrap().success(), "omniprobe does not build");
        std::env::current_exe().unwrap().parent().unwrap().with_file_name("omniprobe")
    })
}

/// The `omniprobe` command. Observation is off, since it would take over in silence from a clone that was refused.
pub fn omniprobe() -> Command {
    let mut command = observing();
    command.env("OMNIPROBE_OBSERVE", "never");
    command
}

/// The `omniprobe` command as users have it, which observes kernels that have no clone. Its cache is not the user's.
pub fn observing() -> Command {
    let mut command = Command::new(omniprobe_path());
    command.env("XDG_CACHE_HOME", repository("target/test-cache"));
    command
}

/// What a command left behind.
#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// Waits for a child that leads a process group, and whose stdout and stderr may be pipes.
    #[track_caller]
    pub fn wait_for(mut child: Child) -> Self {
        let (result, is_late) = within_time_limit(child.id(), || {
            let stderr = child.stderr.take();
            let stderr = std::thread::spawn(move || read_all(stderr));
            let stdout = read_all(child.stdout.take());
            Self { status: child.wait().unwrap(), stdout, stderr: stderr.join().unwrap() }
        });
        assert!(!is_late, "the command hung\n{}{}", result.stdout, result.stderr);
        result
    }

    /// Fails the test unless the exit status is `code`.
    #[track_caller]
    pub fn exited_with(self, code: i32) -> Self {
        assert_eq!(
            self.status.code(),
            Some(code),
            "{}\nstdout:\n{}\nstderr:\n{}",
            self.status,
            self.stdout,
            self.stderr
        );
        self
    }
}

/// Kills the process `group` if `wait` takes too long, and says whether it did.
fn within_time_limit<T>(group: u32, wait: impl FnOnce() -> T) -> (T, bool) {
    let (done, finished) = mpsc::channel::<()>();
    let watchdog = std::thread::spawn(move || {
        let is_late = finished.recv_timeout(TIME_LIMIT) == Err(RecvTimeoutError::Timeout);
        if is_late {
            // SAFETY: `kill` takes no pointers.
            unsafe { libc::kill(-(group as i32), libc::SIGKILL) };
        }
        is_late
    });
    let result = wait();
    drop(done);
    (result, watchdog.join().unwrap())
}

/// Reads the stdout of a child that leads a process group, up to and including `line`, and no further.
#[track_caller]
pub fn wait_for_line(child: &mut Child, line: &str) {
    let (ending, mut seen) = (format!("{line}\n"), Vec::new());
    let (_, is_late) = within_time_limit(child.id(), || {
        let (stdout, mut byte) = (child.stdout.as_mut().unwrap(), [0]);
        while !seen.ends_with(ending.as_bytes()) && stdout.read(&mut byte).unwrap() == 1 {
            seen.push(byte[0]);
        }
    });
    let seen = String::from_utf8_lossy(&seen);
    assert!(!is_late, "the command hung\n{seen}");
    assert!(seen.ends_with(&ending), "no {line:?} in {seen}");
}

fn read_all(pipe: Option<impl Read>) -> String {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes).unwrap();
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Running a [`Command`] in a test.
pub trait Run {
    /// Starts the command in a process group of its own, with its output piped.
    fn start(&mut self) -> Child;

    /// Runs the command to its end.
    #[track_caller]
    fn finish(&mut self) -> Finished {
        Finished::wait_for(self.start())
    }

    /// Runs the command, and fails the test unless it succeeds.
    #[track_caller]
    fn succeed(&mut self) -> Finished {
        self.finish().exited_with(0)
    }
}

impl Run for Command {
    #[track_caller]
    fn start(&mut self) -> Child {
        // A shell ignores SIGINT in its background jobs, and tests of Ctrl-C would inherit that.
        let heed_interrupts = || {
            // SAFETY: no handler is installed.
            unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
            Ok(())
        };
        // SAFETY: `signal` may be called between fork and exec.
        unsafe { self.pre_exec(heed_interrupts) };
        let spawned = self.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        spawned.unwrap_or_else(|error| panic!("{self:?} does not start: {error}"))
    }
}
