//! Tries paddings and swizzles of an LDS array on the addresses that its sites were seen to use.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use omniprobe_events::record::{Access, Lanes};
use omniprobe_events::{SharedArray, Space};
use rustc_hash::FxHashMap;

use super::lane_pattern::LanePattern;
use super::table::{Example, MemoryRow, MemoryTable};
use crate::model::{Model, Operation};
use crate::section::Subject;

/// The banks repeat after this many bytes at most, so no larger padding does anything new.
const BANK_CYCLE: u64 = 256;
/// Hundreds of layouts are tried. With more examples than this, they are tried on a sample, and only the best few on all.
const MOST_EXAMPLES: usize = 1024;
const FINALISTS: usize = 4;

/// Another place for each byte of an array. Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// `padding` follows each `row`.
    Padded {
        /// The distance from one padding to the next, before the change.
        row: u64,
        /// The size of each padding.
        padding: u64,
    },
    /// Within each `row`, chunk `c` of row `r` moves to `c ^ (r / rows_per_step % modulus)`.
    Swizzled {
        /// The size of a row.
        row: u64,
        /// The size of the pieces that move whole.
        chunk: u64,
        /// How many rows in turn move alike.
        rows_per_step: u64,
        /// How many different moves there are.
        modulus: u64,
    },
}

/// One layout, and what it would achieve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Proposal {
    /// The layout.
    pub layout: Layout,
    /// The conflicts that the checked executions would have.
    pub after: u64,
    /// The further LDS that it needs.
    pub extra_bytes: u64,
}

/// The best padding and the best swizzle, of which at least one halves the conflicts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remedy {
    /// The variable's name in the source, if the compiler gave it.
    pub array: Option<String>,
    /// The size of the array's elements.
    pub element_bytes: u64,
    /// The array's own rows, if it is known to have any.
    pub row_bytes: Option<u64>,
    /// The best padding, if any halves the conflicts.
    pub padding: Option<Proposal>,
    /// The best swizzle, if any halves the conflicts.
    pub swizzle: Option<Proposal>,
    /// The conflicts of the checked executions.
    pub before: u64,
    /// The executions whose addresses were kept.
    pub checked: u64,
    /// All the executions of the sites that touch the array.
    pub executions: u64,
}

impl Layout {
    /// Where the `bytes` at `offset` go, unless the layout would tear them apart.
    pub fn moved(self, offset: u64, bytes: u64) -> Option<u64> {
        match self {
            Self::Padded { row, padding } => (offset % row + bytes <= row).then(|| offset + offset / row * padding),
            Self::Swizzled { row, chunk, rows_per_step, modulus } => (offset % chunk + bytes <= chunk).then(|| {
                let column = (offset % row / chunk) ^ (offset / row / rows_per_step % modulus);
                offset - offset % row + column * chunk + offset % chunk
            }),
        }
    }
}

/// The examples that touch one array, and what is known of its shape.
struct Array<'a> {
    model: &'a Model,
    examples: Vec<&'a Example>,
    start: u64,
    bytes: u64,
    element: u64,
    /// The smallest step that keeps elements whole and wide accesses aligned.
    unit: u64,
    own_row: Option<u64>,
}

/// The array's name, and where in memory the examples that touch it are.
type Search = (Option<String>, BTreeSet<usize>);

/// The searches that have been made. All the sites of an array have the same one.
#[derive(Debug, Default)]
pub(crate) struct Remedies {
    known: Mutex<FxHashMap<Search, Option<Remedy>>>,
    prefers_pitch: bool,
}

impl Remedies {
    /// Another pitch costs no instructions, so where time counts it is enough that it mends most of the conflicts.
    pub(crate) fn preferring_pitch() -> Self {
        Self { prefers_pitch: true, ..Self::default() }
    }

    /// No table that this has been given may have changed since.
    pub(super) fn find(
        &self,
        model: &Model,
        kernel: &Subject,
        table: &MemoryTable,
        culprit: &Example,
        guess: Option<&SharedArray>,
    ) -> Option<Remedy> {
        let declared = culprit.operation().array.as_ref().or(guess);
        let rows: Vec<_> = table.rows.iter().filter(|row| row.space == Space::Lds).collect();
        let examples = companions(&rows, culprit, kernel.counted)?;
        let address = |example: &Example| std::ptr::from_ref(example).addr();
        let chosen = BTreeSet::from_iter(examples.iter().copied().map(address));
        let involved = rows.iter().filter(|row| row.examples.iter().any(|own| chosen.contains(&address(own))));
        let executions = involved.map(|row| row.figures.executions).fold(0, u64::saturating_add);

        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = known.entry((declared.map(|array| array.name.clone()), chosen));
        entry.or_insert_with(|| search(model, kernel, examples, declared, executions, self.prefers_pitch)).clone()
    }
}

