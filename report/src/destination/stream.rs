//! Outputs that are written in place: the console, pipes and devices.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::Path;

use rustix::event::{PollFd, PollFlags, poll};

pub(super) struct Stream {
    /// `None` once the reader has gone, which is no failure: `| head` does it.
    file: Option<File>,
}

/// Whether `path` must be written in place. `/dev/stdout` must even when it leads to a plain file.
pub(crate) fn is_stream(path: &Path) -> bool {
    names_a_descriptor(path) || path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir())
}

fn names_a_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|prefix| path.starts_with(prefix))
}

impl Stream {
    /// Opens `path`, or else stdout.
    pub fn open(path: Option<&Path>) -> io::Result<Self> {
        // A copy of the descriptor shares its offset with the program's output; opening the path again would not.
        let file = match path.map(|path| (path, path.to_str())) {
            None | Some((_, Some("/dev/stdout" | "/dev/fd/1" | "/proc/self/fd/1"))) => {
                io::stdout().as_fd().try_clone_to_owned()?.into()
            }
            Some((_, Some("/dev/stderr" | "/dev/fd/2" | "/proc/self/fd/2"))) => {
                io::stderr().as_fd().try_clone_to_owned()?.into()
            }
            Some((path, _)) => File::options().append(true).open(path)?,
        };
        Ok(Self { file: Some(file) })
    }

    pub fn is_terminal(&self) -> bool {
        self.file.as_ref().is_some_and(File::is_terminal)
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        while let Some(file) = &mut self.file {
            match file.write(bytes) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.file = None,
                // The program shares the stream, and may have made it non-blocking.
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    poll(&mut [PollFd::new(file, PollFlags::OUT)], None)?;
                }
                result => return result,
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
