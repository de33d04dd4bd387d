//! One output, which many threads write whole pieces to. It keeps its first error for the end of the run.

mod claims;
mod paths;
mod pending;
mod spool;
mod stream;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use omniprobe_transport::text::printable;

pub(crate) use self::claims::Claims;
pub(crate) use self::paths::{analyzer_path, derived_path};
use self::pending::PendingFile;
pub(crate) use self::pending::{is_folder, starts_with};
pub(crate) use self::spool::Spool;
use self::stream::Stream;
pub(crate) use self::stream::is_stream;
use crate::lock::lock;

/// Pieces are gathered up to this size before they go to a file.
const BUFFER_BYTES: usize = 64 << 10;

/// What stands before, between and after the pieces.
#[derive(Clone, Default)]
pub(crate) struct Framing {
    pub header: Vec<u8>,
    pub separator: &'static str,
    pub footer: &'static str,
}

impl Framing {
    pub fn json_array() -> Self {
        Self { header: b"[\n".into(), separator: ",\n", footer: "\n]\n" }
    }
}

/// How an output ended: what to tell the user, if anything.
pub(crate) type Closed = Result<Option<String>, String>;

pub(crate) struct Destination {
    path: Option<PathBuf>,
    framing: Framing,
    is_terminal: bool,
    state: Mutex<State>,
}

struct State {
    /// `None` once closed.
    target: Option<Target>,
    started: bool,
    error: Option<io::Error>,
}

enum Target {
    Stream(Stream),
    Waiting(Spool, Stream),
    File { pending: PendingFile, buffer: Vec<u8>, append: bool },
}

impl Destination {
    /// Opens `path`, or else stdout. Nothing changes on disk, and nothing is written, until it is used.
    pub fn open(path: Option<&Path>, framing: Framing, append: bool, waits: bool) -> io::Result<Self> {
        let (target, is_terminal) = match path {
            Some(path) if !is_stream(path) => {
                let pending = PendingFile::create(path)?;
                if append {
                    pending.check_header(&framing.header)?;
                }
                (Target::File { pending, buffer: Vec::new(), append }, false)
            }
            _ => {
                let stream = Stream::open(path)?;
                let is_terminal = stream.is_terminal();
                (if waits { Target::Waiting(Spool::default(), stream) } else { Target::Stream(stream) }, is_terminal)
            }
        };
        let state = Mutex::new(State { target: Some(target), started: false, error: None });
        Ok(Self { path: path.map(Into::into), framing, is_terminal, state })
    }

    /// Whether the file lies in a dataset whose folders hold `column`.
    pub fn is_partitioned_by(&self, column: &str) -> bool {
        self.path.as_deref().is_some_and(|path| paths::is_partitioned_by(path, column))
    }

    /// Whether it was opened with a header, which it writes by itself.
    pub fn has_header(&self) -> bool {
        !self.framing.header.is_empty()
    }

    pub fn is_console(&self) -> bool {
        self.path.is_none()
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    pub fn write(&self, piece: &[u8]) {
        self.begin_piece().write(piece);
    }

    /// Writes the piece that `render` makes, without holding all of it in memory.
    pub fn write_with(&self, render: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        let mut piece = Piece { destination: self, buffer: Vec::new(), state: None };
        let rendered = render(&mut piece);
        piece.hand_over();
        drop(piece);
        rendered.unwrap_or_else(|error| self.fail(error));
    }

    fn begin_piece(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        let before = if state.started { self.framing.separator.as_bytes() } else { &self.framing.header };
        state.started = true;
        state.write(before);
        state
    }

    /// Makes the output fail, as a write error would.
    pub fn fail(&self, error: io::Error) {
        lock(&self.state).error.get_or_insert(error);
    }

    /// Ends the output. After an error, an earlier file stays as it was.
    pub fn close(&self) -> Closed {
        let mut state = lock(&self.state);
        if !state.started {
            state.write(&self.framing.header);
        }
        state.write(self.framing.footer.as_bytes());
        let name = self.path.as_deref().map_or("stdout".into(), Path::to_string_lossy);
        let name = printable(&name);
        let closed = match (state.error.take(), state.target.take()) {
            (Some(error), _) => Err(error),
            (None, None | Some(Target::Stream(_))) => Ok(None),
            (None, Some(Target::Waiting(spool, mut stream))) => {
                spool.into_reader().and_then(|mut reader| io::copy(&mut reader, &mut stream)).map(|_| None)
            }
            (None, Some(Target::File { mut pending, buffer, append })) => {
                pending.file.write_all(&buffer).and_then(|()| match append {
                    true => pending.append(self.framing.header.len()).map(|()| Some(format!("appended to {name}"))),
                    false => pending.replace().map(|replaced| {
                        Some(format!("wrote {name}{}", if replaced { ", replacing the earlier file" } else { "" }))
                    }),
                })
            }
        };
        closed.map_err(|error| format!("could not write {name}: {error}"))
    }
}

/// A piece that is being made. Other threads wait for it only once it has outgrown its buffer.
struct Piece<'a> {
    destination: &'a Destination,
    buffer: Vec<u8>,
    state: Option<MutexGuard<'a, State>>,
}

impl Piece<'_> {
    fn hand_over(&mut self) {
        self.state.get_or_insert_with(|| self.destination.begin_piece()).write(&self.buffer);
        self.buffer.clear();
    }
}

impl Write for Piece<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() >= BUFFER_BYTES {
            self.hand_over();
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl State {
    fn write(&mut self, bytes: &[u8]) {
        let (None, Some(target), false) = (&self.error, &mut self.target, bytes.is_empty()) else { return };
        let written = match target {
            Target::Stream(stream) => stream.write_all(bytes),
            Target::Waiting(spool, _) => spool.push(bytes),
            Target::File { buffer, .. } if buffer.len() + bytes.len() <= BUFFER_BYTES => buffer.write_all(bytes),
            Target::File { pending, buffer, .. } => {
                let written = pending.file.write_all(buffer).and_then(|()| pending.file.write_all(bytes));
                buffer.clear();
                written
            }
        };
        if let Err(error) = written {
            self.error = Some(error);
            // The program may need the space on a disk that is full.
            self.target = None;
        }
    }
}
