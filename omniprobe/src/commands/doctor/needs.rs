//! Tries each thing that a run needs, and names the cure for each that is missing.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use omniprobe_instrument::ptx::toolkit::{PTXAS, SANITIZER};
use omniprobe_transport::ring::{Geometry, RingSet};
use omniprobe_transport::text::printable;

use super::installed;
use crate::daemon::Listener;
use crate::libraries::Libraries;
use crate::{cache, status};

pub fn check(compiler: Option<OsString>) -> ExitCode {
    let essential = [report("cache", unpacking()), report("daemon", rings_and_socket())];
    report("AMD GPU", installed::amd_device().and_then(|()| start_hsa(&[])));
    report("software GPU", start_hsa(&["--emulate", installed::USUAL_EMULATION]));
    report("HIP compiler", hip_compiler(compiler));
    report("NVIDIA GPU", nvidia_gpu());
    report("patching", patching_tools());
    report("Triton", installed::triton().map(|version| format!("python3 has Triton {version}")));
    if essential == [true; 2] { ExitCode::SUCCESS } else { status::TOOL_FAILED.into() }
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

fn nvidia_gpu() -> anyhow::Result<String> {
    installed::nvidia_device()?;
    trial(&[], Path::new(installed::CUDA_DRIVER), "cuInit")
        .context("the CUDA driver does not start; check that nvidia-smi works")?;
    Ok("the driver starts under the preload; build with nvcc -lineinfo for source lines".into())
}

/// What NVIDIA kernels without PTX need. A run also looks among the packages that its program has loaded.
fn patching_tools() -> anyhow::Result<String> {
    let (driver, packages) = (installed::cuda_version(), installed::python_packages());
    let (mut found, mut cures) = (Vec::new(), Vec::new());
    for tool in [SANITIZER, PTXAS] {
        match tool.find(&packages).first() {
            Some(path) => found.push(path.display().to_string()),
            None => cures.push(tool.missing(driver)),
        }
    }
    ensure!(cures.is_empty(), "NVIDIA kernels without PTX are only timed: {}", cures.join("; "));
    Ok(format!("NVIDIA kernels without PTX are patched with {}", found.join(" and ")))
}

fn start_hsa(flags: &[&str]) -> anyhow::Result<String> {
    let path = installed::rocm_library("libhsa-runtime64.so.1");
    let said = trial(flags, &path, "hsa_init")
        .context("ROCm does not start; set ROCM_PATH to ROCm 6.0 or later, or run scripts/setup rocm")?;
    let library = path.display();
    ensure!(said.contains("attached to the HSA runtime"), "{library} starts, but takes no tool; use ROCm 6.0 or later");
    Ok(format!("{library} starts, and the preload attaches"))
}

/// Starts a GPU runtime under our own launcher, and gives what was said on stderr.
fn trial(flags: &[&str], library: &Path, function: &str) -> anyhow::Result<String> {
    let mut command = installed::omniprobe()?;
    let output =
        command.args(flags).args(["-v", "--"]).args(installed::player("call", library)?).arg(function).output()?;
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    ensure!(output.status.success(), "{}", said.lines().next().unwrap_or_default().trim_start_matches("omniprobe: "));
    Ok(said)
}

fn hip_compiler(chosen: Option<OsString>) -> anyhow::Result<String> {
    let (compiler, clang) = installed::hip_compiler(chosen)?;
    Ok(format!("{} is {}, and has the headers for the plugin", compiler.display(), clang.version))
}
