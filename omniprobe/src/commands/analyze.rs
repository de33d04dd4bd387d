//! `omniprobe analyze`: runs analyzers on a file instead of a program.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use omniprobe_analyzers::model::Model;
use omniprobe_instrument::scope::Scope;
use omniprobe_report::PathPattern;
use omniprobe_selection::stored::{Census, Filtered, Filters};
use omniprobe_transport::dh_comms::{self, FileOptions, FileReport};
use omniprobe_transport::trace::Trace;
use omniprobe_transport::{Coverage, Sink, text};

use crate::cli::FilterArgs;
use crate::cli::output::OutputArgs;
use crate::config::{OutputConfig, cores};
use crate::progress::Progress;
use crate::sessions::{self, Sessions};
use crate::sources::SourceMap;
use crate::{message, status};

const EXAMPLES: &str = "Examples:
  omniprobe analyze run.trace -a MemoryAnalysis
  omniprobe analyze run.trace -a Heatmap -l heat.png
  omniprobe analyze run.trace -a MemoryAnalysis -k gemm -d once
  omniprobe analyze --from dh-comms messages.bin -a AddressLogger -l addresses.parquet";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct Args {
    /// The file to analyse
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,

    /// What the file holds
    #[arg(long, value_enum, default_value = "trace")]
    from: Source,

    /// Write the duration log of the trace's uninstrumented dispatches, instead of running analyzers
    #[arg(long, conflicts_with = "analyzers")]
    durations: bool,

    /// Threads to analyse on [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<u8>>,

    /// For dh-comms: the GPU whose memory model to use, instead of the one that the messages name
    #[arg(long, value_name = "GPU")]
    arch: Option<String>,

    /// For dh-comms: a source file's path as the compiler saw it, since messages hold only its hash. May be repeated
    #[arg(long, value_name = "PATH")]
    source: Vec<PathBuf>,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten, next_help_heading = "What to analyse")]
    filters: FilterArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Source {
    /// What --record wrote
    Trace,
    /// Messages in the format of AMD's Omniprobe, back to back
    DhComms,
}

impl Args {
    pub fn run(mut self) -> anyhow::Result<ExitCode> {
        let path = match self.file.take() {
            Some(path) => path,
            // `-a` takes any number of names, and so also a file that follows them.
            None if self.output.analyzers.len() > 1 => self.output.analyzers.pop().unwrap_or_default().into(),
            None => bail!("name the file to analyse; see `omniprobe analyze --help`"),
        };
        let is_for_messages = self.arch.is_some() || !self.source.is_empty();
        ensure!(self.from == Source::DhComms || !is_for_messages, "--arch and --source need --from dh-comms");
        ensure!(
            self.from == Source::Trace || !self.durations,
            "AMD's messages hold no durations; leave out --durations"
        );
        ensure!(
            self.from == Source::Trace || self.output.source_map.is_empty(),
            "AMD's messages hold no paths; name each file with --source instead of --source-map"
        );
        if let Some(name) = self.arch.as_ref().filter(|name| Model::find(name).is_none()) {
            bail!("there is no memory model for {name}; name a GPU such as gfx90a, gfx942 or gfx950");
        }
        let settings = self.filters.settings()?;
        let scope = Scope::parse(settings.scope.as_deref().unwrap_or_default())?;
        let filters = Filters::new(&settings, &self.filters.choices(), scope)?;
        if self.durations && !filters.keep_everything() {
            message::say("filters choose what is analysed; the duration log has every timed dispatch, as in a run");
        }
        let cannot_read = || format!("cannot read {}", path.display());
        let file = File::open(&path).with_context(cannot_read)?;
        let config = OutputConfig::new(self.output.clone(), !self.durations)?;
        let session = sessions::open(&config, vec![(PathPattern::literal(&path), "FILE, which is the input")])?;
        let read = AtomicU64::new(0);
        let length = file.metadata().map_or(0, |metadata| metadata.len());
        let coverage = match self.durations || filters.keep_everything() {
            true => with_progress(&read, length, || self.feed(&path, &file, &session, &read)),
            false => {
                let readings = if filters.need_census() { 2 } else { 1 };
                with_progress(&read, length * readings, || self.feed_filtered(&path, file, &session, &filters, &read))
            }
        };
        Ok(status::of(sessions::finish(session, &coverage.with_context(cannot_read)?)).into())
    }

