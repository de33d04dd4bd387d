//! What the compilers that rebuild a kernel have in common.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};
use omniprobe_capture::Build;
use omniprobe_transport::text;
use serde::Serialize;

use super::sources::{normalised, path_of, spelled};

const SOURCE_ENDINGS: [&str; 6] = ["hip", "cu", "cpp", "cc", "cxx", "c"];
const LINKED_ENDINGS: [&str; 4] = ["o", "a", "so", "bc"];

/// What a compiler is told besides the defines. Each compiler has its own words for it.
#[derive(Clone, Default, PartialEq, Hash, Serialize)]
pub struct Hints {
    pub waves_per_eu: Option<NonZero<u8>>,
    pub max_registers: Option<NonZero<u16>>,
    pub flags: Vec<String>,
}

/// The compiler has refused.
#[derive(Debug, thiserror::Error)]
#[error("it does not compile: {summary}")]
pub struct Refusal {
    /// The line that matters most.
    pub summary: String,
    pub diagnostics: String,
}

/// A compilation that is to be repeated.
pub struct Recorded {
    pub words: Vec<String>,
    pub directory: PathBuf,
    /// The file to compile, unless the words name another.
    pub source: Option<PathBuf>,
}

impl Recorded {
    /// The capture's own command, or the one that the user has `given` in its place. `cure` leads to a capture with both.
    pub fn new(build: &Build, given: Option<&str>, cure: &str) -> anyhow::Result<Self> {
        let source = build.sources.first().map(|source| path_of(&source.path));
        if let Some(given) = given {
            let words = shlex::split(given).context("--command has a quote that does not end")?;
            let source = source.filter(|_| !words.iter().any(|word| has_ending(word, &SOURCE_ENDINGS)));
            return Ok(Self { words, directory: std::env::current_dir()?, source });
        }
        ensure!(
            source.is_some(),
            "the capture has no sources; {cure} and capture again, or give --command a compiler with its flags and the source"
        );
        ensure!(
            !build.command.is_empty(),
            "the capture has no compile command; give --command a compiler with its flags, or {cure} and capture again"
        );
        Ok(Self { words: build.command.clone(), directory: path_of(&build.directory), source })
    }
}

fn has_ending(word: &str, endings: &[&str]) -> bool {
    !word.starts_with('-') && word.rsplit_once('.').is_some_and(|(_, end)| endings.contains(&end))
}

/// Whether it names one of the files that a command compiles or links.
pub fn is_input(word: &str) -> bool {
    has_ending(word, &SOURCE_ENDINGS) || has_ending(word, &LINKED_ENDINGS)
}

/// Without any `omniprobe cc --` before the compiler.
pub fn unwrapped(words: &[String]) -> &[String] {
    match words {
        [wrapper, cc, dashes, rest @ ..] if wrapper.ends_with("omniprobe") && cc == "cc" && dashes == "--" => rest,
        all => all,
    }
}

/// `-include` looks along the search path for a file that is not in the working folder.
pub fn in_place(flag: &str, path: &str, directory: &Path) -> String {
    let whole = normalised(&directory.join(path_of(path)));
    if flag == "-include" && !whole.exists() { path.into() } else { spelled(&whole) }
}

/// The words of a text in which a backslash keeps a space from ending one.
pub fn escaped_words(line: &[u8]) -> Vec<String> {
    let (mut words, mut bytes) = (vec![Vec::new()], line.iter().copied());
    while let Some(byte) = bytes.next() {
        match (byte, words.last_mut()) {
            (b'\\', Some(word)) => word.extend(bytes.next().filter(|&escaped| escaped != b'\n')),
            (b' ' | b'\n', _) | (_, None) => words.push(Vec::new()),
            (_, Some(word)) => word.push(byte),
        }
    }
    words.iter().filter(|word| !word.is_empty()).map(|word| text::from_bytes(word)).collect()
}

/// `words` are not empty.
pub fn command(words: &[String], directory: Option<&Path>) -> Command {
    let mut command = Command::new(path_of(&words[0]));
    command.args(words[1..].iter().map(|word| path_of(word))).stdin(Stdio::null());
    directory.iter().for_each(|directory| _ = command.current_dir(directory));
    command
}

/// The files that `compiler` reads, without the system's headers. `None` if it does not say.
pub fn list_headers(compiler: &mut Command) -> Option<Vec<PathBuf>> {
    let output = compiler.args(["-MM", "-MT", "code"]).output().ok().filter(|output| output.status.success())?;
    let (rule, directory) = (escaped_words(&output.stdout), compiler.get_current_dir()?);
    let files = rule.strip_prefix(&["code:".into()]).or(rule.strip_prefix(&["code".into(), ":".into()]))?;
    Some(files.iter().map(|file| normalised(&directory.join(path_of(file)))).collect())
}

/// Runs a `compiler` that has been given these `defines`. The error may be a [`Refusal`].
pub fn run(mut compiler: Command, defines: &[(String, String)]) -> anyhow::Result<()> {
    let ended = compiler.output();
    let ended = ended.with_context(|| {
        format!("cannot run {}; name a compiler and its flags with --command", compiler.get_program().display())
    })?;
    let diagnostics = String::from_utf8_lossy(&ended.stderr).into_owned();
    // clang and each release of GCC have their own quotes.
    let warnings = diagnostics.replace(" macro redefined", " redefined").replace(['\'', '\u{2018}', '\u{2019}'], "\"");
    if let Some((name, _)) = defines.iter().find(|(name, _)| warnings.contains(&format!("\"{name}\" redefined"))) {
        bail!(
            "the source defines {name} itself, so -D has no effect; in the capture's copy, put `#ifndef {name}` around that line"
        );
    }
    let is_cause = |line: &&str| line.contains("error") || line.contains("fatal");
    let summary = diagnostics.lines().find(is_cause).map_or(ended.status.to_string(), Into::into);
    ensure!(ended.status.success(), Refusal { summary, diagnostics });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_spaces_stay_in_their_words() {
        assert_eq!(escaped_words(b"cc -D X=a\\ b\\\\c \\\n a\\ b.hip\n"), ["cc", "-D", "X=a b\\c", "a b.hip"]);
    }
}
