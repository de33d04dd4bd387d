//! A comparison as text, JSON and SARIF.

use std::collections::BTreeSet;

use omniprobe_analyzers::memory::{RULES, named_figures, rate, rule};
use omniprobe_analyzers::model::Figures;
use omniprobe_analyzers::words::{access_name, count, place, spelled_apart};
use omniprobe_analyzers::{kind_name, space_name};
use omniprobe_transport::text::printable;
use serde_json::{Value, json};

use super::matching::{Kernel, Site};
use super::verdict::Verdict;
use super::{Change, Diff};
use crate::compare::single::{Single, WriteError};
use crate::flags::FORMAT;
use crate::format::Format;
use crate::format::grid::Grid;
use crate::format::sarif::{Level, Log, Remark};
use crate::format::text::say;

/// Sites that the text shows under each heading. JSON and SARIF have them all.
const SHOWN: usize = 20;
const HEADINGS: [(Verdict, &str, &str); 5] = [
    (Verdict::Worse, "Worse", "worse"),
    (Verdict::Tolerated, "Worse, within the tolerance", "tolerated"),
    (Verdict::Better, "Better", "better"),
    (Verdict::Resized, "Dearer, as another size of input or other workgroups can explain", "resized"),
    (Verdict::Unknown, "Not compared, since the other run may have missed them", "not_compared"),
];