    fn feed_filtered(
        &self,
        path: &Path,
        mut file: File,
        session: &Sessions,
        filters: &Filters,
        read: &AtomicU64,
    ) -> anyhow::Result<Coverage> {
        let mut chosen = None;
        if filters.need_census() {
            file = rereadable(file).context("-d and --range read it twice, and a copy of it could not be made")?;
            let census = Census::new(filters);
            self.read_into(path, &file, &census, read)?;
            file.rewind()?;
            chosen = Some(census.choose());
        }
        let filtered = Filtered::new(session, filters, chosen);
        let mut coverage = self.feed(path, &file, &filtered, read)?;
        filtered.finish(&mut coverage).iter().for_each(message::say);
        Ok(coverage)
    }

    fn feed(&self, path: &Path, file: &File, sink: &impl Sink, read: &AtomicU64) -> anyhow::Result<Coverage> {
        let FileReport { coverage, ignored } = self.read_into(path, file, sink, read)?;
        if self.from == Source::DhComms && coverage.seen == 0 {
            message::say(format_args!("{} is empty", path.display()));
        }
        if ignored > 0 {
            message::say(format_args!("not analysed: {ignored} messages of users' own types, or from GDS"));
        }
        Ok(coverage)
    }

    fn read_into(&self, path: &Path, file: &File, sink: &impl Sink, read: &AtomicU64) -> anyhow::Result<FileReport> {
        let threads = self.threads.map_or_else(cores, |threads| threads.get().into());
        if self.from == Source::Trace {
            let mut trace = Trace::open(BufReader::new(Counted(file, read)))?;
            if !self.output.source_map.is_empty() {
                let map = SourceMap(self.output.source_map.clone());
                trace = trace.editing_kernels(move |kernel| map.apply_to_recorded(kernel));
            }
            return Ok(FileReport { coverage: trace.replay(sink, threads), ignored: 0 });
        }
        let spell = |path: &Path| text::from_bytes(path.as_os_str().as_encoded_bytes());
        let spellings = |path: &PathBuf| [Some(spell(path)), std::path::absolute(path).ok().as_deref().map(spell)];
        let options = FileOptions {
            name: spell(path.file_name().unwrap_or_default().as_ref()),
            architecture: self.arch.clone(),
            files: self.source.iter().flat_map(spellings).flatten().collect(),
            threads,
            progress: read,
        };
        Ok(dh_comms::read_file(file, sink, options)?)
    }
}

/// The file itself, or a temporary copy if it is a pipe.
fn rereadable(mut file: File) -> io::Result<File> {
    if file.metadata()?.is_file() {
        return Ok(file);
    }
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut file, &mut copy)?;
    copy.rewind()?;
    Ok(copy)
}

/// Counts the bytes that are read through it.
struct Counted<'a>(&'a File, &'a AtomicU64);

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.0.read(buffer)?;
        self.1.fetch_add(bytes as u64, Relaxed);
        Ok(bytes)
    }
}

/// Shows how many of `length` bytes have been `read`, if `work` takes a while.
fn with_progress<T>(read: &AtomicU64, length: u64, work: impl FnOnce() -> T) -> T {
    let (running, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut progress = Progress::default();
            while ended.recv_timeout(Duration::from_millis(500)) == Err(RecvTimeoutError::Timeout) {
                let of = if length > 0 { format!(" of {}", length >> 20) } else { String::new() };
                progress.show(format_args!("analysed {}{of} MiB", read.load(Relaxed) >> 20));
            }
        });
        let _running = running;
        work()
    })
}
