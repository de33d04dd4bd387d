//! `omniprobe doctor`: tries each thing that a run needs, or tests omniprobe on this machine's GPU.

pub mod installed;
mod needs;
mod player;
mod self_test;

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  omniprobe doctor
  omniprobe doctor --self-test
  ROCM_PATH=.toolchain/rocm omniprobe doctor --self-test --emulate gfx90a --cc .toolchain/llvm19/bin/clang++")]
pub struct Args {
    /// The HIP compiler to check [default: the first of hipcc, amdclang++ and clang++ on PATH or in ROCm]
    #[arg(long, value_name = "COMPILER")]
    cc: Option<OsString>,

    /// Run known kernels on each kind of GPU here, or else on the software GPU, and check their results and figures
    #[arg(long)]
    self_test: bool,

    /// Test this software GPU, even if there is a card
    #[arg(long, value_name = "GPU", requires = "self_test", value_parser = installed::emulated_gpu)]
    emulate: Option<String>,

    /// Give up on a step of the self-test after so long
    #[arg(long, value_name = "SECONDS", default_value_t = 60, requires = "self_test")]
    time_limit: u32,

    /// Be the program in one of the doctor's trials.
    #[arg(long, hide = true, num_args = 2..)]
    play: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        if !self.play.is_empty() {
            return player::play(&self.play).map(|()| ExitCode::SUCCESS);
        }
        if self.self_test {
            return self_test::run(self.emulate, self.cc, Duration::from_secs(self.time_limit.into()));
        }
        Ok(needs::check(self.cc))
    }
}
