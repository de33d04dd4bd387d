//! The source lines around a kernel's sites, so that reports and traces need no files.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Location, SiteTable, text};

/// Lines kept on each side of a site.
const CONTEXT: u32 = 8;
const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_LINE_BYTES: usize = 2000;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Source text by file and line number.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sources(pub BTreeMap<String, BTreeMap<u32, String>>);

impl Sources {
    /// Reads the lines near each site and each inlined call. Files that cannot be read are left out.
    pub fn read(sites: &SiteTable) -> Self {
        Self::near(sites.locations(), |file| SourceFile::read(&SourceFile::path(file)?).ok().map(Arc::new))
    }

    /// The lines near `locations`, from the files that `open` gives.
    pub fn near<'a>(
        locations: impl IntoIterator<Item = &'a Location>,
        mut open: impl FnMut(&str) -> Option<Arc<SourceFile>>,
    ) -> Self {
        let mut wanted: BTreeMap<&str, BTreeSet<u32>> = BTreeMap::new();
        for Location { file, line, .. } in locations.into_iter().filter(|location| location.line > 0) {
            wanted.entry(file).or_default().extend(line.saturating_sub(CONTEXT)..=line.saturating_add(CONTEXT));
        }
        let lines_of = |(name, numbers): (&str, BTreeSet<u32>)| {
            let file = open(name)?;
            Some((name.into(), numbers.into_iter().filter_map(|number| Some((number, file.line(number)?))).collect()))
        };
        Self(wanted.into_iter().filter_map(lines_of).collect())
    }

    /// The text of one line, if it was kept.
    pub fn line(&self, file: &str, line: u32) -> Option<&str> {
        self.0.get(file)?.get(&line).map(String::as_str)
    }
}

/// A whole source file, in which any line can be found at once.
pub struct SourceFile {
    bytes: Vec<u8>,
    /// Where each line starts, and where the last one ends.
    bounds: Vec<u32>,
}

impl SourceFile {
    /// The path that a [`Location::file`] stands for. Only plain files count, since opening a pipe would block.
    pub fn path(file: &str) -> Option<PathBuf> {
        [file.into(), PathBuf::from(OsString::from_vec(text::to_bytes(file)))].into_iter().find(|path| path.is_file())
    }

    /// Reads the file, or the first 64 MiB of a larger one.
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        let mut bounds = vec![if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() as u32 } else { 0 }];
        for line in bytes[bounds[0] as usize..].split_inclusive(|&byte| byte == b'\n') {
            bounds.push(bounds[bounds.len() - 1] + line.len() as u32);
        }
        Ok(Self { bytes, bounds })
    }

    /// All that was read.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn line(&self, number: u32) -> Option<String> {
        let &[start, end] = self.bounds.get(number.checked_sub(1)? as usize..)?.first_chunk()?;
        let line = &self.bytes[start as usize..end as usize];
        Some(text::from_bytes(line[..line.len().min(MAX_LINE_BYTES)].trim_ascii_end()))
    }
}
