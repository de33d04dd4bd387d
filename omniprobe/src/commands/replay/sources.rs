//! The copies of the sources in a capture, which the user edits.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};

use md5::{Digest, Md5};
use omniprobe_capture::{Capture, SOURCES, Source};
use omniprobe_transport::text;

/// A path as a capture stores it.
pub fn spelled(path: &Path) -> String {
    text::from_bytes(path.as_os_str().as_encoded_bytes())
}

/// Undoes [`spelled`].
pub fn path_of(spelled: &str) -> PathBuf {
    OsString::from_vec(text::to_bytes(spelled)).into()
}

/// Without `.` and `..`, as clang's overlay of files compares paths.
pub fn normalised(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        if part != Component::ParentDir || !plain.pop() {
            plain.push(part);
        }
    }
    plain
}

pub fn checksum(bytes: &[u8]) -> String {
    Md5::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn copy_of(capture: &Capture, source: &Source) -> PathBuf {
    capture.path.join(SOURCES).join(path_of(&source.copy))
}

/// Where the sources were.
pub fn folders(capture: &Capture) -> BTreeSet<PathBuf> {
    capture.description.build.sources.iter().filter_map(|it| Some(path_of(&it.path).parent()?.to_owned())).collect()
}

/// Whether there is a file at `path`, and it is not what was captured.
pub fn differs(path: &Path, source: &Source) -> bool {
    path.is_file() && std::fs::read(path).is_ok_and(|bytes| checksum(&bytes) != source.md5)
}

/// The copies that have been edited.
pub fn edited(capture: &Capture) -> Vec<PathBuf> {
    let copies = capture.description.build.sources.iter().map(|source| (copy_of(capture, source), source));
    copies.filter(|(copy, source)| differs(copy, source)).map(|(copy, _)| copy).collect()
}