fn search(
    model: &Model,
    kernel: &Subject,
    examples: Vec<&Example>,
    declared: Option<&SharedArray>,
    executions: u64,
    prefers_pitch: bool,
) -> Option<Remedy> {
    let array = Array::new(model, examples, declared, kernel.lds_bytes.into())?;

    let is_pitch =
        |layout: &Layout| prefers_pitch && matches!(*layout, Layout::Padded { row, .. } if Some(row) == array.own_row);
    let pitch = array.best(array.paddings().into_iter().filter(is_pitch).collect());
    let padding = pitch.filter(|pitch| pitch.after <= array.conflicts() / 4).or_else(|| array.best(array.paddings()));
    let swizzle = array.best(array.swizzles());
    padding.or(swizzle).map(|_| Remedy {
        array: declared.map(|array| source_name(&array.name)),
        element_bytes: array.element,
        row_bytes: array.own_row,
        padding,
        swizzle,
        before: array.conflicts(),
        checked: array.examples.iter().map(|example| example.executions()).sum(),
        executions,
    })
}

/// The examples of every site that may touch the culprit's array, or `None` if such a site left no example.
fn companions<'a>(rows: &[&'a MemoryRow], culprit: &Example, counted: bool) -> Option<Vec<&'a Example>> {
    let name = |array: &'_ Option<SharedArray>| array.as_ref().map(|array| array.name.clone());
    let wanted = name(&culprit.operation().array);
    let may_touch = |array| wanted.is_none() || name(array).is_none() || name(array) == wanted;
    if rows.iter().any(|row| row.examples.is_empty() && !row.is_cached_copy() && may_touch(&row.operation().array)) {
        return None;
    }
    // A site that does not name its array belongs if its addresses meet those of the sites that do belong.
    let mut sites = Vec::new();
    for row in rows {
        for examples in row.examples.chunk_by(|a, b| a.operation().array == b.operation().array) {
            let is_named = wanted.is_some() && name(&examples[0].operation().array) == wanted;
            // A few examples say little about where a site's other executions went.
            let belongs = is_named || counted && wanted.is_none() && examples[0].operation().array.is_none();
            if may_touch(&examples[0].operation().array) {
                sites.push((examples, extent(examples.iter())?, belongs));
            }
        }
    }
    let (mut found, mut reach) = (Vec::new(), extent([culprit].into_iter())?);
    while let Some(index) =
        sites.iter().position(|(_, it, belongs)| *belongs || it.start < reach.end && reach.start < it.end)
    {
        let (examples, extent, _) = sites.swap_remove(index);
        reach = reach.start.min(extent.start)..reach.end.max(extent.end);
        found.extend(examples);
    }
    Some(found)
}

/// From the first byte that the examples touch to past the last.
fn extent<'a>(examples: impl Iterator<Item = &'a Example>) -> Option<Range<u64>> {
    let mut extent: Option<Range<u64>> = None;
    for example in examples {
        for (_, address) in example.access().active() {
            let (start, end) =
                (u64::from(address as u32), u64::from(address as u32) + u64::from(example.operation().bytes));
            extent = Some(extent.map_or(start..end, |it| it.start.min(start)..it.end.max(end)));
        }
    }
    extent
}

impl<'a> Array<'a> {
    fn new(
        model: &'a Model,
        examples: Vec<&'a Example>,
        declared: Option<&SharedArray>,
        lds_bytes: u64,
    ) -> Option<Self> {
        let seen = extent(examples.iter().copied())?;
        let known = |size: fn(&SharedArray) -> u32| declared.map(size).filter(|&bytes| bytes > 0).map(u64::from);
        let bytes = known(|array| array.bytes).unwrap_or(0).max(seen.end - seen.start);
        let widths = || examples.iter().map(|example| Operation::of(example.operation()));
        let alignment = u64::from(widths().map(|it| it.bytes.min(it.piece_bytes).next_power_of_two()).max()?);
        let element = known(|array| array.element_bytes).unwrap_or(widths().map(|it| it.bytes).min()?.into());
        Some(Self {
            model,
            // The lowest address seen is the start, unless the array would then not fit.
            start: lds_bytes.checked_sub(bytes).map_or(seen.start, |latest| latest.min(seen.start)),
            bytes,
            element,
            unit: (1..=alignment).map(|times| times * element).find(|unit| unit % alignment == 0)?,
            own_row: known(|array| array.row_bytes)
                .filter(|&row| has_rows_of(bytes, row, element))
                .or_else(|| pitch_of_diagonal(model, &examples, element, bytes).filter(|_| declared.is_some())),
            examples,
        })
    }

    /// The array's own rows, the distances between conflicting lanes, and whole rounds of the banks.
    fn rows(&self) -> Vec<u64> {
        let mut rows = BTreeSet::from_iter(self.own_row.into_iter().chain([128, 256, 512]));
        for example in self.examples.iter().filter(|example| example.cost().waste() > 0).take(16) {
            match LanePattern::of(self.model, example) {
                LanePattern::Strided { stride } => rows.extend([stride]),
                LanePattern::Runs { stride, pitch, .. } => rows.extend([stride.max(pitch)]),
                _ => {}
            }
        }
        let is_row = |row: u64| Some(row) == self.own_row || (64..self.bytes).contains(&row);
        rows.into_iter().filter(|&row| is_row(row) && row % self.unit == 0).collect()
    }

