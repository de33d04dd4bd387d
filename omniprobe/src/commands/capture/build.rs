//! Finds how a captured kernel was compiled, and copies its sources into the capture.
//!
//! The line tables name the file and the folder. The command is in the code object if `omniprobe cc` compiled it, or
//! else in a compile database. The compiler then lists the headers, since those that hold only macros have no lines.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use md5::{Digest, Md5};
use omniprobe_arch::Vendor;
use omniprobe_capture::{Build, Capture, Language, SOURCES, Source};
use omniprobe_codeobj::{CodeObject, CompilationUnit, LineTable};
use omniprobe_instrument::ptx::Listing;
use omniprobe_replay::Code;
use omniprobe_transport::text;

use super::database::{Compilation, Database};
use crate::commands::replay::clang::{self, CompileCommand};
use crate::commands::replay::nvcc::{self, NvccCommand};
use crate::commands::replay::sources::{checksum, normalised, path_of, spelled};
use crate::commands::replay::toolchain::escaped_words;
use crate::message::say;

/// Where `-frecord-command-line` puts each compilation's command.
const COMMAND_SECTION: &str = ".GCC.command.line";
/// A path with one of these in it is a toolkit's.
const TOOLKIT_FOLDERS: [&str; 7] = [
    "/usr/include/",
    "/include/hip/",
    "/lib/clang/",
    "/include/c++/",
    "/site-packages/triton/",
    "/targets/x86_64-linux/include/",
    "/usr/local/cuda",
];

/// What is known of the kernel's compilation.
struct Found {
    language: Language,
    compilation: Compilation,
    /// The files that it read.
    files: Vec<PathBuf>,
    /// The MD5 sums that the compiler recorded, by the files' names.
    checksums: BTreeMap<String, BTreeSet<[u8; 16]>>,
}

/// Empty if the source is not known.
pub fn gather(capture: &Capture, database: Option<Database>) -> anyhow::Result<Build> {
    let found = match Vendor::of(&capture.description.architecture) {
        Some(Vendor::Nvidia) => of_cuda(capture, database),
        _ => of_hip(capture, database)?,
    };
    found.map_or(Ok(Build::default()), |found| copy_sources(capture, found))
}

fn of_hip(capture: &Capture, database: Option<Database>) -> anyhow::Result<Option<Found>> {
    let (object, description) = (CodeObject::parse(&capture.code)?, &capture.description);
    let (lines, symbol) = (LineTable::read(&object)?, text::to_bytes(&description.symbol));
    let entry = object.functions().into_iter().find(|function| function.name == symbol);
    let unit = entry.map(|entry| lines.unit_at(entry.address)).transpose()?.flatten();
    let Some(mut unit) = unit.filter(|unit| !unit.files.is_empty()) else { return Ok(None) };
    unit.files.iter_mut().for_each(|file| *file = normalised(file));

    let source = unit.files[0].clone();
    let listed = match database {
        Some(database) => database.compiling(&source).or_else(|| {
            say(format_args!("--compile-commands does not list {}", source.display()));
            None
        }),
        None => recorded_command(&object, &unit).or_else(|| {
            Database::near(&[&unit.directory, &path_of(&description.program), &source])
                .find_map(|it| it.compiling(&source))
        }),
    };
    let (directory, words) = listed.map_or((unit.directory, Vec::new()), |it| (it.directory, it.words));
    let command = CompileCommand::new(&words, &directory, Some(&source), &description.architecture);
    let files = command.ok().and_then(|command| clang::headers(&command)).unwrap_or(unit.files);
    let compilation = Compilation { directory, words, source };
    Ok(Some(Found { language: Language::Hip, compilation, files, checksums: lines.checksums() }))
}

/// Code that was linked from several compilations has a command for each.
fn recorded_command(object: &CodeObject, unit: &CompilationUnit) -> Option<Compilation> {
    let mut commands = object.section(COMMAND_SECTION)?.split(|&byte| byte == 0).map(escaped_words);
    let words = commands
        .find(|words| words.iter().any(|word| normalised(&unit.directory.join(path_of(word))) == unit.files[0]))?;
    Some(Compilation { directory: unit.directory.clone(), words, source: unit.files[0].clone() })
}

/// nvcc's lines do not say which file was compiled, and a file that only instantiates templates has none. So the
/// compilation is the one whose object file holds the kernel, or failing that, one whose source has lines.
fn of_cuda(capture: &Capture, database: Option<Database>) -> Option<Found> {
    let (description, is_given) = (&capture.description, database.is_some());
    let named = Listing::read(&capture.code, &description.architecture).files;
    let named = Vec::from_iter(named.iter().map(|file| normalised(&path_of(file))));
    let made_it = |compilation: &Compilation| {
        let output = compilation.words.iter().skip_while(|word| *word != "-o").nth(1)?;
        let object = fs::read(compilation.directory.join(path_of(output))).ok()?;
        Code::in_file(capture, &object, Some(&description.symbol))
            .ok()
            .filter(|code| code.symbol() == description.symbol)
    };
    let search = |database: Database| {
        let mut ours = database.compilations().filter(|it| it.words.iter().any(|word| word.ends_with("nvcc")));
        ours.find(|it| made_it(it).is_some()).or_else(|| named.iter().find_map(|file| database.compiling(file)))
    };
    let program = path_of(&description.program);
    let places = Vec::from_iter([&*program].into_iter().chain(named.iter().map(|file| &**file)));
    let listed = database.map_or_else(|| Database::near(&places).find_map(search), search);
    if is_given && listed.is_none() {
        say(format_args!("--compile-commands lists no command that has compiled {}", description.name));
    }

    let mut compilation = listed.or_else(|| {
        let source = named.iter().find(|file| file.is_file() && file.extension().is_some_and(|end| end == "cu"))?;
        Some(Compilation { directory: source.parent()?.into(), words: Vec::new(), source: source.clone() })
    })?;
    let Compilation { directory, words, source } = &mut compilation;
    *words = nvcc::with_option_files(words, directory).unwrap_or(words.clone());
    let command = NvccCommand::new(words, directory, Some(source), &description.architecture);
    let files = command.ok().and_then(|command| command.headers()).unwrap_or(named);
    Some(Found { language: Language::Cuda, compilation, files, checksums: BTreeMap::new() })
}

fn copy_sources(capture: &Capture, found: Found) -> anyhow::Result<Build> {
    let (Compilation { directory, words, source }, mut build) = (found.compilation, Build::default());
    let is_users = |file: &PathBuf| !TOOLKIT_FOLDERS.iter().any(|folder| spelled(file).contains(folder));
    let mut files = vec![source];
    files.extend(BTreeSet::from_iter(found.files).into_iter().filter(is_users));
    let mut seen = BTreeSet::new();
    files.retain(|file| file.is_absolute() && file.is_file() && seen.insert(file.clone()));

    (build.language, build.directory, build.command) = (found.language, spelled(&directory), words);
    let is_root = |folder: &&Path| files.iter().all(|file| file.starts_with(folder));
    let root = files.first().and_then(|first| first.ancestors().skip(1).find(is_root)).unwrap_or(Path::new("/"));
    for file in &files {
        let (bytes, copy) = (fs::read(file)?, file.strip_prefix(root)?);
        let sums = file.file_name().and_then(|name| found.checksums.get(name.to_str()?));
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

/// Only its owner can read the file.
pub fn store(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
    fs::File::options().write(true).create_new(true).mode(0o600).open(path)?.write_all(bytes)
}
