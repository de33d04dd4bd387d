//! `omniprobe rewrite`: adds clones to LLVM IR, for compilers that cannot load a plugin.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use omniprobe_instrument::amd::{self, EVERY_CLONE, Options};
use omniprobe_instrument::ir_text;
use omniprobe_instrument::scope::Scope;
use omniprobe_transport::Probes;

use crate::message::say;

#[derive(clap::Args)]
pub struct Args {
    /// The GPU, such as gfx942, if the IR names none
    #[arg(long, value_name = "GPU")]
    target: Option<String>,

    /// The clones to add [default: accesses,blocks,both]
    #[arg(long, value_delimiter = ',')]
    clones: Vec<Kind>,

    /// Where to write the IR [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// LLVM IR as text [default: stdin]
    input: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
enum Kind {
    Accesses,
    Blocks,
    Both,
    Intervals,
}

impl Args {
    pub fn run(mut self) -> anyhow::Result<ExitCode> {
        let scope = Scope::from_environment()?;
        self.clones.sort();
        self.clones.dedup();
        let probes = |kind: &Kind| match kind {
            Kind::Accesses => Probes::ACCESSES,
            Kind::Blocks => Probes::BLOCKS,
            Kind::Both => Probes::ACCESSES | Probes::BLOCKS,
            Kind::Intervals => Probes::INTERVALS,
        };
        let clones =
            if self.clones.is_empty() { EVERY_CLONE.into() } else { Vec::from_iter(self.clones.iter().map(probes)) };

        let mut bytes = Vec::new();
        match &self.input {
            Some(path) => bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?,
            None => _ = std::io::stdin().read_to_end(&mut bytes).context("cannot read stdin")?,
        }
        anyhow::ensure!(!bytes.starts_with(b"BC\xc0\xde"), "this is bitcode; turn it into text with llvm-dis");
        let options = Options { clones: &clones, scope: &scope, target: self.target.as_deref(), unmerged: None };
        let rewritten = amd::rewrite(&ir_text(&bytes), &options)?;
        if let Some(warning) = rewritten.warning {
            say(format_args!("warning: the kernels are left without instrumentation: {warning}"));
        }
        match &self.output {
            Some(path) => {
                std::fs::write(path, rewritten.ir).with_context(|| format!("cannot write {}", path.display()))?
            }
            None => std::io::stdout().write_all(rewritten.ir.as_bytes()).context("cannot write the IR")?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
