//! The flags that choose analyzers and outputs.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use omniprobe_analyzers::plugin::Plugin;
use omniprobe_report::{Builtin, Ending, Format, Limit, Options, Partitioned, PathPattern, Selected, Session};
use omniprobe_transport::Coverage;

use crate::message::say;

/// One session, or one for each rank, host or process that the output's path tells apart.
pub type Sessions = Partitioned<Session, anyhow::Error>;

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Analyzers and output")]
pub struct OutputArgs {
    /// MemoryAnalysis, Heatmap, AddressLogger, BasicBlockAnalysis, BasicBlockLogger, or the path of your own library
    /// [default: Heatmap, or what the format or --fail-on needs]
    #[arg(short, long, value_name = "NAME", num_args = 1.., value_delimiter = ',')]
    pub analyzers: Vec<String>,

    /// text, csv, json, parquet, png, html, sarif or perfetto [default: by the ending of -l, or else text]
    #[arg(short = 't', long, value_name = "FORMAT")]
    pub log_format: Option<Format>,

    /// The file to write, or `console`. Several analyzers or pictures get names made from it. %r, %h and %p
    /// stand for the rank, the host and the process id [default: console]
    #[arg(short, long, value_name = "FILE")]
    pub log_location: Option<PathBuf>,

    /// Exit 3 if the run has more than N (default: any) of excess-lines or bank-conflicts in a kernel's mean dispatch,
    /// line-ratio or conflict-rate at one site, or uninstrumented dispatches. Implies -i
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

    /// The size of Heatmap's pages: a power of two, such as 4096, 64K or 2M
    #[arg(long, value_name = "BYTES", default_value = "1M", value_parser = byte_size)]
    pub page_size: u64,
}

impl OutputArgs {
    /// Checks everything and opens the outputs. A run that is not instrumented writes the duration log.
    pub fn open(&self, instrumented: bool) -> anyhow::Result<Sessions> {
        let options = Options {
            format: self.log_format,
            location: self.log_location.clone().filter(|path| !is_console(path)),
            append: self.append,
            per_dispatch: self.per_dispatch,
            top: self.top,
            variants: self.variants.clone(),
            page_bytes: self.page_size,
            limits: self.fail_on.clone(),
        };
        let format = options.format();
        ensure!(instrumented || !format.is_document(), "{format} shows what analyzers find, so it needs -i; add that");
        let location = options.location.as_deref().map(|path| match format {
            // Appending takes a lock, so ranks can share the file.
            _ if self.append => PathPattern::literal(path),
            Format::Parquet => PathPattern::for_parquet(path),
            _ => PathPattern::for_this_rank(path),
        });
        let variants = self.variants.as_deref().map(PathPattern::for_this_rank);
        let variants = variants.map(|variants| location.iter().fold(variants, PathPattern::split_like));
        let args = self.clone();
        Partitioned::open(location.clone(), move |process| {
            let [location, variants] = [&location, &variants].map(|pattern| Some(pattern.as_ref()?.expand(process)));
            let analyzers = args.select(format)?;
            let options = Options { format: Some(format), location, variants, ..options.clone() };
            Ok(Session::open(&options, if instrumented { analyzers } else { Vec::new() })?)
        })
    }

    fn select(&self, format: Format) -> anyhow::Result<Vec<Selected>> {
        let mut names: Vec<&str> = self.analyzers.iter().map(|name| name.trim()).filter(|it| !it.is_empty()).collect();
        if names.is_empty() {
            names.extend(match format {
                Format::Html => &["MemoryAnalysis", "Heatmap"][..],
                Format::Perfetto => &["BasicBlockLogger"],
                _ if format == Format::Sarif || !self.fail_on.is_empty() => &["MemoryAnalysis"],
                _ => &["Heatmap"],
            });
        }
        let (mut selected, mut builtins) = (Vec::new(), Vec::new());
        for name in names {
            match Builtin::find(name) {
                Some(builtin) if builtins.contains(&builtin) => {}
                Some(builtin) => {
                    builtins.push(builtin);
                    selected.push(builtin.into());
                }
                None if name.contains('/') || name.ends_with(".so") => {
                    // SAFETY: the user asked for this library's code to be run.
                    let plugin = unsafe { Plugin::load(name.as_ref()) };
                    selected
                        .push(Selected::custom(plugin.with_context(|| format!("cannot use {name} as an analyzer"))?));
                }
                None => bail!(
                    "there is no analyzer called {name:?}; choose from {}, or give the path of a library",
                    Builtin::ALL.map(Builtin::name).join(", ")
                ),
            }
        }
        let can_judge = self.fail_on.is_empty() || builtins.contains(&Builtin::MemoryAnalysis);
        ensure!(can_judge, "--fail-on judges the figures of MemoryAnalysis; add that to -a");
        Ok(selected)
    }
}

pub fn is_console(location: &Path) -> bool {
    matches!(location.to_str(), Some("console" | "-" | ""))
}

/// Finishes every session. A failed gate outweighs any other failure.
pub fn finish(sessions: Sessions, coverage: &Coverage) -> Ending {
    let finish = |part: anyhow::Result<(Session, Coverage)>| match part {
        Ok((session, coverage)) => session.finish(&coverage),
        Err(error) => {
            say(format_args!("{error:#}"));
            Ending::Failed
        }
    };
    let endings: Vec<_> = sessions.into_parts(coverage).into_iter().map(finish).collect();
    [Ending::GateFailed, Ending::Failed].into_iter().find(|worst| endings.contains(worst)).unwrap_or(Ending::Complete)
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
