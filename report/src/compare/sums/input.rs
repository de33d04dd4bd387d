//! Finds the files to sum, and tells their formats apart by content.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Cursor, Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use omniprobe_transport::trace::is_trace;

use super::problem::Problem;
use super::row::Rows;
use super::{Sums, Wanted, costs, csv, json, parquet, trace};
use crate::format::OutputFormat;

/// A table's header must lie within this many bytes of its start.
const HEAD_BYTES: u64 = 64 << 10;

/// Why a file cannot be summed.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {problem}", path.display())]
pub struct ReadError {
    path: PathBuf,
    problem: Problem,
}

impl Sums {
    /// Sums traces, tables, and folders of them. A file that is named twice counts once.
    pub fn read(paths: &[PathBuf]) -> Result<Self, ReadError> {
        Self::read_wanted(paths, Wanted::Memory)
    }

    /// Reads CostAnalysis's figures from a trace, a table or a folder.
    pub fn read_costs(path: &Path) -> Result<Self, ReadError> {
        Self::read_wanted(&[path.into()], Wanted::Costs)
    }

    /// Reads a table of either analyzer. A trace gives MemoryAnalysis's figures, and so does a folder that has any.
    pub fn read_either(path: &Path) -> Result<Self, ReadError> {
        let read = Self::read_wanted(&[path.into()], Wanted::Either);
        read.or_else(|error| if path.is_dir() { Self::read_costs(path).map_err(|_| error) } else { Err(error) })
    }

    fn read_wanted(paths: &[PathBuf], wanted: Wanted) -> Result<Self, ReadError> {
        let (mut sums, mut seen) = (Self::default(), HashSet::new());
        for path in paths {
            let failed = |problem| ReadError { path: path.clone(), problem };
            if sums.add_path(path, &mut seen, wanted, true)? == 0 {
                return Err(failed(Problem::Foreign(format!(
                    "the folder has no {} table and no trace",
                    wanted.name()
                ))));
            }
        }
        Ok(sums)
    }

    /// Gives the number of files found. Files of other kinds are an error only if the user `named` them.
    fn add_path(
        &mut self,
        path: &Path,
        seen: &mut HashSet<(u64, u64)>,
        wanted: Wanted,
        named: bool,
    ) -> Result<usize, ReadError> {
        let failed = |problem| ReadError { path: path.into(), problem };
        let metadata = fs::metadata(path).map_err(|error| failed(error.into()))?;
        if !seen.insert((metadata.dev(), metadata.ino())) {
            self.note(format!("{} is there twice, and counts once", path.display()));
            return Ok(1);
        }
        if metadata.is_dir() {
            let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
            let mut entries: Vec<PathBuf> = entries.map_err(|error| failed(error.into()))?;
            // Readers of datasets pass over such names: `_SUCCESS`, `.part.crc`.
            entries
                .retain(|entry| !matches!(entry.file_name().unwrap_or_default().as_encoded_bytes(), [b'.' | b'_', ..]));
            entries.sort();
            let wanted = if wanted == Wanted::Either { Wanted::Memory } else { wanted };
            return entries.iter().map(|entry| self.add_path(entry, seen, wanted, false)).sum();
        }
        let read =
            if named || metadata.is_file() { read_file(path, wanted) } else { Err(Problem::Foreign(String::new())) };
        match read {
            Ok(sums) => self.absorb(sums),
            // An empty file is what a rank leaves when its disk is full.
            Err(Problem::Foreign(_)) if !named && (metadata.len() > 0 || !is_table_name(path)) => {
                self.note(format!("{} is left out: it holds no {} table", path.display(), wanted.name()));
                return Ok(0);
            }
            Err(problem) => return Err(failed(problem)),
        }
        Ok(1)
    }
}

fn is_table_name(path: &Path) -> bool {
    OutputFormat::of_path(path) != OutputFormat::TEXT
}

fn read_file(path: &Path, wanted: Wanted) -> Result<Sums, Problem> {
    let mut file = File::open(path)?;
    let head = read_head(&mut file)?;
    if is_trace(&head) {
        let source = Cursor::new(head).chain(file);
        let mut sums = if wanted == Wanted::Costs { costs::read_trace(source) } else { trace::read(source) }?;
        sums.damage = sums.damage.map(|damage| format!("cannot read all of {}: {damage}", path.display()));
        return Ok(sums);
    }
    let mut rows = Rows::for_file(path, wanted);
    match head[..] {
        [] => return Err(Problem::Foreign("it is empty".into())),
        [b'P', b'A', b'R', b'1', ..] => {
            // Parquet is read from its end, which a pipe cannot do.
            if file.rewind().is_err() {
                let mut copy = tempfile::tempfile()?;
                io::copy(&mut head.chain(file), &mut copy)?;
                file = copy;
            }
            parquet::read(file, &mut rows)?;
        }
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            return Err(Problem::Foreign("it is a workbook or an archive, and must be saved as CSV".into()));
        }
        _ => read_text(head.chain(file), &mut rows)?,
    }
    Ok(rows.finish())
}

/// Text is UTF-8 unless its byte order mark says that it is UTF-16.
fn read_text(bytes: impl Read, rows: &mut Rows) -> Result<(), Problem> {
    let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    let head = read_head(&mut text)?;
    match head.trim_ascii_start() {
        [first @ (b'[' | b'{'), ..] => json::read(head.chain(text), *first == b'[', rows),
        _ => csv::read(&head, text, rows),
    }
}

fn read_head(source: impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    source.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}
