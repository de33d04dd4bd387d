//! Keeps each trial in the cache as soon as it has ended, so that a search goes on where it stopped.

use std::collections::HashMap;
use std::fs::{self, File};
use std::hash::Hash;
use std::io::Write;

use anyhow::Context;

use crate::cache;
use crate::commands::replay::trial::Trial;

/// Stands for all that an outcome depends on.
pub fn key(parts: impl Hash) -> u64 {
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    parts.hash(&mut hasher);
    hasher.digest()
}

/// One capture's trials: a line of JSON for each, with its [`key`].
pub struct Journal {
    file: File,
    trials: HashMap<u64, Trial>,
}

impl Journal {
    /// If it `is_fresh`, earlier trials are not used.
    pub fn open(capture_id: u64, is_fresh: bool) -> anyhow::Result<Self> {
        let folder = cache::directory()?.join("tune");
        let path = folder.join(format!("{capture_id:016x}.jsonl"));
        let file = fs::create_dir_all(&folder).and_then(|()| File::options().append(true).create(true).open(&path));
        let file =
            file.with_context(|| format!("cannot write {}; set OMNIPROBE_CACHE to another folder", path.display()))?;
        let text = if is_fresh { Vec::new() } else { fs::read(&path)? };
        Ok(Self { file, trials: text.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice).collect() })
    }

    pub fn get(&self, key: u64) -> Option<&Trial> {
        self.trials.get(&key)
    }

    pub fn add(&mut self, key: u64, trial: &Trial) -> anyhow::Result<()> {
        // The line before may have been cut.
        let line = format!("\n{}", serde_json::to_string(&(key, trial))?);
        self.file
            .write_all(line.as_bytes())
            .context("cannot keep the results; set OMNIPROBE_CACHE to a folder with free space")
    }
}
