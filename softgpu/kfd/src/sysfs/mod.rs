//! The folders under `/sys` in which the driver describes the machine.
//!
//! They are written to the disk when a program first looks at one, so that every way of reading files works on them.

mod cards;
mod topology;
mod tree;

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::exit::{self, INTERNAL_ERROR};
use crate::loader::Library;
use crate::model::Model;
use tree::Tree;

/// The folders that are replaced.
const ROOTS: [&str; 5] = [
    "/sys/class/kfd",
    "/sys/class/drm",
    "/sys/devices/virtual/kfd",
    "/sys/devices/virtual/amdgpu",
    "/sys/module/amdgpu",
];

/// The folder that stands for `/` in those paths.
static REAL_ROOT: OnceLock<PathBuf> = OnceLock::new();

/// Where `path` really lies, if it is one of the driver's.
pub fn real_path(path: &Path) -> Option<CString> {
    // Every path that the process uses comes here, so most must leave at the first test.
    if !path.starts_with("/sys") || !ROOTS.iter().any(|root| path.starts_with(root)) {
        return None;
    }
    let model = Model::get()?;
    let root = REAL_ROOT.get_or_init(|| store(model));
    CString::new([root.as_os_str().as_bytes(), path.as_os_str().as_bytes()].concat()).ok()
}

/// The number of bytes at the start of `path` that [`real_path`] put there.
pub fn length_of_real_root(path: &[u8]) -> usize {
    let root = REAL_ROOT.get().map(|root| root.as_os_str().as_bytes());
    root.filter(|root| path.starts_with(root)).map_or(0, <[u8]>::len)
}

fn store(model: Model) -> PathBuf {
    let mut tree = Tree::default();
    topology::describe(model, &mut tree);
    cards::describe(model, &mut tree);

    let mut refusals = Vec::new();
    for parent in own_folder().into_iter().chain([std::env::temp_dir(), "/dev/shm".into()]) {
        match tree.store_in(&parent) {
            Ok(folder) => return folder,
            Err(error) => refusals.push(format!("{}: {error}", parent.display())),
        }
    }
    let cause = format_args!("the software GPU cannot write its topology ({})", refusals.join("; "));
    exit::stop(INTERNAL_ERROR, format_args!("{cause}; set TMPDIR to a folder with free space"))
}

/// The folder of this library, which the launcher has put in Omniprobe's cache.
fn own_folder() -> Option<PathBuf> {
    Library::around(own_folder as *const _)?.path().parent().map(Path::to_owned)
}
