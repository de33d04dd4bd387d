//! What a compiler hook knows about a binary that the binary itself does not say.
//!
//! Before the program loads the binary, the hook writes `$OMNIPROBE_KERNEL_NOTES/<its SHA-256 in hex>.json`. For a
//! binary that is loaded from a file, it may write `<that file>.omniprobe-notes` instead.

use std::path::Path;

use serde::Deserialize;
use sha2::{Digest, Sha256};

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// The PTX that a cubin was made from, with line information.
    pub ptx: Option<String>,
    /// The autotuner's configuration.
    pub variant: Option<String>,
    /// The names of the kernel's first arguments.
    pub arguments: Vec<String>,
}

impl Notes {
    /// Empty notes if there are none for `binary`.
    pub fn find(binary: &[u8]) -> Self {
        let read = || {
            let folder = std::env::var_os("OMNIPROBE_KERNEL_NOTES")?;
            // Most programs have no hook at work, and their binaries can be large.
            std::fs::read_dir(&folder).ok()?.next()?.ok()?;
            let hash: String = Sha256::digest(binary).iter().map(|byte| format!("{byte:02x}")).collect();
            Self::read(&Path::new(&folder).join(hash + ".json"))
        };
        read().unwrap_or_default()
    }

    pub fn beside(file: &Path) -> Option<Self> {
        Self::read(&file.with_added_extension("omniprobe-notes"))
    }

    fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(path).ok()?).ok()
    }
}
