//! What can be known to be wrong before the program starts.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use rustix::fs::Access;

/// AMD's, NVIDIA's, and either's under WSL.
pub const GPU_DEVICES: [&str; 3] = ["/dev/kfd", "/dev/nvidiactl", "/dev/dxg"];

/// The files called `name` in the folders of a search path such as `PATH`.
pub fn search(variable: &str, name: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = std::env::var_os(variable).iter().flat_map(std::env::split_paths).collect();
    folders.into_iter().map(move |folder| folder.join(&name)).filter(|path| path.is_file())
}

pub fn find_program(program: &OsStr) -> anyhow::Result<PathBuf> {
    let (path, name) = (Path::new(program), program.display());
    let executable = |path: &Path| rustix::fs::access(path, Access::EXEC_OK).is_ok();
    if program.as_encoded_bytes().contains(&b'/') {
        ensure!(path.exists(), "cannot run {name}: there is no such file; check the path, or build it first");
        ensure!(!path.is_dir(), "cannot run {name}: it is a folder; name the program in it");
        ensure!(
            executable(path),
            "cannot run {name}: it is not executable; run `chmod +x` on it, or put its interpreter first"
        );
        return Ok(path.into());
    }
    match search("PATH", path).find(|path| executable(path)) {
        Some(found) => Ok(found),
        None if path.is_file() => {
            bail!("cannot run {name}: it is not on PATH; write ./{name} for the file in this folder")
        }
        None => bail!("cannot run {name}: it is not on PATH; give its path"),
    }
}

pub fn find_gpu() -> anyhow::Result<()> {
    // Some drivers, such as those that forward calls to another machine, are only a library.
    let has_driver = search("LD_LIBRARY_PATH", "libcuda.so.1").next().is_some();
    ensure!(
        has_driver || GPU_DEVICES.iter().any(|device| Path::new(device).exists()),
        "this machine has no GPU (no /dev/kfd or /dev/nvidiactl); add `--emulate gfx942` to use the software GPU"
    );
    Ok(())
}
