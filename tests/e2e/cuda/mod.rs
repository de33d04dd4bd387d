//! PTX rewriting and CUDA interception, as far as they can be tested with no GPU. `tests/gpu/run.py` has the rest.

mod assembly;
mod capture;
mod interception;
mod machine_code;
mod patching;
mod rehearsal;

use std::path::{Path, PathBuf};
use std::process::Command;

use omniprobe_tests::{Run, repository, tool};

fn cuda_tool(name: &str) -> Command {
    let bin = tool("cuda").join("bin");
    let mut command = Command::new(bin.join(name));
    command.env("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()));
    command
}

/// Compiles a file of the repository for sm_90, into `folder`.
fn nvcc(folder: &Path, source: &str, flags: &[&str], output: &str) -> PathBuf {
    let output = folder.join(output);
    cuda_tool("nvcc").arg("-arch=sm_90").args(flags).arg(repository(source)).arg("-o").arg(&output).succeed();
    output
}
