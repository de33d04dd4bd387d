//! The memory that a version starts from, and the memory that it should leave.
//!
//! Allocations lie where they did, but the loader chooses where variables go, and another version has them in another
//! order. So their contents move, and so does every word that points into one.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use omniprobe_capture::{
    Allocation, AllocationKind, Description, Mark, PAGE_BYTES, Pages, Results, Symbol, Writes, pieces,
};

use crate::device::{DeviceMemory, Module, Move};
use crate::names::without_unit;

/// What a scrambled byte differs from the right one by. It changes a number of any type by more than any tolerance.
const SCRAMBLE: u8 = 0x55;

/// A capture's memory, at the program's addresses.
#[derive(Clone)]
pub struct Memory {
    pub start: Pages,
    /// The same pages, as the kernel should leave them.
    pub expected: Pages,
    /// A [`Mark`] for each byte of the pages that the program's dispatch wrote to.
    pub marks: Pages,
}

impl Memory {
    pub fn new(before: Pages, results: Option<Results>) -> Self {
        let (Results { values, marks, .. }, mut expected) = (results.unwrap_or_default(), before.clone());
        for ((address, values), (_, marks)) in values.iter().zip(marks.iter()) {
            let bytes = expected.edit(address).iter_mut().zip(values.iter().zip(marks));
            bytes
                .filter(|(_, (_, mark))| **mark != Mark::Unwritten as u8)
                .for_each(|(byte, (value, _))| *byte = *value);
        }
        Self { start: before, expected, marks }
    }

    /// Spoils the bytes that the kernel wrote without reading them. An earlier dispatch may have left the right values
    /// there, and a version that writes nothing must not pass.
    pub fn scramble_outputs(&mut self) {
        for (address, marks) in self.marks.iter().filter(|(_, marks)| marks.contains(&(Mark::Output as u8))) {
            let (start, expected) = (self.start.edit(address), self.expected.get(address).into_iter().flatten());
            let bytes = start.iter_mut().zip(expected.zip(marks));
            bytes
                .filter(|(_, (_, mark))| **mark == Mark::Output as u8)
                .for_each(|(byte, (right, _))| *byte = right ^ SCRAMBLE);
        }
    }

    /// Whether the program's dispatch wrote to any byte in `range`.
    fn is_written(&self, range: Range<u64>, writes: Writes) -> bool {
        saved_pieces(&self.marks, range).any(|(page, place, marks)| match writes {
            Writes::Bytes => marks.iter().any(|&mark| mark != Mark::Unwritten as u8),
            _ => self.start.get(page).map(|it| &it[place.clone()]) != self.expected.get(page).map(|it| &it[place]),
        })
    }

    /// Takes out the pages of the captured module. One that another allocation shares is only copied.
    fn take_module(&mut self, description: &Description) -> Self {
        let (module, others): (Vec<&Allocation>, Vec<_>) =
            description.allocations.iter().partition(|it| it.kind == AllocationKind::Module);
        let shared =
            BTreeSet::from_iter(others.iter().flat_map(|it| [it.pages().start, it.pages().end - PAGE_BYTES as u64]));
        let mut taken = Self::new(Pages::default(), None);
        for (taken, all) in taken.layers().into_iter().zip(self.layers()) {
            for allocation in &module {
                for (address, page) in all.remove(allocation.pages()).iter() {
                    taken.insert(address, page);
                    if shared.contains(&address) {
                        all.insert(address, page);
                    }
                }
            }
        }
        taken
    }

    fn layers(&mut self) -> [&mut Pages; 3] {
        [&mut self.start, &mut self.expected, &mut self.marks]
    }
}

/// The parts of `range` that `pages` has: each one's page, its place in that page, and its bytes.
fn saved_pieces(pages: &Pages, range: Range<u64>) -> impl Iterator<Item = (u64, Range<usize>, &[u8])> {
    pages.within(range.start - range.start % PAGE_BYTES as u64..range.end).filter_map(move |(address, page)| {
        let (_, place) = pieces(range.start.max(address)..range.end.min(address + PAGE_BYTES as u64)).next()?;
        Some((address, place.clone(), &page[place]))
    })
}

/// A capture's memory, fitted to one loaded version.
pub struct State {
    pub memory: Memory,
    pub argument_block: Vec<u8>,
    /// The pages of the loaded module that every pass must start from.
    pub module: BTreeSet<u64>,
    /// The captured variables that this version has, where it has them.
    pub variables: Vec<Symbol>,
    /// The variables that the program's dispatch wrote to, and that this version lacks.
    pub missing: Vec<Symbol>,
}

