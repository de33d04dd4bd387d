//! Puts into words what the lanes of one access did.

use std::fmt;

use omniprobe_events::Space;

use super::table::{Example, MemoryRow};
use crate::model::{Model, is_one_run};

/// Distances are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LanePattern {
    /// No rule fits the addresses.
    Scattered,
    /// Adjacent lanes that do not start where a line, or in LDS an element, does.
    Misaligned {
        /// How far past that start the lowest address lies.
        past: u64,
        /// The memory that they access.
        space: Space,
    },
    /// Adjacent addresses, of which only some are used.
    Sparse,
    /// Runs of `lanes` lanes, `stride` apart within a run, whose starts are `pitch` apart.
    Runs {
        /// The lanes in each run.
        lanes: usize,
        /// The distance between the lanes of a run.
        stride: u64,
        /// The distance between the starts of runs.
        pitch: u64,
        /// Whether the lanes of a run leave no gaps between them.
        adjacent: bool,
    },
    /// Lanes at one distance from each other.
    Strided {
        /// That distance.
        stride: u64,
    },
    /// Atomics on one address.
    OneAddress,
}

impl LanePattern {
    /// The pattern behind most of the waste of a row's examples, and its worst example. `None` if none wastes anything.
    pub fn of_row<'a>(model: &Model, row: &'a MemoryRow) -> Option<(Self, &'a Example)> {
        Self::of_examples(model, &row.examples)
    }

    pub(super) fn of_examples<'a>(
        model: &Model,
        examples: impl IntoIterator<Item = &'a Example>,
    ) -> Option<(Self, &'a Example)> {
        let waste = |example: &Example| example.cost().waste().saturating_mul(example.executions());
        let wasteful = examples.into_iter().filter(|example| waste(example) > 0);
        let described: Vec<_> = wasteful.map(|example| (Self::of(model, example), example)).collect();
        let weight = |pattern: Self| -> u128 {
            described.iter().filter(|other| other.0 == pattern).map(|other| u128::from(waste(other.1))).sum()
        };
        described.iter().copied().max_by_key(|&(pattern, example)| (weight(pattern), pattern, waste(example)))
    }

    /// The pattern of one example.
    pub fn of(model: &Model, example: &Example) -> Self {
        let (access, operation) = (example.access(), example.operation());
        let lanes: Vec<(usize, u64)> = access.active().collect();
        let bytes = u64::from(operation.bytes.max(1));
        let mut sorted: Vec<u64> = lanes.iter().map(|lane| lane.1).collect();
        sorted.sort_unstable();
        sorted.dedup();
        let unit = if access.space == Space::Lds {
            bytes.next_power_of_two()
        } else {
            model.line_bytes(operation.kind).into()
        };
        let misaligned =
            Self::Misaligned { past: sorted.first().map_or(0, |lowest| lowest % unit), space: access.space };

        let even_step = sorted.get(1).map(|second| second - sorted[0]);
        let even_step = even_step.filter(|&step| sorted.windows(2).all(|pair| pair[1] - pair[0] == step));
        if sorted.len() <= 1 {
            return if access.space == Space::Lds && lanes.len() > 1 { Self::OneAddress } else { misaligned };
        }
        match (fit(&lanes, 64), (2..=32).rev().find_map(|length| Some((length, fit(&lanes, length)?))), even_step) {
            (Some((stride, _)), ..) if stride == bytes && !is_one_run(access.wave.mask) => Self::Sparse,
            (Some((stride, _)), ..) if stride == bytes => misaligned,
            (Some((stride, _)), ..) => Self::Strided { stride },
            // Lanes that are only shuffled touch what ordered ones would.
            (None, _, Some(step)) if step == bytes && access.space == Space::Global => misaligned,
            (None, _, Some(stride)) if stride > bytes => Self::Strided { stride },
            (None, Some((lanes, (stride, pitch))), _) => Self::Runs { lanes, stride, pitch, adjacent: stride == bytes },
            (None, None, _) => Self::Scattered,
        }
    }
}

/// The stride and the pitch, without their signs, if the lanes form runs of `length` that say where each one is.
fn fit(lanes: &[(usize, u64)], length: usize) -> Option<(u64, u64)> {
    let place = |lane: usize| ((lane % length) as i128, (lane / length) as i128);
    let &(first_lane, first) = lanes.first()?;
    let (column, run) = place(first_lane);
    let relative = || {
        lanes
            .iter()
            .map(|&(lane, at)| (place(lane).0 - column, place(lane).1 - run, i128::from(at) - i128::from(first)))
    };
    let stride =
        relative().find(|&(columns, runs, _)| runs == 0 && columns != 0).map(|(columns, _, by)| by / columns)?;
    let pitch = relative().find(|lane| lane.1 != 0).map_or(0, |(columns, runs, by)| (by - columns * stride) / runs);
    // Any three lanes fit some runs.
    let convincing = length == 64 || lanes.len() > 3;
    (convincing && relative().all(|(columns, runs, by)| by == columns * stride + runs * pitch))
        .then_some((stride.unsigned_abs() as u64, pitch.unsigned_abs() as u64))
}

impl fmt::Display for LanePattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Scattered => write!(f, "lanes are scattered"),
            Self::Misaligned { past, space: Space::Lds } => write!(f, "lanes start {past} bytes past their alignment"),
            Self::Misaligned { past, .. } => write!(f, "lanes start {past} bytes past a line"),
            Self::Sparse => write!(f, "idle lanes leave gaps between the active ones"),
            Self::Runs { lanes, pitch, adjacent: true, .. } => {
                write!(f, "runs of {lanes} adjacent lanes start {pitch} bytes apart")
            }
            Self::Runs { lanes, stride: 0, pitch, .. } => {
                write!(f, "runs of {lanes} lanes share an address, and are {pitch} bytes apart")
            }
            Self::Runs { lanes, stride, .. } => write!(f, "lanes are {stride} bytes apart, in runs of {lanes}"),
            Self::Strided { stride } => write!(f, "lanes are {stride} bytes apart"),
            Self::OneAddress => write!(f, "all lanes update one address"),
        }
    }
}
