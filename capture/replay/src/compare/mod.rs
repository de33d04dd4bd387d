//! Judges the memory that a version left, element by element.

mod buffers;
mod element;

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use anyhow::bail;
use omniprobe_capture::{Description, Mark, PAGE_BYTES, Page, Pages, Writes};
use serde::{Deserialize, Serialize};

use self::buffers::Buffer;
pub use self::element::ElementType;
use crate::device::{DeviceMemory, FILLER};
use crate::state::State;

/// How results are judged. By default every byte must be the same.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    /// Floats may differ by this, and [`Self::relative`] times the right value.
    pub absolute: f64,
    /// See [`Self::absolute`].
    pub relative: f64,
    /// Or they may differ by so many units in the last place.
    pub ulps: u64,
    /// The types of the buffers of these names. A type with no name is for all whose type is unknown.
    pub types: Vec<(Option<String>, ElementType)>,
    /// The names of buffers that are not compared.
    pub ignored: Vec<String>,
    /// Whether the bytes that the kernel only writes start as the program had them. They are scrambled otherwise.
    pub keeps_outputs: bool,
}

impl Comparison {
    /// Whether any difference is allowed.
    pub fn has_tolerance(&self) -> bool {
        self.absolute > 0.0 || self.relative > 0.0 || self.ulps > 0
    }

    /// Checks that every name is that of a buffer.
    pub fn check(&self, description: &Description) -> anyhow::Result<()> {
        let buffers =
            [buffers::in_allocations(description), description.variables.iter().map(Buffer::of_variable).collect()];
        let mut known = Vec::from_iter(buffers.iter().flatten().flat_map(|buffer| &buffer.names).map(String::as_str));
        let mut names = self.types.iter().flat_map(|(name, _)| name).chain(&self.ignored);
        let Some(unknown) = names.find(|name| !known.contains(&name.as_str())) else { return Ok(()) };
        known.retain(|name| !name.starts_with("__hip_"));
        known.sort_unstable();
        known.dedup();
        known.truncate(20);
        bail!("the capture has no buffer {unknown}; choose among {}", known.join(", "))
    }

    /// The arguments' buffers of floats that the kernel may write to, each with the size of its elements.
    pub(crate) fn possible_outputs(&self, description: &Description) -> Vec<(Range<u64>, usize)> {
        let buffers =
            buffers::in_allocations(description).into_iter().filter(|it| it.may_be_output && !self.ignores(it));
        let with_size = |buffer: Buffer| {
            let size = self.type_of(&buffer).filter(|element| element.float(0).is_some())?.bytes();
            buffer.range.start.is_multiple_of(size as u64).then_some((buffer.range, size))
        };
        buffers.filter_map(with_size).collect()
    }

    fn ignores(&self, buffer: &Buffer) -> bool {
        self.ignored.iter().any(|name| buffer.names.contains(name))
    }

    fn type_of(&self, buffer: &Buffer) -> Option<ElementType> {
        let find = |fits: &dyn Fn(&Option<String>) -> bool| self.types.iter().rfind(|it| fits(&it.0)).map(|it| it.1);
        let named = find(&|name| name.as_ref().is_some_and(|name| buffer.names.contains(name)));
        named.or(buffer.element).or_else(|| find(&Option::is_none))
    }

    /// Two NaNs count as the same, and an infinity is near nothing else.
    fn allows(&self, element: ElementType, expected: u64, found: u64) -> bool {
        let Some((right, value)) = element.float(expected).zip(element.float(found)) else { return false };
        let is_near = (value - right).abs() <= self.absolute + self.relative * right.abs()
            || element.ulps_between(expected, found) <= self.ulps;
        self.has_tolerance() && (right.is_nan() && value.is_nan() || right.is_finite() && value.is_finite() && is_near)
    }
}

/// What is wrong with some elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DifferenceKind {
    /// They have other values than the program's dispatch gave them.
    Wrong,
    /// The program's dispatch wrote them, and they are still as they started.
    Unwritten,
    /// The program's dispatch left them alone, and they have changed.
    Beyond,
    /// The program's dispatch wrote to a variable that this version does not have.
    Missing,
}

