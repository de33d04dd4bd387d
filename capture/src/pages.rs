//! Sparse memory, by the page.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

/// The size of a page in a capture, whatever the machine's is.
pub const PAGE_BYTES: usize = 4096;

/// The content of one page.
pub type Page = [u8; PAGE_BYTES];

/// What a kernel did to one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mark {
    /// It did not write it.
    Unwritten = 0,
    /// It wrote it, and may have read it.
    Written = 1,
    /// It wrote it and never read it, so what the byte held before does not matter.
    Output = 2,
}

/// Splits a range where pages end. Each piece is a page's address and a range of indices in that page.
pub fn pieces(range: Range<u64>) -> impl Iterator<Item = (u64, Range<usize>)> {
    let first = if range.is_empty() { range.end } else { range.start - range.start % PAGE_BYTES as u64 };
    (first..range.end).step_by(PAGE_BYTES).map(move |page| {
        (page, range.start.saturating_sub(page) as usize..(range.end - page).min(PAGE_BYTES as u64) as usize)
    })
}

/// Pages by their address. A clone shares them until they change, and so do pages that repeat one small number.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pages(BTreeMap<u64, Arc<Page>>);

impl Pages {
    /// Adds or replaces the page at `address`.
    pub fn insert(&mut self, address: u64, page: &Page) {
        static UNIFORM: LazyLock<[Arc<Page>; 3]> = LazyLock::new(|| [0, 1, 2].map(|byte| Arc::new([byte; PAGE_BYTES])));
        let shared = UNIFORM.get(usize::from(page[0])).filter(|uniform| ***uniform == *page);
        self.0.insert(address, shared.map_or_else(|| Arc::new(*page), Arc::clone));
    }

    /// The page that starts at `address`.
    pub fn get(&self, address: u64) -> Option<&Page> {
        self.0.get(&address).map(|page| &**page)
    }

    /// The page that starts at `address`, to be changed. One that is missing starts as zeros.
    pub fn edit(&mut self, address: u64) -> &mut Page {
        Arc::make_mut(self.0.entry(address).or_insert_with(|| Arc::new([0; PAGE_BYTES])))
    }

    /// Overwrites the bytes from `start` on.
    pub fn write(&mut self, start: u64, mut bytes: &[u8]) {
        for (page, place) in pieces(start..start + bytes.len() as u64) {
            let (piece, rest) = bytes.split_at(place.len());
            self.edit(page)[place].copy_from_slice(piece);
            bytes = rest;
        }
    }

    /// The byte at `address`.
    pub fn byte(&self, address: u64) -> Option<u8> {
        let index = address as usize % PAGE_BYTES;
        Some(self.get(address - index as u64)?[index])
    }

    /// The pages that start in `range`, in order.
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = (u64, &Page)> {
        self.0.range(range.start..range.end.max(range.start)).map(|(&address, page)| (address, &**page))
    }

    /// All the pages, in order.
    pub fn iter(&self) -> impl Iterator<Item = (u64, &Page)> {
        self.within(0..u64::MAX)
    }

    /// Takes out the pages that start in `range`.
    pub fn remove(&mut self, range: Range<u64>) -> Self {
        Self(self.0.extract_if(range, |_, _| true).collect())
    }

    /// The size of all the pages together.
    pub fn bytes(&self) -> u64 {
        (self.0.len() * PAGE_BYTES) as u64
    }
}
