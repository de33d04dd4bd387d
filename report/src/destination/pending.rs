//! A file that has no name until it is whole, so that a run that fails or is killed leaves the disk as it was.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, AtFlags, CWD, Mode, OFlags};
use tempfile::NamedTempFile;

use super::claims::real_path;

const TEMPORARY_PREFIX: &str = ".omniprobe-";

pub(super) struct PendingFile {
    pub file: File,
    /// With symbolic links followed, so that they stay links.
    path: PathBuf,
    /// Whether `file` is in the right file system and of the kind that can be given a name.
    linkable: bool,
}

pub(crate) fn is_folder(path: &Path) -> bool {
    path.is_dir() || path.as_os_str().as_bytes().ends_with(b"/") || path.file_name().is_none()
}

/// Whether there is a plain file at `path` that starts with these bytes.
pub(crate) fn starts_with(path: &Path, bytes: &[u8]) -> bool {
    let mut start = vec![0; bytes.len()];
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == bytes
}

impl PendingFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let path = real_path(path)?;
        let exists = match path.metadata() {
            Ok(metadata) if metadata.is_dir() => return Err(io::Error::other("it names a folder")),
            Ok(_) => rustix::fs::access(&path, Access::WRITE_OK).map(|()| true)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => false,
            Err(error) => return Err(error),
        };
        // Missing folders are made with the file, at the end.
        let folder = path.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(Path::new("/"));
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let (file, linkable) = match rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)) {
            Ok(file) => (file.into(), true),
            // NFS has no O_TMPFILE, and a file may be writable in a folder that is not.
            Err(_) => match tempfile::tempfile_in(folder) {
                Ok(file) => (file, false),
                Err(_) if exists => (tempfile::tempfile()?, false),
                Err(error) => return Err(error.kind().into()),
            },
        };
        Ok(Self { file, path, linkable })
    }

    /// Fails unless the file on disk is missing, empty, or starts with `header`.
    pub fn check_header(&self, header: &[u8]) -> io::Result<()> {
        match self.path.metadata().map_or(0, |it| it.len()) == 0 || starts_with(&self.path, header) {
            true => Ok(()),
            false => Err(io::Error::other("--append was given, and it has other columns")),
        }
    }

    /// Gives the file its name, and tells whether another had it. On a full disk, that other file stays as it was.
    pub fn replace(mut self) -> io::Result<bool> {
        let folder = self.make_folder()?;
        let earlier = self.path.metadata().ok();
        let owner = self.file.metadata()?.uid();
        let ours_alone = earlier.as_ref().is_none_or(|it| it.nlink() == 1 && it.uid() == owner);
        if self.linkable && ours_alone && self.link(&folder, earlier.as_ref()).is_ok() {
            return Ok(earlier.is_some());
        }
        self.file.rewind()?;
        let can_rename = rustix::fs::access(&folder, Access::WRITE_OK).is_ok();
        match &earlier {
            // A file with other names or another owner is rewritten in place, as a shell's `>` would do.
            Some(_) if !can_rename => overwrite(&mut self.file, &self.path)?,
            Some(earlier) if !ours_alone => {
                with_spare_copy(&self.path, earlier, || overwrite(&mut self.file, &self.path))?
            }
            _ => copy_and_rename(&mut self.file, &self.path, earlier.as_ref())?,
        }
        Ok(earlier.is_some())
    }

    fn link(&self, folder: &Path, earlier: Option<&fs::Metadata>) -> io::Result<()> {
        let own_path = format!("/proc/self/fd/{}", self.file.as_raw_fd());
        let link_as = |name: &Path| Ok(rustix::fs::linkat(CWD, &own_path, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
        let Some(earlier) = earlier else { return link_as(&self.path) };
        self.file.set_permissions(earlier.permissions())?;
        let linked = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder, link_as)?;
        linked.persist(&self.path).map_err(|failure| failure.error)
    }

    /// Adds the content to the file on disk, without the header if that file is not empty.
    pub fn append(mut self, header_bytes: usize) -> io::Result<()> {
        self.make_folder()?;
        let mut target = File::options().read(true).append(true).create(true).open(&self.path)?;
        // Other runs may append too. A file system without locks is no reason to lose this one's results.
        let _ = target.lock();
        let length = target.metadata()?.len();
        let mut last = *b"\n";
        if length > 0 {
            target.read_exact_at(&mut last, length - 1)?;
            self.file.seek(SeekFrom::Start(header_bytes as u64))?;
        } else {
            self.file.rewind()?;
        }
        let line_end: &[u8] = if last == *b"\n" { b"" } else { b"\n" };
        let copied = io::copy(&mut line_end.chain(self.file), &mut target).and_then(|_| target.sync_data());
        copied.inspect_err(|_| drop(target.set_len(length)))
    }

    fn make_folder(&self) -> io::Result<PathBuf> {
        let folder = self.path.parent().unwrap_or(Path::new("/"));
        fs::create_dir_all(folder).map(|()| folder.into())
    }
}