/// The elements of one buffer that are wrong in one way. Its text is one line for the user.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Difference {
    /// Such as `argument 2` or `variable total`.
    pub buffer: String,
    /// What is wrong.
    pub kind: DifferenceKind,
    /// The name of the elements' type. Without one, they are bytes.
    #[serde(rename = "type")]
    pub element_type: Option<String>,
    /// How many there are.
    pub count: u64,
    /// The first one's index.
    pub index: u64,
    /// The value that it should have.
    pub expected: String,
    /// The value that it has.
    pub found: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { buffer, count, index, expected, found, .. } = self;
        let unit = self.element_type.as_ref().map_or("byte".into(), |name| format!("{name} element"));
        let (some, first) = match count {
            1 => (format!("1 {unit} is"), "at"),
            _ => (format!("{count} {unit}s are"), "the first at"),
        };
        let place = format!("{first} {} {index}", if self.element_type.is_some() { "index" } else { "offset" });
        match self.kind {
            DifferenceKind::Wrong => write!(out, "{buffer}: {some} wrong, {place}: {found}, not {expected}"),
            DifferenceKind::Unwritten => {
                write!(out, "{buffer}: {some} not written, {place}, which should be {expected}")
            }
            DifferenceKind::Beyond => write!(out, "{buffer}: {some} written beyond the original's writes, {place}"),
            DifferenceKind::Missing => write!(out, "{buffer}: the original writes to it, and this version has none"),
        }
    }
}

/// Is shown the pages that a version left, and gathers what is wrong with them.
pub struct Judge<'a> {
    comparison: &'a Comparison,
    state: &'a State,
    writes: Writes,
    /// In order.
    buffers: Vec<Buffer>,
    /// The pages that are not as expected.
    changed: Pages,
}

/// What a [`Judge`] found.
#[derive(Default)]
pub struct Verdict {
    pub differences: Vec<Difference>,
    pub tolerated: u64,
}

impl<'a> Judge<'a> {
    pub fn new(description: &Description, comparison: &'a Comparison, state: &'a State) -> Self {
        let mut buffers = buffers::in_allocations(description);
        buffers.extend(state.variables.iter().map(Buffer::of_variable));
        buffers.retain(|buffer| !comparison.ignores(buffer));
        buffers.iter_mut().for_each(|buffer| buffer.element = comparison.type_of(buffer));
        buffers.sort_by_key(|buffer| buffer.range.start);
        Self { comparison, state, writes: description.writes, buffers, changed: Pages::default() }
    }

    /// Says whether the page is as expected.
    pub fn look_at(&mut self, address: u64, page: &Page) -> bool {
        let is_right = page == self.state.memory.expected.get(address).unwrap_or(&FILLER);
        if !is_right {
            self.changed.insert(address, page);
        }
        is_right
    }

    pub fn look_at_saved(&mut self, device: &mut dyn DeviceMemory) -> anyhow::Result<()> {
        let saved = Vec::from_iter(self.state.memory.expected.iter().map(|(address, _)| address));
        device.read(&saved, &mut |address, page| _ = self.look_at(address, page))
    }

    pub fn changed_pages(&self) -> impl Iterator<Item = u64> {
        self.changed.iter().map(|(address, _)| address)
    }

    /// The label of the buffer that holds part of this page.
    pub fn label(&self, page: u64) -> Option<&str> {
        let past = self.buffers.partition_point(|buffer| buffer.range.start < page + PAGE_BYTES as u64);
        self.buffers[..past].last().filter(|buffer| buffer.range.end > page).map(|buffer| &*buffer.label)
    }

    pub fn verdict(&self) -> Verdict {
        let mut verdict = Verdict::default();
        self.buffers.iter().for_each(|buffer| self.judge(buffer, &mut verdict));
        let missing = self.state.missing.iter().map(Buffer::of_variable).filter(|it| !self.comparison.ignores(it));
        let difference = |buffer: Buffer| first_difference(&buffer, DifferenceKind::Missing, 0, 0, 0);
        verdict.differences.extend(missing.map(difference));
        verdict
    }