impl State {
    /// `module` has just been loaded on `device`.
    pub fn new(
        description: &Description,
        memory: &Memory,
        module: Module,
        device: &mut dyn DeviceMemory,
    ) -> anyhow::Result<Self> {
        let Module { variables: theirs, block, functions: mut moves, initial } = module;
        let (mut variables, mut missing, mut copies) = (Vec::new(), Vec::new(), Vec::new());
        let exactly = BTreeMap::from_iter(theirs.iter().map(|it| (&it.name, it)));
        let loosely = BTreeMap::from_iter(theirs.iter().rev().map(|it| (without_unit(&it.name), it)));
        for variable in &description.variables {
            let range = variable.start..variable.start + variable.bytes;
            let is_written = memory.is_written(range.clone(), description.writes);
            let place = match &block {
                Some(Move { from, to }) => (from.start <= range.start && range.end <= from.end)
                    .then(|| (range.start - from.start + to, variable.bytes)),
                None => (exactly.get(&variable.name).or_else(|| loosely.get(&without_unit(&variable.name))))
                    .map(|same| (same.start, same.bytes.min(variable.bytes))),
            };
            let Some((to, bytes)) = place else {
                missing.extend(is_written.then(|| variable.clone()));
                continue;
            };
            variables.push(Symbol::new(variable.name.clone(), to, bytes));
            moves.push(Move { from: range.start..range.start + bytes, to });
            // One that is still as it was compiled keeps this version's own value, which may have been edited.
            let is_set = saved_pieces(&memory.start, range.clone())
                .any(|(page, place, bytes)| *bytes != initial.get(page).unwrap_or(&[0; PAGE_BYTES])[place]);
            copies.extend((is_set || is_written).then_some(Move { from: range.start..range.start + bytes, to }));
        }

        let mut fitted = memory.clone();
        let mut old = fitted.take_module(description);
        if let Some(whole) = &block {
            (moves, copies) = (vec![whole.clone()], vec![whole.clone()]);
        }
        moves.retain(|it| it.from.start != it.to);
        moves.sort_by_key(|it| it.from.start);
        let mut argument_block = description.argument_block.clone();
        move_pointers(&moves, &mut argument_block);
        for pages in [&mut fitted.start, &mut fitted.expected, &mut old.start, &mut old.expected] {
            move_pointers_in(&moves, pages);
        }

        // Every pass starts from the same variables, those of this version's own too.
        let own = theirs.iter().filter(|_| block.is_none());
        let mut module = BTreeSet::from_iter(own.flat_map(|it| pieces(it.start..it.start + it.bytes)).map(|it| it.0));
        device.read(&Vec::from_iter(module.iter().copied()), &mut |address, page| {
            fitted.start.insert(address, page);
            fitted.expected.insert(address, page);
        })?;
        for Move { from, to } in copies {
            for (old, new) in old.layers().into_iter().zip(fitted.layers()) {
                for (page, place, bytes) in saved_pieces(old, from.clone()) {
                    let start = page + place.start as u64 - from.start + to;
                    new.write(start, bytes);
                    module.extend(pieces(start..start + bytes.len() as u64).map(|it| it.0));
                }
            }
        }
        Ok(Self { memory: fitted, argument_block, module, variables, missing })
    }
}

/// Where a word that points into one of the sorted `moves` now points.
fn moved(moves: &[Move], word: [u8; 8]) -> Option<u64> {
    let pointer = u64::from_le_bytes(word);
    if pointer < moves.first()?.from.start || pointer > moves.last()?.from.end {
        return None;
    }
    let nearest = &moves[moves.partition_point(|it| it.from.start <= pointer) - 1];
    (pointer <= nearest.from.end).then(|| (pointer - nearest.from.start).wrapping_add(nearest.to))
}

fn move_pointers(moves: &[Move], bytes: &mut [u8]) {
    for word in bytes.as_chunks_mut().0 {
        *word = moved(moves, *word).map_or(*word, u64::to_le_bytes);
    }
}

fn move_pointers_in(moves: &[Move], pages: &mut Pages) {
    let has_pointer =
        |page: &[u8]| !moves.is_empty() && page.as_chunks().0.iter().any(|&it| moved(moves, it).is_some());
    for address in Vec::from_iter(pages.iter().filter(|(_, page)| has_pointer(*page)).map(|(address, _)| address)) {
        move_pointers(moves, pages.edit(address));
    }
}
