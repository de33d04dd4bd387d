//! The flags that choose what is instrumented, and how.

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use omniprobe_instrument::scope::Scope;
use omniprobe_transport::control::{DispatchChoice, Settings};
use omniprobe_transport::ring::Geometry;
use omniprobe_transport::{Needs, WorkgroupFilter};

use super::library_filter;

#[derive(clap::Args)]
#[command(next_help_heading = "What to instrument")]
pub struct SelectionArgs {
    /// Only kernels whose name matches this ECMAScript pattern
    #[arg(short, long, value_name = "REGEX")]
    pub kernels: Option<String>,

    /// Which dispatches of each kernel: all, random (1 in 100), N (the Nth), N:M (M excluded) or N: (from the Nth)
    #[arg(short, long, value_name = "WHICH", default_value = "all", value_parser = dispatch_choice, allow_hyphen_values = true)]
    dispatches: DispatchChoice,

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

    /// Send every access to the daemon, even where the device could count them
    #[arg(long, help_heading = "Tuning")]
    stream: bool,

    /// The number of rings for each GPU, a power of two
    #[arg(long, value_name = "N", value_parser = ring_count, help_heading = "Tuning")]
    rings: Option<u32>,

    /// The size of each ring, a power of two such as 256K
    #[arg(long, value_name = "BYTES", value_parser = ring_size, help_heading = "Tuning")]
    ring_size: Option<u32>,

    /// How long the program waits for a daemon that gives no sign of life
    #[arg(long, value_name = "SECONDS", default_value = "20", help_heading = "Tuning")]
    patience: NonZero<u16>,
}

impl SelectionArgs {
    /// Checks the flags and the files that they name. What the analyzers need is added later.
    pub fn settings(&self, instrument: bool) -> anyhow::Result<Settings> {
        if let Some(pattern) = &self.kernels {
            regress::Regex::new(pattern).map_err(|error| bad_pattern(pattern, &error))?;
        }
        if let (Some(count), Some(bytes)) = (self.rings, self.ring_size) {
            ensure!(Geometry { count, bytes }.is_valid(), "--rings times --ring-size is over 4 GiB; lower one of them");
        }
        let ranges = [self.filter_x, self.filter_y, self.filter_z].map(|range| range.unwrap_or([0, u32::MAX]));
        let sample_every = self.sample.map_or(1, NonZero::get);
        Ok(Settings {
            instrument,
            needs: Needs { every_access: self.stream, ..Needs::default() },
            kernels: self.kernels.clone(),
            dispatches: self.dispatches,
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
            ring_count: self.rings,
            ring_bytes: self.ring_size,
            scope: self.scope()?,
            patience_ms: u64::from(self.patience.get()) * 1000,
            ..Settings::default()
        })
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

/// The engine gives no position, so the place is where the pattern first goes wrong for good.
fn bad_pattern(pattern: &str, error: &regress::Error) -> anyhow::Error {
    let starts = pattern.char_indices().map(|(at, _)| at).take(4096);
    let good = starts.filter(|&at| regress::Regex::new(&pattern[..at]).is_ok()).last().unwrap_or(0);
    let column = pattern[..good].chars().count() + 1;
    anyhow!(
        "-k '{pattern}' is not a regular expression: {error}, at character {column}; put \\ before any of ()[]{{}}*+? that is part of the name"
    )
}

fn dispatch_choice(text: &str) -> anyhow::Result<DispatchChoice> {
    let number = |text: &str| {
        let parsed = text.trim().parse::<NonZero<u64>>().map(NonZero::get);
        parsed.ok().context("write all, random, N, N:M or N:, where the first dispatch is 1")
    };
    let (start, end) = match (text.trim().to_ascii_lowercase().as_str(), text.split_once(':')) {
        ("all", _) => return Ok(DispatchChoice::All),
        ("random", _) => return Ok(DispatchChoice::Random),
        (_, None) => (number(text)?, number(text)?.saturating_add(1)),
        (_, Some((start, end))) if end.trim().is_empty() => (number(start)?, u64::MAX),
        (_, Some((start, end))) => (number(start)?, number(end)?),
    };
    ensure!(start < end, "the range is empty, since its end is excluded; make the end larger than {start}");
    Ok(DispatchChoice::Range { start, end })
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

fn ring_count(text: &str) -> anyhow::Result<u32> {
    let count = text.parse().ok().filter(|&count| Geometry { count, bytes: Geometry::MIN_BYTES }.is_valid());
    count.with_context(|| format!("write a power of two from 1 to {}", Geometry::MAX_COUNT))
}

fn ring_size(text: &str) -> anyhow::Result<u32> {
    let bytes = super::output::byte_size(text).ok().and_then(|bytes| u32::try_from(bytes).ok());
    bytes.filter(|&bytes| Geometry { count: 1, bytes }.is_valid()).context("write a power of two from 1K to 256M")
}