impl Diff<'_> {
    /// The formats that [`Diff::write`] can write.
    pub const FORMATS: [Format; 3] = [Format::Text, Format::Json, Format::Sarif];

    /// Writes the comparison, and gives what to tell the user of the file.
    pub fn write(&self, output: Single) -> Result<Option<String>, WriteError> {
        output.write_comparison(|| self.text(), || self.json(), || self.sarif())
    }

    pub(super) fn text(&self) -> String {
        let mut out = String::new();
        for (verdict, heading, _) in HEADINGS {
            let changes: Vec<_> = self.with(verdict).collect();
            if !changes.is_empty() {
                say!(out, "{heading}:");
            }
            for change in changes.iter().take(SHOWN) {
                let (key, sums) = change.site();
                say!(out, "  {} in {}", place(&key.location), change.kernel.0.title());
                key.inlined_at.last().inspect(|call| say!(out, "    inlined at {}", place(call)));
                if !sums.source.is_empty() {
                    say!(out, "    | {}", printable(&sums.source));
                }
                say!(out, "    {}", change.sentence());
            }
            if changes.len() > SHOWN {
                say!(out, "  and {} more; {FORMAT} json lists them all", changes.len() - SHOWN);
            }
            out.extend((!changes.is_empty()).then_some('\n'));
        }
        out += &self.kernel_table();
        let [worse, tolerated, better, _, unknown] = HEADINGS.map(|(verdict, ..)| self.with(verdict).count());
        let tolerated = if tolerated > 0 { format!(", {tolerated} within the tolerance") } else { String::new() };
        self.objections.iter().for_each(|objection| say!(out, "{objection}"));
        let (word, worse) = (if self.passes() { "passed" } else { "FAILED" }, count(worse as u64, "site"));
        let unknown = if unknown > 0 { format!(", {unknown} not compared") } else { String::new() };
        say!(out, "{word}: {worse} worse{tolerated}, {better} better, {} unchanged{unknown}", self.unchanged);
        out
    }

    /// The waste of the kernels in which something has changed.
    fn kernel_table(&self) -> String {
        let columns = [("excess lines", true), ("bank conflicts", true), ("dispatches", true), ("kernel", false)];
        let mut grid = Grid::new(columns);
        let judged =
            self.changes.iter().filter(|change| !matches!(change.verdict, Verdict::Resized | Verdict::Unknown));
        let changed: BTreeSet<_> = judged.map(|change| change.kernel.0).collect();
        for &(old, new) in &self.kernels {
            let Some((key, _)) = new.filter(|new| changed.contains(new.0)) else { continue };
            let both = |figure: &dyn Fn(Kernel) -> String| {
                [old, new].map(|kernel| kernel.map_or("none".into(), figure)).join(" -> ")
            };
            let mean = |figure: fn(&Figures) -> u64| {
                both(&|(_, sums)| format!("{:.0}", figure(&sums.total()) as f64 / sums.dispatches.max(1) as f64))
            };
            let renamed = old.filter(|old| old.0 != key).map(|old| format!(", which was {}", old.0.title()));
            let dispatches = both(&|(_, sums)| sums.dispatches.to_string());
            let name = key.title() + &renamed.unwrap_or_default();
            grid.push([mean(Figures::excess_lines), mean(|total| total.bank_conflicts), dispatches, name]);
        }
        if grid.len() == 0 { String::new() } else { format!("Waste in one dispatch:\n{}\n", grid.take()) }
    }

    fn json(&self) -> Value {
        let site = |(key, sums): Site| {
            let Figures { executions, lines_needed, lines_used, bank_conflicts } = sums.figures;
            json!({
                "file": key.location.file, "line": key.location.line, "column": key.location.column,
                "space": space_name(key.space), "kind": kind_name(key.kind), "bytes": key.bytes,
                "executions": executions, "lines_needed": lines_needed, "lines_used": lines_used,
                "bank_conflicts": bank_conflicts, "cost": rate(key.space, sums.figures),
            })
        };
        let change = |change: &Change| {
            let (kernel, (old, new)) = (change.kernel.0, change.sites);
            json!({ "kernel": kernel.name, "variant": kernel.variant, "old": old.map(site), "new": new.map(site) })
        };
        let mut report = json!({
            "version": 1, "passed": self.passes(), "unchanged": self.unchanged,
            "objections": self.objections, "warnings": self.warnings,
        });
        for (verdict, _, field) in HEADINGS {
            report[field] = self.with(verdict).map(change).collect();
        }
        report
    }

    fn sarif(&self) -> String {
        let mut log = Log::new(RULES.iter().collect());
        for change in self.with(Verdict::Worse).chain(self.with(Verdict::Tolerated)) {
            let ((key, sums), (kernel, _)) = (change.site(), change.kernel);
            let figures = named_figures(sums.figures);
            log.add(|| Remark {
                level: if change.verdict == Verdict::Worse { Level::Error } else { Level::Note },
                text: format!("{}: {}", kernel.title(), change.sentence()),
                kernel: &kernel.name,
                rule: rule(key.space),
                location: &key.location,
                inlined_at: &key.inlined_at,
                sources: None,
                caller: None,
                figures: &figures,
                baseline: Some(if change.sites.0.is_some() { "updated" } else { "new" }),
            });
        }
        self.warnings.iter().for_each(|warning| log.notify(Level::Warning, warning));
        self.objections.iter().for_each(|objection| log.notify(Level::Error, objection));
        log.finish()
    }
}

impl Change<'_> {
    /// Such as `LDS read of 4 bytes: 0 -> 62 bank conflicts per execution (was line 50)`.
    fn sentence(&self) -> String {
        let (key, _) = self.site();
        let (rule, cost) = (rule(key.space), |(key, sums): Site| rate(key.space, sums.figures));
        let access = access_name(key.space, key.kind, key.bytes);
        match self.sites {
            (Some(old), Some(new)) => {
                let line = old.0.location.line;
                let moved = if line == key.location.line { String::new() } else { format!(" (was line {line})") };
                let (before, after) = spelled_apart(cost(old), cost(new));
                format!("{access}: {before} -> {after} {}{moved}", rule.rate_unit)
            }
            _ if self.verdict == Verdict::Unknown => {
                let side = if self.sites.0.is_some() { "OLD" } else { "NEW" };
                format!("{access} is only in {side}, with {}", rule.spell_rate(cost(self.site())))
            }
            (None, _) => format!("new {access}: {}", rule.spell_rate(cost(self.site()))),
            (_, None) => format!("{access} is gone; it had {}", rule.spell_rate(cost(self.site()))),
        }
    }
}
