//! Finds this machine's GPUs, runtimes and compilers, and starts trials with them.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};
use omniprobe_arch::ARCHITECTURES;
use rustix::fs::Access;

use crate::commands::plugin::{Clang, Compiler};
use crate::launcher::preflight;

/// The software GPU that is tried when none is named.
pub const USUAL_EMULATION: &str = omniprobe_arch::GFX942.name;
pub const CUDA_DRIVER: &str = "libcuda.so.1";

pub fn emulated_gpu(name: &str) -> Result<String, String> {
    let names: Vec<_> = ARCHITECTURES.iter().filter(|gpu| gpu.emulation.is_some()).map(|gpu| gpu.name).collect();
    if names.contains(&name) { Ok(name.into()) } else { Err(format!("the software GPU can be {}", names.join(" or "))) }
}

pub fn amd_device() -> anyhow::Result<()> {
    device("/dev/kfd", "use --emulate gfx942, or load the amdgpu driver")
}

pub fn nvidia_device() -> anyhow::Result<()> {
    device("/dev/nvidiactl", "if there is a card, load its driver")
}

fn device(path: &str, absent: &str) -> anyhow::Result<()> {
    ensure!(Path::new(path).exists(), "there is no {path}; {absent}");
    rustix::fs::access(path, Access::READ_OK | Access::WRITE_OK)
        .with_context(|| format!("{path} cannot be opened; join the group that owns it"))
}

fn rocm_folders() -> impl Iterator<Item = PathBuf> {
    let chosen = std::env::var_os("ROCM_PATH").map(PathBuf::from);
    chosen.into_iter().chain(["/opt/rocm".into(), ".toolchain/rocm".into()])
}

/// The path of one of ROCm's libraries, or its bare name for the loader to look for.
pub fn rocm_library(name: &str) -> PathBuf {
    rocm_folders().map(|folder| folder.join("lib").join(name)).find(|path| path.exists()).unwrap_or(name.into())
}

/// The HIP compiler that was `chosen`, or else the first that is found, if it can build the plugin.
pub fn hip_compiler(chosen: Option<OsString>) -> anyhow::Result<(OsString, Clang)> {
    let names = ["hipcc", "amdclang++", "clang++"];
    let on_path = names.into_iter().filter_map(|name| preflight::find_program(OsStr::new(name)).ok());
    let in_rocm = rocm_folders().flat_map(|folder| names.map(|name| folder.join("bin").join(name)));
    let compiler = chosen
        .or_else(|| on_path.chain(in_rocm).find(|path| path.exists()).map(Into::into))
        .context("none is on PATH; name one with --cc, or run scripts/setup llvm19")?;
    let Compiler::Clang(clang) = Compiler::identify(&compiler)? else {
        bail!("{} is not clang; name another with --cc", compiler.display())
    };
    clang.headers()?;
    Ok((compiler, clang))
}

/// The version of CUDA that NVIDIA's driver supports, as 13000 for 13.0.
pub fn cuda_version() -> Option<i32> {
    let mut version = 0;
    // SAFETY: the signature is that of `cuda.h`, and the call needs no `cuInit`.
    let status = unsafe {
        let driver = std::mem::ManuallyDrop::new(libloading::Library::new(CUDA_DRIVER).ok()?);
        driver.get::<unsafe extern "C" fn(&mut i32) -> i32>(b"cuDriverGetVersion").ok()?(&mut version)
    };
    (status == 0).then_some(version)
}

/// The folders from which `python3` imports.
pub fn python_packages() -> Vec<PathBuf> {
    let script = "import sys; print(*sys.path, sep='\\n')";
    let output = Command::new("python3").args(["-c", script]).stdin(Stdio::null()).output();
    let folders = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    folders.lines().map(PathBuf::from).filter(|folder| folder.is_absolute()).collect()
}

/// The version of the Triton that `python3` has.
pub fn triton() -> anyhow::Result<String> {
    let script = "import importlib.metadata as packages; print(packages.version('triton'))";
    let output =
        Command::new("python3").args(["-c", script]).stdin(Stdio::null()).output().context("python3 is not on PATH")?;
    ensure!(output.status.success(), "python3 has no Triton; `pip install triton` is all that it takes");
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

/// This executable, without the user's variables: they could name an output, and a trial must not replace it.
pub fn omniprobe() -> anyhow::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    for name in crate::cli::variable_names() {
        command.env_remove(name);
    }
    command.stdin(Stdio::null());
    Ok(command)
}

/// The command line of a program that plays `role` with the runtime `library`.
pub fn player(role: &str, library: &Path) -> anyhow::Result<Vec<OsString>> {
    let mut words = loader_for(library);
    words.extend([std::env::current_exe()?.into(), "doctor".into(), "--play".into(), role.into(), library.into()]);
    Ok(words)
}

/// The words that go before a program which opens `library`. A ROCm that was unpacked with a C library of its own, as
/// `scripts/setup rocm7` does, needs that one's loader.
pub fn loader_for(library: &Path) -> Vec<OsString> {
    let loader = library.with_file_name("ld-linux-x86-64.so.2");
    let folder = library.parent().filter(|_| loader.exists());
    folder.map_or_else(Vec::new, |folder| vec![loader.into(), "--library-path".into(), folder.into()])
}
