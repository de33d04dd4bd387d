//! `capture`, `replay`, `tune` and `mcp`, on the software GPU.

mod bad_input;
mod editing;
mod mcp;
mod programs;
mod triton;
mod versions;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use omniprobe_tests::{Finished, HipBuild, Rocm, Run, observing, repository, scratch};
use serde_json::Value;
use tempfile::TempDir;

const WALK: &str = "tests/programs/capture/walk.hip";
const CASES: &str = "tests/programs/capture/cases.hip";
/// The third dispatch of [`WALK`], as the first release with captures wrote it.
const KEPT: &str = "tests/fixtures/walk-version-1.capture";

/// How memory is saved and kernels are replayed.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    /// The software GPU watches the kernel, and replays it with no runtime.
    Emulated,
    /// Only through the HSA runtime, with a GPU whose memory the host is not to map.
    AsOnACard,
}

/// A folder to work in. Its capture is called `c`.
struct Desk {
    folder: TempDir,
    way: Way,
}

impl Desk {
    fn new(way: Way) -> Self {
        Self { folder: scratch(), way }
    }

    /// One that has a copy of the kept capture.
    fn with_kept(way: Way) -> Self {
        let desk = Self::new(way);
        Command::new("cp").arg("-r").arg(repository(KEPT)).arg(desk.path("c")).succeed();
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `words` start with a command, which is run on the software GPU.
    fn omniprobe(&self, words: &str) -> Command {
        let (mut command, mut words) = (observing(), words.split_whitespace());
        command.current_dir(self.folder.path()).args(words.next()).arg("--emulate=gfx942").args(words);
        match self.way {
            Way::Emulated => command.env("ROCM_PATH", "/nowhere"),
            Way::AsOnACard => {
                command.env("OMNIPROBE_EMULATE_CARD", "small-bar").env("ROCM_PATH", Rocm::chosen().path())
            }
        };
        command
    }

    fn capture(&self, flags: &str, program: &Path) -> Command {
        let mut command = self.omniprobe(&format!("capture -o c {flags} --"));
        command.arg(program);
        command
    }

    fn capture_case(&self, case: &str, flags: &str) -> Finished {
        self.capture(&format!("-k ^{case} {flags}"), &HipBuild::new(CASES).flags(&["-g"]).build()).arg(case).finish()
    }

    /// The answer, which must come with this exit status.
    #[track_caller]
    fn json(&self, words: &str, status: i32) -> Value {
        serde_json::from_str(&self.omniprobe(words).arg("--json").finish().exited_with(status).stdout).unwrap()
    }

    /// Compiles only the device's code, into the file `name`.
    fn add_code(&self, name: &str, source: &str, flags: &[&str]) {
        let build = HipBuild::new(source).flags(&["--offload-device-only", "-c", "-w"]).flags(flags);
        fs::copy(build.build(), self.path(name)).unwrap();
    }

    fn edit(&self, name: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.path(name)).unwrap();
        assert!(text.contains(old), "{text}");
        fs::write(self.path(name), text.replace(old, new)).unwrap();
    }
}

/// The `result` of each of a list of versions.
fn results(versions: &Value) -> Vec<&str> {
    versions.as_array().unwrap().iter().map(|version| version["result"].as_str().unwrap()).collect()
}

/// Checks the status, and that stderr is one line which has `text`.
#[track_caller]
fn assert_one_line(finished: Finished, status: i32, text: &str) {
    let Finished { stderr, .. } = finished.exited_with(status);
    assert!(stderr.lines().count() == 1 && stderr.contains(text), "no lone {text:?} in {stderr}");
}
