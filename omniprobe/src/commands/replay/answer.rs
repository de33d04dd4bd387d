//! What `replay` prints.

use std::io::{ErrorKind, Write};
use std::process::Output;

use omniprobe_capture::Writes;
use omniprobe_transport::text::printable;
use serde_json::{Value, json};

use super::stage::Stage;
use super::trial::{Estimate, Finding, Trial, Verdict};
use super::wording;

/// Writes to stdout. A reader that has gone is no error.
pub fn print(lines: &[String]) -> std::io::Result<()> {
    let text = String::from_iter(lines.iter().flat_map(|line| [line, "\n"]));
    std::io::stdout()
        .write_all(text.as_bytes())
        .or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// The first trial is the original's.
pub fn text(stage: &Stage, trials: &[Trial]) -> Vec<String> {
    let description = &stage.capture.description;
    let mut lines = vec![printable(&wording::heading(description)).into(), String::new()];
    let mut rows = vec![["version", "result", "least", "median", "spread", "speed-up"].map(String::from).to_vec()];
    for trial in trials {
        let times = trials[0].time.zip(trial.time).filter(|_| trial.has_passed());
        let speed_up = times.map(|(original, time)| format!("{:.2}x", original.median_ns / time.median_ns.max(1.0)));
        rows.push(
            [vec![trial.version.clone(), trial.word().into()], trial.time_cells(), vec![speed_up.unwrap_or_default()]]
                .concat(),
        );
    }
    if trials.len() == 1 {
        rows.iter_mut().for_each(|row| drop(row.pop()));
    }
    lines.extend(wording::table(&rows, 2));
    lines.push(String::new());
    for (version, estimate) in trials.iter().filter_map(|trial| Some((&trial.version, trial.estimate.as_ref()?))) {
        lines.extend(findings(version, estimate).iter().map(|line| printable(line).into()));
    }
    let remarks =
        trials.iter().flat_map(|trial| trial.remarks().into_iter().map(|it| format!("{}: {it}", trial.version)));
    let is_noise =
        |it: &&Trial| it.has_passed() && it.time.zip(trials[0].time).is_some_and(|(own, first)| own.overlaps(&first));
    let noise =
        |it: &Trial| format!("{}: its time differs from the original's by less than the passes vary", it.version);
    let remarks = remarks.chain(trials[1..].iter().filter(is_noise).map(noise));
    lines.extend(remarks.chain(footnotes(stage, trials)).map(|line| printable(&line).into()));
    lines
}

fn findings(version: &str, estimate: &Estimate) -> Vec<String> {
    const MOST_SHOWN: usize = 5;
    let (time, count) = (wording::time(estimate.model_ns as f64), estimate.findings.len());
    let found = if count == 0 { "nothing to mend" } else { "that these would save:" };
    let mut lines = vec![format!("{version}: CostAnalysis estimates {time}, and finds {found}")];
    for Finding { file, line, cause, saved_ns, .. } in estimate.findings.iter().take(MOST_SHOWN) {
        let (name, line) = (file.rsplit('/').next().unwrap_or_default(), line.filter(|&line| line > 0));
        let saved = wording::time(saved_ns.unwrap_or(0) as f64);
        lines.push(format!("  {saved:>8}  {cause}  {name}{}", line.map(|line| format!(":{line}")).unwrap_or_default()));
    }
    lines.extend(
        (count > MOST_SHOWN).then(|| format!("  and {} more, which -a CostAnalysis lists", count - MOST_SHOWN)),
    );
    lines
}

/// What holds for all the versions.
pub fn footnotes(stage: &Stage, trials: &[Trial]) -> Vec<String> {
    let (description, comparison, mut notes) = (&stage.capture.description, &stage.job.comparison, Vec::new());
    let is_untyped = |trial: &Trial| trial.differences.iter().any(|difference| difference.element_type.is_none());
    if trials.first().is_some_and(|original| original.result == Verdict::Wrong) {
        let cause = match (description.emulated, stage.emulates) {
            (true, false) | (false, true) => "A card and the software GPU differ in the last bits of some floats",
            _ => "Atomics or races may make its results vary, or the program used that memory while it ran",
        };
        notes.push(format!(
            "The original itself does not give the program's results. {cause}; see --rtol and --ignore."
        ));
    }
    if comparison.has_tolerance() && trials.iter().any(is_untyped) {
        notes.push("Tolerances apply only to buffers whose type is known; give it with --type.".into());
    }
    match (&description.unfinished, trials.iter().find_map(|trial| trial.compared_bytes)) {
        (Some(why), _) => notes.push(format!("The capture has no results to compare with: {why}.")),
        (_, Some(bytes)) => {
            let (size, extent) = (wording::bytes(bytes), wording::extent(description));
            let what = if description.writes == Writes::Bytes {
                "that the program's dispatch wrote"
            } else {
                "of pages that the program's dispatch changed"
            };
            notes.push(format!("Compared with the {size} {what}. The capture holds {extent}."));
            if description.writes != Writes::Bytes && trials.len() > 1 {
                notes.push("A card does not tell what was written. Unless it is a float in an argument's buffer, a version may skip a \
 write whose value was there already.".into());
            }
        }
        _ => {}
    }
    if let Some(time) = trials.iter().find_map(|trial| trial.time) {
        notes.push(match stage.emulates {
            true => "On the software GPU, a time is one nanosecond for each instruction of each wave.".into(),
            false => format!(
                "Times are of {} passes. Memory is restored before each, which leaves some of it in the caches.",
                time.passes
            ),
        });
    }
    notes
}

pub fn json(stage: &Stage, trials: &[Trial], analysis: Option<&Output>) -> Value {
    let mut answer = wording::json(&stage.capture);
    answer["emulated"] = json!(stage.emulates);
    answer["passed"] = json!((!trials.is_empty()).then(|| trials.iter().all(Trial::has_passed)));
    answer["versions"] = json!(trials);
    answer["notes"] = json!(footnotes(stage, trials));
    answer["report"] = json!(analysis.map(|output| String::from_utf8_lossy(&output.stdout)));
    answer
}
