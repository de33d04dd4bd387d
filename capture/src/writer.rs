//! Writes a capture's files.

use std::path::{Path, PathBuf};
use std::{fs, io, thread};

use crate::chunks::{ChunkWriter, Packed, Part};
use crate::{Description, PAGE_BYTES, Page};

/// The content of a chunk is about this large.
const CHUNK_BYTES: usize = 1 << 20;
const MOST_THREADS: usize = 16;
/// Each thread compresses so many chunks at a time.
const CHUNKS_PER_THREAD: usize = 4;

/// The files of one capture, in a folder that exists. Only their owner can read them.
pub struct Writer {
    folder: PathBuf,
    id: u64,
}

impl Writer {
    /// `id` tells this capture's files from any other's.
    pub fn new(folder: &Path, id: u64) -> Self {
        Self { folder: folder.into(), id }
    }

    /// Writes or replaces the description and the code. If that fails, the earlier ones stay.
    pub fn describe(&self, description: &Description, code: &[u8]) -> io::Result<()> {
        let description = Description { code_bytes: code.len() as u64, ..description.clone() };
        let path = self.folder.join(Part::Launch.name());
        let unfinished = path.with_extension("new");
        let mut file = ChunkWriter::create(&unfinished, Part::Launch, self.id)?;
        file.add(&Packed::new(&serde_json::to_vec(&description)?)?)?;
        code.chunks(CHUNK_BYTES).try_for_each(|piece| file.add(&Packed::new(piece)?))?;
        file.finish()?;
        fs::rename(unfinished, path)
    }

    /// Starts the file of the memory before the kernel. Each of its entries is one page.
    pub fn before(&self) -> io::Result<PageWriter<1>> {
        self.pages(Part::Before)
    }

    /// Starts the file of what the kernel wrote. Each of its entries is a page and that page's [`Mark`](crate::Mark)s.
    pub fn after(&self) -> io::Result<PageWriter<2>> {
        self.pages(Part::After)
    }

    fn pages<const PAGES: usize>(&self, part: Part) -> io::Result<PageWriter<PAGES>> {
        let file = ChunkWriter::create(&self.folder.join(part.name()), part, self.id)?;
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        Ok(PageWriter { file, waiting: Vec::new(), threads })
    }
}

/// A file whose entries are an address and so many pages. It is whole only after [`Self::finish`].
pub struct PageWriter<const PAGES: usize> {
    file: ChunkWriter,
    /// Chunks that have not been compressed yet. The last may have room.
    waiting: Vec<Vec<u8>>,
    threads: usize,
}

impl<const PAGES: usize> PageWriter<PAGES> {
    /// Adds the entry of the page at `address`. Entries may come in any order, each once.
    pub fn add(&mut self, address: u64, pages: [&Page; PAGES]) -> io::Result<()> {
        if self.waiting.last().is_none_or(|chunk| chunk.len() >= CHUNK_BYTES) {
            if self.waiting.len() >= self.threads * CHUNKS_PER_THREAD {
                self.flush()?;
            }
            self.waiting.push(Vec::with_capacity(CHUNK_BYTES + 8 + PAGES * PAGE_BYTES));
        }
        let chunk = self.waiting.last_mut().expect("there is one with room");
        chunk.extend(address.to_le_bytes());
        pages.iter().for_each(|page| chunk.extend_from_slice(*page));
        Ok(())
    }

    /// Writes what is left, and the end.
    pub fn finish(mut self) -> io::Result<()> {
        self.flush()?;
        self.file.finish()
    }

    fn flush(&mut self) -> io::Result<()> {
        let waiting = std::mem::take(&mut self.waiting);
        let pack = |chunks: &[Vec<u8>]| chunks.iter().map(|chunk| Packed::new(chunk)).collect::<io::Result<Vec<_>>>();
        thread::scope(|scope| {
            let start = |chunks| (chunks, thread::Builder::new().spawn_scoped(scope, move || pack(chunks)));
            let shares: Vec<_> = waiting.chunks(CHUNKS_PER_THREAD).map(start).collect();
            for (chunks, thread) in shares {
                let packed = thread.ok().and_then(|thread| thread.join().ok()).unwrap_or_else(|| pack(chunks))?;
                packed.iter().try_for_each(|chunk| self.file.add(chunk))?;
            }
            Ok(())
        })
    }
}
