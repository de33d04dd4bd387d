//! Reads a file of messages as one dispatch, on many threads. Its memory use does not grow with the file.
//!
//! Nothing marks where a message starts. Each thread reads a chunk at a fixed offset, and the thread of the previous
//! chunk tells it where its first message is. It steps over the headers to find the first message of the next chunk,
//! passes that on, and only then decodes its own messages.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use omniprobe_events::{Coverage, Dispatch, Gpu, Kernel, Outcome, Sink, Sources};

use super::message::{Damage, HEADER_BYTES, Header, MAX_MESSAGE_BYTES};
use super::{Decoder, Sites};

/// A chunk fits in the second-level cache, and is long enough for a message to start in every chunk.
const CHUNK_BYTES: usize = MAX_MESSAGE_BYTES;
/// Read beyond a chunk, so that its last message seldom needs a read of its own.
const OVERLAP_BYTES: usize = 1024;
const SPIN: Duration = Duration::from_millis(2);

/// What [`read_file`] cannot learn from the file itself.
pub struct FileOptions<'a> {
    /// The kernel's name in reports.
    pub name: String,
    /// Replaces the architecture that the first message names. AMD's plugins write gfx90a for any that they do not
    /// know.
    pub architecture: Option<String>,
    /// See [`Sites::new`].
    pub files: Vec<String>,
    /// How many threads may read.
    pub threads: usize,
    /// Counts the bytes that have been analysed.
    pub progress: &'a AtomicU64,
}

/// What [`read_file`] found, apart from the records.
pub struct FileReport {
    /// It counts one dispatch, or none if the file is empty.
    pub coverage: Coverage,
    /// See [`Decoder::ignored`].
    pub ignored: u64,
}

/// Why nothing could be read. Damage further in makes the dispatch incomplete instead.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    /// The file does not start with a message.
    #[error("it does not start with a dh_comms message ({0}); give the bytes of a sub-buffer")]
    NotMessages(Damage),
    /// The start of the file could not be read.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Feeds all the messages of a file to `sink`, as one dispatch.
pub fn read_file<S: Sink>(mut file: &File, sink: &S, options: FileOptions) -> Result<FileReport, FileError> {
    let mut start = Vec::new();
    file.by_ref().take(HEADER_BYTES as u64).read_to_end(&mut start)?;
    let coverage = Coverage { instrumenting: true, seen: (!start.is_empty()).into(), ..Coverage::default() };
    if start.is_empty() {
        return Ok(FileReport { coverage, ignored: 0 });
    }
    let first = Header(start.first_chunk().ok_or(FileError::NotMessages(Damage::CutShort))?);
    first.length().map_err(FileError::NotMessages)?;

    let architecture = options.architecture.unwrap_or_else(|| first.architecture().into());
    let gpu = Gpu { architecture, wave_size: 64, ..Gpu::default() };
    let kernel = Kernel { name: options.name, gpu, ..Kernel::default() };
    let needs = sink.needs();
    let dispatch = Dispatch { id: 1, probes: needs.probes, kernel: Arc::new(kernel.clone()), ..Dispatch::default() };
    let (dispatch, sites) = (Arc::new(dispatch), Sites::new(options.files));
    let worker = || Worker {
        sink,
        reader: sink.reader(&dispatch),
        decoder: Decoder::new(sites.clone()),
        buffer: Box::new(Buffer([0; _])),
        filled: 0,
        progress: options.progress,
        fault: None,
    };

    let mut workers = if needs.file_order || options.threads < 2 || !file.metadata()?.is_file() {
        vec![worker().read_in_order(start.as_slice().chain(file))]
    } else {
        let relay = Relay { next_chunk: AtomicU64::new(0), next_message: Mutex::new(Some(0)), passed: Condvar::new() };
        std::thread::scope(|scope| {
            let threads: Vec<_> =
                (0..options.threads).map(|_| scope.spawn(|| worker().read_chunks(file, &relay))).collect();
            threads.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        })
    };

    let ignored = workers.iter().map(|worker| worker.decoder.ignored()).sum();
    let fault = workers.iter_mut().filter_map(|worker| worker.fault.take()).min();
    let incomplete = fault.map(|(offset, cause)| format!("the file could not be read past byte {offset}: {cause}"));
    let sites = sites.table();
    let kernel = Arc::new(Kernel { sources: Sources::read(&sites), sites, ..kernel });
    sink.end(&dispatch, workers.into_iter().map(|worker| worker.reader).collect(), &Outcome { kernel, incomplete });
    Ok(FileReport { coverage, ignored })
}

/// Passes the offset of the next message from the thread of one chunk to the thread of the next.
struct Relay {
    next_chunk: AtomicU64,
    /// The offset of the first message that no thread has taken; `None` at the end.
    next_message: Mutex<Option<u64>>,
    passed: Condvar,
}

