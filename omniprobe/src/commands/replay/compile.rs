//! Repeats the command that compiled a kernel: for one GPU, without the host's code, and from the capture's copies.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};
use omniprobe_capture::Capture;
use omniprobe_transport::text;
use serde_json::json;

use super::sources::{self, normalised, path_of, spelled};

/// Flags that choose what is made, or where it goes.
const DROPPED: [&str; 12] = [
    "-c",
    "-S",
    "-MD",
    "-MMD",
    "-MP",
    "-shared",
    "-fgpu-rdc",
    "--hip-link",
    "--genco",
    "-frecord-command-line",
    "--offload-compress",
    "--offload-new-driver",
];
const DROPPED_WITH_VALUE: [&str; 5] = ["-o", "-MF", "-MT", "-MQ", "-MJ"];
const DROPPED_PREFIXES: [&str; 5] = ["--offload-arch=", "--amdgpu-target=", "-mcpu=gfx", "-save-temps", "--save-temps"];
/// Flags that take a path.
const WITH_PATH: [&str; 5] = ["-I", "-iquote", "-isystem", "-idirafter", "-include"];
/// The endings of the other files that one command may compile or link.
const INPUTS: [&str; 10] = ["hip", "cu", "cpp", "cc", "cxx", "c", "o", "a", "so", "bc"];

/// A command that compiles device code for one GPU, and lacks only its output.
#[derive(Clone, Hash)]
pub struct CompileCommand {
    words: Vec<String>,
    /// Where it runs, if that is still there.
    directory: Option<PathBuf>,
}

impl CompileCommand {
    /// `words` ran in `directory`. Of their inputs only `source` is kept, if it is known.
    pub fn new(words: &[String], directory: &Path, source: Option<&Path>, gpu: &str) -> anyhow::Result<Self> {
        let words = match words {
            [wrapper, cc, dashes, rest @ ..] if wrapper.ends_with("omniprobe") && cc == "cc" && dashes == "--" => rest,
            all => all,
        };
        let (compiler, arguments) = words.split_first().context("the command is empty")?;
        let targets =
            arguments.iter().filter_map(|word| word.strip_prefix("--offload-arch=")).flat_map(|list| list.split(','));
        let target = targets.into_iter().find(|target| target.split(':').next() == Some(gpu)).unwrap_or(gpu);
        let whole = |word: &str| normalised(&directory.join(path_of(word)));

        let (mut kept, mut rest, mut has_source) = (vec![compiler.clone()], arguments.iter(), false);
        while let Some(word) = rest.next() {
            let is_input =
                !word.starts_with('-') && word.rsplit_once('.').is_some_and(|(_, end)| INPUTS.contains(&end));
            let is_our_plugin = word.starts_with("-fpass-plugin=") && word.contains("omniprobe");
            match word.as_str() {
                _ if DROPPED_WITH_VALUE.contains(&&**word) => drop(rest.next()),
                _ if DROPPED.contains(&&**word)
                    || DROPPED_PREFIXES.iter().any(|it| word.starts_with(it))
                    || is_our_plugin => {}
                // Whole paths reach the copies even if the folder has gone.
                _ if WITH_PATH.contains(&&**word) => kept.extend([
                    word.clone(),
                    rest.next().map_or_else(String::new, |path| in_place(word, path, directory)),
                ]),
                _ if word.starts_with("-I") => kept.push(format!("-I{}", spelled(&whole(&word[2..])))),
                "-D" | "-U" | "-x" | "-Xclang" | "-mllvm" | "-Xlinker" => {
                    kept.extend([Some(word), rest.next()].into_iter().flatten().cloned())
                }
                _ if source == Some(&whole(word)) => {
                    kept.push(spelled(&whole(word)));
                    has_source = true;
                }
                _ if is_input && source.is_some() => {}
                _ => kept.push(word.clone()),
            }
        }
        if let Some(source) = source.filter(|_| !has_source) {
            kept.extend(["-x".into(), "hip".into(), spelled(source)]);
        }
        if !kept.iter().any(|word| word.starts_with("-g") && !word.starts_with("-gcc")) {
            kept.push("-gline-tables-only".into());
        }
        kept.extend([format!("--offload-arch={target}"), "--offload-device-only".into(), "-Qunused-arguments".into()]);
        Ok(Self { words: kept, directory: directory.is_dir().then(|| directory.into()) })
    }

    /// The capture's own command, or the one that the user has `given` in its place.
    pub fn of_capture(capture: &Capture, given: Option<&str>) -> anyhow::Result<Self> {
        let (build, gpu) = (&capture.description.build, &capture.description.architecture);
        let source = build.sources.first().map(|source| path_of(&source.path));
        if let Some(given) = given {
            let words = shlex::split(given).context("--command has a quote that does not end")?;
            let (here, is_source) = (std::env::current_dir()?, |word: &String| {
                word.rsplit_once('.').is_some_and(|it| INPUTS[..6].contains(&it.1))
            });
            let source = source.filter(|_| !words.iter().any(|word| !word.starts_with('-') && is_source(word)));
            return Self::new(&words, &here, source.as_deref(), gpu);
        }
        ensure!(
            source.is_some(),
            "the capture has no sources; build the program with `omniprobe cc` and capture again, or give --command a \
             compiler with its flags and the source"
        );
        ensure!(
            !build.command.is_empty(),
            "the capture has no compile command; give --command a compiler with its flags, or build the program with \
             `omniprobe cc` and capture again"
        );
        Self::new(&build.command, &path_of(&build.directory), source.as_deref(), gpu)
    }