/// Replaces `path` in one step, on a file system that cannot give a name to a file that has none.
fn copy_and_rename(content: &mut impl Read, path: &Path, earlier: Option<&fs::Metadata>) -> io::Result<()> {
    copy_beside(content, path, earlier)?.persist(path).map(drop).map_err(|failure| failure.error)
}

/// A file system that copies on write can fill up even while old bytes are rewritten. If `rewrite` fails after it has
/// changed the file, a copy of the earlier content takes its name.
fn with_spare_copy(path: &Path, earlier: &fs::Metadata, rewrite: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    // A file that may be written and not read cannot be copied.
    let Ok(mut content) = File::open(path) else { return rewrite() };
    let spare = copy_beside(&mut content, path, Some(earlier))?;
    let Err(error) = rewrite() else { return Ok(()) };
    let bytes = |file| io::BufReader::new(file).bytes().map(Result::ok);
    if !bytes(File::open(path)?).eq(bytes(spare.reopen()?)) {
        spare.persist(path).map_err(|failure| failure.error)?;
    }
    Err(error)
}

fn copy_beside(content: &mut impl Read, path: &Path, earlier: Option<&fs::Metadata>) -> io::Result<NamedTempFile> {
    let mut copy = tempfile::Builder::new()
        .prefix(TEMPORARY_PREFIX)
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(Path::new("/")))?;
    if let Some(earlier) = earlier {
        copy.as_file().set_permissions(earlier.permissions())?;
    }
    io::copy(content, copy.as_file_mut())?;
    // NFS reports a full disk only when the data reaches the server.
    copy.as_file().sync_data()?;
    Ok(copy)
}

/// Rewrites the file at `path`. What lies past its end is written first, since only that can find the disk full.
fn overwrite(content: &mut (impl Read + Seek), path: &Path) -> io::Result<()> {
    let mut target = File::options().write(true).open(path)?;
    let (old_length, new_length) = (target.seek(SeekFrom::End(0))?, content.seek(SeekFrom::End(0))?);
    content.seek(SeekFrom::Start(old_length))?;
    if let Err(error) = io::copy(content, &mut target).and_then(|_| target.sync_data()) {
        return target.set_len(old_length).and(Err(error));
    }
    content.rewind()?;
    target.rewind()?;
    io::copy(&mut content.take(old_length), &mut target)?;
    target.set_len(new_length)?;
    target.sync_data()
}

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Write};

    use super::*;

    /// Content whose copying fails as a full disk would make it fail, once it has passed `room` bytes.
    struct Overflowing {
        content: Cursor<&'static [u8]>,
        room: u64,
    }

    impl Read for Overflowing {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            match self.room.saturating_sub(self.content.position()) {
                0 => Err(io::ErrorKind::StorageFull.into()),
                room => (&mut self.content).take(room).read(buffer),
            }
        }
    }

    impl Seek for Overflowing {
        fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
            self.content.seek(position)
        }
    }

    #[test]
    fn a_full_disk_leaves_the_earlier_file_whichever_way_it_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("report");
        fs::write(&path, "earlier").unwrap();
        let content = || Overflowing { content: Cursor::new(b"a much longer report"), room: 12 };
        for result in [copy_and_rename(&mut content(), &path, None), overwrite(&mut content(), &path)] {
            assert_eq!(result.unwrap_err().kind(), io::ErrorKind::StorageFull);
        }
        assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn a_disk_that_fills_while_old_bytes_are_rewritten_leaves_the_earlier_content() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("report");
        fs::write(&path, "earlier").unwrap();
        let fills_up =
            || File::options().write(true).open(&path)?.write_all(b"new").and(Err(io::ErrorKind::StorageFull.into()));
        with_spare_copy(&path, &path.metadata().unwrap(), fills_up).unwrap_err();
        assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn without_links_a_file_is_replaced_by_another_and_keeps_its_permissions() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("report");
        fs::write(&path, "earlier").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        let earlier = File::open(&path).unwrap();
        let mut pending = PendingFile { linkable: false, ..PendingFile::create(&path).unwrap() };
        pending.file.write_all(b"new").unwrap();
        assert!(pending.replace().unwrap());
        assert_eq!(io::read_to_string(earlier).unwrap(), "earlier");
        assert_eq!((fs::read(&path).unwrap(), path.metadata().unwrap().mode() & 0o777), (b"new".into(), 0o640));
    }

    #[test]
    fn a_file_that_is_rewritten_in_place_takes_the_new_length() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for content in ["middling", "the longest of all", "tiny"] {
            overwrite(&mut Cursor::new(content), file.path()).unwrap();
            assert_eq!(fs::read_to_string(&file).unwrap(), content);
        }
    }
}
