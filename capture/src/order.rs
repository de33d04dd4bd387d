//! How the launcher and the preload agree on a capture. None of this is stored.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Extent;

const VARIABLE: &str = "OMNIPROBE_CAPTURE_ORDER";

/// What every process of a program is asked to capture.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Order {
    /// An ECMAScript pattern for the kernel's name.
    pub kernels: String,
    /// Which dispatch of that kernel, from 1.
    pub dispatch: u64,
    /// If there are any, only dispatches in NVTX or ROCTX ranges of these names count.
    pub ranges: Vec<String>,
    /// Which pages to save.
    pub extent: Extent,
    /// Where to write.
    pub staging: Staging,
}

impl Order {
    /// The order that this process was given.
    pub fn from_environment() -> Option<Self> {
        serde_json::from_str(&std::env::var(VARIABLE).ok()?).ok()
    }

    /// The name and the value of the variable that gives it.
    pub fn variable(&self) -> (String, String) {
        (VARIABLE.into(), serde_json::to_string(self).expect("an order has no maps and no paths"))
    }
}

/// The folder that becomes a capture. Until then, it also holds what the program's processes have to say.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Staging(std::ffi::OsString);

impl Staging {
    /// `folder` must be absolute.
    pub fn new(folder: PathBuf) -> Self {
        Self(folder.into())
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        self.0.as_ref()
    }

    /// Says whether this caller, of all in any process, is the one to capture.
    pub fn claim(&self) -> io::Result<bool> {
        match File::create_new(self.path().join("claimed")) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            made => made.map(|_| true),
        }
    }

    /// Whether a process has begun to capture.
    pub fn is_claimed(&self) -> bool {
        self.path().join("claimed").exists()
    }

    /// Notes that the user has been told why there is no capture. An empty file can be made on a full disk too.
    pub fn mark_explained(&self) {
        let _ = File::create(self.path().join("explained"));
    }

    /// Whether [`Self::mark_explained`] was called.
    pub fn is_explained(&self) -> bool {
        self.path().join("explained").exists()
    }

    /// Notes that a kernel was launched, and how many of its dispatches have counted so far.
    pub fn note_launch(&self, kernel: &str, count: u64) {
        let line = serde_json::json!([kernel, count]).to_string() + "\n";
        let file = File::options().append(true).create(true).open(self.path().join("launches"));
        let _ = file.and_then(|mut file| file.write_all(line.as_bytes()));
    }

    /// All that [`Self::note_launch`] was told.
    pub fn launches(&self) -> Vec<(String, u64)> {
        let text = fs::read_to_string(self.path().join("launches")).unwrap_or_default();
        text.lines().flat_map(serde_json::from_str).collect()
    }

    /// Removes all that is no part of a capture.
    pub fn tidy(&self) {
        ["claimed", "explained", "launches", "launch.new"]
            .iter()
            .for_each(|name| _ = fs::remove_file(self.path().join(name)));
    }
}
