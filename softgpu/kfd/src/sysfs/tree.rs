//! A list of folders, files and links, and how it gets onto the disk.

use std::fs::{self, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

#[derive(Hash)]
enum Entry {
    Folder,
    File(String),
    Link(String),
}

/// Paths are relative to `/sys`. The folders above an entry need not be listed.
#[derive(Default, Hash)]
pub struct Tree(Vec<(String, Entry)>);

impl Tree {
    pub fn folder(&mut self, path: String) {
        self.0.push((path, Entry::Folder));
    }

    /// A file of one line.
    pub fn value(&mut self, path: String, value: impl std::fmt::Display) {
        self.0.push((path, Entry::File(format!("{value}\n"))));
    }

    /// A file with a name and a number on each line.
    pub fn properties(&mut self, path: String, properties: &[(&str, u64)]) {
        let lines = properties.iter().map(|(name, value)| format!("{name} {value}\n"));
        self.0.push((path, Entry::File(lines.collect())));
    }

    /// `target` is relative to the folder that holds the link.
    pub fn link(&mut self, path: String, target: String) {
        self.0.push((path, Entry::Link(target)));
    }

    /// Gives a folder in `parent` that holds the tree as `sys`. It is named for its content, so it is written only once.
    pub fn store_in(&self, parent: &Path) -> io::Result<PathBuf> {
        // SAFETY: `geteuid` takes no pointers.
        let user = unsafe { libc::geteuid() };
        let mut hasher = DefaultHasher::new();
        (self, user).hash(&mut hasher);
        let folder = parent.canonicalize()?.join(format!("omniprobe-topology-{:016x}", hasher.finish()));
        if !folder.exists() {
            let unfinished = tempfile::tempdir_in(parent)?;
            self.write(&unfinished.path().join("sys"))?;
            // This fails if another process was first, and then that one's folder serves.
            if fs::rename(unfinished.path(), &folder).is_ok() {
                let _ = unfinished.keep();
            }
        }
        // In a folder that others can write to, one of them could have made it.
        let is_public = parent.metadata()?.mode() & 0o002 != 0;
        if folder.symlink_metadata()?.uid() != user && is_public {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        Ok(folder)
    }

    fn write(&self, root: &Path) -> io::Result<()> {
        for (path, entry) in &self.0 {
            let path = root.join(path);
            fs::create_dir_all(path.parent().unwrap_or(root))?;
            match entry {
                Entry::Folder => fs::create_dir_all(&path)?,
                Entry::Link(target) => symlink(target, &path)?,
                Entry::File(content) => {
                    fs::write(&path, content)?;
                    fs::set_permissions(&path, Permissions::from_mode(0o444))?;
                }
            }
        }
        Ok(())
    }
}
