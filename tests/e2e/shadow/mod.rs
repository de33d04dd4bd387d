//! Shadow runs, with the software GPU playing a card whose memory the host cannot read.

mod check;
mod figures;
mod limits;

use std::path::{Path, PathBuf};
use std::process::Command;

use omniprobe_tests::{Finished, HipBuild, Row, Run, observing, read_csv, scratch};
use tempfile::TempDir;

/// The budget is far more than these kernels need, so that a busy machine gives the same figures.
const FLAGS: &str = "--emulate gfx942 -i -a MemoryAnalysis --shadow-budget 200";

fn cases() -> PathBuf {
    HipBuild::new("tests/programs/shadow/cases.hip").build()
}

/// A folder in which commands run.
struct Card(TempDir);

impl Card {
    fn new() -> Self {
        Self(scratch())
    }

    /// `omniprobe` with these words.
    fn omniprobe(&self, words: &str) -> Command {
        let mut command = observing();
        command.current_dir(&self.0).env("OMNIPROBE_OBSERVE", "shadow").args(words.split_whitespace());
        command
    }

    /// Analyses `program` into `table.csv`, unless `flags` say otherwise.
    fn analysing(&self, flags: &str, program: &Path) -> Command {
        let mut command = self.omniprobe(&format!("{FLAGS} -l table.csv {flags} --"));
        command.arg(program);
        command
    }

    /// Runs one of `cases.hip`, whose results must be right.
    #[track_caller]
    fn case(&self, flags: &str, name: &str) -> Finished {
        let run = self.analysing(flags, &cases()).arg(name).succeed();
        has(&run.stdout, &format!("{name}: ok\n"));
        run
    }

    #[track_caller]
    fn rows(&self) -> Vec<Row> {
        read_csv(&self.0.path().join("table.csv"))
    }
}

#[track_caller]
fn has(text: &str, part: &str) {
    assert!(text.contains(part), "there is no {part:?} in:\n{text}");
}
