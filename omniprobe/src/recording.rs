//! The file behind `--record`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use omniprobe_transport::Coverage;
use omniprobe_transport::trace::Recorder;
use rustix::fs::Access;

use crate::message::say;

pub struct Recording {
    path: PathBuf,
    recorder: Recorder<LateFile>,
}

/// Written in place, so that a run that is killed leaves what it had; but opened late, so that a run that fails to
/// start leaves an earlier trace alone.
pub struct LateFile {
    path: PathBuf,
    file: Option<File>,
    replaced: bool,
    bytes: u64,
}

impl Recording {
    /// Checks that `path` can be written.
    pub fn prepare(path: &Path) -> anyhow::Result<Self> {
        let cannot = || format!("cannot write the trace {}; give --record another path", path.display());
        ensure!(!path.is_dir(), "{}: it is a folder", cannot());
        if path.exists() {
            rustix::fs::access(path, Access::WRITE_OK).with_context(cannot)?;
        } else {
            let folder = std::path::absolute(path).with_context(cannot)?.with_file_name("");
            fs::create_dir_all(&folder).and_then(|()| tempfile::tempfile_in(&folder)).with_context(cannot)?;
        }
        let file = LateFile { path: path.into(), file: None, replaced: path.is_file(), bytes: 0 };
        Ok(Self { path: path.into(), recorder: Recorder::new(file) })
    }

    pub fn sink(&self) -> &Recorder<LateFile> {
        &self.recorder
    }

    pub fn finish(self, coverage: &Coverage) -> anyhow::Result<()> {
        let path = self.path.display();
        let file = self.recorder.finish(coverage).with_context(|| format!("the trace {path} is incomplete"))?;
        say(format_args!("{} {path} (trace, {} bytes)", if file.replaced { "replaced" } else { "wrote" }, file.bytes));
        Ok(())
    }
}

impl Write for LateFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let file = match &mut self.file {
            Some(file) => file,
            unopened => unopened.insert(File::create(&self.path)?),
        };
        file.write(bytes).inspect(|&written| self.bytes += written as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