    fn judge(&self, buffer: &Buffer, verdict: &mut Verdict) {
        let (memory, Buffer { range, element, .. }) = (&self.state.memory, buffer);
        let (size, pages) =
            (element.map_or(1, ElementType::bytes), range.start - range.start % PAGE_BYTES as u64..range.end);
        let has_written_pages = memory.marks.within(pages.clone()).next().is_some();
        let (mut differences, mut judged_to) = (BTreeMap::<_, Difference>::new(), range.start);
        for (page, bytes) in self.changed.within(pages) {
            let [expected, start] = [&memory.expected, &memory.start].map(|it| it.get(page).unwrap_or(&FILLER));
            let marks = memory.marks.get(page).unwrap_or(&[Mark::Unwritten as u8; PAGE_BYTES]);
            for at in (0..PAGE_BYTES).filter(|&at| bytes[at] != expected[at]) {
                if !(judged_to..range.end).contains(&(page + at as u64)) {
                    continue;
                }
                let index = (page + at as u64 - range.start) / size as u64;
                let first = range.start + index * size as u64;
                judged_to = first + size as u64;
                // An element that is not aligned may reach into the page before or after.
                let bits = |here: &Page, layers: &[&Pages]| {
                    let byte = |address: u64| match here.get(address.wrapping_sub(page) as usize) {
                        Some(&byte) => byte,
                        None => layers.iter().find_map(|pages| pages.byte(address)).unwrap_or(0),
                    };
                    (first..judged_to).rev().fold(0, |bits, address| bits << 8 | u64::from(byte(address)))
                };
                let (found, right) =
                    (bits(bytes, &[&self.changed, &memory.expected]), bits(expected, &[&memory.expected]));
                let is_written = match self.writes {
                    Writes::Bytes => bits(marks, &[&memory.marks]) != 0,
                    _ => has_written_pages || buffer.may_be_output,
                };
                let kind = match () {
                    () if !is_written => DifferenceKind::Beyond,
                    () if element.is_some_and(|element| self.comparison.allows(element, right, found)) => {
                        verdict.tolerated += 1;
                        continue;
                    }
                    () if found == bits(start, &[&memory.start]) && element.is_some() => DifferenceKind::Unwritten,
                    () => DifferenceKind::Wrong,
                };
                let known = differences.entry(kind).and_modify(|difference| difference.count += 1);
                known.or_insert_with(|| first_difference(buffer, kind, index, right, found));
            }
        }
        let mut differences = Vec::from_iter(differences.into_values());
        differences.sort_by_key(|difference| difference.index);
        verdict.differences.extend(differences);
    }
}

fn first_difference(buffer: &Buffer, kind: DifferenceKind, index: u64, expected: u64, found: u64) -> Difference {
    let show = |bits| buffer.element.map_or_else(|| format!("{bits:#04x}"), |element| element.show(bits));
    let (element_type, buffer) = (buffer.element.map(|element| element.name().into()), buffer.label.clone());
    Difference { buffer, kind, element_type, count: 1, index, expected: show(expected), found: show(found) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tolerance_allows_what_it_says_and_no_more() {
        let allows = |comparison: &Comparison, right: f32, value: f32| {
            comparison.allows("f32".parse().unwrap(), right.to_bits().into(), value.to_bits().into())
        };
        let exact = Comparison::default();
        assert!(!allows(&exact, 0.0, -0.0) && !allows(&exact, f32::NAN, -f32::NAN));
        let absolute = Comparison { absolute: 0.5, ..exact.clone() };
        assert!(allows(&absolute, 100.0, 100.5) && !allows(&absolute, 100.0, 100.6));
        assert!(allows(&absolute, f32::NAN, -f32::NAN) && !allows(&absolute, 1.0, f32::NAN));
        let relative = Comparison { relative: 0.01, ..exact.clone() };
        assert!(
            allows(&relative, 100.0, 99.1) && !allows(&relative, 1.0, 1.02) && !allows(&relative, f32::INFINITY, 1.0)
        );
        let steps = Comparison { ulps: 1, ..exact };
        assert!(allows(&steps, 1.0, 1f32.next_down()) && !allows(&steps, 1.0, 1f32.next_up().next_up()));
        assert!(!allows(&steps, f32::MAX, f32::INFINITY) && !steps.allows("i32".parse().unwrap(), 1, 2));
    }
}
