//! Which of the program's allocations a dispatch can get to.

use std::collections::BTreeSet;
use std::ops::Range;

use omniprobe_capture::{Allocation, AllocationKind, PAGE_BYTES};

/// In order. Of two that overlap, the later is cut.
pub fn without_overlaps(mut known: Vec<Allocation>) -> Vec<Allocation> {
    // Memory whose release was not seen must not hide the module that was loaded in its place.
    let module = Vec::from_iter(known.iter().filter(|it| it.kind == AllocationKind::Module).map(Allocation::range));
    known.retain(|it| it.kind == AllocationKind::Module || !module.iter().any(|part| overlap(part, &it.range())));
    known.sort_by_key(|allocation| allocation.start);
    let mut apart = Vec::<Allocation>::new();
    for mut allocation in known {
        let end = allocation.range().end;
        allocation.start = allocation.start.max(apart.last().map_or(0, |it| it.range().end));
        allocation.bytes = end.saturating_sub(allocation.start);
        apart.extend((allocation.bytes > 0).then_some(allocation));
    }
    apart
}

fn overlap(first: &Range<u64>, second: &Range<u64>) -> bool {
    first.start < second.end && second.start < first.end
}

/// Every word that could be a pointer. Assembly kernels pack theirs between 32-bit numbers.
fn argument_words(block: &[u8]) -> impl Iterator<Item = u64> {
    block.array_windows().step_by(4).map(|&word| u64::from_le_bytes(word))
}

/// The allocations that a kernel is known to lead to. Any word that looks like a pointer is taken for one.
pub struct Reach<'a> {
    allocations: &'a [Allocation],
    /// From the first allocation to the end of the last. Few words that are not pointers fall in it.
    span: Range<u64>,
    /// As indices.
    pub found: BTreeSet<usize>,
    pub unread: Vec<&'a Allocation>,
}

impl<'a> Reach<'a> {
    /// The kernel's module, and what its arguments point into. `allocations` are [`without_overlaps`].
    pub fn of_arguments(allocations: &'a [Allocation], argument_block: &[u8]) -> Self {
        let span = allocations.first().map_or(0, |it| it.start)..allocations.last().map_or(0, |it| it.range().end + 1);
        let mut reach = Self { allocations, span, found: BTreeSet::new(), unread: Vec::new() };
        reach.add_where(|allocation| allocation.kind == AllocationKind::Module);
        argument_words(argument_block).for_each(|word| reach.add(word));
        reach
    }

    /// A pointer just past an allocation's end belongs to it too.
    pub fn add(&mut self, pointer: u64) {
        if self.span.contains(&pointer) {
            self.add_overlapping(pointer.saturating_sub(1)..pointer + 1, pointer);
        }
    }

    pub fn add_page(&mut self, page: u64) {
        self.add_overlapping(page..page + PAGE_BYTES as u64, page);
    }

    /// Adds what overlaps `range`. An allocation that ends at `boundary` counts only if no other one does.
    fn add_overlapping(&mut self, range: Range<u64>, boundary: u64) {
        let past = self.allocations.partition_point(|allocation| allocation.start < range.end);
        for index in (0..past).rev() {
            let end = self.allocations[index].range().end;
            if end <= range.start || end == boundary && index + 1 < past {
                break;
            }
            self.add_index(index);
        }
    }

    pub fn add_where(&mut self, is_wanted: impl Fn(&Allocation) -> bool) {
        let allocations = self.allocations;
        (0..allocations.len()).filter(|&index| is_wanted(&allocations[index])).for_each(|index| self.add_index(index));
    }

    fn add_index(&mut self, index: usize) {
        if self.found.insert(index) {
            self.unread.push(&self.allocations[index]);
        }
    }
}
