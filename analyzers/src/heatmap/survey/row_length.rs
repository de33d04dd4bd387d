//! The length of a buffer's rows: as the user gave it, or as the steps between its accesses suggest.

use std::collections::BTreeMap;
use std::ops::Range;

use super::footprints::Footprint;

/// The share of all steps that must be equal, so that a gather's random ones suggest nothing.
const AGREEMENT: f64 = 0.6;
/// The accesses of a workgroup in which the steps between lanes are looked at.
const SAMPLED_ACCESSES: usize = 256;

/// A length of rows that the user gives.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RowLength {
    /// The name or the number of the argument that points to the buffer, or `None` for any buffer.
    pub argument: Option<String>,
    /// The bytes from the start of one row to that of the next.
    pub bytes: u64,
}

impl RowLength {
    /// A length with these fields.
    pub fn new(argument: Option<String>, bytes: u64) -> Self {
        Self { argument, bytes }
    }
}

/// The step that separates the pieces of a tile, or else lanes, waves or workgroups.
pub(super) fn infer(footprints: &[Footprint]) -> Option<u64> {
    let first = footprints.iter().find(|footprint| !footprint.accesses.is_empty())?;
    let mut lanes: Vec<_> = first.lanes().collect();
    lanes.sort_unstable_by_key(|lane| lane.start);
    let pieces = runs(lanes);
    let of_tile = usual(steps(pieces.iter().map(|run| run.start)));
    // Only a workgroup that covers whole rows has no gaps to go by.
    let fills_rows = pieces.len() <= 2;
    let of_lanes = || {
        let accesses = first.accesses.iter().take(SAMPLED_ACCESSES);
        usual(accesses.flat_map(|access| steps(runs(access.lanes()).into_iter().map(|run| run.start))))
    };
    let of_workgroups = || {
        let mut starts = Vec::from_iter(footprints.iter().filter_map(|it| it.lanes().map(|lane| lane.start).min()));
        starts.sort_unstable();
        usual(steps(starts.into_iter()))
    };
    of_tile.or_else(of_lanes).or_else(|| fills_rows.then(|| of_waves(first).or_else(of_workgroups))?)
}

/// The step between the lowest accesses of successive waves, if it leaves a gap between them.
fn of_waves(footprint: &Footprint) -> Option<u64> {
    let site = footprint.accesses.iter().map(|access| access.site).min()?;
    let (mut lowest, mut widest) = (BTreeMap::new(), 0);
    for access in footprint.accesses.iter().filter(|access| access.site == site) {
        let start = lowest.entry(access.wave).or_insert(u64::MAX);
        *start = access.addresses[0].min(*start);
        widest = widest.max(access.lanes().last()?.end - access.addresses[0]);
    }
    usual(steps(lowest.into_values())).filter(|&step| step > widest)
}

/// Joins the ranges that touch. They must be in the order of their starts.
fn runs(ranges: impl IntoIterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let mut runs = Vec::<Range<u64>>::new();
    for range in ranges {
        match runs.last_mut().filter(|run| range.start <= run.end) {
            Some(run) => run.end = run.end.max(range.end),
            None => runs.push(range),
        }
    }
    runs
}

fn steps(starts: impl Iterator<Item = u64>) -> impl Iterator<Item = u64> {
    let steps =
        starts.scan(None, |last: &mut Option<u64>, start| Some(last.replace(start).map(|it| it.abs_diff(start))));
    steps.flatten().filter(|&step| step > 0)
}

/// The step that most are equal to, unless it occurs only once.
fn usual(steps: impl Iterator<Item = u64>) -> Option<u64> {
    let mut votes = BTreeMap::<u64, u32>::new();
    steps.for_each(|step| *votes.entry(step).or_default() += 1);
    let all: u32 = votes.values().sum();
    let (step, most) = votes.into_iter().max_by_key(|&(_, votes)| votes)?;
    (most > 1 && f64::from(most) >= AGREEMENT * f64::from(all)).then_some(step)
}