    fn paddings(&self) -> Vec<Layout> {
        let paddings = |row: u64| {
            // LDS is scarce, and a layout that needs much more of it would not fit or would cost occupancy.
            let most = if Some(row) == self.own_row { row / 2 } else { row / 4 };
            let sizes =
                (1..).map(|times| times * self.unit).take_while(move |&padding| padding <= most.min(BANK_CYCLE / 2));
            sizes.map(move |padding| Layout::Padded { row, padding })
        };
        self.rows().into_iter().flat_map(paddings).collect()
    }

    /// The simplest come first.
    fn swizzles(&self) -> Vec<Layout> {
        let mut layouts = Vec::new();
        for row in self.rows().into_iter().filter(|&row| self.bytes.is_multiple_of(row)) {
            for (chunk, rows_per_step) in
                [1, 2, 4, 8].into_iter().flat_map(|times| [1, 2, 4, 8].map(|step| (self.unit * times, step)))
            {
                let moduli = [2, 4, 8, 16, 32, 64].into_iter().filter(|modulus| row % (chunk * modulus) == 0);
                layouts.extend(moduli.map(|modulus| Layout::Swizzled { row, chunk, rows_per_step, modulus }));
            }
        }
        layouts
    }

    fn conflicts(&self) -> u64 {
        self.examples.iter().map(|example| example.cost().bank_conflicts * example.executions()).sum()
    }

    /// The best of `layouts`, if any halves the conflicts. Its figures are those of all the examples.
    fn best(&self, mut layouts: Vec<Layout>) -> Option<Proposal> {
        if self.examples.len() > MOST_EXAMPLES {
            // An odd step does not fall in with the examples' own periods, which tend to be powers of two.
            let step = self.examples.len().div_ceil(MOST_EXAMPLES) | 1;
            let sample = Self { examples: self.examples.iter().copied().step_by(step).collect(), ..*self };
            layouts = sample.ranked(layouts, FINALISTS).iter().map(|proposal| proposal.layout).collect();
        }
        self.ranked(layouts, 1).first().copied()
    }

    /// The `count` best of the layouts that halve the conflicts, best first.
    fn ranked(&self, mut layouts: Vec<Layout>, count: usize) -> Vec<Proposal> {
        // In this order, a layout matters only if it leaves fewer conflicts than those that are kept.
        layouts.sort_by_key(|&layout| {
            let (Layout::Padded { row, .. } | Layout::Swizzled { row, .. }) = layout;
            (Some(row) != self.own_row, self.extra_bytes(layout))
        });
        let (half, mut kept) = (self.conflicts() / 2, Vec::<Proposal>::new());
        for layout in layouts {
            let Some(most) = kept.get(count - 1).map_or(Some(half), |last| last.after.checked_sub(1)) else { break };
            if let Some(proposal) = self.try_layout(layout, most) {
                kept.insert(kept.partition_point(|it| it.after <= proposal.after), proposal);
                kept.truncate(count);
            }
        }
        kept
    }

    fn extra_bytes(&self, layout: Layout) -> u64 {
        if let Layout::Padded { row, padding } = layout { self.bytes.div_ceil(row) * padding } else { 0 }
    }

    /// `None` if the layout would leave more than `most` conflicts, or cannot be used.
    fn try_layout(&self, layout: Layout, most: u64) -> Option<Proposal> {
        let mut after = 0;
        for example in &self.examples {
            let (access, operation, mut addresses) = (example.access(), Operation::of(example.operation()), [0; 64]);
            for (lane, address) in access.active() {
                addresses[lane] =
                    self.start + layout.moved(u64::from(address as u32) - self.start, operation.bytes.into())?;
            }
            let moved = Access { lanes: Lanes::Addresses(&addresses), ..access };
            after += self.model.cost(operation, &moved).bank_conflicts * example.executions();
            if after > most {
                return None;
            }
        }
        Some(Proposal { layout, after, extra_bytes: self.extra_bytes(layout) })
    }
}

/// The size of an array that is not declared is that of the part that was used, which may lack a corner.
fn has_rows_of(array_bytes: u64, row: u64, element: u64) -> bool {
    row < array_bytes && array_bytes.next_multiple_of(row) - array_bytes <= 2 * element
}

/// The pitch of a flat array whose diagonals the lanes walk: one element more or less than their stride.
fn pitch_of_diagonal(model: &Model, examples: &[&Example], element: u64, array_bytes: u64) -> Option<u64> {
    let wasteful = examples.iter().filter(|example| example.cost().waste() > 0).take(64);
    let strides = wasteful.filter_map(|example| match LanePattern::of(model, example) {
        LanePattern::Strided { stride } if stride >= 8 * element && !array_bytes.is_multiple_of(stride) => Some(stride),
        _ => None,
    });
    strides.flat_map(|stride| [stride + element, stride - element]).find(|&row| has_rows_of(array_bytes, row, element))
}

/// `tile` for `_ZZ9transposePfE4tile`.
fn source_name(symbol: &str) -> String {
    let demangled =
        cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z")).and_then(|it| it.demangle().ok());
    demangled.as_deref().unwrap_or(symbol).rsplit("::").next().unwrap_or(symbol).into()
}
