//! What CostAnalysis makes of one version: its time by the model, and what wastes that time.

use anyhow::{Context, ensure};
use omniprobe_replay::Version;

use super::stage::Stage;
use super::trial::{Estimate, Finding};

pub fn of(stage: &Stage, version: &Version) -> anyhow::Result<Estimate> {
    let table = stage.scratch("costs.csv");
    let _ = std::fs::remove_file(&table);
    let flags = ["--analyzers=CostAnalysis".into(), "--log-location".into(), table.clone().into()];
    let ended = stage.analyse(std::slice::from_ref(version), &flags, true)?;
    let said = String::from_utf8_lossy(&ended.stderr);
    let cannot = || {
        format!(
            "CostAnalysis has no estimate for {}: {}",
            version.label,
            said.lines().next().unwrap_or_default().trim_start_matches("omniprobe: ")
        )
    };
    ensure!(ended.status.success(), cannot());
    let mut findings = csv::Reader::from_path(table)?.deserialize().collect::<Result<Vec<Finding>, _>>()?;
    let model_ns = findings.first().and_then(|row| row.model_ns).with_context(cannot)?;
    findings.retain(|row| !row.cause.is_empty());
    findings.sort_by_key(|row| std::cmp::Reverse(row.saved_ns));
    Ok(Estimate { model_ns, findings })
}
