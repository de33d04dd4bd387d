//! Writes a capture's files.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::{fs, io, thread};

use crate::chunks::{ChunkWriter, Packed, Part};
use crate::{Description, PAGE_BYTES, Page};

/// The content of a chunk is about this large.
const CHUNK_BYTES: usize = 1 << 20;
const MOST_THREADS: usize = 16;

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
        let count = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        let (chunks, waiting) = mpsc::sync_channel(count);
        let (file, waiting) = (Arc::new(Mutex::new(file)), Arc::new(Mutex::new(waiting)));
        let start = |_| {
            let (waiting, file) = (waiting.clone(), file.clone());
            thread::Builder::new().spawn(move || store_chunks(&waiting, &file)).ok()
        };
        let threads = (0..count).filter_map(start).collect();
        Ok(PageWriter { file, chunk: Vec::new(), chunks: Some(chunks), threads })
    }
}

/// A file whose entries are an address and so many pages. It is whole only after [`Self::finish`].
///
/// Threads compress and write its chunks while the caller fetches more pages.
pub struct PageWriter<const PAGES: usize> {
    file: Arc<Mutex<ChunkWriter>>,
    /// The one that is being filled.
    chunk: Vec<u8>,
    /// Leads to the threads, until they are told to end.
    chunks: Option<SyncSender<Vec<u8>>>,
    threads: Vec<JoinHandle<io::Result<()>>>,
}

impl<const PAGES: usize> PageWriter<PAGES> {
    /// Adds the entry of the page at `address`. Entries may come in any order, each once.
    pub fn add(&mut self, address: u64, pages: [&Page; PAGES]) -> io::Result<()> {
        if self.chunk.is_empty() {
            self.chunk.reserve(CHUNK_BYTES + 8 + PAGES * PAGE_BYTES);
        }
        self.chunk.extend(address.to_le_bytes());
        pages.iter().for_each(|page| self.chunk.extend_from_slice(*page));
        if self.chunk.len() >= CHUNK_BYTES { self.hand_over() } else { Ok(()) }
    }

    /// Writes what is left, and the end.
    pub fn finish(mut self) -> io::Result<()> {
        if !self.chunk.is_empty() {
            self.hand_over()?;
        }
        self.join()?;
        lock(&self.file).finish()
    }

    fn hand_over(&mut self) -> io::Result<()> {
        let chunk = std::mem::take(&mut self.chunk);
        let refused = match &self.chunks {
            Some(chunks) => chunks.send(chunk).err().map(|refusal| refusal.0),
            None => Some(chunk),
        };
        // The threads have all failed, or none could be started.
        refused.map_or(Ok(()), |chunk| self.join().and_then(|()| lock(&self.file).add(&Packed::new(&chunk)?)))
    }

    /// Waits for every thread, and gives the first failure.
    fn join(&mut self) -> io::Result<()> {
        self.chunks = None;
        let ended = Vec::from_iter(self.threads.drain(..).map(JoinHandle::join));
        ended.into_iter().try_for_each(|end| end.unwrap_or_else(|_| Err(io::Error::other("a thread has panicked"))))
    }
}

impl<const PAGES: usize> Drop for PageWriter<PAGES> {
    fn drop(&mut self) {
        let _ = self.join();
    }
}

fn store_chunks(waiting: &Mutex<Receiver<Vec<u8>>>, file: &Mutex<ChunkWriter>) -> io::Result<()> {
    loop {
        let Ok(chunk) = lock(waiting).recv() else { return Ok(()) };
        let packed = Packed::new(&chunk)?;
        lock(file).add(&packed)?;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
