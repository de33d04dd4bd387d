//! The instrumentation scope: the source files and lines whose sites get a probe.
//!
//! Entries are separated by `;`. Each is `path`, `path:lines` or `:lines`, and lines are `N` or `N:M` (M excluded),
//! separated by commas. A path that starts with `/` must equal the site's; any other must end it. Both
//! are compared without their `.` and `..`.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use omniprobe_transport::text;

pub const VARIABLE: &str = "INSTRUMENTATION_SCOPE";
pub const FILE_VARIABLE: &str = "INSTRUMENTATION_SCOPE_FILE";

/// No scope file is longer.
pub const MAX_FILE_BYTES: usize = 16 << 20;

/// A set of source lines. With no entries it holds everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scope {
    entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Entry {
    /// As the user wrote it.
    path: String,
    /// What a site's path must end with.
    ending: String,
    /// Empty for the whole file.
    lines: Vec<RangeInclusive<u32>>,
}

/// Why a scope was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {}", text::printable(place), text::printable(cause))]
pub struct ScopeError {
    /// Such as `scope.txt:3, entry 'k.hip:9:2'`.
    pub place: String,
    pub cause: String,
}

impl Scope {
    /// Parses the variable's syntax.
    pub fn parse(entries: &str) -> Result<Self, ScopeError> {
        let mut scope = Self::default();
        scope.add(entries, "instrumentation scope")?;
        Ok(scope)
    }

    /// Parses a scope file, which errors call `name`. It is UTF-8, or UTF-16 with a byte order mark.
    pub fn parse_file(bytes: &[u8], name: &str) -> Result<Self, ScopeError> {
        let refuse = |cause: &str| ScopeError { place: name.into(), cause: cause.into() };
        if bytes.len() > MAX_FILE_BYTES {
            return Err(refuse("a scope file may have 16 MiB at most"));
        }
        let content = text::from_file(bytes).ok_or_else(|| refuse("this is not a text file; save it as UTF-8"))?;
        let mut scope = Self::default();
        for (number, line) in (1..).zip(content.replace("\r\n", "\n").split(['\n', '\r'])) {
            if !line.trim_start().starts_with('#') {
                scope.add(line, &format!("{name}:{number}"))?;
            }
        }
        Ok(scope)
    }

    pub fn read_file(path: &Path) -> Result<Self, ScopeError> {
        let name = text::from_bytes(path.as_os_str().as_bytes());
        let mut bytes = Vec::new();
        match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)) {
            Ok(_) => Self::parse_file(&bytes, &name),
            Err(error) => Err(ScopeError { place: name, cause: format!("cannot read this scope file: {error}") }),
        }
    }

    /// The entries of [`VARIABLE`] and of the file that [`FILE_VARIABLE`] names.
    pub fn from_environment() -> Result<Self, ScopeError> {
        let mut scope = Self::default();
        if let Some(entries) = std::env::var_os(VARIABLE) {
            scope.add(&text::from_bytes(&text::unquoted(entries.as_bytes())), VARIABLE)?;
        }
        if let Some(path) = std::env::var_os(FILE_VARIABLE).filter(|path| !path.is_empty()) {
            scope.extend(Self::read_file(Path::new(OsStr::from_bytes(&text::unquoted(path.as_bytes()))))?);
        }
        Ok(scope)
    }

    /// Adds the entries of `other`.
    pub fn extend(&mut self, other: Self) {
        self.entries.extend(other.entries);
    }

    pub fn is_everything(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether a site is in scope. One with no place in the source (line 0) is only in the scope of everything.
    pub fn contains(&self, file: &str, line: u32) -> bool {
        if self.is_everything() || line == 0 {
            return self.is_everything();
        }
        let file = without_dots(file);
        self.entries.iter().any(|entry| entry.contains(&file, line))
    }

    /// How reports name the scope: by its first entries.
    pub(crate) fn name(&self) -> String {
        const MOST_ENTRIES: usize = 4;
        let first = Self { entries: self.entries.iter().take(MOST_ENTRIES).cloned().collect() };
        match self.entries.len().saturating_sub(MOST_ENTRIES) {
            0 => first.to_string(),
            more => format!("{first} and {more} more entries"),
        }
    }

    fn add(&mut self, entries: &str, origin: &str) -> Result<(), ScopeError> {
        for entry in entries.split(';').map(str::trim).filter(|entry| !entry.is_empty()) {
            let refuse = |cause| ScopeError { place: format!("{origin}, entry '{entry:.200}'"), cause };
            self.entries.push(Entry::parse(entry).map_err(refuse)?);
        }
        Ok(())
    }
}

impl Entry {
    fn new(path: &str, lines: Vec<RangeInclusive<u32>>) -> Self {
        // `./k.hip` and `../src/k.hip` begin with a whole name, so they do not match `/src/mask.hip`.
        let ending = match without_dots(path) {
            whole if path.starts_with("./") || path.starts_with("../") => format!("/{whole}"),
            ending => ending.into(),
        };
        Self { path: path.into(), ending, lines }
    }

    fn parse(entry: &str) -> Result<Self, String> {
        // A colon may stand in a path, but `k.hip:ten` is a mistake and would match nothing.
        let last_name = entry.rfind(['/', '.']).unwrap_or(0);
        let starts_lines =
            |&at: &usize| at >= last_name || entry[at + 1..].trim_start().starts_with(|c: char| c.is_ascii_digit());
        let Some(colon) = entry.match_indices(':').map(|(at, _)| at).find(starts_lines) else {
            return Ok(Self::new(entry, Vec::new()));
        };
        let lines = entry[colon + 1..].split(',').map(parse_lines).collect::<Result<_, _>>()?;
        Ok(Self::new(entry[..colon].trim_end(), lines))
    }

    fn contains(&self, file: &str, line: u32) -> bool {
        let in_file = match self.path.starts_with('/') {
            true => file == self.ending,
            false => file.ends_with(&self.ending) || self.ending.strip_prefix('/') == Some(file),
        };
        in_file && (self.lines.is_empty() || self.lines.iter().any(|lines| lines.contains(&line)))
    }
}

/// The path without `.`, `..` and doubled slashes. Links are not followed, since the file may be on another machine.
fn without_dots(path: &str) -> Cow<'_, str> {
    if !path.contains("./") && !path.contains("//") {
        return path.into();
    }
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            name => names.push(name),
        }
    }
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, names.join("/")).into()
}

fn parse_lines(lines: &str) -> Result<RangeInclusive<u32>, String> {
    let number = |digits: &str| {
        let digits = digits.trim();
        let value = digits.parse::<u32>().ok().filter(|_| !digits.starts_with('+'));
        value.ok_or_else(|| format!("'{digits:.40}' is not a line number; write N, or N:M for lines N to M - 1"))
    };
    match *lines.splitn(3, ':').collect::<Vec<_>>() {
        [line] => number(line).map(|line| line..=line),
        [start, end] => match (number(start)?, number(end)?) {
            (start, end) if start < end => Ok(start..=end - 1),
            (start, end) => Err(format!("{start}:{end} holds no line, because the end is excluded")),
        },
        _ => Err("there is one colon too many; separate ranges with commas".into()),
    }
}

/// The variable's syntax.
impl fmt::Display for Scope {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (index, entry) in self.entries.iter().enumerate() {
            write!(out, "{}{}", if index > 0 { ";" } else { "" }, entry.path)?;
            for (index, lines) in entry.lines.iter().enumerate() {
                write!(out, "{}{}", if index > 0 { ',' } else { ':' }, lines.start())?;
                if lines.end() > lines.start() {
                    write!(out, ":{}", lines.end() + 1)?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
