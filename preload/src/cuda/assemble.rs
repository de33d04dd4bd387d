//! Assembles the callbacks of patches with NVIDIA's ptxas, and loads them.

use std::path::Path;
use std::process::{Command, Stdio};

use omniprobe_codeobj::cubin;
use omniprobe_instrument::ptx::toolkit::PTXAS;
use omniprobe_instrument::ptx::{abi, patch};
use xxhash_rust::xxh3::xxh3_128;

use super::driver::{Outcome, get};
use super::sanitizer::Sanitizer;
use super::session::Session;
use super::sys::Handle;
use super::{compile, subscription};

/// Tries each ptxas, since one may be too old for the GPU or too new for the driver.
pub fn load_callbacks(session: &Session, sanitizer: &Sanitizer, context: Handle, architecture: u32) -> Outcome<()> {
    let (ptx, mut first_failure) = (patch::callbacks(session.counts()), None);
    for ptxas in PTXAS.find(&subscription::package_folders()) {
        let changed = ptxas.metadata().and_then(|file| file.modified()).ok();
        let name =
            format!("{:032x}-sm_{architecture}.patch", xxh3_128(format!("{ptxas:?}{changed:?}{ptx}").as_bytes()));
        let cubin = compile::cached(session, &name, || assemble(&ptxas, &ptx, architecture));
        // The library does not say whether it copies the cubin.
        match cubin.and_then(|cubin| sanitizer.add_patches(cubin.leak(), context)) {
            Ok(()) => {
                return Ok(());
            }
            Err(why) => _ = first_failure.get_or_insert(why),
        }
    }
    Err(first_failure.unwrap_or_else(|| PTXAS.missing(get(|version| session.driver.version(version)).ok())))
}

fn assemble(ptxas: &Path, ptx: &str, architecture: u32) -> Outcome<Vec<u8>> {
    let failed = |why: &dyn std::fmt::Display| format!("{} did not assemble the probes: {why}", ptxas.display());
    let folder = tempfile::tempdir().map_err(|error| failed(&error))?;
    std::fs::write(folder.path().join("probes.ptx"), ptx).map_err(|error| failed(&error))?;
    let log = std::fs::File::create(folder.path().join("log")).map_err(|error| failed(&error))?;
    let mut command = Command::new(ptxas);
    command.args(patch::PTXAS_FLAGS).args([&format!("-arch=sm_{architecture}"), "probes.ptx", "-o", "probes.cubin"]);
    command.current_dir(&folder).env_remove("LD_PRELOAD").stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
    // A program that reaps every child takes the exit status from us, so the result is judged by the file.
    let _ = command.spawn().map_err(|error| failed(&error))?.wait();
    let read = |name| std::fs::read(folder.path().join(name)).unwrap_or_default();
    let mut cubin = read("probes.cubin");
    if cubin.first_chunk().and_then(cubin::size).is_none_or(|size| size > cubin.len()) {
        return Err(failed(&String::from_utf8_lossy(&read("log")).lines().next().unwrap_or("it wrote no cubin")));
    }
    cubin::remove_yields(&mut cubin, abi::PROBE_PREFIX);
    Ok(cubin)
}