impl Relay {
    /// The offset of the first message in the chunk at `offset`.
    fn receive(&self, offset: u64) -> Option<u64> {
        let next_message = || self.next_message.lock().unwrap_or_else(PoisonError::into_inner);
        let is_behind = |next_message: &mut Option<u64>| next_message.is_some_and(|start| start < offset);
        // The wait is mostly shorter than it takes to sleep and be woken.
        let began = Instant::now();
        while is_behind(&mut next_message()) && began.elapsed() < SPIN {
            std::thread::yield_now();
        }
        *self.passed.wait_while(next_message(), is_behind).unwrap_or_else(PoisonError::into_inner)
    }

    fn pass(&self, next: Option<u64>) {
        let mut next_message = self.next_message.lock().unwrap_or_else(PoisonError::into_inner);
        *next_message = next_message.and(next);
        self.passed.notify_all();
    }
}

struct ReadAt<'a>(&'a File, u64);

impl Read for ReadAt<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read_at(buffer, self.1).inspect(|&bytes| self.1 += bytes as u64)
    }
}

/// A chunk, and the longest message that can start in it.
///
/// It is aligned to a page. `malloc` would put it a few bytes into one, and AMD's processors copy much more slowly when
/// the destination's offset in its page is slightly larger than the source's.
#[repr(C, align(4096))]
struct Buffer([u8; CHUNK_BYTES + MAX_MESSAGE_BYTES + HEADER_BYTES + OVERLAP_BYTES]);

struct Worker<'a, S: Sink> {
    sink: &'a S,
    reader: S::Reader,
    decoder: Decoder,
    buffer: Box<Buffer>,
    filled: usize,
    progress: &'a AtomicU64,
    /// Where reading stopped early, and why.
    fault: Option<(u64, String)>,
}

impl<S: Sink> Worker<'_, S> {
    fn read_in_order(mut self, mut input: impl Read) -> Self {
        let mut offset = 0;
        loop {
            let (end, goes_on) = self.frame(&mut input, offset, 0);
            if !(self.analyse(offset, 0, end) && goes_on) {
                return self;
            }
            self.buffer.0.copy_within(end..self.filled, 0);
            (self.filled, offset) = (self.filled - end, offset + end as u64);
        }
    }

    fn read_chunks(mut self, file: &File, relay: &Relay) -> Self {
        loop {
            let offset = relay.next_chunk.fetch_add(1, Relaxed) * CHUNK_BYTES as u64;
            let mut input = ReadAt(file, offset);
            self.filled = 0;
            // `frame` meets the same error again, and reports it once the earlier chunks are known to be sound.
            let _ = self.fill(&mut input, CHUNK_BYTES);
            let Some(start) = relay.receive(offset).map(|start| (start - offset) as usize) else { return self };
            let (end, goes_on) = self.frame(&mut input, offset, start);
            relay.pass(goes_on.then_some(offset + end as u64));
            if !self.analyse(offset, start, end) {
                relay.pass(None);
            }
        }
    }

    /// Reads until the buffer holds `bytes`, and tells whether the input had as many.
    fn fill(&mut self, input: &mut impl Read, bytes: usize) -> io::Result<bool> {
        while self.filled < bytes {
            let wanted = bytes.max(CHUNK_BYTES) + OVERLAP_BYTES;
            match input.read(&mut self.buffer.0[self.filled..wanted]) {
                Ok(0) => return Ok(false),
                Ok(read) => self.filled += read,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }

    /// Steps over the whole messages that start in the chunk. Gives their end, and whether more may follow.
    fn frame(&mut self, input: &mut impl Read, offset: u64, start: usize) -> (usize, bool) {
        let mut end = start;
        while end < CHUNK_BYTES {
            match self.message_length(input, end) {
                Ok(Some(length)) => end += length,
                Ok(None) => return (end, false),
                Err(cause) => {
                    self.fault = Some((offset + end as u64, cause.to_string()));
                    return (end, false);
                }
            }
        }
        (end, true)
    }

    /// `None` at the end of the input.
    #[inline(always)]
    fn message_length(&mut self, input: &mut impl Read, at: usize) -> io::Result<Option<usize>> {
        if self.filled < at + HEADER_BYTES && !self.fill(input, at + HEADER_BYTES)? && self.filled == at {
            return Ok(None);
        }
        let header = self.buffer.0.get(at..self.filled).and_then(<[u8]>::first_chunk).ok_or(Damage::CutShort);
        let length = header.and_then(|header| Header(header).length()).map_err(io::Error::other)?;
        match self.filled >= at + length || self.fill(input, at + length)? {
            true => Ok(Some(length)),
            false => Err(io::Error::other(Damage::CutShort)),
        }
    }

    fn analyse(&mut self, offset: u64, start: usize, end: usize) -> bool {
        let messages = self.buffer.0.get(start..end).unwrap_or_default();
        let decoded = self.decoder.decode(messages, |batch| self.sink.read(&mut self.reader, batch));
        self.progress.fetch_add(messages.len() as u64, Relaxed);
        decoded.map_err(|damage| self.fault = Some((offset + start as u64, damage.to_string()))).is_ok()
    }
}
