//! Repeats a command of nvcc's: for one GPU, without the host's code, and from the capture's copies.
//!
//! nvcc has no overlay of files. The copies lie as their originals did, so they find each other, and each folder of
//! headers is searched among the copies first.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use omniprobe_capture::{Capture, SOURCES};

use super::sources::{self, normalised, path_of, spelled};
use super::toolchain::{self, Hints, in_place, is_input};

/// Flags that choose what is made, or where it goes.
const DROPPED: &str = "-c --compile -dc --device-c -dw --device-w -dlink --device-link -dlto -cubin --cubin -ptx --ptx \
    -fatbin --fatbin -shared --shared -lib --lib -run --run -keep --keep -save-temps --save-temps -MD -MMD -MP \
    --generate-dependencies-with-compile --generate-nonsystem-dependencies-with-compile -lineinfo --generate-line-info";
const DROPPED_WITH_VALUE: &str = "-o --output-file -odir --output-directory -MF --dependency-output -MT \
    --dependency-target-name -arch --gpu-architecture -code --gpu-code -gencode --generate-code -rdc \
    --relocatable-device-code -keep-dir --keep-dir -t --threads -x --x";
/// Their values could pass for flags or for inputs.
const PASSING_ON: &str = "-Xcompiler --compiler-options -Xptxas --ptxas-options -Xlinker --linker-options -Xnvlink \
    --nvlink-options -Xfatbin --fatbin-options -Xcudafe -ccbin --compiler-bindir";
/// Each flag that takes a list, by its short and its long name.
const WITH_LIST: [[&str; 2]; 4] = [
    ["-I", "--include-path"],
    ["-isystem", "--system-include"],
    ["-include", "--pre-include"],
    ["-D", "--define-macro"],
];

/// A command that compiles device code for one GPU, and lacks only its output.
#[derive(Clone, Hash)]
pub struct NvccCommand {
    /// Each flag that takes a list has its short name, and one value as the next word.
    words: Vec<String>,
    /// Where it runs, if that is still there.
    directory: Option<PathBuf>,
}

fn is_among(flags: &str, flag: &str) -> bool {
    flags.split(' ').any(|known| known == flag)
}

/// `words` with the contents of the files of options that they name, where CMake keeps its folders of headers.
pub fn with_option_files(words: &[String], directory: &Path) -> anyhow::Result<Vec<String>> {
    let (mut whole, mut rest) = (Vec::new(), words.iter());
    while let Some(word) = rest.next() {
        let (flag, value) = word.split_once('=').map_or((&**word, None), |(flag, value)| (flag, Some(value)));
        if !matches!(flag, "-optf" | "--options-file") {
            whole.push(word.clone());
            continue;
        }
        for name in value.or_else(|| rest.next().map(String::as_str)).unwrap_or_default().split(',') {
            let text = std::fs::read_to_string(directory.join(path_of(name)));
            whole
                .extend(text.ok().and_then(|text| shlex::split(&text)).with_context(|| format!("cannot read {name}"))?);
        }
    }
    Ok(whole)
}

impl NvccCommand {
    /// `words` ran in `directory`. Of their inputs only `source` is kept, if it is known.
    pub fn new(words: &[String], directory: &Path, source: Option<&Path>, gpu: &str) -> anyhow::Result<Self> {
        let words = with_option_files(toolchain::unwrapped(words), directory)?;
        let at = words.iter().position(|word| Path::new(word).file_name().is_some_and(|name| name == "nvcc"));
        let at = at.context("only nvcc can rebuild a CUDA kernel; give --command 'nvcc FLAGS', or use --code")?;
        let (mut kept, mut rest) = (vec![words[at].clone()], words[at + 1..].iter());
        while let Some(word) = rest.next() {
            let (flag, attached) = match word.split_at_checked(2) {
                Some((flag @ ("-I" | "-D"), value)) if !value.is_empty() => {
                    (flag, Some(value.strip_prefix('=').unwrap_or(value)))
                }
                _ => word.split_once('=').map_or((&**word, None), |(flag, value)| (flag, Some(value))),
            };
            let mut value = || attached.or_else(|| rest.next().map(String::as_str)).unwrap_or_default();
            match WITH_LIST.iter().find(|names| names.contains(&flag)) {
                Some(["-D", _]) => kept.extend(["-D".into(), value().into()]),
                Some([short, _]) => {
                    kept.extend(value().split(',').flat_map(|path| [(*short).into(), in_place(short, path, directory)]))
                }
                None if is_among(DROPPED_WITH_VALUE, flag) => _ = value(),
                None if is_among(PASSING_ON, flag) => kept.extend([flag.into(), value().into()]),
                None if is_among(DROPPED, flag) || source.is_some() && is_input(word) => {}
                None if source.is_some_and(|source| source == normalised(&directory.join(path_of(word)))) => {}
                None => kept.push(word.clone()),
            }
        }
        // Code for sm_90a, or for a family such as sm_100f, may have instructions that plain code lacks.
        let number = gpu.trim_start_matches("sm_");
        let mut targets = ["a", "f"].into_iter().map(|suffix| format!("{number}{suffix}"));
        let is_named = |target: &String| {
            let names = [format!("sm_{target}"), format!("compute_{target}")];
            words.iter().any(|word| names.iter().any(|name| word.contains(name)))
        };
        let target = targets.find(is_named).unwrap_or(number.into());
        kept.extend([format!("-gencode=arch=compute_{target},code=sm_{target}"), "-x=cu".into()]);
        kept.extend(source.map(spelled));
        Ok(Self { words: kept, directory: directory.is_dir().then(|| directory.into()) })
    }

