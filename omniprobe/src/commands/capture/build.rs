//! Finds how a captured kernel was compiled, and copies its sources into the capture.
//!
//! The line tables name the file and the folder. The command is in the code object if `omniprobe cc` compiled it, or
//! else in a compile database. The compiler then lists the headers, since those that hold only macros have no lines.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::Context;
use md5::{Digest, Md5};
use omniprobe_capture::{Build, Capture, SOURCES, Source};
use omniprobe_codeobj::{CodeObject, CompilationUnit, LineTable};
use omniprobe_transport::text;
use serde::Deserialize;

use crate::commands::replay::compile::{self, CompileCommand};
use crate::commands::replay::sources::{checksum, normalised, path_of, spelled};
use crate::message::say;

const DATABASE: &str = "compile_commands.json";
/// Where `-frecord-command-line` puts each compilation's command.
const COMMAND_SECTION: &str = ".GCC.command.line";
/// A path with one of these in it is a toolkit's.
const TOOLKIT_FOLDERS: [&str; 5] =
    ["/usr/include/", "/include/hip/", "/lib/clang/", "/include/c++/", "/site-packages/triton/"];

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

    /// The first that lists `unit`, in or above the folders that have to do with it.
    fn near(unit: &CompilationUnit, program: &Path) -> Option<(PathBuf, Vec<String>)> {
        let here = std::env::current_dir().unwrap_or_default();
        let folders = [&unit.directory, program, &unit.files[0], &here].into_iter().flat_map(Path::ancestors);
        let paths = folders.flat_map(|folder| [folder.join(DATABASE), folder.join("build").join(DATABASE)]);
        // Its command is run, so another user's file will not do.
        let is_own =
            |path: &PathBuf| rustix::fs::stat(path).is_ok_and(|it| it.st_uid == rustix::process::geteuid().as_raw());
        paths.filter(is_own).find_map(|path| Self::read(&path).ok()?.command(&unit.files[0]))
    }

    /// The folder and the words of the command that compiles `file`.
    fn command(self, file: &Path) -> Option<(PathBuf, Vec<String>)> {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| normalised(path));
        let is_for_file = |entry: &Entry| {
            entry.file.file_name() == file.file_name() && real(&entry.directory.join(&entry.file)) == real(file)
        };
        let entry = self.0.into_iter().find(is_for_file)?;
        Some((entry.directory, entry.arguments.or_else(|| shlex::split(&entry.command?))?))
    }
}

/// Empty if the code has no line tables.
pub fn gather(capture: &Capture, database: Option<Database>) -> anyhow::Result<Build> {
    let (object, mut build) = (CodeObject::parse(&capture.code)?, Build::default());
    let (lines, symbol) = (LineTable::read(&object)?, text::to_bytes(&capture.description.symbol));
    let entry = object.functions().into_iter().find(|function| function.name == symbol);
    let unit = entry.map(|entry| lines.unit_at(entry.address)).transpose()?.flatten();
    let Some(mut unit) = unit.filter(|unit| !unit.files.is_empty()) else { return Ok(build) };
    unit.files.iter_mut().for_each(|file| *file = normalised(file));

    let found = match database {
        Some(database) => database.command(&unit.files[0]).or_else(|| {
            say(format_args!("--compile-commands does not list {}", unit.files[0].display()));
            None
        }),
        None => {
            recorded_command(&object, &unit).or_else(|| Database::near(&unit, &path_of(&capture.description.program)))
        }
    };
    let (directory, command) = found.unwrap_or((unit.directory, Vec::new()));
    let compilation =
        CompileCommand::new(&command, &directory, Some(&unit.files[0]), &capture.description.architecture);
    let listed = compilation.ok().and_then(|command| compile::headers(&command));
    let is_users = |file: &PathBuf| !TOOLKIT_FOLDERS.iter().any(|folder| spelled(file).contains(folder));
    let mut files = vec![unit.files[0].clone()];
    files.extend(BTreeSet::from_iter(listed.unwrap_or(unit.files)).into_iter().filter(is_users));
    let mut seen = BTreeSet::new();
    files.retain(|file| file.is_absolute() && file.is_file() && seen.insert(file.clone()));

    (build.directory, build.command) = (spelled(&directory), command);
    let is_root = |folder: &&Path| files.iter().all(|file| file.starts_with(folder));
    let root = files.first().and_then(|first| first.ancestors().skip(1).find(is_root)).unwrap_or(Path::new("/"));
    let built_from = lines.checksums();
    for file in &files {
        let (bytes, copy) = (fs::read(file)?, file.strip_prefix(root)?);
        let sums = file.file_name().and_then(|name| built_from.get(name.to_str()?));
        if sums.is_some_and(|sums| !sums.contains::<[u8; 16]>(&Md5::digest(&bytes).into())) {
            say(format_args!(
                "{} has changed since the build, so its copy is not the captured kernel's source",
                file.display()
            ));
        }
        store(&capture.path.join(SOURCES).join(copy), &bytes)?;
        let mut source = Source::default();
        (source.path, source.copy, source.md5) = (spelled(file), spelled(copy), checksum(&bytes));
        build.sources.push(source);
    }
    Ok(build)
}

/// Code that was linked from several compilations has a command for each.
fn recorded_command(object: &CodeObject, unit: &CompilationUnit) -> Option<(PathBuf, Vec<String>)> {
    let mut commands = object.section(COMMAND_SECTION)?.split(|&byte| byte == 0).map(compile::escaped_words);
    let command = commands
        .find(|words| words.iter().any(|word| normalised(&unit.directory.join(path_of(word))) == unit.files[0]))?;
    Some((unit.directory.clone(), command))
}

/// Only its owner can read the file.
pub fn store(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
    fs::File::options().write(true).create_new(true).mode(0o600).open(path)?.write_all(bytes)
}
