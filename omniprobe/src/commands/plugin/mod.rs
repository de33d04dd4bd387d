//! `omniprobe plugin`: builds a pass plugin for a compiler, and prints its path.

mod build;
mod compiler;

pub use compiler::{Clang, Compiler};

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use anyhow::{Context, bail};
use omniprobe_instrument::amd::EVERY_CLONE;
use omniprobe_transport::Probes;

#[derive(clap::Args)]
#[command(after_help = "Example:
  hipcc -g -fpass-plugin=$(omniprobe plugin --cc hipcc libAMDGCNSubmitBBStart-rocm.so) app.hip -o app")]
pub struct Args {
    /// The compiler that will load the plugin
    #[arg(long, value_name = "COMPILER", default_value = "hipcc")]
    cc: OsString,

    /// libAMDGCNSubmitAddressMessages-rocm.so, libAMDGCNSubmitBBStart-rocm.so, libAMDGCNSubmitBBInterval-rocm.so, or
    /// libomniprobe.so, which serves memory and block analysis
    #[arg(default_value = Plugin::ALL_PROBES.file)]
    name: String,
}

impl Args {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let plugin = Plugin::named(&self.name)?;
        let Compiler::Clang(clang) = Compiler::identify(&self.cc)? else {
            bail!(
                "{} is not clang or hipcc, so it cannot load a plugin; programs built with nvcc need none",
                self.cc.display()
            );
        };
        let path = plugin.build(&clang)?;
        std::io::stdout().write_all(&[path.as_os_str().as_bytes(), b"\n"].concat()).context("cannot print the path")?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Clone, Copy)]
pub struct Plugin {
    file: &'static str,
    /// The clones that it adds to each kernel.
    clones: &'static [Probes],
}

impl Plugin {
    pub const ALL_PROBES: Self = Self { file: "libomniprobe.so", clones: &EVERY_CLONE };
    const ALL: [Self; 4] = [
        Self { file: "libAMDGCNSubmitAddressMessages-rocm.so", clones: &[Probes::ACCESSES] },
        Self { file: "libAMDGCNSubmitBBStart-rocm.so", clones: &[Probes::BLOCKS] },
        Self { file: "libAMDGCNSubmitBBInterval-rocm.so", clones: &[Probes::INTERVALS] },
        Self::ALL_PROBES,
    ];

    fn named(name: &str) -> anyhow::Result<Self> {
        fn stem(file: &str) -> &str {
            file.trim_start_matches("lib").trim_end_matches(".so").trim_end_matches("-rocm")
        }
        if stem(name).ends_with("-triton") {
            bail!("Triton needs no plugin: run `omniprobe -i -- python script.py`");
        }
        let found = Self::ALL.into_iter().find(|plugin| stem(plugin.file) == stem(name));
        found.with_context(|| {
            format!("there is no plugin '{name}'; choose from {}", Self::ALL.map(|plugin| plugin.file).join(", "))
        })
    }
}
