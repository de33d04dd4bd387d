//! The flags that choose kernels, dispatches, workgroups and lines. A run and `analyze` share them.

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use clap::builder::NonEmptyStringValueParser;
use omniprobe_instrument::scope::Scope;
use omniprobe_selection::Pattern;
use omniprobe_transport::WorkgroupFilter;
use omniprobe_transport::control::{Choices, DispatchChoice, Settings};

use super::library_filter;

#[derive(clap::Args)]
pub struct FilterArgs {
    /// Only kernels whose name matches this ECMAScript pattern
    #[arg(short, long, value_name = "REGEX")]
    kernels: Option<String>,

    /// Which dispatches of each kernel: all, once (the first of each shape), random (1 in 100), N (the Nth), N:M (M
    /// excluded) or N: (from the Nth)
    #[arg(short, long, value_name = "WHICH", default_value = "all", value_parser = dispatches, allow_hyphen_values = true)]
    dispatches: Dispatches,

    /// Only dispatches inside the NVTX or ROCTX range of this name. It may be given more than once
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    range: Vec<String>,

    /// Only workgroups whose x index is N, or in N:M (M excluded)
    #[arg(long, value_name = "RANGE", value_parser = index_range, allow_hyphen_values = true)]
    filter_x: Option<[u32; 2]>,

    /// Likewise for y
    #[arg(long, value_name = "RANGE", value_parser = index_range, allow_hyphen_values = true)]
    filter_y: Option<[u32; 2]>,

    /// Likewise for z
    #[arg(long, value_name = "RANGE", value_parser = index_range, allow_hyphen_values = true)]
    filter_z: Option<[u32; 2]>,

    /// Only every Nth workgroup
    #[arg(long, value_name = "N")]
    sample: Option<NonZero<u32>>,

    /// A JSON file whose "exclude" list names libraries to leave alone
    #[arg(long, value_name = "FILE")]
    library_filter: Option<PathBuf>,

    /// Only these files and lines, such as 'k.py:10:20,42;util.h', in kernels that are instrumented at run time
    #[arg(long, value_name = "SCOPE")]
    instrumentation_scope: Option<String>,

    /// Likewise, read from a file
    #[arg(long, value_name = "FILE")]
    instrumentation_scope_file: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
enum Dispatches {
    Once,
    Numbered(DispatchChoice),
}

impl FilterArgs {
    /// Checks the flags and the files that they name, and fills in what they say.
    pub fn settings(&self) -> anyhow::Result<Settings> {
        if let Some(pattern) = &self.kernels {
            Pattern::new(pattern).map_err(|error| anyhow!("-k '{pattern}' {error}"))?;
        }
        let ranges = [self.filter_x, self.filter_y, self.filter_z].map(|range| range.unwrap_or([0, u32::MAX]));
        let sample_every = self.sample.map_or(1, NonZero::get);
        Ok(Settings {
            kernels: self.kernels.clone(),
            dispatches: match self.dispatches {
                Dispatches::Once => DispatchChoice::All,
                Dispatches::Numbered(choice) => choice,
            },
            filter: WorkgroupFilter {
                start: ranges.map(|[start, _]| start),
                end: ranges.map(|[_, end]| end),
                sample_every,
            },
            excluded_libraries: self
                .library_filter
                .as_deref()
                .map(library_filter::read)
                .transpose()?
                .unwrap_or_default(),
            scope: self.scope()?,
            ..Settings::default()
        })
    }

    /// What the flags say that the settings have no room for.
    pub fn choices(&self) -> Choices {
        let mut choices = Choices::default();
        choices.once = self.dispatches == Dispatches::Once;
        choices.ranges = self.range.clone();
        choices
    }

    pub fn chooses_workgroups(&self) -> bool {
        self.sample.is_some() || [self.filter_x, self.filter_y, self.filter_z].iter().any(Option::is_some)
    }

    pub fn has_scope(&self) -> bool {
        self.instrumentation_scope.is_some() || self.instrumentation_scope_file.is_some()
    }

    fn scope(&self) -> anyhow::Result<Option<String>> {
        let mut scope = Scope::parse(self.instrumentation_scope.as_deref().unwrap_or_default())?;
        if let Some(path) = &self.instrumentation_scope_file {
            scope.extend(Scope::read_file(path)?);
        }
        Ok((!scope.is_everything()).then(|| scope.to_string()))
    }
}

fn dispatches(text: &str) -> anyhow::Result<Dispatches> {
    let number = |text: &str| {
        let parsed = text.trim().parse::<NonZero<u64>>().map(NonZero::get);
        parsed.ok().context("write once, all, random, N, N:M or N:, where the first dispatch is 1")
    };
    let (start, end) = match (text.trim().to_ascii_lowercase().as_str(), text.split_once(':')) {
        ("once", _) => return Ok(Dispatches::Once),
        ("all", _) => return Ok(Dispatches::Numbered(DispatchChoice::All)),
        ("random", _) => return Ok(Dispatches::Numbered(DispatchChoice::Random)),
        (_, None) => (number(text)?, number(text)?.saturating_add(1)),
        (_, Some((start, end))) if end.trim().is_empty() => (number(start)?, u64::MAX),
        (_, Some((start, end))) => (number(start)?, number(end)?),
    };
    ensure!(start < end, "the range is empty, since its end is excluded; make the end larger than {start}");
    Ok(Dispatches::Numbered(DispatchChoice::Range { start, end }))
}

fn index_range(text: &str) -> anyhow::Result<[u32; 2]> {
    let number = |text: &str| text.trim().parse::<u32>().ok().context("write N or N:M, with whole numbers from 0");
    let [start, end] = match text.split_once(':') {
        None => [number(text)?, number(text)?.saturating_add(1)],
        Some((start, end)) => [number(start)?, number(end)?],
    };
    ensure!(start <= end, "the range is reversed; write {end}:{start}");
    Ok([start, end])
}
