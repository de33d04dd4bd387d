//! Holds bytes until the run ends: a few in memory, more in a file that has no name.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

const MEMORY_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Spool {
    file: Option<File>,
    /// What follows the file's content.
    tail: Vec<u8>,
    /// There is nowhere to make a file, so everything stays in memory.
    homeless: bool,
}

impl Spool {
    pub fn push(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.tail.extend_from_slice(bytes);
        if self.tail.len() < MEMORY_BYTES || self.homeless {
            return Ok(());
        }
        if self.file.is_none() {
            self.file = tempfile::tempfile().ok();
        }
        let Some(file) = &mut self.file else {
            self.homeless = true;
            return Ok(());
        };
        let written = file.write_all(&self.tail);
        self.tail.clear();
        written
    }

    pub fn into_reader(self) -> io::Result<Box<dyn Read>> {
        let tail = io::Cursor::new(self.tail);
        let Some(mut file) = self.file else { return Ok(Box::new(tail)) };
        file.rewind()?;
        Ok(Box::new(io::BufReader::new(file).chain(tail)))
    }
}
