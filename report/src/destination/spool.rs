//! Holds bytes until the run ends: a few in memory, more in a file that has no name.

use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use tempfile::SpooledTempFile;

const MEMORY_BYTES: usize = 1 << 20;
const BUFFER_BYTES: usize = 64 << 10;

pub(crate) struct Spool(BufWriter<SpooledTempFile>);

impl Default for Spool {
    /// Where no temporary file can be made, as in some containers, everything stays in memory.
    fn default() -> Self {
        let in_memory = if tempfile::tempfile().is_ok() { MEMORY_BYTES } else { usize::MAX };
        Self(BufWriter::with_capacity(BUFFER_BYTES, SpooledTempFile::new(in_memory)))
    }
}

impl Spool {
    pub fn push(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    pub fn into_reader(self) -> io::Result<impl Read> {
        let mut file = self.0.into_inner()?;
        file.rewind()?;
        Ok(BufReader::with_capacity(BUFFER_BYTES, file))
    }
}
