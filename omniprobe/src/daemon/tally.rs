//! Counts what was seen and what was left out, and tells the user each thing once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use omniprobe_arch::Vendor;
use omniprobe_transport::control::{SAMPLED_TIMINGS, Settings, Unchanged};
use omniprobe_transport::{Coverage, Dispatch, Kernel, Process};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::message::say;
use crate::progress::Progress;

/// The program is probably silent, and the user wondering, once one kernel has taken this long.
const LONG_DISPATCH: Duration = Duration::from_secs(2);
/// A framework on CUDA launches hundreds of kernels, and the report's end sums them up. AMD's scripts expect every
/// line.
const NAMED_CUDA_KERNELS: usize = 3;

pub struct Tally {
    coverage: Coverage,
    processes: FxHashMap<Arc<Process>, Coverage>,
    said: FxHashSet<String>,
    named_cuda_kernels: usize,
    lost: FxHashSet<String>,
    verbose: bool,
    /// Whether each kernel is named as it first runs.
    names_kernels: bool,
    running: u64,
    last_change: Instant,
    progress: Progress,
}

impl Tally {
    pub fn new(settings: &Settings, names_kernels: bool) -> Self {
        Self {
            coverage: Coverage { instrumenting: settings.instrument, ..Coverage::default() },
            processes: FxHashMap::default(),
            said: FxHashSet::default(),
            named_cuda_kernels: 0,
            lost: FxHashSet::default(),
            verbose: settings.verbose,
            names_kernels,
            running: 0,
            last_change: Instant::now(),
            progress: Progress::default(),
        }
    }

    fn share(&mut self, dispatch: &Dispatch) -> &mut Coverage {
        self.processes.entry(dispatch.process.clone()).or_default()
    }

    pub fn begin(&mut self, dispatch: &Dispatch) {
        self.share(dispatch).seen += 1;
        if self.running == 0 {
            self.last_change = Instant::now();
        }
        self.running += 1;
        // AMD's wording, which scripts look for.
        self.say_of(&dispatch.kernel, format!("Found instrumented alternative for {}", self.name(&dispatch.kernel)));
    }

    pub fn end(&mut self, dispatch: &Dispatch, cancelled: bool) {
        self.share(dispatch).seen -= u64::from(cancelled);
        self.running -= 1;
        self.last_change = Instant::now();
        self.hide_progress();
    }

    pub fn original(&mut self, dispatch: &Dispatch, why: &Unchanged) {
        if let (Unchanged::Skipped(reason), kernel) = (why, &dispatch.kernel) {
            self.say_of(kernel, format!("No instrumented alternative found for {}: {reason}", self.name(kernel)));
        }
        self.count_unchanged(dispatch, why, 1);
    }

    /// So many `launches` like `dispatch` were neither probed nor timed.
    pub fn untimed(&mut self, dispatch: &Dispatch, why: &Unchanged, launches: u64) {
        self.count_unchanged(dispatch, why, launches);
        self.say_once(SAMPLED_TIMINGS.into());
    }

    fn count_unchanged(&mut self, dispatch: &Dispatch, why: &Unchanged, launches: u64) {
        let (is_instrumenting, share) = (self.coverage.instrumenting, self.share(dispatch));
        match why {
            Unchanged::Runtime => return,
            Unchanged::Deselected if is_instrumenting => share.deselected = share.deselected.saturating_add(launches),
            Unchanged::Deselected => {}
            Unchanged::Skipped(reason) => share.skip(&dispatch.kernel.name, reason, launches),
        }
        share.seen = share.seen.saturating_add(launches);
    }

    pub fn lose(&mut self, what: String) {
        if self.lost.insert(what.clone()) {
            self.coverage.losses.push(what);
        }
    }

    pub fn leave_running(&mut self, processes: &str) {
        self.coverage.leave_running(processes);
    }

    fn say_of(&mut self, kernel: &Kernel, line: String) {
        if !self.names_kernels {
            return;
        }
        if Vendor::of(&kernel.gpu.architecture) == Some(Vendor::Nvidia) && !self.verbose && !self.said.contains(&line) {
            if self.named_cuda_kernels == NAMED_CUDA_KERNELS {
                return self.say_once("further kernels are summed up at the end; -v names each as it runs".into());
            }
            self.named_cuda_kernels += 1;
        }
        self.say_once(line);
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
        let processes = self.processes.iter().map(|(process, share)| (Process::clone(process), share.clone()));
        Coverage { losses: self.coverage.losses.clone(), ..Coverage::sum(self.coverage.instrumenting, processes) }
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
