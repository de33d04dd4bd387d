//! The files that a run uses, so that no output lands on another, however their paths are spelled.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Component, Path, PathBuf};

use super::stream::is_stream;

const MAX_LINKS: usize = 40;

#[derive(Default)]
pub(crate) struct Claims(Vec<Claim>);

struct Claim {
    /// Who uses the file, such as `--variants`.
    user: String,
    /// Without links. A stream has none.
    path: Option<PathBuf>,
    /// The device and the inode, if the file is there already.
    inode: Option<(u64, u64)>,
    /// Reports can follow each other on one stream.
    shares: bool,
}

impl Claims {
    /// For a report at `path`, or else on stdout.
    pub fn add_report(&mut self, path: Option<&Path>, user: &str) -> io::Result<()> {
        self.add(path, user, path.is_none_or(is_stream))
    }

    /// For a file that nothing else may be written to, even if it is a stream.
    pub fn add_exclusive(&mut self, path: &Path, user: &str) -> io::Result<()> {
        self.add(Some(path), user, false)
    }

    fn add(&mut self, path: Option<&Path>, user: &str, shares: bool) -> io::Result<()> {
        let metadata = path.map_or_else(stdout_metadata, fs::metadata).ok();
        // A terminal or `/dev/null` holds nothing that could be lost.
        if metadata.as_ref().is_some_and(|it| it.file_type().is_char_device()) {
            return Ok(());
        }
        let path = path.filter(|path| !is_stream(path)).map(real_path).transpose()?;
        let new = Claim { user: user.into(), path, inode: metadata.map(|it| (it.dev(), it.ino())), shares };
        if let Some(other) = self.0.iter().find(|other| other.collides_with(&new)) {
            return Err(io::Error::other(format!("it would serve both {} and {user}", other.user)));
        }
        self.0.push(new);
        Ok(())
    }
}

impl Claim {
    fn collides_with(&self, other: &Self) -> bool {
        // One may also need as a folder what the other writes as a file.
        let paths_meet =
            self.path.as_ref().zip(other.path.as_ref()).is_some_and(|(a, b)| a.starts_with(b) || b.starts_with(a));
        (paths_meet || self.inode.is_some() && self.inode == other.inode) && !(self.shares && other.shares)
    }
}

fn stdout_metadata() -> io::Result<Metadata> {
    File::from(io::stdout().as_fd().try_clone_to_owned()?).metadata()
}

/// The absolute path without links, `.` and `..`. Unlike `canonicalize`, it takes parts that are not there yet.
pub(super) fn real_path(path: &Path) -> io::Result<PathBuf> {
    let (mut real, mut rest, mut links) = (PathBuf::new(), std::path::absolute(path)?, 0);
    while let Some(part) = rest.components().next() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => _ = real.pop(),
            part => real.push(part),
        }
        rest = rest.components().skip(1).collect();
        if let Ok(target) = fs::read_link(&real) {
            links += 1;
            if links > MAX_LINKS {
                return Err(rustix::io::Errno::LOOP.into());
            }
            real.pop();
            rest = target.join(rest);
        }
    }
    Ok(real)
}
