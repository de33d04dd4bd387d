//! Where the sources are now, if they have moved since the build.

use std::path::{Component, Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use omniprobe_transport::{Kernel, Location, Sources};

/// One `--source-map OLD=NEW`.
#[derive(Clone, Debug)]
pub struct Move {
    old: PathBuf,
    new: PathBuf,
}

impl FromStr for Move {
    type Err = String;

    fn from_str(words: &str) -> Result<Self, String> {
        let (old, new) = words.split_once('=').filter(|(old, new)| !old.is_empty() && !new.is_empty()).ok_or(
            "write the folder of the sources at the build, `=`, and their folder now, as in /build/src=/home/me/src",
        )?;
        // A shell leaves a `~` alone after `=`.
        let home = new.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
        let new = std::path::absolute(home.unwrap_or_else(|| new.into())).map_err(|error| error.to_string())?;
        if !new.exists() {
            return Err(format!("there is no {}; the folder where the sources are now comes after `=`", new.display()));
        }
        Ok(Self { old: without_leading_dot(old).into(), new })
    }
}

impl std::fmt::Display for Move {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let old = if self.old.as_os_str().is_empty() { Path::new(".") } else { &self.old };
        write!(out, "{}={}", old.display(), self.new.display())
    }
}

#[derive(Clone, Debug, Default)]
pub struct SourceMap(pub Vec<Move>);

impl SourceMap {
    pub fn apply_to_kernel(&self, kernel: &mut Kernel) {
        if !self.0.is_empty() {
            for site in &mut Arc::make_mut(&mut kernel.sites).sites {
                site.inlined_at.iter_mut().chain([&mut site.location]).for_each(|location| self.apply(location));
            }
        }
    }

    /// For a kernel of a trace. The text that was recorded stays, and files that were not found then are read now.
    pub fn apply_to_recorded(&self, kernel: &mut Kernel) {
        self.apply_to_kernel(kernel);
        let recorded = std::mem::replace(&mut kernel.sources, Sources::read(&kernel.sites));
        for (file, lines) in recorded.0 {
            let mut place = Location { file, line: 1, ..Location::default() };
            self.apply(&mut place);
            kernel.sources.0.insert(place.file, lines);
        }
    }

    /// The longest folder that fits is replaced. A place with no line names a symbol, and stays.
    pub fn apply(&self, location: &mut Location) {
        let file = without_leading_dot(&location.file);
        let fitting = self.0.iter().filter_map(|it| Some((it, file.strip_prefix(&it.old).ok()?)));
        let best = fitting.filter(|(_, rest)| rest.is_relative()).min_by_key(|(_, rest)| rest.components().count());
        if let Some((Move { new, .. }, rest)) = best.filter(|_| location.line > 0) {
            location.file = new.iter().chain(rest).collect::<PathBuf>().to_string_lossy().into();
        }
    }
}

fn without_leading_dot(path: &str) -> &Path {
    Path::new(path).strip_prefix(Component::CurDir).unwrap_or(Path::new(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moved(moves: &[&str], file: &str) -> String {
        let mut location = Location { file: file.into(), line: 1, ..Location::default() };
        SourceMap(moves.iter().map(|words| words.parse().unwrap()).collect()).apply(&mut location);
        location.file
    }

    #[test]
    fn the_longest_whole_folder_is_replaced() {
        let moves = ["/build=/usr", "/build/lib/=/etc"];
        assert_eq!(moved(&moves, "/build/k.hip"), "/usr/k.hip");
        assert_eq!(moved(&moves, "/build/lib/a/k.hip"), "/etc/a/k.hip");
        assert_eq!(moved(&moves, "/builder/k.hip"), "/builder/k.hip");
    }

    #[test]
    fn a_dot_stands_for_all_relative_paths() {
        assert_eq!([moved(&[".=/usr"], "./k.hip"), moved(&[".=/usr"], "k.hip")], ["/usr/k.hip"; 2]);
        assert_eq!(moved(&[".=/usr"], "/opt/k.h"), "/opt/k.h");
    }

    #[test]
    fn mistakes_are_named() {
        assert!("/build".parse::<Move>().unwrap_err().contains("`=`"));
        assert!("/usr=/no/such".parse::<Move>().unwrap_err().contains("there is no /no/such"));
    }
}
