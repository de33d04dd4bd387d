//! The file behind `--record`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use omniprobe_report::{Partitioned, PathPattern};
use omniprobe_transport::Coverage;
use omniprobe_transport::trace::Recorder;
use rustix::fs::Access;

use crate::message::say;

/// One trace, or one for each rank, host or process.
pub struct Recording(Recorders);

type Recorders = Partitioned<Recorder<LateFile>, anyhow::Error>;

/// Written in place, so that a run that is killed leaves what it had; but opened late, so that a run that fails to
/// start leaves an earlier trace alone.
pub struct LateFile {
    path: PathBuf,
    file: Option<File>,
    replaced: bool,
    bytes: u64,
}

impl Recording {
    /// Checks that the trace can be written.
    pub fn prepare(pattern: PathPattern) -> anyhow::Result<Self> {
        Partitioned::open(Some(pattern.clone()), move |process| {
            LateFile::prepare(&pattern.expand(process)).map(Recorder::new)
        })
        .map(Self)
    }

    pub fn sink(&self) -> &Recorders {
        &self.0
    }

    /// Ends every trace, and gives the first error.
    pub fn finish(self, coverage: &Coverage) -> anyhow::Result<()> {
        let finish = |(recorder, coverage): (Recorder<LateFile>, Coverage)| {
            let file = recorder.finish(&coverage)?;
            let (verb, path) = (if file.replaced { "replaced" } else { "wrote" }, file.path.display());
            say(format_args!("{verb} {path} (trace, {} bytes)", file.bytes));
            Ok(())
        };
        self.0.into_parts(coverage).into_iter().map(|part| part.and_then(finish)).fold(Ok(()), Result::and)
    }
}

impl LateFile {
    fn prepare(path: &Path) -> anyhow::Result<Self> {
        let cannot = || format!("cannot write the trace {}; give --record another path", path.display());
        ensure!(!path.is_dir(), "{}: it is a folder", cannot());
        if path.exists() {
            rustix::fs::access(path, Access::WRITE_OK).with_context(cannot)?;
        } else {
            let path = std::path::absolute(path).with_context(cannot)?;
            let folder = path.ancestors().find(|folder| folder.exists()).with_context(cannot)?;
            tempfile::tempfile_in(folder).with_context(cannot)?;
        }
        Ok(Self { path: path.into(), file: None, replaced: path.is_file(), bytes: 0 })
    }

    fn file(&mut self) -> io::Result<&mut File> {
        match &mut self.file {
            Some(file) => Ok(file),
            unopened => {
                self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
                Ok(unopened.insert(File::create(&self.path)?))
            }
        }
    }
}

impl Write for LateFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file().and_then(|file| file.write(bytes));
        let incomplete = |error: io::Error| {
            io::Error::new(error.kind(), format!("the trace {} is incomplete: {error}", self.path.display()))
        };
        written.map_err(incomplete).inspect(|&written| self.bytes += written as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
