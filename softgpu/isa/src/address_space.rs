//! The GPU's page table: which pages of this process a wave may touch.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(crate) const PAGE_BITS: u32 = 12;
const REGION_BITS: u32 = 32;
const ADDRESS_BITS: u32 = 47;
const PAGES_PER_REGION: u64 = 1 << (REGION_BITS - PAGE_BITS);

/// One bit for each page, in regions that are allocated on first use. Lookups take no lock.
pub struct AddressSpace {
    regions: Box<[OnceLock<Box<[AtomicU64]>>]>,
    on_demand: OnceLock<Box<dyn Fn(u64) -> bool + Send + Sync + RefUnwindSafe + UnwindSafe>>,
    /// The pages that lie at their [`Self::hiding_place`].
    hidden: OnceLock<Box<Self>>,
}

impl Default for AddressSpace {
    fn default() -> Self {
        let regions = (0..1 << (ADDRESS_BITS - REGION_BITS)).map(|_| OnceLock::new()).collect();
        Self { regions, on_demand: OnceLock::new(), hidden: OnceLock::new() }
    }
}

impl AddressSpace {
    /// Lets waves touch every page that overlaps the range.
    ///
    /// # Safety
    /// Waves will read and write those pages through raw pointers for as long as they are mapped here.
    pub unsafe fn map(&self, start: u64, bytes: u64) {
        self.update(start, bytes, |word, pages| word.fetch_or(pages, Relaxed));
    }

    /// Where this process keeps hidden memory that kernels know by `address`.
    pub fn hiding_place(address: u64) -> u64 {
        address ^ 1 << (ADDRESS_BITS - 1)
    }

    /// Like [`Self::map`], for memory that the host cannot read at the same addresses, as it cannot read a card's.
    ///
    /// # Safety
    /// As for [`Self::map`], for the pages at the range's [`Self::hiding_place`].
    pub unsafe fn map_hidden(&self, start: u64, bytes: u64) {
        for space in [self.hidden.get_or_init(Box::default), self] {
            space.update(start, bytes, |word, pages| word.fetch_or(pages, Relaxed));
        }
    }

    /// Whether [`Self::host_address`] can differ from the address that it is given.
    #[inline(always)]
    pub(crate) fn hides_pages(&self) -> bool {
        self.hidden.get().is_some()
    }

    /// Where this process has a mapped address.
    #[inline]
    pub(crate) fn host_address(&self, address: u64) -> u64 {
        let is_hidden = self.hidden.get().is_some_and(|hidden| hidden.has_page(address >> PAGE_BITS));
        if is_hidden { Self::hiding_place(address) } else { address }
    }

    /// From now on, a missing page is mapped when it is first wanted, if `admit` accepts the page's address.
    /// Only the first call counts.
    ///
    /// # Safety
    /// As for [`Self::map`], for every page that `admit` accepts.
    pub unsafe fn map_on_demand(
        &self,
        admit: impl Fn(u64) -> bool + Send + Sync + RefUnwindSafe + UnwindSafe + 'static,
    ) {
        let _ = self.on_demand.set(Box::new(admit));
    }

    #[cold]
    #[inline(never)]
    fn admits(&self, page: u64) -> bool {
        let address = page << PAGE_BITS;
        let admitted = address >> ADDRESS_BITS == 0 && self.on_demand.get().is_some_and(|admit| admit(address));
        if admitted {
            // SAFETY: whoever called `map_on_demand` made the promise.
            unsafe { self.map(address, 1) };
        }
        admitted
    }

    pub fn unmap(&self, start: u64, bytes: u64) {
        self.update(start, bytes, |word, pages| word.fetch_and(!pages, Relaxed));
        if let Some(hidden) = self.hidden.get() {
            hidden.unmap(start, bytes);
        }
    }

    fn update(&self, start: u64, bytes: u64, change: impl Fn(&AtomicU64, u64) -> u64) {
        let end = start.saturating_add(bytes).min(1 << ADDRESS_BITS).div_ceil(1 << PAGE_BITS);
        let mut page = start >> PAGE_BITS;
        while page < end {
            let region = self.regions[(page / PAGES_PER_REGION) as usize]
                .get_or_init(|| (0..PAGES_PER_REGION / 64).map(|_| AtomicU64::new(0)).collect());
            let count = (64 - page % 64).min(end - page);
            change(&region[(page % PAGES_PER_REGION / 64) as usize], u64::MAX >> (64 - count) << (page % 64));
            page += count;
        }
    }

    /// The word that has the bit of `page`.
    #[inline]
    fn pages_around(&self, page: u64) -> u64 {
        let region = self.regions.get((page / PAGES_PER_REGION) as usize).and_then(OnceLock::get);
        region.map_or(0, |words| words[(page % PAGES_PER_REGION / 64) as usize].load(Relaxed))
    }

    #[inline]
    fn has_page(&self, page: u64) -> bool {
        self.pages_around(page) >> (page % 64) & 1 != 0
    }

    /// Whether the pages of `first`, `last` and all between are mapped already. It looks at 64 pages at a time.
    #[inline]
    pub(crate) fn spans(&self, first: u64, last: u64) -> bool {
        let (first, last) = (first >> PAGE_BITS, last >> PAGE_BITS);
        (first / 64..last / 64 + 1).all(|word| {
            let wanted =
                u64::MAX << first.saturating_sub(64 * word) & u64::MAX >> (64 * word + 63).saturating_sub(last);
            self.pages_around(64 * word) & wanted == wanted
        })
    }

    /// Whether all of a range that is not empty is mapped.
    #[inline]
    pub fn contains(&self, start: u64, bytes: u64) -> bool {
        let last = start.saturating_add(bytes - 1) >> PAGE_BITS;
        (start >> PAGE_BITS..last + 1).all(|page| self.has_page(page) || self.admits(page))
    }

    /// A copy of mapped memory.
    pub fn read<const BYTES: usize>(&self, address: u64) -> Option<[u8; BYTES]> {
        // SAFETY: whoever mapped the pages promised that they can be read.
        let read = || unsafe { (self.host_address(address) as *const [u8; BYTES]).read() };
        self.contains(address, BYTES as u64).then(read)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_cover_whole_pages_across_words_and_regions() {
        let space = AddressSpace::default();
        let start = (1 << REGION_BITS) - 70 * 4096;
        // SAFETY: no wave runs in this address space.
        unsafe { space.map(start + 5, 200 * 4096) };
        assert!(space.contains(start, 201 * 4096));
        assert!(!space.contains(start - 1, 2));
        assert!(!space.contains(start + 201 * 4096 - 1, 2));
        space.unmap(start + 4096, 4096);
        assert!(space.contains(start, 4096) && !space.contains(start, 4097) && space.contains(start + 8192, 1));
        assert!(!space.contains(u64::MAX - 1, 16));
        let (after_hole, end) = (start + 8192, start + 201 * 4096);
        assert!(space.spans(after_hole, end - 1) && space.spans(start, start + 4095));
        assert!(
            !space.spans(after_hole - 1, end - 1) && !space.spans(after_hole, end) && !space.spans(start, after_hole)
        );
    }
}
