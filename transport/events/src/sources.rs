//! The source lines around a kernel's sites, so that reports and traces need no files.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{SiteTable, text};

/// Lines kept on each side of a site.
const CONTEXT: u32 = 8;
const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_LINE_BYTES: usize = 2000;

/// Source text by file and line number.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sources(pub BTreeMap<String, BTreeMap<u32, String>>);

impl Sources {
    /// Reads the lines near each site and each inlined call. Files that cannot be read are left out.
    pub fn read(sites: &SiteTable) -> Self {
        let mut wanted: BTreeMap<&str, BTreeSet<u32>> = BTreeMap::new();
        let locations = sites.sites.iter().flat_map(|site| site.inlined_at.iter().chain([&site.location]));
        for location in locations.filter(|location| location.line > 0) {
            wanted.entry(&location.file).or_default().insert(location.line);
        }
        Self(wanted.into_iter().filter_map(|(file, lines)| Some((file.into(), read_near(file, &lines)?))).collect())
    }

    /// The text of one line, if it was kept.
    pub fn line(&self, file: &str, line: u32) -> Option<&str> {
        self.0.get(file)?.get(&line).map(String::as_str)
    }
}

fn read_near(file: &str, wanted: &BTreeSet<u32>) -> Option<BTreeMap<u32, String>> {
    let unescaped = text::to_bytes(file);
    // Only plain files: opening a pipe would block.
    let path = [Path::new(file), Path::new(OsStr::from_bytes(&unescaped))].into_iter().find(|path| path.is_file())?;
    let mut bytes = Vec::new();
    std::fs::File::open(path).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let near =
        |number: u32| wanted.range(number.saturating_sub(CONTEXT)..=number.saturating_add(CONTEXT)).next().is_some();
    let lines = (1..).zip(bytes.split_inclusive(|&byte| byte == b'\n')).filter(|&(number, _)| near(number));
    Some(
        lines
            .map(|(number, line)| (number, text::from_bytes(line[..line.len().min(MAX_LINE_BYTES)].trim_ascii_end())))
            .collect(),
    )
}
