//! `omniprobe cc`: runs a compiler command with instrumentation added.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::Context;
use omniprobe_arch::Vendor;
use omniprobe_instrument::scope::Scope;

use super::plugin::{Compiler, Plugin};
use crate::message::say;

/// Programs that stand before a compiler on its command line.
const WRAPPERS: [&str; 2] = ["ccache", "sccache"];
/// Where hipcc finds targets beside its command line.
const HIPCC_VARIABLES: [&str; 2] = ["HCC_AMDGPU_TARGET", "HIPCC_COMPILE_FLAGS_APPEND"];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  omniprobe cc -- hipcc -O2 --offload-arch=gfx942 app.hip -o app
  INSTRUMENTATION_SCOPE=solver.hip:120:180 omniprobe cc -- clang++ -x hip -O2 -c solver.hip")]
pub struct Args {
    /// The compiler (clang++, hipcc or nvcc) and its arguments
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let is_wrapper = |word: &OsString| {
            Path::new(word).file_name().is_some_and(|name| WRAPPERS.iter().any(|wrapper| name == *wrapper))
        };
        let at = self.command.iter().position(|word| !is_wrapper(word)).unwrap_or(0);
        let (compiler, arguments) = self.command.split_at(at + 1);
        let added = flags(&compiler[at], arguments)?;
        // Ours come first, so that a -g of the user's wins.
        let error = Command::new(&compiler[0]).args(&compiler[1..]).args(added).args(arguments).exec();
        Err(error).with_context(|| format!("cannot run {}", compiler[0].display()))
    }
}

fn flags(compiler: &OsString, arguments: &[OsString]) -> anyhow::Result<Vec<OsString>> {
    let has = |wanted: &dyn Fn(&str) -> bool| arguments.iter().filter_map(|argument| argument.to_str()).any(wanted);
    let clang = match Compiler::identify(compiler)? {
        Compiler::Clang(clang) => clang,
        Compiler::Nvcc => {
            let has_lines = has(&|flag| matches!(flag, "-lineinfo" | "--generate-line-info" | "-G" | "--device-debug"));
            return Ok(if has_lines { Vec::new() } else { vec!["-lineinfo".into()] });
        }
        Compiler::Other => {
            say(format_args!(
                "{} is not clang, hipcc or nvcc, so it runs as it is and instruments nothing",
                compiler.display()
            ));
            return Ok(Vec::new());
        }
    };

    let mut device_flags = vec![OsString::from("-gline-tables-only")];
    // NVIDIA's kernels are instrumented as they are loaded.
    if !has(&names_nvidia_gpu) {
        Scope::from_environment()?;
        if wants_spirv(arguments) {
            say(format_args!(
                "warning: code for amdgcnspirv gets no clones, because its machine code is only made when the program \
                 runs; to analyse it on a card, also name the card, as in --offload-arch=gfx942"
            ));
        } else {
            // This leaves the command in the code object, where `omniprobe capture` finds it. SPIR-V has no room for it.
            device_flags.push("-frecord-command-line".into());
        }
        device_flags
            .push([OsString::from("-fpass-plugin="), Plugin::ALL_PROBES.build(&clang)?.into()].into_iter().collect());
    }
    let has_host = !has(&|flag| is_device_triple(flag.trim_start_matches("--target=")));
    // The same command line may compile plain C++ or only link, and may have -Werror.
    let mut flags = vec!["--start-no-unused-arguments".into()];
    for flag in device_flags {
        flags.extend(has_host.then(|| "-Xarch_device".into()));
        flags.push(flag);
    }
    flags.push("--end-no-unused-arguments".into());
    Ok(flags)
}

fn names_nvidia_gpu(flag: &str) -> bool {
    let gpu = flag.strip_prefix("--cuda-gpu-arch=").or(flag.strip_prefix("--offload-arch="));
    gpu.and_then(Vendor::of) == Some(Vendor::Nvidia)
}

/// From LLVM 24 on, a triple such as `amdgpu9.42-amd-amdhsa` takes the place of `amdgcn-amd-amdhsa`.
fn is_device_triple(word: &str) -> bool {
    word.starts_with("amdgcn-") || word.starts_with("amdgpu") && word.contains("-amd-")
}

/// Whether some device code is to be SPIR-V. Recent releases of clang run no plugin on that, so the plugin cannot tell.
fn wants_spirv(arguments: &[OsString]) -> bool {
    let from_environment = HIPCC_VARIABLES.iter().filter_map(std::env::var_os);
    let response_file = |argument: &OsString| {
        let text = std::fs::read(argument.to_str()?.strip_prefix('@')?).ok()?;
        Some(OsString::from_vec(text))
    };
    let in_files = arguments.iter().filter_map(response_file);
    arguments.iter().cloned().chain(from_environment).chain(in_files).any(|text| {
        let text = text.to_string_lossy();
        let mut words = text.split(|c: char| c.is_whitespace() || "=,\"'".contains(c));
        words.any(|word| word == "amdgcnspirv" || word.starts_with("spirv64-amd-amdhsa"))
    })
}
