//! What figures leave out, and how the `coverage` column of a table stores that.

use std::fmt;

use omniprobe_events::SiteTable;

// Stored tables hold these words, so they must never change.
const COMPLETE: &str = "complete";
const INCOMPLETE: &str = "incomplete: ";
const NO_PROBES: &str = "not analysed: the kernel has no probes for ";
const NOT_INSTRUMENTED: &str = "not instrumented: ";
const OUT_OF_SCOPE: &str = "left out: code outside the scope ";
const UNCOVERED: &str = "not covered by probes: ";
const FILTERED: &str = "filtered: workgroups ";
const SAMPLED: &str = "sampled: 1 workgroup in ";
const DOUBTED: &str = "not to be trusted: ";
const SEPARATOR: &str = "; ";

/// Why figures are not those of all that ran.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Omission {
    /// Records were lost, for the reason given.
    Incomplete(String),
    /// The kernel's clone has no probes for the analyzer named.
    NoProbes(String),
    /// The kernel ran unchanged, for the reason given.
    NotInstrumented(String),
    /// Some of the kernel's code has no probes, because this scope does not name it.
    OutOfScope(String),
    /// No probe can see these operations of the kernel: `image_load, indirect call`.
    Uncovered(String),
    /// Only the workgroups in these ranges were kept: `x=0:4 y=1:2`.
    Filtered(String),
    /// One workgroup in so many was kept.
    Sampled(u32),
    /// The figures are those of a shadow run that the card has not confirmed, for the reason given.
    Doubted(String),
}

impl Omission {
    /// What every dispatch of a kernel with these sites lacks.
    pub fn of_code(sites: &SiteTable) -> Vec<Self> {
        let mut omissions: Vec<_> = sites.out_of_scope().map(|(scope, _)| Self::OutOfScope(scope.into())).collect();
        let operations: Vec<_> = sites.unprobed().map(|(operation, _)| operation).collect();
        if !operations.is_empty() {
            omissions.push(Self::Uncovered(operations.join(", ")));
        }
        omissions
    }

    /// The `coverage` cell of a row that has these omissions.
    pub fn to_cell(omissions: &[Self]) -> String {
        match omissions {
            [] => COMPLETE.into(),
            _ => omissions.iter().map(Self::to_string).collect::<Vec<_>>().join(SEPARATOR),
        }
    }

    /// The omissions that a `coverage` cell holds, or `None` if [`Omission::to_cell`] cannot have written it.
    pub fn from_cell(cell: &str) -> Option<Vec<Self>> {
        let mut omissions = Vec::new();
        if cell.is_empty() || cell.eq_ignore_ascii_case(COMPLETE) {
            return Some(omissions);
        }
        for part in cell.split(SEPARATOR) {
            match Self::from_part(part) {
                Some(omission) => omissions.push(omission),
                None => omissions.last_mut()?.free_text()?.extend([SEPARATOR, part]),
            }
        }
        Some(omissions)
    }

    fn from_part(part: &str) -> Option<Self> {
        let after = |start: &str| part.strip_prefix(start).map(String::from);
        after(INCOMPLETE)
            .map(Self::Incomplete)
            .or_else(|| after(NO_PROBES).map(Self::NoProbes))
            .or_else(|| after(NOT_INSTRUMENTED).map(Self::NotInstrumented))
            .or_else(|| after(OUT_OF_SCOPE).map(Self::OutOfScope))
            .or_else(|| after(UNCOVERED).map(Self::Uncovered))
            .or_else(|| after(DOUBTED).map(Self::Doubted))
            .or_else(|| after(FILTERED).map(Self::Filtered))
            .or_else(|| after(SAMPLED)?.parse().ok().map(Self::Sampled))
    }

    /// Text that may itself hold the separator.
    fn free_text(&mut self) -> Option<&mut String> {
        match self {
            Self::Incomplete(text)
            | Self::NotInstrumented(text)
            | Self::OutOfScope(text)
            | Self::Uncovered(text)
            | Self::Doubted(text) => Some(text),
            Self::NoProbes(_) | Self::Filtered(_) | Self::Sampled(_) => None,
        }
    }

    /// Whether it only leaves out workgroups, as the user asked.
    pub fn is_of_workgroups(&self) -> bool {
        matches!(self, Self::Filtered(_) | Self::Sampled(_))
    }

    /// Whether a part of the kernel's code has no probes.
    pub fn is_of_code(&self) -> bool {
        matches!(self, Self::OutOfScope(_) | Self::Uncovered(_))
    }
}

impl fmt::Display for Omission {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Incomplete(reason) => write!(f, "{INCOMPLETE}{reason}"),
            Self::NoProbes(analyzer) => write!(f, "{NO_PROBES}{analyzer}"),
            Self::NotInstrumented(reason) => write!(f, "{NOT_INSTRUMENTED}{reason}"),
            Self::OutOfScope(scope) => write!(f, "{OUT_OF_SCOPE}{scope}"),
            Self::Uncovered(operations) => write!(f, "{UNCOVERED}{operations}"),
            Self::Filtered(ranges) => write!(f, "{FILTERED}{ranges}"),
            Self::Sampled(every) => write!(f, "{SAMPLED}{every}"),
            Self::Doubted(reason) => write!(f, "{DOUBTED}{reason}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_gives_back_the_omissions_that_it_was_made_from() {
        let all = [
            Omission::NoProbes("Heatmap".into()),
            Omission::Incomplete("it died; nobody knows why".into()),
            Omission::NotInstrumented("it has no clone; build one".into()),
            Omission::OutOfScope("a.hip:3; b.hip".into()),
            Omission::Uncovered("image_load, indirect call".into()),
            Omission::Filtered("x=0:4 y=1:2".into()),
            Omission::Sampled(8),
            Omission::Doubted("it differs; report this".into()),
        ];
        for omissions in [&all[..], &all[3..], &[]] {
            assert_eq!(Omission::from_cell(&Omission::to_cell(omissions)).unwrap(), omissions);
        }
        assert_eq!(Omission::from_cell("Complete"), Some(Vec::new()));
        assert_eq!(Omission::from_cell("sampled: 1 workgroup in 8; checked by Kim"), None);
    }
}
