//! Reads a capture, and trusts nothing in it.

use std::path::{Path, PathBuf};

use crate::chunks::{ChunkReader, Part};
use crate::description::CLUSTERS;
use crate::{Description, Error, Mark, PAGE_BYTES, Page, Pages};

/// No compiler makes a larger file of code.
const MOST_CODE_BYTES: u64 = 1 << 30;

/// A capture whose description and code have been read and checked. Its memory is read when it is asked for.
#[derive(Debug)]
#[non_exhaustive]
pub struct Capture {
    /// The folder.
    pub path: PathBuf,
    /// A random number that tells it from other captures.
    pub id: u64,
    /// The dispatch.
    pub description: Description,
    /// The file that the kernel was loaded from.
    pub code: Vec<u8>,
}

/// What a kernel wrote.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Results {
    /// The pages that it wrote to. Only the bytes that are marked count.
    pub values: Pages,
    /// The same pages, with a [`Mark`] in place of each byte.
    pub marks: Pages,
}

impl Capture {
    /// Reads the description and the code of the capture in the folder `path`.
    pub fn open(path: &Path) -> Result<Self, Error> {
        path.metadata()?;
        let senseless = |why: &dyn std::fmt::Display| Part::Launch.damaged(format!("makes no sense ({why})"));
        let mut file = ChunkReader::open(path, Part::Launch)?;
        let text = file.next()?.ok_or_else(|| senseless(&"it is empty"))?;
        let description: Description = serde_json::from_slice(&text).map_err(|error| senseless(&error))?;
        if let Some(unknown) = description.needs.iter().find(|name| *name != CLUSTERS) {
            return Err(Error::Needs(unknown.clone()));
        }
        description.check().map_err(|why| senseless(&why))?;
        let mut code = Vec::new();
        while code.len() as u64 <= description.code_bytes.min(MOST_CODE_BYTES)
            && let Some(piece) = file.next()?
        {
            code.extend(piece);
        }
        if code.len() as u64 != description.code_bytes || description.code_bytes > MOST_CODE_BYTES {
            return Err(senseless(&"its code has the wrong size"));
        }
        Ok(Self { path: path.into(), id: file.id, description, code })
    }

    /// The memory before the kernel.
    pub fn before(&self) -> Result<Pages, Error> {
        self.before_where(|_| true)
    }

    /// The pages of it whose address `is_wanted`.
    pub fn before_where(&self, is_wanted: impl Fn(u64) -> bool) -> Result<Pages, Error> {
        let mut pages = Pages::default();
        self.read_entries(Part::Before, 1, |address, content| {
            if is_wanted(address) {
                pages.insert(address, &content[0]);
            }
            true
        })?;
        Ok(pages)
    }

    /// The addresses of the pages that the kernel wrote to, if it ended.
    pub fn written_pages(&self) -> Result<Vec<u64>, Error> {
        let mut addresses = Vec::new();
        self.read_entries(Part::After, 2, |address, _| {
            addresses.push(address);
            true
        })?;
        Ok(addresses)
    }

    /// What the kernel wrote to the pages `before` it. `None` if it never ended.
    pub fn results(&self, before: &Pages) -> Result<Option<Results>, Error> {
        if self.description.unfinished.is_some() {
            return Ok(None);
        }
        let mut results = Results::default();
        self.read_entries(Part::After, 2, |address, content| {
            results.values.insert(address, &content[0]);
            results.marks.insert(address, &content[1]);
            before.get(address).is_some() && content[1].iter().all(|&mark| mark <= Mark::Output as u8)
        })?;
        Ok(Some(results))
    }

    /// Shows `take` each entry of an address and so many `pages`. It says whether the entry makes sense.
    fn read_entries(&self, part: Part, pages: usize, mut take: impl FnMut(u64, &[Page]) -> bool) -> Result<(), Error> {
        let mut file = ChunkReader::open(&self.path, part)?;
        if file.id != self.id {
            return Err(part.damaged("belongs to another capture"));
        }
        let entry_bytes = 8 + pages * PAGE_BYTES;
        while let Some(chunk) = file.next()? {
            let mut is_taken = |entry: &[u8]| {
                let Some((&address, content)) = entry.split_first_chunk() else { return false };
                let address = u64::from_le_bytes(address);
                entry.len() == entry_bytes
                    && address.is_multiple_of(PAGE_BYTES as u64)
                    && self.description.allocation_at(address).is_some()
                    && take(address, content.as_chunks().0)
            };
            if !chunk.chunks(entry_bytes).all(&mut is_taken) {
                return Err(part.damaged("makes no sense (it has a page that cannot be)"));
            }
        }
        Ok(())
    }
}
