//! The flags of a run, checked against each other and with every default filled in.
//!
//! The launcher and the daemon are two processes, and each makes its [`RunConfig`] from the same words. Making one
//! reads no file and loads no library: a file may be a pipe, which only the daemon may empty.

mod output;

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use omniprobe_transport::Probes;
use omniprobe_transport::control::{Choices, Settings};

pub use self::output::{AnalyzerChoice, OutputConfig};
use crate::cli::variables::Variables;
use crate::cli::{RunArgs, SelectionArgs};

/// The fewest workgroups of a dispatch that an estimate rests on. On a card each is slow to probe, while the software
/// GPU is about as slow without probes.
const CARD_SAMPLE: u32 = 6;
const EMULATED_SAMPLE: u32 = 256;

pub struct RunConfig {
    /// Otherwise kernels are only timed.
    pub instruments: bool,
    /// Whether the program runs on the software GPU.
    pub emulates: bool,
    pub verbose: bool,
    /// The daemon's drain threads.
    pub threads: usize,
    /// How long the daemon waits for processes that the program leaves running.
    pub linger: Duration,
    /// The trace to write.
    pub record: Option<PathBuf>,
    pub output: OutputConfig,
    /// The flags again, as variables for the program.
    pub variables: Variables,
    selection: SelectionArgs,
    patching: bool,
}

impl RunConfig {
    pub fn new(args: RunArgs, variables: Variables) -> anyhow::Result<Self> {
        let instruments = args.instrumented || args.record.is_some() || !args.output.fail_on.is_empty();
        // A program spins while it waits for a kernel, and a thread that shares its core holds the kernel up.
        let spare_cores = || if cores() < 4 { cores() } else { cores() - 1 };
        Ok(Self {
            instruments,
            emulates: args.emulate.is_some(),
            verbose: args.verbose,
            threads: args.threads.map_or_else(spare_cores, |threads| threads.get().into()),
            linger: Duration::from_secs(args.linger.into()),
            record: args.record,
            output: OutputConfig::new(args.output, instruments)?,
            variables,
            selection: args.selection,
            patching: !args.no_patching,
        })
    }

    pub fn has_scope(&self) -> bool {
        self.selection.has_scope()
    }

    /// The probes that the run will switch on, as far as that is known before users' libraries are loaded.
    pub fn probes(&self) -> Option<Probes> {
        // A trace must serve any analyzer.
        self.output.probes().filter(|_| self.record.is_none())
    }

    /// What the preload is told, without what the analyzers need. This reads the files that the flags name.
    pub fn settings(&self) -> anyhow::Result<Settings> {
        Ok(Settings { verbose: self.verbose, ..self.selection.settings(self.instruments)? })
    }

    /// The rest of what the preload is told.
    pub fn choices(&self) -> Choices {
        let mut choices = self.selection.choices();
        choices.name_libraries = self.record.is_some();
        let samples = self.output.only_estimates() && !self.selection.chooses_workgroups();
        choices.fewest_workgroups = samples.then_some(if self.emulates { EMULATED_SAMPLE } else { CARD_SAMPLE });
        choices.sample_timings = self.instruments && self.record.is_none() && self.output.variants.is_none();
        choices.share_examples = !self.output.options.per_dispatch && self.record.is_none();
        choices.patching = self.instruments && self.patching;
        choices
    }
}

/// The cores that are worth a thread each.
pub fn cores() -> usize {
    const MOST: usize = 64;
    std::thread::available_parallelism().map_or(1, NonZero::get).min(MOST)
}
