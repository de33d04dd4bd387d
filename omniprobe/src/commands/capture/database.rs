//! A `compile_commands.json`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use omniprobe_transport::text;
use serde::Deserialize;

use crate::commands::replay::sources::normalised;

const DATABASE: &str = "compile_commands.json";

/// One run of a compiler. Its words are empty if they are not known.
pub struct Compilation {
    pub directory: PathBuf,
    pub words: Vec<String>,
    pub source: PathBuf,
}

/// The entries of a compile database.
pub struct Database(Vec<Entry>);

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

impl Database {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let path = if path.is_dir() { path.join(DATABASE) } else { path.into() };
        let read = || {
            let text = text::from_file(&fs::read(&path)?).context("it is not text")?;
            Ok::<_, anyhow::Error>(Self(serde_json::from_str(&text).context("it is not a compile database")?))
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Those in or above these `places` and the working folder, the nearest first.
    pub fn near(places: &[&Path]) -> impl Iterator<Item = Self> + use<> {
        let (here, mut seen) = (std::env::current_dir().unwrap_or_default(), BTreeSet::new());
        let folders = places.iter().copied().chain([&*here]).flat_map(Path::ancestors);
        let paths = folders.flat_map(|folder| [folder.join(DATABASE), folder.join("build").join(DATABASE)]);
        // Its command is run, so another user's file will not do.
        let is_own =
            |path: &PathBuf| rustix::fs::stat(path).is_ok_and(|it| it.st_uid == rustix::process::geteuid().as_raw());
        let paths = Vec::from_iter(paths.filter(is_own).filter(|path| seen.insert(path.clone())));
        paths.into_iter().filter_map(|path| Self::read(&path).ok())
    }

    pub fn compiling(&self, file: &Path) -> Option<Compilation> {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| normalised(path));
        let is_for_file = |entry: &&Entry| {
            entry.file.file_name() == file.file_name() && real(&entry.directory.join(&entry.file)) == real(file)
        };
        self.0.iter().find(is_for_file)?.compilation()
    }

    pub fn compilations(&self) -> impl Iterator<Item = Compilation> {
        self.0.iter().filter_map(Entry::compilation)
    }
}

impl Entry {
    fn compilation(&self) -> Option<Compilation> {
        let words = self.arguments.clone().or_else(|| shlex::split(self.command.as_ref()?))?;
        Some(Compilation {
            directory: self.directory.clone(),
            words,
            source: normalised(&self.directory.join(&self.file)),
        })
    }
}
