//! The framing that all of a capture's files share: a header, compressed and checksummed chunks, and an end.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::{Error, VERSION};

const MAGIC: [u8; 8] = *b"OMNICAP\n";
const HEADER_BYTES: usize = 24;
/// The limit on a chunk, packed or not.
pub const MOST_BYTES: usize = 64 << 20;
const ZSTD_LEVEL: i32 = 1;

/// One of a capture's files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Launch = 1,
    Before = 2,
    After = 3,
}

impl Part {
    pub fn name(self) -> &'static str {
        match self {
            Self::Launch => "launch",
            Self::Before => "before",
            Self::After => "after",
        }
    }

    pub fn damaged(self, damage: impl Into<String>) -> Error {
        Error::Damaged { file: self.name(), damage: damage.into() }
    }

    fn header(self, id: u64) -> Vec<u8> {
        [&MAGIC[..], &VERSION.to_le_bytes(), &(self as u32).to_le_bytes(), &id.to_le_bytes()].concat()
    }
}

/// Each checksum covers the one before it, so chunks cannot be dropped, moved or taken from another file.
fn checksum(previous: u64, sizes: [u8; 8], packed: &[u8]) -> u64 {
    xxh3_64_with_seed(packed, xxh3_64_with_seed(&sizes, previous))
}

/// A compressed chunk.
#[derive(Default)]
pub struct Packed {
    bytes: Vec<u8>,
    unpacked_bytes: usize,
}

impl Packed {
    pub fn new(content: &[u8]) -> io::Result<Self> {
        let bytes = zstd::bulk::compress(content, ZSTD_LEVEL)?;
        if content.len().max(bytes.len()) > MOST_BYTES {
            return Err(io::Error::other("the description of the dispatch is too large"));
        }
        Ok(Self { bytes, unpacked_bytes: content.len() })
    }
}

pub struct ChunkWriter {
    file: BufWriter<File>,
    checksum: u64,
}

impl ChunkWriter {
    pub fn create(path: &Path, part: Part, id: u64) -> io::Result<Self> {
        let mut file = BufWriter::new(File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?);
        let header = part.header(id);
        file.write_all(&header)?;
        Ok(Self { file, checksum: xxh3_64(&header) })
    }

    pub fn add(&mut self, chunk: &Packed) -> io::Result<()> {
        let sizes = (chunk.bytes.len() as u64 | (chunk.unpacked_bytes as u64) << 32).to_le_bytes();
        self.checksum = checksum(self.checksum, sizes, &chunk.bytes);
        [&sizes[..], &self.checksum.to_le_bytes(), &chunk.bytes].iter().try_for_each(|part| self.file.write_all(part))
    }

    pub fn finish(&mut self) -> io::Result<()> {
        self.add(&Packed::default())?;
        self.file.flush()
    }
}

pub struct ChunkReader {
    file: BufReader<File>,
    part: Part,
    checksum: u64,
    /// The same in all the files of one capture.
    pub id: u64,
}

impl ChunkReader {
    pub fn open(folder: &Path, part: Part) -> Result<Self, Error> {
        let path = folder.join(part.name());
        let foreign = |damage| if part == Part::Launch { Error::NotACapture } else { part.damaged(damage) };
        // Opening a pipe would block.
        match path.metadata() {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(error.into()),
            Ok(found) if found.is_file() => {}
            _ => return Err(foreign("is missing")),
        }
        let mut reader = Self { file: BufReader::new(File::open(path)?), part, checksum: 0, id: 0 };
        let mut header = Vec::new();
        reader.file.by_ref().take(HEADER_BYTES as u64).read_to_end(&mut header)?;
        if header.iter().zip(MAGIC).any(|(&found, wanted)| found != wanted) {
            return Err(foreign("is not part of a capture"));
        }
        let &[_, version_and_part, id] = header.as_chunks::<8>().0 else { return Err(part.damaged("is cut short")) };
        let version = u64::from_le_bytes(version_and_part) as u32;
        if version > VERSION {
            return Err(Error::Version(version));
        }
        (reader.id, reader.checksum) = (u64::from_le_bytes(id), xxh3_64(&header));
        if header == part.header(reader.id) {
            Ok(reader)
        } else {
            Err(part.damaged("is damaged (its header is wrong)"))
        }
    }

    /// The next chunk's content; `None` at the end.
    pub fn next(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let header = self.read(16)?;
        let [sizes, sum] = [0, 1].map(|index| header.as_chunks::<8>().0[index]);
        let [packed_bytes, bytes] = [0, 32].map(|shift| (u64::from_le_bytes(sizes) >> shift) as u32 as usize);
        if packed_bytes.max(bytes) > MOST_BYTES {
            return Err(self.part.damaged("is damaged (a chunk is too large)"));
        }
        let packed = self.read(packed_bytes)?;
        self.checksum = checksum(self.checksum, sizes, &packed);
        if self.checksum != u64::from_le_bytes(sum) {
            return Err(self.part.damaged("is damaged (a checksum does not match)"));
        }
        if packed.is_empty() {
            return Ok(None);
        }
        let content = zstd::bulk::decompress(&packed, bytes);
        content.map(Some).map_err(|error| self.part.damaged(format!("is damaged ({error})")))
    }

    fn read(&mut self, bytes: usize) -> Result<Vec<u8>, Error> {
        let mut buffer = Vec::new();
        self.file.by_ref().take(bytes as u64).read_to_end(&mut buffer)?;
        if buffer.len() == bytes { Ok(buffer) } else { Err(self.part.damaged("is cut short")) }
    }
}
