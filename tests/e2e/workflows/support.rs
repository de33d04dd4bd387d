//! What the tests of gates, ranks and reports share.

use std::path::{Path, PathBuf};
use std::process::Command;

use omniprobe_tests::{Finished, HipBuild, Run, omniprobe, python, repository, scratch, tool};
use serde_json::Value;
use tempfile::TempDir;

/// A scratch folder in which `./strides` is that program, with probes.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        let (folder, program) = (Self(scratch()), HipBuild::new("tests/programs/workflows/strides.hip"));
        std::os::unix::fs::symlink(program.instrumented().build(), folder.join("strides")).unwrap();
        folder
    }

    /// It also has partial.hip, as `./plain` and `./cloned`.
    pub fn with_partial() -> Self {
        let (folder, program) = (Self::new(), HipBuild::new("tests/programs/workflows/partial.hip").flags(&["-g"]));
        std::os::unix::fs::symlink(program.build(), folder.join("plain")).unwrap();
        std::os::unix::fs::symlink(program.instrumented().build(), folder.join("cloned")).unwrap();
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    /// `words` are parted by spaces.
    pub fn command(&self, words: &str) -> Command {
        let mut command = omniprobe();
        command.current_dir(self.path()).args(words.split_whitespace());
        command
    }

    #[track_caller]
    pub fn omniprobe(&self, words: &str, status: i32) -> Finished {
        self.command(words).finish().exited_with(status)
    }

    #[track_caller]
    pub fn emulate(&self, words: &str, status: i32) -> Finished {
        self.omniprobe(&format!("--emulate gfx942 {words}"), status)
    }

    /// As [`Self::emulate`], but kernels that have no clone are observed.
    #[track_caller]
    pub fn observe(&self, words: &str, status: i32) -> Finished {
        self.command(&format!("--emulate gfx942 {words}")).env_remove("OMNIPROBE_OBSERVE").finish().exited_with(status)
    }

    #[track_caller]
    pub fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.join(name)).unwrap()
    }

    #[track_caller]
    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.text(name)).unwrap()
    }

    /// What a script in tests/programs/workflows prints.
    #[track_caller]
    pub fn script(&self, name: &str, arguments: &[&str]) -> Value {
        let script = repository("tests/programs/workflows").join(name);
        serde_json::from_str(&python().current_dir(self.path()).arg(script).args(arguments).succeed().stdout).unwrap()
    }

    /// What Firefox shows of a page.
    #[track_caller]
    pub fn browse(&self, page: &str) -> Value {
        self.script("browse.py", &[tool("browser").to_str().unwrap(), page])
    }

    /// Sorts, filters and switches a page by keyboard at two widths, and tells how often it tried each further thing.
    #[track_caller]
    pub fn use_page(&self, page: &str) -> Value {
        self.script("use_page.py", &[tool("browser").to_str().unwrap(), page])
    }
}

#[track_caller]
pub fn has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "no {wanted:?} in:\n{text}");
}

/// The language and the content of each fenced block of a page in docs/.
pub fn code_blocks(page: &str) -> Vec<(String, String)> {
    let page = std::fs::read_to_string(repository("docs").join(page)).unwrap();
    let blocks = page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    blocks.map(|(language, content)| (language.into(), content.into())).collect()
}
