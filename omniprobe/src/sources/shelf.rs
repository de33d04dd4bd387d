//! Reads each source file once, and notices one that has changed since the build.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use md5::{Digest, Md5};
use omniprobe_transport::control::Build;
use omniprobe_transport::{Location, SourceFile, Sources};
use rustc_hash::FxHashMap;

/// When the files that are kept pass this size, they are all forgotten.
const MOST_BYTES: usize = 32 << 20;

#[derive(Clone)]
struct Kept {
    text: Arc<SourceFile>,
    written: SystemTime,
    checksum: [u8; 16],
}

#[derive(Default)]
pub struct Shelf {
    files: FxHashMap<PathBuf, Kept>,
    bytes: usize,
    has_missed_a_file: bool,
}

/// The text near some places, and what the user should know about it.
#[derive(Default)]
pub struct Excerpts {
    pub sources: Sources,
    pub warnings: Vec<String>,
}

impl Shelf {
    pub fn excerpts(&mut self, locations: &[Location], build: &Build) -> Excerpts {
        let (mut warnings, mut missing) = (Vec::new(), None);
        let sources = Sources::near(locations, |file| {
            let Some(kept) = self.open(file) else {
                missing = Some(file.to_owned());
                return None;
            };
            // A checksum is proof. A date is only a sign, since copying a file changes it too.
            match build.checksums.get(file.rsplit('/').next()?) {
                Some(checksums) if !checksums.contains(&kept.checksum) => {
                    warnings.push(format!(
                        "{file} has changed since the build, so its text is not shown, and its line numbers are those \
                         of the older source; build the program again"
                    ));
                    return None;
                }
                None if build.written.is_some_and(|built| kept.written > built) => warnings.push(format!(
                    "{file} is newer than the build, so the lines that are shown may be the wrong ones; if it has \
                     changed, build the program again"
                )),
                _ => {}
            }
            Some(kept.text)
        });
        // The headers of a toolkit are often missing, which matters little if the kernel's own file is there.
        if let Some(file) = missing.filter(|_| sources.0.is_empty() && warnings.is_empty() && !self.has_missed_a_file) {
            self.has_missed_a_file = true;
            warnings.push(format!("the source {file} cannot be read; if it has moved, add --source-map OLD=NEW"));
        }
        Excerpts { sources, warnings }
    }

    fn open(&mut self, file: &str) -> Option<Kept> {
        let path = SourceFile::path(file)?;
        let written = path.metadata().ok()?.modified().ok()?;
        if let Some(kept) = self.files.get(&path).filter(|kept| kept.written == written) {
            return Some(kept.clone());
        }
        let text = SourceFile::read(&path).ok()?;
        if self.bytes > MOST_BYTES {
            (self.files, self.bytes) = Default::default();
        }
        self.bytes += text.bytes().len();
        let kept = Kept { checksum: Md5::digest(text.bytes()).into(), text: text.into(), written };
        self.files.insert(path, kept.clone());
        Some(kept)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// The text of line 2 of a file, and the warnings, for a build of this age and from this text.
    fn judged(seconds_after_source: i64, built_from: Option<&str>) -> (Option<String>, String) {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("k.hip").to_str().unwrap().to_owned();
        std::fs::write(&file, "one\ntwo\n").unwrap();
        let mut build = Build::default();
        let earlier = std::fs::metadata(&file).unwrap().modified().unwrap() - Duration::from_secs(100);
        build.written = Some(earlier + Duration::from_secs((100 + seconds_after_source) as u64));
        build.checksums.extend(built_from.map(|text| ("k.hip".into(), [Md5::digest(text).into()].into())));
        let found =
            Shelf::default().excerpts(&[Location { file: file.clone(), line: 2, ..Location::default() }], &build);
        (found.sources.line(&file, 2).map(Into::into), found.warnings.concat())
    }

    #[test]
    fn a_checksum_counts_for_more_than_a_date() {
        assert_eq!(judged(-5, Some("one\ntwo\n")), (Some("two".into()), String::new()));
        let (text, warning) = judged(5, Some("two\n"));
        assert!(text.is_none() && warning.contains("has changed since the build"), "{warning}");
    }

    #[test]
    fn without_a_checksum_a_newer_source_is_shown_with_a_warning() {
        assert_eq!(judged(5, None), (Some("two".into()), String::new()));
        let (text, warning) = judged(-5, None);
        assert!(text.is_some() && warning.contains("newer than the build"), "{warning}");
    }
}
