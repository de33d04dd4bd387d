//! Orders the trials of one capture, and shows them.

use omniprobe_transport::text::printable;
use serde_json::{Value, json};

use super::search::Found;
use super::space::Settings;
use crate::commands::replay::stage::Stage;
use crate::commands::replay::trial::Trial;
use crate::commands::replay::{answer, wording};

pub struct Ranking<'a> {
    stage: &'a Stage,
    found: &'a Found,
    /// The fastest first.
    right: Vec<(&'a Settings, &'a Trial)>,
    rejected: Vec<(&'a Settings, &'a Trial)>,
}

/// What versions are ranked by.
fn nanoseconds(trial: &Trial) -> Option<f64> {
    trial.estimate.as_ref().map(|estimate| estimate.model_ns as f64).or(trial.time.map(|time| time.median_ns))
}

impl<'a> Ranking<'a> {
    pub fn new(stage: &'a Stage, combinations: &'a [Settings], found: &'a Found) -> Self {
        let (mut right, rejected): (Vec<_>, _) =
            combinations.iter().zip(&found.trials).partition(|it| it.1.has_passed());
        // Of two with one estimate, the one with fewer instructions comes first.
        right.sort_by_key(|(_, trial)| {
            [nanoseconds(trial), trial.time.map(|it| it.median_ns)].map(|time| time.map(f64::to_bits))
        });
        Self { stage, found, right, rejected }
    }

    pub fn has_winner(&self) -> bool {
        !self.right.is_empty()
    }

    fn speed_up(&self, trial: &Trial) -> Option<f64> {
        Some(nanoseconds(&self.found.original)? / nanoseconds(trial).filter(|_| trial.has_passed())?.max(1.0))
    }

    /// It lists at most `top` of the right versions, and as many of the others.
    pub fn text(&self, top: usize) -> Vec<String> {
        let measures =
            if self.stage.emulates { ["estimate", "instructions", "findings"] } else { ["least", "median", "spread"] };
        let mut rows = vec![Vec::from_iter(
            ["rank", "version", "result"].into_iter().chain(measures).chain(["speed-up"]).map(String::from),
        )];
        let ranked = (1..).zip(&self.right).take(top).map(|(rank, (_, trial)): (usize, _)| (rank.to_string(), *trial));
        for (rank, trial) in ranked.chain([(String::new(), &self.found.original)]) {
            let measures = match (&trial.estimate, trial.time) {
                (Some(estimate), Some(time)) => {
                    vec![
                        wording::time(estimate.model_ns as f64),
                        time.least_ns.to_string(),
                        estimate.findings.len().to_string(),
                    ]
                }
                _ => trial.time_cells(),
            };
            let speed_up = self.speed_up(trial).map(|ratio| format!("{ratio:.2}x")).unwrap_or_default();
            rows.push([vec![rank, trial.version.clone(), trial.word().into()], measures, vec![speed_up]].concat());
        }
        let heading =
            format!("{}: {}", self.stage.capture.path.display(), wording::heading(&self.stage.capture.description));
        let mut lines = [vec![heading, String::new()], wording::table(&rows, 3), vec![String::new()]].concat();
        if !self.rejected.is_empty() {
            lines.push("Rejected:".into());
            let why = |trial: &Trial| trial.remarks().into_iter().next().unwrap_or_default();
            lines.extend(
                self.rejected.iter().take(top).map(|(_, trial)| format!("  {}: {}", trial.version, why(trial))),
            );
            lines.push(String::new());
        }
        if self.right.len().max(self.rejected.len()) > top {
            lines.push(format!(
                "{} versions are right and {} were rejected; --top or --json lists more.",
                self.right.len(),
                self.rejected.len()
            ));
        }
        lines.extend(self.notes());
        lines.iter().map(|line| printable(line).into()).collect()
    }

    fn notes(&self) -> Vec<String> {
        let trials = [std::slice::from_ref(&self.found.original), &self.found.trials].concat();
        let mut notes = answer::footnotes(self.stage, &trials);
        notes.extend(self.found.original.notes.iter().map(|note| format!("original: {note}")));
        if self.stage.emulates {
            notes.push(
                "On the software GPU, versions are ranked by CostAnalysis's estimate. Confirm the best on a card."
                    .into(),
            );
        } else if let [(_, first), (_, second), ..] = self.right[..]
            && first.time.zip(second.time).is_some_and(|(first, second)| second.least_ns as f64 <= first.median_ns)
        {
            notes.push("The times of the first two overlap; more --passes may tell them apart.".into());
        }
        if self.found.resumed > 0 {
            let (resumed, all) = (self.found.resumed, self.found.trials.len());
            notes.push(format!("{resumed} of the {all} trials are from an earlier run; --fresh repeats them."));
        }
        notes.extend((!self.has_winner()).then(|| "No version is right.".into()));
        notes
    }

    /// The capture and its winner, and with `is_whole` the other versions too.
    pub fn json(&self, is_whole: bool) -> Value {
        let entry = |&(settings, trial): &(&Settings, &Trial)| {
            let mut entry = json!(trial);
            (entry["settings"], entry["speed_up"]) = (json!(settings), json!(self.speed_up(trial)));
            entry
        };
        let mut answer = wording::json(&self.stage.capture);
        answer["ranked_by"] = json!(if self.stage.emulates { "estimate" } else { "median" });
        answer["winner"] = json!(self.right.first().map(entry));
        if is_whole {
            answer["original"] = json!(self.found.original);
            answer["ranked"] = self.right.iter().map(entry).collect();
            answer["rejected"] = self.rejected.iter().map(entry).collect();
            answer["resumed"] = json!(self.found.resumed);
            answer["notes"] = json!(self.notes());
        }
        answer
    }
}
