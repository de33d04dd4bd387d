//! Repeats the command of clang's or hipcc's that compiled a kernel: for one GPU, without the host's code, and from the capture's copies.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use omniprobe_capture::Capture;
use serde_json::json;

use super::sources::{self, normalised, path_of, spelled};
use super::toolchain::{self, Hints, in_place, is_input};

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
        let (compiler, arguments) = toolchain::unwrapped(words).split_first().context("the command is empty")?;
        let targets =
            arguments.iter().filter_map(|word| word.strip_prefix("--offload-arch=")).flat_map(|list| list.split(','));
        let target = targets.into_iter().find(|target| target.split(':').next() == Some(gpu)).unwrap_or(gpu);
        let whole = |word: &str| normalised(&directory.join(path_of(word)));

        let (mut kept, mut rest, mut has_source) = (vec![compiler.clone()], arguments.iter(), false);
        while let Some(word) = rest.next() {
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
                _ if is_input(word) && source.is_some() => {}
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

    /// The same command through `omniprobe cc`, so that a card can analyse what it makes.
    pub fn with_clones(&self) -> anyhow::Result<Self> {
        let wrapper = [spelled(&std::env::current_exe()?), "cc".into(), "--".into()];
        Ok(Self { words: [&wrapper, &self.words[..]].concat(), ..self.clone() })
    }

    fn command(&self) -> Command {
        toolchain::command(&self.words, self.directory.as_deref())
    }
}

/// The files that `command` reads, without the system's headers. `None` if the compiler does not say.
pub fn headers(command: &CompileCommand) -> Option<Vec<PathBuf>> {
    let list = |side: &str| toolchain::list_headers(command.command().arg(side));
    // Recent releases of clang list nothing for the device's side.
    list("--offload-device-only").or_else(|| list("--offload-host-only"))
}

/// Compiles into `output`, with each of `defines` as a name and a value, and with `hints`. The error may be a `Refusal`.
pub fn compile(
    capture: &Capture,
    command: &CompileCommand,
    defines: &[(String, String)],
    hints: &Hints,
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
        .args(
            attributes(hints).flat_map(|it| ["-Xclang".into(), "-default-function-attr".into(), "-Xclang".into(), it]),
        )
        .args(&hints.flags);
    // A copy looks for its neighbours beside itself, and not all of them have copies.
    for folder in sources::folders(capture) {
        compiler.arg("-idirafter").arg(folder);
    }
    compiler.arg("-ivfsoverlay").arg(overlay).args(["--no-gpu-bundle-output", "-c", "-o"]).arg(output);
    toolchain::run(compiler, defines)
}

fn attributes(hints: &Hints) -> impl Iterator<Item = String> {
    let waves = hints.waves_per_eu.map(|waves| format!("amdgpu-waves-per-eu={waves}"));
    waves.into_iter().chain(hints.max_registers.map(|registers| format!("amdgpu-num-vgpr={registers}")))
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
}