    /// The same command through `omniprobe cc`, so that a card can analyse what it makes.
    pub fn with_clones(&self) -> anyhow::Result<Self> {
        let wrapper = [spelled(&std::env::current_exe()?), "cc".into(), "--".into()];
        Ok(Self { words: [&wrapper, &self.words[..]].concat(), ..self.clone() })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(path_of(&self.words[0]));
        command.args(self.words[1..].iter().map(|word| path_of(word))).stdin(Stdio::null());
        self.directory.iter().for_each(|directory| _ = command.current_dir(directory));
        command
    }
}

/// `-include` looks along the search path for a file that is not in the working folder.
fn in_place(flag: &str, path: &str, directory: &Path) -> String {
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

/// The files that `command` reads, without the system's headers. `None` if the compiler does not say.
pub fn headers(command: &CompileCommand) -> Option<Vec<PathBuf>> {
    let list = |side: &str| {
        let output = command.command().args([side, "-MM", "-MT", "code"]).output().ok()?;
        let rule = escaped_words(&output.stdout);
        rule.strip_prefix(&["code:".into()]).filter(|_| output.status.success()).map(<[String]>::to_vec)
    };
    // Recent releases of clang list nothing for the device's side.
    let files = list("--offload-device-only").or_else(|| list("--offload-host-only"))?;
    let directory = command.directory.as_ref()?;
    Some(files.iter().map(|file| normalised(&directory.join(path_of(file)))).collect())
}

/// The compiler has refused.
#[derive(Debug, thiserror::Error)]
#[error("it does not compile: {summary}")]
pub struct Refusal {
    /// The line that matters most.
    pub summary: String,
    pub diagnostics: String,
}

/// Compiles into `output`, with each of `defines` as a name and a value, and with `flags`. The error may be a [`Refusal`].
pub fn compile(
    capture: &Capture,
    command: &CompileCommand,
    defines: &[(String, String)],
    flags: &[String],
    output: &Path,
) -> anyhow::Result<()> {
    let overlay = output.with_extension("overlay");
    std::fs::write(&overlay, overlay_of(capture)?)?;
    // The driver looks for its input without the overlay.
    let mut command = command.clone();
    if let Some(source) = capture.description.build.sources.first() {
        let copy = spelled(&sources::copy_of(capture, source).canonicalize()?);
        command.words.iter_mut().filter(|word| **word == source.path).for_each(|word| word.clone_from(&copy));
    }
    let mut compiler = command.command();
    compiler
        .args(defines.iter().flat_map(|(name, value)| [format!("-U{name}"), format!("-D{name}={value}")]))
        .args(flags);
    // A copy looks for its neighbours beside itself, and not all of them have copies.
    let folders =
        capture.description.build.sources.iter().filter_map(|it| Some(path_of(&it.path).parent()?.to_owned()));
    for folder in std::collections::BTreeSet::from_iter(folders) {
        compiler.arg("-idirafter").arg(folder);
    }
    compiler.arg("-ivfsoverlay").arg(overlay).args(["--no-gpu-bundle-output", "-c", "-o"]).arg(output);
    let ended = compiler
        .output()
        .with_context(|| format!("cannot run {}; name a compiler and its flags with --command", command.words[0]))?;
    let diagnostics = String::from_utf8_lossy(&ended.stderr).into_owned();
    if let Some((name, _)) = defines.iter().find(|(name, _)| diagnostics.contains(&format!("'{name}' macro redefined")))
    {
        bail!(
            "the source defines {name} itself, so -D has no effect; in the capture's copy, put `#ifndef {name}` around that line"
        );
    }
    let summary = diagnostics.lines().find(|line| line.contains("error")).map_or(ended.status.to_string(), Into::into);
    ensure!(ended.status.success(), Refusal { summary, diagnostics });
    Ok(())
}

/// Tells clang to read each copy in place of its source, and to call it by its own name.
fn overlay_of(capture: &Capture) -> anyhow::Result<String> {
    let mut roots = Vec::new();
    for source in &capture.description.build.sources {
        let copy = sources::copy_of(capture, source);
        let copy = copy.canonicalize().with_context(|| format!("cannot read {}", copy.display()))?;
        roots.push(json!({"name": source.path, "type": "file", "external-contents": spelled(&copy)}));
    }
    Ok(json!({"version": 0, "use-external-names": true, "roots": roots}).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repeated(command: &str) -> String {
        let words = shlex::split(command).unwrap();
        CompileCommand::new(&words, Path::new("/b"), Some(Path::new("/s/k.hip")), "gfx942").unwrap().words.join(" ")
    }

    #[test]
    fn outputs_other_inputs_and_other_targets_are_dropped() {
        assert_eq!(
            repeated(
                "hipcc -g -Iinc -D OUT=a.o --offload-arch=gfx90a,gfx942:xnack- -MD -MF k.d main.cpp ../s/k.hip x.o -o app"
            ),
            "hipcc -g -I/b/inc -D OUT=a.o /s/k.hip --offload-arch=gfx942:xnack- --offload-device-only -Qunused-arguments"
        );
        assert!(repeated("omniprobe cc -- clang++ -O2").starts_with("clang++ -O2 -x hip /s/k.hip -gline-tables-only "));
    }

    #[test]
    fn escaped_spaces_stay_in_their_words() {
        assert_eq!(escaped_words(b"cc -D X=a\\ b\\\\c \\\n a\\ b.hip\n"), ["cc", "-D", "X=a b\\c", "a b.hip"]);
    }
}
