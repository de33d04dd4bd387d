//! Tells on which line of a text a parser stands, whatever its lines end with.

use std::collections::VecDeque;
use std::io::{self, Read};

/// A reader that notes where each line that is not empty starts.
pub(super) struct Lines<R> {
    source: R,
    offset: u64,
    line: u64,
    last_byte: u8,
    /// Offsets and line numbers, from the last one that was asked for.
    starts: VecDeque<(u64, u64)>,
}

impl<R> Lines<R> {
    pub fn new(source: R) -> Self {
        Self { source, offset: 0, line: 1, last_byte: b'\n', starts: VecDeque::new() }
    }

    /// The first line that starts at or after the byte at `from`. Earlier ones are forgotten.
    pub fn line_from(&mut self, from: u64) -> u64 {
        while self.starts.pop_front_if(|(offset, _)| *offset < from).is_some() {}
        self.starts.front().map_or(self.line, |&(_, line)| line)
    }

    pub fn ends_with_line_end(&self) -> bool {
        matches!(self.last_byte, b'\n' | b'\r')
    }
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        for &byte in &buffer[..length] {
            match byte {
                b'\n' if self.last_byte == b'\r' => {}
                b'\n' | b'\r' => self.line += 1,
                _ if self.ends_with_line_end() => self.starts.push_back((self.offset, self.line)),
                _ => {}
            }
            (self.offset, self.last_byte) = (self.offset + 1, byte);
        }
        Ok(length)
    }
}
