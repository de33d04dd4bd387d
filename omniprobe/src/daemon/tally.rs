//! Counts what was seen and what was left out, and tells the user each thing once.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use omniprobe_transport::control::{Settings, Unchanged};
use omniprobe_transport::{Coverage, Kernel, Skipped};
use rustc_hash::FxHashSet;

use crate::message::say;
use crate::progress::Progress;

/// The program is probably silent, and the user wondering, once one kernel has taken this long.
const LONG_DISPATCH: Duration = Duration::from_secs(2);

pub struct Tally {
    coverage: Coverage,
    skipped: BTreeMap<(String, String), u64>,
    said: FxHashSet<String>,
    verbose: bool,
    running: u64,
    last_change: Instant,
    progress: Progress,
}

impl Tally {
    pub fn new(settings: &Settings) -> Self {
        Self {
            coverage: Coverage { instrumenting: settings.instrument, ..Coverage::default() },
            skipped: BTreeMap::new(),
            said: FxHashSet::default(),
            verbose: settings.verbose,
            running: 0,
            last_change: Instant::now(),
            progress: Progress::default(),
        }
    }

    pub fn begin(&mut self, kernel: &Kernel) {
        self.coverage.seen += 1;
        if self.running == 0 {
            self.last_change = Instant::now();
        }
        self.running += 1;
        // AMD's wording, which scripts look for.
        self.say_once(format!("Found instrumented alternative for {}", self.name(kernel)));
    }

    pub fn end(&mut self, cancelled: bool) {
        self.coverage.seen -= u64::from(cancelled);
        self.running -= 1;
        self.last_change = Instant::now();
        self.hide_progress();
    }

    pub fn original(&mut self, kernel: &Kernel, why: Unchanged) {
        self.coverage.seen += u64::from(why != Unchanged::Runtime);
        match why {
            Unchanged::Runtime => {}
            Unchanged::Deselected => self.coverage.deselected += u64::from(self.coverage.instrumenting),
            Unchanged::Skipped(reason) => {
                self.say_once(format!("No instrumented alternative found for {}: {reason}", self.name(kernel)));
                *self.skipped.entry((kernel.name.clone(), reason)).or_default() += 1;
            }
        }
    }

    pub fn lose(&mut self, what: String) {
        if !self.coverage.losses.contains(&what) {
            self.coverage.losses.push(what);
        }
    }

    pub fn say_once(&mut self, line: String) {
        if !self.said.contains(&line) {
            self.hide_progress();
            say(&line);
            self.said.insert(line);
        }
    }

    pub fn show_progress(&mut self, bytes_read: u64) {
        if self.running > 0 && self.last_change.elapsed() > LONG_DISPATCH {
            let (seconds, megabytes) = (self.last_change.elapsed().as_secs(), bytes_read / 1_000_000);
            self.progress.show(format_args!("a kernel has run for {seconds} s; {megabytes} MB of records so far"));
        }
    }

    pub fn hide_progress(&mut self) {
        self.progress.hide();
    }

    pub fn coverage(&self) -> Coverage {
        let skipped = self.skipped.clone().into_iter();
        let skipped = skipped.map(|((kernel, reason), dispatches)| Skipped { kernel, reason, dispatches }).collect();
        Coverage { skipped, ..self.coverage.clone() }
    }

    /// Template names can fill screens.
    fn name(&self, kernel: &Kernel) -> String {
        const LONGEST: usize = 300;
        let mut name = kernel.display_name();
        if name.len() > LONGEST && !self.verbose {
            name.replace_range(name.floor_char_boundary(LONGEST).., &format!("... [{:08x}]", kernel.code_hash as u32));
        }
        name
    }
}
