//! The self-test's report, which is printed as it goes.

use std::io::Write;
use std::process::ExitCode;
use std::time::Instant;

use omniprobe_transport::text::printable;

use crate::status;

/// The failure of a step that says nothing about omniprobe.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Untestable(pub String);

#[derive(Default)]
pub struct Sheet {
    passed: u32,
    failed: u32,
    skipped: u32,
}

pub fn print(line: &str) {
    let _ = writeln!(std::io::stdout(), "{}", printable(line));
}

impl Sheet {
    /// Runs one step, and says whether it passed. `work` gives what was found.
    pub fn step(&mut self, name: &str, work: impl FnOnce() -> anyhow::Result<String>) -> bool {
        let start = Instant::now();
        let outcome = work();
        let seconds = start.elapsed().as_secs_f64();
        let (verdict, text, count) = match &outcome {
            Ok(found) => ("ok", found.clone(), &mut self.passed),
            Err(error) if error.is::<Untestable>() => ("not run", format!("{error:#}"), &mut self.skipped),
            Err(error) => ("FAILED", format!("{error:#}"), &mut self.failed),
        };
        *count += 1;
        print(&format!("{verdict:<8}{name:<19}{seconds:5.1} s  {text}"));
        outcome.is_ok()
    }

    pub fn skip(&mut self, name: &str, why: &anyhow::Error) {
        self.skipped += 1;
        print(&format!("{:<8}{name:<28}{why:#}", "not run"));
    }

    pub fn conclude(self) -> ExitCode {
        let Self { passed, failed, skipped } = self;
        let (verdict, code) = match (passed, failed) {
            (_, 1..) => (
                "Do not trust omniprobe on this machine; please report a bug with all of the above.",
                status::GATE_FAILED,
            ),
            (0, _) => ("Nothing could be tested.", status::TOOL_FAILED),
            _ if skipped > 0 => ("Results and figures are right in the steps that ran.", 0),
            _ => ("Results and figures are right.", 0),
        };
        print("");
        print(&format!("{passed} ok, {failed} failed, {skipped} not run. {verdict}"));
        code.into()
    }
}
