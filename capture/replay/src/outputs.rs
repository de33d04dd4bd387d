//! Finds the outputs that a card's capture does not show, because they held their results before the kernel ran.
//!
//! That is so whenever a program repeats a launch. The original is asked, one buffer of floats at a time. It first runs
//! with the last bit of each unchanged element flipped, which is too little to lead it astray, and the elements that
//! change are those that it writes. If it then gives the right results with those scrambled, it does not read them.

use std::ops::Range;

use omniprobe_capture::{Capture, Mark, Pages, pieces};

use crate::code::Code;
use crate::compare::{Comparison, Judge};
use crate::device::Device;
use crate::loaded;
use crate::state::{Memory, State};

/// Each costs up to two runs of the original.
const MOST_BUFFERS: usize = 8;

/// Adds them to the marks of `memory`.
pub fn find(
    capture: &Capture,
    comparison: &Comparison,
    memory: &mut Memory,
    device: &mut dyn Device,
) -> anyhow::Result<()> {
    let (description, buffers) = (&capture.description, comparison.possible_outputs(&capture.description));
    if buffers.is_empty() {
        return Ok(());
    }
    let mut original = loaded::load(capture, memory, Code::captured(capture), &description.launch, device)?;
    let as_captured = original.memory.clone();
    for (range, size) in buffers.into_iter().take(MOST_BUFFERS) {
        original.memory = as_captured.clone();
        let written = written_elements(&mut original, range, size, device)?;
        if written.is_empty() {
            continue;
        }
        original.memory = as_captured.clone();
        mark(&mut original.memory.marks, &written);
        original.memory.scramble_outputs();
        loaded::run(&original, device, |_| true)?;
        let mut judge = Judge::new(description, comparison, &original);
        judge.look_at_saved(device.memory())?;
        if judge.verdict().differences.is_empty() {
            mark(&mut memory.marks, &written);
        }
    }
    Ok(())
}

/// The runs of unchanged elements of this `size` in `range` that the original writes.
fn written_elements(
    original: &mut State,
    range: Range<u64>,
    size: usize,
    device: &mut dyn Device,
) -> anyhow::Result<Vec<Range<u64>>> {
    let Memory { start, expected, .. } = &mut original.memory;
    // For each page, the first byte of each element that was flipped is set.
    let mut flipped = Pages::default();
    for (page, place) in pieces(range) {
        let Some((before, after)) = start.get(page).copied().zip(expected.get(page)) else { continue };
        let firsts = (place.start..place.end / size * size).step_by(size);
        let unchanged = Vec::from_iter(firsts.filter(|&at| before[at..at + size] == after[at..at + size]));
        if !unchanged.is_empty() {
            let (bytes, flags) = (start.edit(page), flipped.edit(page));
            unchanged.into_iter().for_each(|at| (bytes[at], flags[at]) = (bytes[at] ^ 1, 1));
        }
    }
    let (pages, mut written) = (Vec::from_iter(flipped.iter().map(|(page, _)| page)), Vec::<Range<u64>>::new());
    if !pages.is_empty() {
        loaded::run(original, device, |_| true)?;
    }
    device.memory().read(&pages, &mut |page, found| {
        let Some((start, flags)) = original.memory.start.get(page).zip(flipped.get(page)) else { return };
        for at in
            (0..flags.len()).step_by(size).filter(|&at| flags[at] == 1 && found[at..at + size] != start[at..at + size])
        {
            let element = page + at as u64..page + (at + size) as u64;
            match written.last_mut().filter(|run| run.end == element.start) {
                Some(run) => run.end = element.end,
                None => written.push(element),
            }
        }
    })?;
    Ok(written)
}

fn mark(marks: &mut Pages, outputs: &[Range<u64>]) {
    for (page, place) in outputs.iter().cloned().flat_map(pieces) {
        marks.edit(page)[place].fill(Mark::Output as u8);
    }
}
