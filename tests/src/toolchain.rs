//! Where things are: the repository, the installed tools and scratch folders.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// The absolute path of a file in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

/// The folder of one part of the toolchain, which `scripts/setup` installs on first use.
pub fn tool(part: &str) -> PathBuf {
    let root = std::env::var_os("OMNIPROBE_TOOLCHAIN").map_or_else(|| repository(".toolchain"), PathBuf::from);
    if !root.join(format!("{part}.done")).exists() {
        let status = Command::new(repository("scripts/setup")).arg(part).status().expect("scripts/setup starts");
        assert!(status.success(), "scripts/setup could not install {part}");
    }
    root.join(part).canonicalize().unwrap()
}

/// Python with pyarrow and DuckDB.
pub fn python() -> Command {
    Command::new(tool("python").join("bin/python"))
}

/// A folder that is removed when the test ends.
pub fn scratch() -> TempDir {
    tempfile::Builder::new().prefix("omniprobe-test-").tempdir().unwrap()
}
