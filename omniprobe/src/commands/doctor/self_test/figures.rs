//! Holds a trial's table against the figures that follow from its kernel's indices.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, ensure};
use omniprobe_arch::{Architecture, Direction};

use crate::commands::doctor::player::{COUNTS, REVERSALS, THREADS, WORKGROUP_SIZE};

/// On every GPU, 4-byte LDS accesses are served in groups of this many lanes.
const LANE_GROUP: u64 = 32;
const ELEMENT_BYTES: u64 = 4;

type Row = BTreeMap<String, String>;

/// The rows that a table has for one kernel.
pub struct Table(Vec<Row>);

impl Table {
    pub fn read(file: &Path, kernel: &str) -> anyhow::Result<Self> {
        let mut reader = csv::Reader::from_path(file).context("no table was written")?;
        let mut rows = reader.deserialize().collect::<Result<Vec<Row>, _>>()?;
        rows.retain(|row| row.get("kernel").is_some_and(|name| name.starts_with(kernel)));
        ensure!(!rows.is_empty(), "the kernel was not seen");
        let mut coverages = rows.iter().filter_map(|row| row.get("coverage"));
        match coverages.find(|coverage| *coverage != "complete") {
            Some(gap) => anyhow::bail!("the table is {gap}"),
            None => Ok(Self(rows)),
        }
    }

    fn numbers(&self, column: &str) -> anyhow::Result<Vec<u64>> {
        let number = |row: &Row| row.get(column)?.parse().ok();
        self.0
            .iter()
            .map(number)
            .collect::<Option<_>>()
            .with_context(|| format!("the table has no numbers in {column}"))
    }

    fn expect_sum(&self, column: &str, expected: u64) -> anyhow::Result<()> {
        let sum: u64 = self.numbers(column)?.iter().sum();
        ensure!(sum == expected, "{column} is {sum}, and should be {expected}");
        Ok(())
    }

    /// A duration log of `reverse`.
    pub fn check_durations(&self) -> anyhow::Result<String> {
        ensure!(self.0.len() == REVERSALS, "{} dispatches were timed, and there were {REVERSALS}", self.0.len());
        let spans = self.numbers("startNs")?.into_iter().zip(self.numbers("endNs")?);
        let durations: Vec<_> = spans.map(|(start, end)| end.saturating_sub(start)).collect();
        ensure!(!durations.contains(&0), "a dispatch ended no later than it started");
        Ok(format!("{REVERSALS} dispatches, the last of {:.1} µs", durations[REVERSALS - 1] as f64 / 1e3))
    }

    /// MemoryAnalysis of a kernel whose lanes each read a line of their own, and write side by side.
    pub fn check_lines(&self, gpu: &Architecture) -> anyhow::Result<String> {
        let (memory, threads) = (gpu.memory.context("its cache lines are not known")?, (REVERSALS * THREADS) as u64);
        // A wave needs a whole line, even where its lanes fill only half of one.
        let (waves, wave_bytes) = (threads / u64::from(gpu.lanes), u64::from(gpu.lanes) * ELEMENT_BYTES);
        let [read, written] = [Direction::Read, Direction::Write]
            .map(|direction| waves * wave_bytes.div_ceil(memory.line_bytes(direction).into()));
        self.expect_sum("lines_needed", read + written)?;
        self.expect_sum("lines_used", threads + written)?;
        Ok(format!("{} lines used", threads + written))
    }

    /// MemoryAnalysis of `reverse`, which also writes and reads its tile with all lanes in one bank.
    pub fn check_lines_and_conflicts(&self, gpu: &Architecture) -> anyhow::Result<String> {
        let conflicts = 2 * (REVERSALS * THREADS) as u64 / LANE_GROUP * (LANE_GROUP - 1);
        let lines = self.check_lines(gpu)?;
        self.expect_sum("bank_conflicts", conflicts)?;
        Ok(format!("{lines}, {conflicts} conflicts"))
    }

    /// BasicBlockAnalysis of `reverse`, which has no branch.
    pub fn check_blocks(&self, gpu: &Architecture) -> anyhow::Result<String> {
        let waves = (REVERSALS * THREADS) as u64 / u64::from(gpu.lanes);
        self.expect_sum("Count", waves)?;
        Ok(format!("{waves} waves"))
    }

    /// MemoryAnalysis of `count`, whose waves each read and write once.
    pub fn check_queued_launches(&self, gpu: &Architecture) -> anyhow::Result<String> {
        self.expect_sum("executions", 2 * (COUNTS * WORKGROUP_SIZE) as u64 / u64::from(gpu.lanes))?;
        Ok(format!("all {COUNTS} analysed"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(rows: &str) -> Result<String, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("kernel,lines_needed,lines_used,bank_conflicts,coverage\n{rows}")).unwrap();
        let table = Table::read(file.path(), "reverse");
        table.and_then(|table| table.check_lines_and_conflicts(&omniprobe_arch::GFX942)).map_err(|why| why.to_string())
    }

    #[test]
    fn a_wave_that_fills_half_a_line_needs_all_of_it() {
        let row = [("lines_needed", "12288"), ("lines_used", "202752")].map(|(name, cell)| (name.into(), cell.into()));
        assert!(Table(vec![row.into()]).check_lines(Architecture::find("gfx1201").unwrap()).is_ok());
    }

    #[test]
    fn only_whole_and_exact_figures_pass() {
        let right = "reverse.kd,12288,202752,0,complete\nother,1,1,1,complete\nreverse.kd,0,0,380928,complete";
        assert_eq!(check(right).unwrap(), "202752 lines used, 380928 conflicts");
        assert_eq!(
            check(&right.replace("380928", "380927")).unwrap_err(),
            "bank_conflicts is 380927, and should be 380928"
        );
        assert_eq!(check(&right.replacen("complete", "incomplete", 1)).unwrap_err(), "the table is incomplete");
        assert_eq!(check("other,1,1,1,complete").unwrap_err(), "the kernel was not seen");
    }
}
