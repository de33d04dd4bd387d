//! Decides which pages of a dispatch are saved, and writes them.

use std::collections::BTreeSet;
use std::ops::Range;

use omniprobe_capture::{
    Allocation, AllocationKind, Description, Extent, Mark, PAGE_BYTES, Page, PageLog, Writer, Writes, pieces,
};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::cannot_write;

/// Another version of the kernel may read other variables, so up to this many bytes of them are saved in any case.
const SPARE_VARIABLE_BYTES: u64 = 1 << 20;

/// An error is a clause for the user.
type Result<T> = std::result::Result<T, String>;

/// Reads the memory of a GPU that is not running the kernel.
pub trait ReadMemory {
    /// Shows `take` each page of an allocation, with its address. A page that has gone is left out.
    fn read(&mut self, allocation: &Allocation, take: &mut dyn FnMut(u64, &Page) -> Result<()>) -> Result<()>;
}

/// Copies a page of this process. A bad address gives `None`, and no signal.
pub fn read_host_page(address: u64) -> Option<Page> {
    let mut page = [0; PAGE_BYTES];
    let [to, from] =
        [page.as_mut_ptr().cast(), address as _].map(|iov_base| libc::iovec { iov_base, iov_len: PAGE_BYTES });
    // SAFETY: only `page` is written.
    (unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) } == PAGE_BYTES as isize).then_some(page)
}

/// A capture that is being written.
pub struct Snapshot {
    writer: Writer,
    description: Description,
    /// The hash of each page that has been saved.
    saved: FxHashMap<u64, u64>,
}

impl Snapshot {
    /// `description` has all but the allocations. `known` are all the program's, and may overlap.
    pub fn new(writer: Writer, mut description: Description, known: Vec<Allocation>) -> Self {
        description.allocations = without_overlaps(known);
        Self { writer, description, saved: FxHashMap::default() }
    }

    pub fn description(&self) -> &Description {
        &self.description
    }

    /// Saves the memory before the kernel. With a `log`, the kernel has run, or is running.
    pub fn save_input(&mut self, memory: &mut dyn ReadMemory, log: Option<&PageLog>) -> Result<()> {
        let touched = log.map(PageLog::pages).unwrap_or_default();
        self.add_allocations_for(&touched);
        let Self { description, saved, .. } = self;
        let mut file = self.writer.before().map_err(|error| cannot_write(&error))?;
        let mut save = |address: u64, page: &Page| match saved.insert(address, xxh3_64(page)) {
            None => file.add(address, [page]).map_err(|error| cannot_write(&error)),
            Some(_) => Ok(()),
        };

        let mut reach = Reach::of_arguments(description);
        touched.iter().for_each(|&page| reach.add_page(page));
        if description.extent == Extent::All {
            reach.add_where(|_| true);
        }
        if description.extent != Extent::Touched {
            while let Some(allocation) = reach.unread.pop() {
                memory.read(allocation, &mut |address, now| {
                    let page = log.and_then(|log| log.before(address, read_host_page));
                    let page = page.as_ref().unwrap_or(now);
                    page.as_chunks().0.iter().for_each(|&word| reach.add(u64::from_le_bytes(word)));
                    save(address, page)
                })?;
            }
        }
        if let Some(log) = log {
            for address in touched.into_iter().chain(small_variables(description)) {
                log.before(address, read_host_page).map_or(Ok(()), |page| save(address, &page))?;
            }
        }
        description.allocations = reach.found.iter().map(|&index| description.allocations[index]).collect();
        file.finish().map_err(|error| cannot_write(&error))
    }

    /// Saves the pages that are no longer as they were saved.
    pub fn save_changes(&mut self, memory: &mut dyn ReadMemory) -> Result<()> {
        let mut file = self.writer.after().map_err(|error| cannot_write(&error))?;
        for allocation in &self.description.allocations {
            memory.read(allocation, &mut |address, page| match self.saved.remove(&address) {
                Some(hash) if hash != xxh3_64(page) => {
                    file.add(address, [page, &[Mark::Written as u8; PAGE_BYTES]]).map_err(|error| cannot_write(&error))
                }
                _ => Ok(()),
            })?;
        }
        file.finish().map_err(|error| cannot_write(&error))
    }

