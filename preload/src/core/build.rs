//! When, and from what, a kernel was built, so that the daemon can notice a source that has changed since.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use omniprobe_transport::control::Build;
use omniprobe_transport::{SiteTable, text};

/// The MD5 sums of all the sources of a code object, by the last part of their paths.
pub type Checksums = BTreeMap<String, BTreeSet<[u8; 16]>>;

/// `file` is the executable or library that holds the kernel.
pub fn describe(file: Option<&str>, checksums: &Checksums, sites: &SiteTable) -> Build {
    let names: BTreeSet<_> = sites.locations().filter_map(|location| location.file.rsplit('/').next()).collect();
    let mut build = Build::default();
    build.written =
        file.and_then(|file| std::fs::metadata(OsStr::from_bytes(&text::to_bytes(file))).ok()?.modified().ok());
    build.checksums = names.into_iter().filter_map(|name| Some((name.into(), checksums.get(name)?.clone()))).collect();
    build
}
