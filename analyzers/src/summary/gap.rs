//! What a dispatch's figures lack, and how the `coverage` column of a table stores that.

use omniprobe_events::{Dispatch, Outcome, WorkgroupFilter};

// Stored tables hold these words, so they must never change.
const COMPLETE: &str = "complete";
const INCOMPLETE: &str = "incomplete: ";
const UNPROBED: &str = "not analysed: the kernel has no probes for ";
const FILTERED: &str = "filtered: workgroups ";
const SAMPLED: &str = "sampled: 1 workgroup in ";
const SEPARATOR: &str = "; ";

/// Why a dispatch's figures are not those of the whole dispatch.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    /// Records were lost, for the reason given.
    Incomplete(String),
    /// The kernel's clone has no probes for the analyzer named.
    Unprobed(String),
    /// Only the workgroups in these ranges were kept: `x=0:4 y=1:2`.
    Filtered(String),
    /// One workgroup in so many was kept.
    Sampled(u32),
}

impl Gap {
    /// The gaps that hold for every analyzer.
    pub fn of(dispatch: &Dispatch, outcome: Option<&Outcome>) -> Vec<Self> {
        let WorkgroupFilter { start, end, sample_every } = dispatch.filter;
        let narrowed = (0..3).filter(|&axis| (start[axis], end[axis]) != (0, u32::MAX));
        let ranges: Vec<_> = narrowed.map(|at| format!("{}={}:{}", ["x", "y", "z"][at], start[at], end[at])).collect();
        let incomplete = outcome.and_then(|outcome| outcome.incomplete.clone()).map(Self::Incomplete);
        let filtered = (!ranges.is_empty()).then(|| Self::Filtered(ranges.join(" ")));
        let sampled = (sample_every > 1).then_some(Self::Sampled(sample_every));
        [incomplete, filtered, sampled].into_iter().flatten().collect()
    }

    /// The `coverage` cell of a dispatch that has these gaps.
    pub fn to_cell(gaps: &[Self]) -> String {
        match gaps {
            [] => COMPLETE.into(),
            _ => gaps.iter().map(Self::to_string).collect::<Vec<_>>().join(SEPARATOR),
        }
    }

    /// The gaps that a `coverage` cell holds, or `None` if [`Gap::to_cell`] cannot have written it.
    pub fn from_cell(cell: &str) -> Option<Vec<Self>> {
        let mut gaps = Vec::new();
        if cell.is_empty() || cell.eq_ignore_ascii_case(COMPLETE) {
            return Some(gaps);
        }
        for part in cell.split(SEPARATOR) {
            match (Self::from_part(part), gaps.last_mut()) {
                (Some(gap), _) => gaps.push(gap),
                // A reason is free text, and may itself hold the separator.
                (None, Some(Self::Incomplete(reason))) => reason.extend([SEPARATOR, part]),
                (None, _) => return None,
            }
        }
        Some(gaps)
    }

    fn from_part(part: &str) -> Option<Self> {
        let after = |start: &str| part.strip_prefix(start).map(String::from);
        after(INCOMPLETE)
            .map(Self::Incomplete)
            .or_else(|| after(UNPROBED).map(Self::Unprobed))
            .or_else(|| after(FILTERED).map(Self::Filtered))
            .or_else(|| after(SAMPLED)?.parse().ok().map(Self::Sampled))
    }

    /// Whether records were lost.
    pub fn is_loss(&self) -> bool {
        matches!(self, Self::Incomplete(_))
    }

    /// Whether the user asked for it.
    pub fn is_chosen(&self) -> bool {
        matches!(self, Self::Filtered(_) | Self::Sampled(_))
    }
}

impl std::fmt::Display for Gap {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Incomplete(reason) => write!(f, "{INCOMPLETE}{reason}"),
            Self::Unprobed(analyzer) => write!(f, "{UNPROBED}{analyzer}"),
            Self::Filtered(ranges) => write!(f, "{FILTERED}{ranges}"),
            Self::Sampled(every) => write!(f, "{SAMPLED}{every}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_gives_back_the_gaps_that_it_was_made_from() {
        let all = [
            Gap::Unprobed("Heatmap".into()),
            Gap::Incomplete("it died; nobody knows why".into()),
            Gap::Filtered("x=0:4 y=1:2".into()),
            Gap::Sampled(8),
        ];
        for gaps in [&all[..], &all[2..], &[]] {
            assert_eq!(Gap::from_cell(&Gap::to_cell(gaps)).unwrap(), gaps);
        }
        assert_eq!(Gap::from_cell("Complete"), Some(Vec::new()));
        assert_eq!(Gap::from_cell("sampled: 1 workgroup in 8; checked by Kim"), None);
    }
}