    /// Saves the bytes that `log` has seen written.
    pub fn save_writes(&mut self, log: &PageLog) -> Result<()> {
        self.description.writes = Writes::Bytes;
        let mut file = self.writer.after().map_err(|error| cannot_write(&error))?;
        for (address, marks) in log.pages().into_iter().filter_map(|page| Some((page, log.marks(page)?))) {
            let page = read_host_page(address).ok_or("the program freed memory while the kernel wrote to it")?;
            let values = std::array::from_fn(|at| if marks[at] == Mark::Unwritten as u8 { 0 } else { page[at] });
            file.add(address, [&values, &marks]).map_err(|error| cannot_write(&error))?;
        }
        file.finish().map_err(|error| cannot_write(&error))
    }

    /// Makes what has been saved a capture. `outcome` is the kernel's time, or why there are no results.
    pub fn describe(&mut self, code: &[u8], outcome: Result<Option<u64>>) -> Result<()> {
        (self.description.nanoseconds, self.description.unfinished) = (outcome.clone().ok().flatten(), outcome.err());
        self.writer.describe(&self.description, code).map_err(|error| cannot_write(&error))
    }

    /// Under XNACK a kernel can use any of the host's memory, and any kernel can overrun its buffers.
    fn add_allocations_for(&mut self, pages: &[u64]) {
        let unknown = pages.iter().copied().filter(|&page| self.description.allocation_at(page).is_none());
        for run in Vec::from_iter(unknown).chunk_by(|first, second| first + PAGE_BYTES as u64 == *second) {
            let range = run[0]..run[run.len() - 1] + PAGE_BYTES as u64;
            self.description.allocations.push(Allocation::new(range, AllocationKind::Host));
        }
        self.description.allocations.sort_by_key(|allocation| allocation.start);
    }
}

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

/// The pages of the smallest variables.
fn small_variables(description: &Description) -> Vec<u64> {
    let mut variables = Vec::from_iter(&description.variables);
    variables.sort_by_key(|variable| variable.bytes);
    let mut total = 0;
    variables.retain(|variable| {
        total += variable.bytes;
        total <= SPARE_VARIABLE_BYTES
    });
    variables.iter().flat_map(|it| pieces(it.start..it.start + it.bytes)).map(|(page, _)| page).collect()
}

/// The allocations that a kernel is known to lead to. Any word that looks like a pointer is taken for one.
struct Reach<'a> {
    allocations: &'a [Allocation],
    /// From the first allocation to the end of the last. Few words that are not pointers fall in it.
    span: Range<u64>,
    /// As indices.
    found: BTreeSet<usize>,
    unread: Vec<&'a Allocation>,
}

impl<'a> Reach<'a> {
    /// The kernel's module, and what its arguments point into.
    fn of_arguments(description: &'a Description) -> Self {
        let allocations = &description.allocations[..];
        let span = allocations.first().map_or(0, |it| it.start)..allocations.last().map_or(0, |it| it.range().end + 1);
        let mut reach = Self { allocations, span, found: BTreeSet::new(), unread: Vec::new() };
        reach.add_where(|allocation| allocation.kind == AllocationKind::Module);
        // Assembly kernels pack their pointers between 32-bit numbers.
        for &word in description.argument_block.array_windows().step_by(4) {
            reach.add(u64::from_le_bytes(word));
        }
        reach
    }

    /// A pointer just past an allocation's end belongs to it too.
    fn add(&mut self, pointer: u64) {
        if self.span.contains(&pointer) {
            self.add_overlapping(pointer.saturating_sub(1)..pointer + 1, pointer);
        }
    }

    fn add_page(&mut self, page: u64) {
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

    fn add_where(&mut self, is_wanted: impl Fn(&Allocation) -> bool) {
        let allocations = self.allocations;
        (0..allocations.len()).filter(|&index| is_wanted(&allocations[index])).for_each(|index| self.add_index(index));
    }

    fn add_index(&mut self, index: usize) {
        if self.found.insert(index) {
            self.unread.push(&self.allocations[index]);
        }
    }
}
