//! Decides which pages of a dispatch are saved, and writes them.

use omniprobe_capture::{
    Allocation, AllocationKind, Description, Extent, Mark, PAGE_BYTES, Page, PageLog, Writer, Writes, pieces,
};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::cannot_write;
use crate::core::reach::{Reach, without_overlaps};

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

        let mut reach = Reach::of_arguments(&description.allocations, &description.argument_block);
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
