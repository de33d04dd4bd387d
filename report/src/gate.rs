//! The limits of `--fail-on`, and what an access costs whatever the size of the run.

use omniprobe_analyzers::memory::MemoryRow;
use omniprobe_analyzers::model::Figures;
use omniprobe_analyzers::summary::{KernelSummary, Summary};
use omniprobe_transport::{Coverage, Space};

use crate::text::{count, place, short_name};

/// Breaches that are named. The rest are counted.
const NAMED: usize = 10;

/// Lines used for each line needed, or bank conflicts for each execution.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    space: Space,
    pub value: f64,
}

impl Cost {
    pub fn of(space: Space, figures: Figures) -> Self {
        let value = match space {
            Space::Lds => figures.bank_conflicts as f64 / figures.executions.max(1) as f64,
            _ => figures.lines_used.max(1) as f64 / figures.lines_needed.max(1) as f64,
        };
        Self { space, value }
    }

    pub fn unit(self) -> &'static str {
        if self.space == Space::Lds { "bank conflicts per execution" } else { "lines used per line needed" }
    }

    /// This cost and `other`, with as many decimals as it takes to tell them apart.
    pub fn apart_from(self, other: f64) -> (String, String) {
        spelled_apart(self.value, other)
    }
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} {}", self.apart_from(Self::of(self.space, Figures::default()).value).0, self.unit())
    }
}

fn spelled_apart(first: f64, second: f64) -> (String, String) {
    let spell = |value: f64, decimals| format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').into();
    let both = |decimals: usize| -> (String, String) { (spell(first, decimals), spell(second, decimals)) };
    (2..13).map(both).find(|(first, second)| first != second).unwrap_or_else(|| both(2))
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Measure {
    ExcessLines,
    BankConflicts,
    LineRatio,
    ConflictRate,
    Uninstrumented,
}

const MEASURES: [(&str, Measure); 5] = [
    ("excess-lines", Measure::ExcessLines),
    ("bank-conflicts", Measure::BankConflicts),
    ("line-ratio", Measure::LineRatio),
    ("conflict-rate", Measure::ConflictRate),
    ("uninstrumented", Measure::Uninstrumented),
];

/// The most that a run may show of one measure: `bank-conflicts`, `line-ratio=1.5`.
#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    name: &'static str,
    measure: Measure,
    most: f64,
}

impl std::str::FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, number) = text.split_once(['=', '>']).map_or((text, None), |(name, number)| (name, Some(number)));
        let name = name.trim().to_ascii_lowercase().replace('_', "-");
        let unknown = || format!("the limits are {}, each alone or with =N", MEASURES.map(|it| it.0).join(", "));
        let (name, measure) = MEASURES.into_iter().find(|known| known.0 == name).ok_or_else(unknown)?;
        let least = if measure == Measure::LineRatio { 1.0 } else { 0.0 };
        let most = number.map_or(Some(least), |number| number.trim().parse().ok());
        let most = most.filter(|most: &f64| most.is_finite() && *most >= least);
        Ok(Self { name, measure, most: most.ok_or_else(|| format!("{name} takes a number from {least} up"))? })
    }
}

impl Limit {
    fn space(&self) -> Option<Space> {
        match self.measure {
            Measure::ExcessLines | Measure::LineRatio => Some(Space::Global),
            Measure::BankConflicts | Measure::ConflictRate => Some(Space::Lds),
            Measure::Uninstrumented => None,
        }
    }

    fn is_for_sites(&self) -> bool {
        matches!(self.measure, Measure::LineRatio | Measure::ConflictRate)
    }

    /// The kernel's waste in this limit's space, in its mean dispatch.
    fn mean_waste(&self, kernel: &KernelSummary) -> f64 {
        let total = kernel.memory.as_ref().map(|table| table.total()).unwrap_or_default();
        let waste = if self.space() == Some(Space::Lds) { total.bank_conflicts } else { total.excess_lines() };
        waste as f64 / kernel.dispatches.max(1) as f64
    }

    /// Whether this site is over the limit, or has a share in its kernel's being so.
    pub(crate) fn blames(&self, kernel: &KernelSummary, row: &MemoryRow) -> bool {
        let value =
            || if self.is_for_sites() { Cost::of(row.space, row.figures).value } else { self.mean_waste(kernel) };
        self.space() == Some(row.space) && row.figures.waste() > 0 && value() > self.most
    }

    fn breaches(&self, kernel: &KernelSummary) -> Vec<String> {
        let rows = kernel.memory.iter().flat_map(|table| &table.rows).filter(|row| self.blames(kernel, row));
        let breach = |row: &MemoryRow, value, unit: &str, link| {
            let (value, most) = spelled_apart(value, self.most);
            let (name, place) = (short_name(&kernel.kernel.name), place(&row.site.location));
            format!("--fail-on {}={most}: {name} has {value} {unit}{link} at {place}", self.name)
        };
        if self.is_for_sites() {
            let costs = rows.map(|row| (row, Cost::of(row.space, row.figures)));
            return costs.map(|(row, cost)| breach(row, cost.value, cost.unit(), "")).collect();
        }
        let unit = format!("{} per dispatch", self.name.replace('-', " "));
        let worst = rows.max_by_key(|row| row.figures.waste());
        worst.map(|row| breach(row, self.mean_waste(kernel), &unit, ", most of all")).into_iter().collect()
    }
}

/// Why the run fails its limits: nothing if it passes, or if there are none. `lost` tells that data is missing.
pub(crate) fn judge(limits: &[Limit], summary: &Summary, coverage: &Coverage, lost: bool) -> Vec<String> {
    if limits.is_empty() {
        return Vec::new();
    }
    let mut breaches = Vec::new();
    for limit in limits {
        breaches.extend(summary.kernels.iter().flat_map(|kernel| limit.breaches(kernel)));
        let unprobed = summary.kernels.iter().filter(|kernel| kernel.memory.is_none()).map(|kernel| kernel.dispatches);
        let skipped: u64 = coverage.skipped.iter().map(|skipped| skipped.dispatches).chain(unprobed).sum();
        if limit.measure == Measure::Uninstrumented && skipped as f64 > limit.most {
            let dispatches = count(skipped, "dispatch");
            breaches.push(format!("--fail-on {}={}: {dispatches} ran without probes", limit.name, limit.most));
        }
    }
    if breaches.len() > NAMED {
        let more = breaches.drain(NAMED..).count();
        breaches.push(format!("--fail-on: and {more} more; `-l FILE.sarif` lists every site"));
    }
    if summary.kernels.iter().filter_map(|kernel| kernel.memory.as_ref()).all(|table| table.rows.is_empty()) {
        breaches.push("--fail-on: nothing was analysed, so the run cannot pass".into());
    } else if lost {
        breaches.push("--fail-on: the figures are incomplete, so the run cannot pass".into());
    }
    breaches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_without_a_number_allows_no_waste() {
        let most = |text: &str| text.parse::<Limit>().map(|limit| limit.most);
        assert_eq!([most("bank-conflicts"), most("line-ratio"), most("excess_lines>20")], [Ok(0.0), Ok(1.0), Ok(20.0)]);
        assert!(most("line-ratio=0.5").unwrap_err().contains("from 1 up"));
        assert!(most("bank-conflicts=nan").is_err());
        assert!(most("speed").unwrap_err().contains("conflict-rate"));
    }

    #[test]
    fn close_figures_get_the_decimals_that_tell_them_apart() {
        assert_eq!(spelled_apart(1.0, 1.0004), ("1".into(), "1.0004".into()));
        assert_eq!(spelled_apart(0.0, 620.0), ("0".into(), "620".into()));
    }
}
