//! `omniprobe doctor`: tries each thing that a run needs.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, bail, ensure};
use omniprobe_transport::ring::{Geometry, RingSet};
use omniprobe_transport::text::printable;
use rustix::fs::Access;

use super::plugin::Compiler;
use crate::daemon::Listener;
use crate::launcher::preflight;
use crate::libraries::Libraries;
use crate::{cache, status};

const HSA_RUNTIME: &str = "libhsa-runtime64.so.1";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  ROCM_PATH=.toolchain/rocm omniprobe doctor --cc .toolchain/llvm19/bin/clang++")]
pub struct Args {
    /// The HIP compiler to check [default: the first of hipcc, amdclang++ and clang++ on PATH]
    #[arg(long, value_name = "COMPILER")]
    cc: Option<OsString>,

    /// Be the program in a trial: load this library, and call this function of it with 0.
    #[arg(long, hide = true, num_args = 2)]
    call: Vec<String>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        if let [library, function] = &self.call[..] {
            return call(library, function);
        }
        let essential = [report("cache", unpacking()), report("daemon", rings_and_socket())];
        report("AMD GPU", amd_gpu());
        report("software GPU", start_hsa(&["--emulate", "gfx942"]));
        report("HIP compiler", hip_compiler(self.cc));
        report("NVIDIA GPU", nvidia_gpu());
        report("Triton", triton());
        Ok(if essential == [true; 2] { ExitCode::SUCCESS } else { status::TOOL_FAILED.into() })
    }
}

fn report(subject: &str, finding: anyhow::Result<String>) -> bool {
    let (verdict, text) = match &finding {
        Ok(detail) => ("ok", detail.clone()),
        Err(error) => ("no", format!("{error:#}")),
    };
    let _ = writeln!(std::io::stdout(), "{verdict}  {subject:<13} {}", printable(&text));
    finding.is_ok()
}

fn unpacking() -> anyhow::Result<String> {
    Libraries::unpack()?;
    Ok(cache::directory()?.display().to_string())
}

fn rings_and_socket() -> anyhow::Result<String> {
    RingSet::create(Geometry { count: 1, bytes: Geometry::MIN_BYTES })
        .context("memfd_create fails; allow it in this sandbox")?;
    Listener::anonymous()?;
    Ok("shared memory and sockets work".into())
}

fn device(path: &str, absent: &str) -> anyhow::Result<()> {
    ensure!(Path::new(path).exists(), "there is no {path}; {absent}");
    rustix::fs::access(path, Access::READ_OK | Access::WRITE_OK)
        .with_context(|| format!("{path} cannot be opened; join the group that owns it"))
}

fn amd_gpu() -> anyhow::Result<String> {
    device("/dev/kfd", "use --emulate gfx942, or load the amdgpu driver")?;
    start_hsa(&[])
}

fn nvidia_gpu() -> anyhow::Result<String> {
    device("/dev/nvidiactl", "if there is a card, load its driver")?;
    trial(&[], "libcuda.so.1", "cuInit").context("the CUDA driver does not start; check that nvidia-smi works")?;
    Ok("the driver starts under the preload; build with nvcc -lineinfo, and keep the PTX".into())
}

fn start_hsa(flags: &[&str]) -> anyhow::Result<String> {
    let roots = std::env::var_os("ROCM_PATH")
        .map(PathBuf::from)
        .into_iter()
        .chain(["/opt/rocm".into(), ".toolchain/rocm".into()]);
    let installed = roots.map(|root| root.join("lib").join(HSA_RUNTIME)).find(|path| path.exists());
    let library = installed.map_or(HSA_RUNTIME.into(), |path| path.display().to_string());
    let said = trial(flags, &library, "hsa_init")
        .context("ROCm does not start; set ROCM_PATH to ROCm 6.0 or later, or run scripts/setup rocm")?;
    ensure!(said.contains("attached to the HSA runtime"), "{library} starts, but takes no tool; use ROCm 6.0 or later");
    Ok(format!("{library} starts, and the preload attaches"))
}

/// Starts a GPU runtime under our own launcher, and gives what was said on stderr.
fn trial(flags: &[&str], library: &str, function: &str) -> anyhow::Result<String> {
    let ourselves = std::env::current_exe()?;
    let mut command = Command::new(&ourselves);
    command.args(flags).args(["-v", "--"]).arg(&ourselves).args(["doctor", "--call", library, function]);
    // The user's variables could name an output, and the trial must not replace it.
    for name in crate::cli::variable_names() {
        command.env_remove(name);
    }
    let output = command.stdin(Stdio::null()).output()?;
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    ensure!(output.status.success(), "{}", said.lines().next().unwrap_or_default().trim_start_matches("omniprobe: "));
    Ok(said)
}

fn call(library: &str, function: &str) -> anyhow::Result<ExitCode> {
    // SAFETY: this process exists to run the library's start-up. Both functions return a status, and take flags or
    // nothing. The library stays loaded, since it has started threads.
    let status = unsafe {
        let library = std::mem::ManuallyDrop::new(libloading::Library::new(library)?);
        library.get::<unsafe extern "C" fn(u32) -> u32>(function)?(0)
    };
    ensure!(status == 0, "{function} failed with status {status:#x}");
    Ok(ExitCode::SUCCESS)
}

fn hip_compiler(chosen: Option<OsString>) -> anyhow::Result<String> {
    let on_path = || {
        ["hipcc", "amdclang++", "clang++"].into_iter().find_map(|name| preflight::find_program(OsStr::new(name)).ok())
    };
    let compiler = chosen
        .or_else(|| on_path().map(Into::into))
        .context("none is on PATH; name one with --cc, or run scripts/setup llvm19")?;
    let Compiler::Clang(clang) = Compiler::identify(&compiler)? else {
        bail!("{} is not clang; name another with --cc", compiler.display())
    };
    clang.headers()?;
    Ok(format!("{} is {}, and has the headers for the plugin", compiler.display(), clang.version))
}

fn triton() -> anyhow::Result<String> {
    let script = "import importlib.metadata as packages; print(packages.version('triton'))";
    let output =
        Command::new("python3").args(["-c", script]).stdin(Stdio::null()).output().context("python3 is not on PATH")?;
    ensure!(output.status.success(), "python3 has no Triton; `pip install triton` is all that it takes");
    Ok(format!("python3 has Triton {}", String::from_utf8_lossy(&output.stdout).trim()))
}
