//! The private folder for unpacked libraries, built plugins and compiled clones.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::bail;
use rustix::fs::StatVfsMountFlags;

/// The first usable one of `$OMNIPROBE_CACHE`, `~/.cache/omniprobe` and a folder of this user's in a temporary place.
pub fn directory() -> anyhow::Result<PathBuf> {
    let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let home = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    let own_name = format!("omniprobe-{}", rustix::process::geteuid().as_raw());
    let temporary = [std::env::temp_dir(), "/tmp".into(), "/dev/shm".into()].map(|place| place.join(&own_name));

    let mut refusals = Vec::new();
    for candidate in
        variable("OMNIPROBE_CACHE").into_iter().chain(home.map(|home| home.join("omniprobe"))).chain(temporary)
    {
        match prepare(&candidate) {
            Ok(folder) => return Ok(folder),
            Err(error) => refusals.push(format!("{}: {error}", candidate.display())),
        }
    }
    bail!("there is no usable cache folder ({}); set OMNIPROBE_CACHE to a folder of your own", refusals.join("; "))
}

/// Creates `path` unless it exists. Other runs see all of it or nothing.
pub fn store(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|file| file.len() == bytes.len() as u64) {
        return Ok(());
    }
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    // NFS reports a full disk only when the data reaches the server.
    file.as_file().sync_data()?;
    file.persist(path).map(drop).map_err(|error| error.error)
}

/// Code is loaded from the cache, so nobody else may be able to write there.
fn prepare(folder: &Path) -> io::Result<PathBuf> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let folder = folder.canonicalize()?;
    let metadata = fs::metadata(&folder)?;
    if metadata.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other("it belongs to another user"));
    }
    // A shared folder such as /tmp must keep its permissions.
    if metadata.mode() & 0o1000 != 0 {
        return Err(io::Error::other("it is shared with other users"));
    }
    if folder.to_str().is_none_or(|path| path.contains([' ', ':'])) {
        return Err(io::Error::other("LD_PRELOAD cannot hold its name"));
    }
    if rustix::fs::statvfs(&folder)?.f_flag.contains(StatVfsMountFlags::NOEXEC) {
        return Err(io::Error::other("it is mounted noexec"));
    }
    tempfile::tempfile_in(&folder)?;
    if metadata.mode() & 0o077 != 0 {
        fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
    }
    Ok(folder)
}
