//! The flags that choose analyzers and outputs.

use std::path::{Path, PathBuf};

use omniprobe_analyzers::heatmap::RowLength;
use omniprobe_analyzers::registry::REGISTRY;
use omniprobe_report::{Limit, OutputFormat};

use crate::sources::Move;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Analyzers and output")]
pub struct OutputArgs {
    #[arg(short, long, value_name = "NAME", num_args = 1.., value_delimiter = ',', help = analyzers_help())]
    pub analyzers: Vec<String>,

    #[arg(short = 't', long, value_name = "FORMAT", help = format_help())]
    pub log_format: Option<OutputFormat>,

    /// The file to write, or `console`. Several analyzers or pictures get names made from it. %r, %h and %p
    /// stand for the rank, the host and the process id [default: console]
    #[arg(short, long, value_name = "FILE")]
    pub log_location: Option<PathBuf>,

    /// Exit 3 if the run has more than N (default: any) of excess-lines or bank-conflicts in a kernel's mean dispatch,
    /// line-ratio or conflict-rate at one site, or uninstrumented dispatches. CostAnalysis has saved-ns for a mean
    /// dispatch, and saved-percent for one finding. Add `patched` to judge kernels without a clone too. Implies -i
    #[arg(long, value_name = "LIMIT[=N]", value_delimiter = ',')]
    pub fail_on: Vec<Limit>,

    /// Add to the file instead of replacing it (text, CSV and JSON lines)
    #[arg(long)]
    pub append: bool,

    /// Print text for each dispatch instead of summing dispatches per kernel
    #[arg(long)]
    pub per_dispatch: bool,

    /// How many findings, blocks and variants each list shows [default: 10 on the console, all in a file]
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,

    /// Also rank each kernel's variants in this file, as JSON if its name ends so
    #[arg(long, value_name = "FILE")]
    pub variants: Option<PathBuf>,

    /// Look in the folder NEW for the sources that were in OLD at the build
    #[arg(long, value_name = "OLD=NEW", value_delimiter = ',')]
    pub source_map: Vec<Move>,

    /// The size of Heatmap's pages: a power of two, such as 4096, 64K or 2M
    #[arg(long, value_name = "BYTES", default_value = "1M", value_parser = byte_size)]
    pub page_size: u64,

    /// The length of a row in Heatmap's pictures, for the buffer that the argument of this name or number points to, or
    /// for all [default: inferred from the accesses]
    #[arg(long, value_name = "[ARG=]BYTES", value_delimiter = ',', value_parser = row_length)]
    pub row_bytes: Vec<RowLength>,
}

/// Such as `MemoryAnalysis, Heatmap`.
pub fn analyzer_names() -> String {
    REGISTRY.iter().map(|row| row.name).collect::<Vec<_>>().join(", ")
}

fn analyzers_help() -> String {
    format!(
        "{}, or the path of your own library [default: Heatmap, or what the format or --fail-on needs]",
        analyzer_names()
    )
}

fn format_help() -> String {
    format!("{} [default: by the ending of -l, or else text]", OutputFormat::list(OutputFormat::all().iter().copied()))
}

pub fn is_console(location: &Path) -> bool {
    matches!(location.to_str(), Some("console" | "-" | ""))
}

fn row_length(text: &str) -> Result<RowLength, String> {
    let (argument, bytes) = text.split_once('=').map_or((None, text), |(name, bytes)| (Some(name.trim()), bytes));
    match byte_size(bytes.trim())? {
        0 => Err("a row has at least one byte".into()),
        bytes => Ok(RowLength::new(argument.map(Into::into), bytes)),
    }
}

pub(super) fn byte_size(text: &str) -> Result<u64, String> {
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = match unit.trim().to_ascii_lowercase().as_str() {
        "" | "b" => Some(1),
        "k" | "kb" | "kib" => Some(1 << 10),
        "m" | "mb" | "mib" => Some(1 << 20),
        "g" | "gb" | "gib" => Some(1 << 30),
        _ => None,
    };
    let bytes = digits.parse::<u64>().ok().zip(unit).and_then(|(number, unit)| number.checked_mul(unit));
    bytes.ok_or_else(|| "give a number of bytes, such as 4096, 64K or 2M".into())
}
