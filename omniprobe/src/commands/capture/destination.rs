//! The folder that a capture becomes. It appears whole or not at all, and replaces nothing but an unedited capture.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use omniprobe_capture::{Capture, SOURCES};
use omniprobe_report::PathPattern;
use omniprobe_transport::Process;
use tempfile::TempDir;

use crate::commands::replay::sources;

pub struct Destination {
    path: PathBuf,
    staging: TempDir,
}

impl Destination {
    pub fn prepare(pattern: &Path) -> anyhow::Result<Self> {
        let host = rustix::system::uname().nodename().to_string_lossy().into();
        let process =
            Process { pid: std::process::id(), host, rank: Process::rank_from_environment(), ..Process::default() };
        let path: PathBuf = PathPattern::for_this_rank(&pattern.components().collect::<PathBuf>()).expand(&process);
        let cannot = || format!("cannot capture into {}", path.display());
        check_replaceable(&path).with_context(cannot)?;
        let whole = std::path::absolute(&path).with_context(cannot)?;
        let parent =
            whole.parent().filter(|_| path.file_name().is_some()).context("name a new folder").with_context(cannot)?;
        let mut staging = tempfile::Builder::new();
        staging.prefix(".omniprobe-capture-").permissions(Permissions::from_mode(0o700));
        // The error of making a temporary folder would name that folder.
        let staging = staging.tempdir_in(parent).map_err(|error| std::io::Error::from(error.kind()));
        let staging =
            staging.with_context(|| format!("{}: no folder can be made in {}", cannot(), parent.display()))?;
        Ok(Self { path, staging })
    }

    pub fn staging(&self) -> &Path {
        self.staging.path()
    }

    /// Gives the capture's path. If it cannot have its name, it is kept under the one that it has.
    pub fn publish(self) -> anyhow::Result<PathBuf> {
        // NFS reports a full disk only when the data reaches the server.
        let sync = |file: std::io::Result<fs::DirEntry>| File::open(file?.path())?.sync_data();
        fs::read_dir(self.staging())?
            .try_for_each(sync)
            .context("nothing was captured: the capture cannot be written")?;
        let (staging, path) = (self.staging.keep(), self.path);
        let rename = || {
            check_replaceable(&path)?;
            if path.exists() {
                fs::remove_dir_all(&path)?;
            }
            Ok::<_, anyhow::Error>(fs::rename(&staging, &path)?)
        };
        rename().with_context(|| {
            format!("the capture is in {}, since it cannot be {}", staging.display(), path.display())
        })?;
        Ok(path)
    }
}

fn check_replaceable(path: &Path) -> anyhow::Result<()> {
    let Ok(found) = path.symlink_metadata() else { return Ok(()) };
    ensure!(found.is_dir(), "there is a file or a link of that name; give -o another");
    if fs::read_dir(path)?.next().is_none() {
        return Ok(());
    }
    let Ok(earlier) = Capture::open(path) else { bail!("it is a folder that holds other files; give -o a new one") };
    let copies = Vec::from_iter(earlier.description.build.sources.iter().map(|it| path.join(SOURCES).join(&it.copy)));
    let own = ["launch", "before", "after"].map(|name| path.join(name));
    let added = files_in(path).into_iter().find(|file| !own.contains(file) && !copies.contains(file));
    match sources::edited(&earlier).into_iter().next().or(added) {
        Some(file) => bail!("that would lose your work in {}; remove the folder, or give -o another", file.display()),
        None => Ok(()),
    }
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let is_folder = |entry: &fs::DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir());
    entries.flat_map(|entry| if is_folder(&entry) { files_in(&entry.path()) } else { vec![entry.path()] }).collect()
}