    /// The files that it reads, without the system's headers and the toolkit's. `None` if the compiler does not say.
    pub fn headers(&self) -> Option<Vec<PathBuf>> {
        let mut files = toolchain::list_headers(&mut toolchain::command(&self.words, self.directory.as_deref()))?;
        let toolkit =
            files.iter().find(|file| file.ends_with("cuda_runtime.h")).and_then(|it| it.parent()).map(Path::to_owned);
        files.retain(|file| toolkit.as_ref().is_none_or(|toolkit| !file.starts_with(toolkit)));
        Some(files)
    }

    /// Compiles a cubin into `output`. The error may be a `Refusal`.
    pub fn compile(
        &self,
        capture: &Capture,
        defines: &[(String, String)],
        hints: &Hints,
        output: &Path,
    ) -> anyhow::Result<()> {
        ensure!(
            hints.waves_per_eu.is_none(),
            "nvcc has no --waves-per-eu; vary --max-registers, or __launch_bounds__ through -D"
        );
        let copies = capture.path.join(SOURCES).canonicalize().ok();
        let root = capture.description.build.sources.first().and_then(|it| it.path.strip_suffix(&it.copy)).map(path_of);
        let copy_of = |word: &str| {
            let copy = copies.as_ref()?.join(path_of(word).strip_prefix(root.as_ref()?).ok()?);
            copy.exists().then(|| spelled(&copy))
        };
        let is_replaced = |define: &str| defines.iter().any(|(name, _)| define.split('=').next() == Some(name));

        let (mut words, mut rest) = (vec![self.words[0].clone()], self.words[1..].iter());
        while let Some(word) = rest.next() {
            let has_value = WITH_LIST.iter().any(|[short, _]| short == word) || is_among(PASSING_ON, word);
            match (word.as_str(), has_value.then(|| rest.next()).flatten()) {
                ("-D", Some(define)) if is_replaced(define) => {}
                ("-I" | "-isystem", Some(folder)) => {
                    words.extend(copy_of(folder).into_iter().chain([folder.clone()]).flat_map(|it| [word.clone(), it]))
                }
                ("-include", Some(file)) => words.extend([word.clone(), copy_of(file).unwrap_or(file.clone())]),
                (_, Some(value)) => words.extend([word.clone(), value.clone()]),
                (_, None) => words.push(copy_of(word).unwrap_or(word.clone())),
            }
        }
        let mut compiler = toolchain::command(&words, self.directory.as_deref());
        // nvcc splits a value at its commas.
        compiler.args(defines.iter().map(|(name, value)| format!("-D{name}={}", value.replace(',', "\\,"))));
        compiler.args(hints.max_registers.map(|registers| format!("-maxrregcount={registers}"))).args(&hints.flags);
        // A copy looks for its neighbours beside itself, and not all of them have copies.
        for folder in sources::folders(capture) {
            compiler.arg("-I").arg(folder);
        }
        // The lines bring the PTX along, from which an analysis makes its clone.
        compiler.args(["-lineinfo", "-cubin", "-o"]).arg(output);
        toolchain::run(compiler, defines)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repeated(command: &str) -> String {
        let words = shlex::split(command).unwrap();
        NvccCommand::new(&words, Path::new("/b"), Some(Path::new("/s/k.cu")), "sm_90").unwrap().words.join(" ")
    }

    #[test]
    fn outputs_other_inputs_and_other_targets_are_dropped() {
        assert_eq!(
            repeated(
                "ccache nvcc -O3 -Iinc,/x -isystem=sys -DOUT=a.o -Xcompiler -c -rdc=true -gencode arch=compute_80,code=sm_80 \
                 --generate-code=arch=compute_90a,code=[sm_90a] -MD -MF k.d -x cu -c ../s/k.cu other.cu -o k.o"
            ),
            "nvcc -O3 -I /b/inc -I /x -isystem /b/sys -D OUT=a.o -Xcompiler -c -gencode=arch=compute_90a,code=sm_90a -x=cu /s/k.cu"
        );
        assert_eq!(repeated("nvcc -arch=native"), "nvcc -gencode=arch=compute_90,code=sm_90 -x=cu /s/k.cu");
    }
}
