//! The flags that `replay` and `tune` share.

use std::num::NonZero;

use anyhow::{Context, ensure};
use clap::builder::PossibleValuesParser;
use omniprobe_arch::Architecture;
use omniprobe_replay::{Comparison, ElementType};

#[derive(clap::Args, Default)]
pub struct ReplayFlags {
    /// Run on the software GPU, as this AMD target. It needs no ROCm
    #[arg(long, value_name = "TARGET", value_parser = PossibleValuesParser::new(Architecture::emulated().map(|gpu| gpu.name)))]
    pub emulate: Option<String>,

    /// How many passes to time [default: 20 on a card, 1 on the software GPU]
    #[arg(long, value_name = "N")]
    pub passes: Option<NonZero<u16>>,

    /// Give up on a version after this long [default: for all but the original, 20 times its time and 10 seconds]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<NonZero<u32>>,

    /// The kernel's name in the other versions, if it is not the captured one's
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,

    /// A compiler and its flags, in place of the command that the capture holds
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    pub command: Option<String>,

    /// Answer in JSON
    #[arg(long)]
    pub json: bool,

    /// Floats may differ from the program's by this much, and --rtol times their value
    #[arg(long, value_name = "X", default_value = "0", value_parser = tolerance, help_heading = "Comparing")]
    atol: f64,

    /// See --atol
    #[arg(long, value_name = "X", default_value = "0", value_parser = tolerance, help_heading = "Comparing")]
    rtol: f64,

    /// Or they may differ by this many units in the last place
    #[arg(long, value_name = "N", default_value = "0", help_heading = "Comparing")]
    ulps: u64,

    /// The type of a buffer's elements, such as 2=f16 or total=f64. A buffer is an argument's number or name, or a
    /// variable. A type alone is for all buffers whose type the kernel's parameters do not give
    #[arg(long = "type", value_name = "[BUFFER=]TYPE", value_delimiter = ',', value_parser = typed, help_heading = "Comparing")]
    types: Vec<(Option<String>, ElementType)>,

    /// Do not compare this buffer, which may be a workspace
    #[arg(long, value_name = "BUFFER", value_delimiter = ',', help_heading = "Comparing")]
    ignore: Vec<String>,

    /// Start from the outputs as the program had them. Otherwise they are scrambled, so that a version must write them
    #[arg(long, help_heading = "Comparing")]
    pub keep_outputs: bool,
}

impl ReplayFlags {
    pub fn comparison(&self) -> Comparison {
        let mut comparison = Comparison::default();
        (comparison.absolute, comparison.relative, comparison.ulps) = (self.atol, self.rtol, self.ulps);
        comparison.types = self.types.clone();
        comparison.ignored = self.ignore.iter().map(|name| name.trim().into()).collect();
        comparison.keeps_outputs = self.keep_outputs;
        comparison
    }
}

/// What `--emulate` says, or else its variable.
pub fn emulated_gpu(flag: &Option<String>) -> Option<String> {
    flag.clone().or_else(|| std::env::var("OMNIPROBE_EMULATE").ok()).filter(|name| !name.is_empty())
}

/// `NAME=VALUE`, or `NAME`, which a compiler takes as 1.
pub fn define(text: &str) -> anyhow::Result<(String, String)> {
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    let (name, is_letter) = (name.trim(), |letter: char| letter.is_ascii_alphanumeric() || letter == '_');
    ensure!(name.chars().all(is_letter) && name.starts_with(|it: char| !it.is_ascii_digit()), "write NAME=VALUE");
    Ok((name.into(), value.trim().into()))
}

fn tolerance(text: &str) -> anyhow::Result<f64> {
    let number = text.trim().parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
    number.context("write a number that is not negative, such as 0.001 or 1e-5")
}

fn typed(text: &str) -> Result<(Option<String>, ElementType), String> {
    match text.rsplit_once('=') {
        Some((buffer, name)) => Ok((Some(buffer.trim().into()), name.parse()?)),
        None => Ok((None, text.parse()?)),
    }
}
