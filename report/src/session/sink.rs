//! The sink that runs the chosen analyzers and writes their outputs.

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use omniprobe_analyzers::instance::AnalyzerSummary;
use omniprobe_analyzers::summary::{Gap, Omission, Summary};
use omniprobe_transport::{Batch, Coverage, Dispatch, Needs, Outcome, Process, Provenance, Sink, Timing};
use rustc_hash::FxHashMap;

use super::durations::DurationLog;
use super::gate::{self, Limit};
use super::job::{EndedJob, Job, JobReader, Running};
use super::options::{Options, Selected};
use super::{coverage, plan};
use crate::destination::Claims;
use crate::error::SetupError;
use crate::flags::VARIANTS;
use crate::format::variants::Ranking;
use crate::format::{Format, Label, Launches, OutputFormat, Run, times};
use crate::lock::{into_inner, lock};
use crate::shape_times::ShapeTimes;

/// How a session ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Ending {
    /// Everything was analysed and written.
    Complete,
    /// A limit that the user set was passed.
    GateFailed,
    /// An output could not be written, an analyzer failed, or data was lost.
    Failed,
}

impl Ending {
    /// The ending of two things together. A failed gate outweighs any other failure.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::GateFailed, _) | (_, Self::GateFailed) => Self::GateFailed,
            (Self::Failed, _) | (_, Self::Failed) => Self::Failed,
            (Self::Complete, Self::Complete) => Self::Complete,
        }
    }
}

/// How a session ended, and what the user should be told.
#[derive(Debug)]
#[must_use]
#[non_exhaustive]
pub struct Conclusion {
    /// Whether the run passed.
    pub ending: Ending,
    /// A line for each thing that is missing, each file that was written, and each limit that was passed.
    pub messages: Vec<String>,
}

/// One run's analyzers and outputs. Dropped without [`Session::conclude`], it leaves every file as it was.
pub struct Session {
    jobs: Vec<Job>,
    durations: Option<DurationLog>,
    ranking: Option<Ranking>,
    limits: Vec<Limit>,
    summary: Mutex<Summary>,
    launches: Mutex<Launches>,
    /// Kept only for an analyzer that estimates time.
    shape_times: Mutex<ShapeTimes>,
    /// Each is kept until its dispatch ends.
    provenances: Mutex<FxHashMap<ProcessAndId, Arc<Provenance>>>,
    claims: Mutex<Claims>,
    first_process: OnceLock<Arc<Process>>,
}

/// Names a dispatch within a run.
type ProcessAndId = (Arc<Process>, u64);

/// One thread's state for one dispatch.
pub struct Reader {
    running: Running,
    jobs: Vec<JobReader>,
}

impl Session {
    /// Checks the options and opens every output in `format`. With no analyzers, the output is the duration log.
    pub fn open_as(format: OutputFormat, options: &Options, analyzers: Vec<Selected>) -> Result<Self, SetupError> {
        if !options.page_bytes.is_power_of_two() {
            return Err(SetupError::PageSize(options.page_bytes));
        }
        let mut claims = Claims::default();
        if analyzers.is_empty() {
            plan::claim(&mut claims, options.location.as_deref(), "the duration log")?;
        }
        if let Some(path) = &options.variants {
            plan::claim(&mut claims, Some(path), VARIANTS)?;
        }
        let ranking = |path| Ranking::open(path, Format::of_path(path) == Format::Json);
        Ok(Self {
            durations: analyzers.is_empty().then(|| DurationLog::open(format, options)).transpose()?,
            jobs: plan::jobs(format, options, analyzers, &mut claims)?,
            claims: Mutex::new(claims),
            launches: Mutex::default(),
            shape_times: Mutex::default(),
            provenances: Mutex::default(),
            ranking: options.variants.as_deref().map(ranking).transpose()?,
            limits: options.limits.clone(),
            summary: Mutex::default(),
            first_process: OnceLock::new(),
        })
    }

    /// Keeps the session's outputs off a file that its caller reads or writes, and fails if one of them has it.
    /// `user` names that use, such as `--record`.
    pub fn reserve(&self, path: &Path, user: &str) -> Result<(), SetupError> {
        lock(&self.claims)
            .add_exclusive(path, user)
            .map_err(|cause| SetupError::Unwritable { path: path.into(), cause })
    }

    /// Writes what is left to write, and puts the files in place. `coverage` is what the source knows at its end.
    pub fn conclude(self, coverage: &Coverage) -> Conclusion {
        self.jobs.iter().for_each(|job| job.release(&lock(&self.shape_times)));
        let (summary, launches) = (into_inner(self.summary), into_inner(self.launches));
        let kernels = launches.without_losers(summary.subjects());
        let jobs: Vec<_> = self.jobs.into_iter().map(Job::into_ended).collect();
        let report = match &self.durations {
            Some(log) => coverage::of_durations(coverage, log),
            None => coverage::of_analyzers(coverage, &summary, &kernels, &jobs, &launches),
        };
        let verdict =
            gate::judge(&self.limits, &summaries(jobs.iter()), &kernels, &launches, coverage, report.has_failed());
        let run = Run {
            kernels: &kernels,
            summaries: &[],
            summary: &summary,
            launches: &launches,
            claims: &self.claims,
            coverage: &report,
            has_losses: !coverage.losses.is_empty(),
            over_limit: &verdict.over_limit,
        };

        for (kernel, omission) in coverage::outside_dispatches(coverage) {
            Label::of_run(kernel, omission, |label| jobs.iter().for_each(|job| job.mark(label)));
        }
        let last_on_console = jobs.iter().rposition(EndedJob::is_text_on_console);
        let mut closed = Vec::from_iter(self.durations.map(|log| log.close(&report)));
        for (index, job) in jobs.iter().enumerate() {
            let shown = summaries(jobs.iter().filter(|other| std::ptr::eq(*other, job) || other.is_shared()));
            closed.extend(job.close(&Run { summaries: &shown, ..run }, last_on_console == Some(index)));
        }
        closed.extend(self.ranking.map(|ranking| ranking.close(&run)));

        let ending = match (verdict.breaches.is_empty(), report.has_failed() || closed.iter().any(Result::is_err)) {
            (false, _) => Ending::GateFailed,
            (true, true) => Ending::Failed,
            (true, false) => Ending::Complete,
        };
        let mut messages = Vec::new();
        if last_on_console.is_none() && !jobs.iter().any(|job| job.estimates) {
            messages.extend(times::text(&launches, times::CONSOLE_KERNELS).lines().map(String::from));
        }
        messages.extend(coverage::messages(&report.for_console(), last_on_console.is_some()));
        messages.extend(closed.into_iter().filter_map(|closed| closed.unwrap_or_else(Some)));
        messages.extend(verdict.unjudged);
        messages.extend(verdict.breaches);
        Conclusion { ending, messages }
    }

    fn take_provenance(&self, dispatch: &Dispatch) -> Arc<Provenance> {
        lock(&self.provenances).remove(&(dispatch.process.clone(), dispatch.id)).unwrap_or_default()
    }

    fn is_later(&self, process: &Arc<Process>) -> bool {
        self.first_process.get_or_init(|| process.clone()) != process
    }
}

/// The jobs' summaries, in the order in which a page shows them.
fn summaries<'a>(jobs: impl Iterator<Item = &'a EndedJob>) -> Vec<&'a AnalyzerSummary> {
    let mut jobs: Vec<_> = jobs.collect();
    jobs.sort_by_key(|job| job.rank);
    jobs.into_iter().filter_map(|job| job.summary.as_ref()).collect()
}

impl Sink for Session {
    type Reader = Reader;

    fn needs(&self) -> Needs {
        self.jobs.iter().fold(Needs::default(), |needs, job| needs.with(job.needs))
    }

    fn launched(&self, dispatch: &Dispatch, provenance: &Provenance) {
        lock(&self.provenances).insert((dispatch.process.clone(), dispatch.id), Arc::new(provenance.clone()));
    }

    fn reader(&self, dispatch: &Arc<Dispatch>) -> Reader {
        let jobs = self.jobs.iter().map(|_| JobReader::default()).collect();
        let provenance =
            lock(&self.provenances).get(&(dispatch.process.clone(), dispatch.id)).cloned().unwrap_or_default();
        let later_process = self.is_later(&dispatch.process);
        Reader { running: Running { dispatch: dispatch.clone(), provenance, later_process }, jobs }
    }

    fn read(&self, reader: &mut Reader, batch: Batch) {
        for (job, state) in self.jobs.iter().zip(&mut reader.jobs) {
            job.read(state, &reader.running, batch);
        }
    }

    fn end(&self, dispatch: &Arc<Dispatch>, mut readers: Vec<Reader>, outcome: &Outcome) {
        let (provenance, gaps) = (self.take_provenance(dispatch), Gap::of(dispatch, Some(outcome)));
        let kernel = lock(&self.summary).count(dispatch, &outcome.kernel, &gaps);
        let label = Label {
            dispatch,
            kernel: &outcome.kernel,
            provenance: &provenance,
            omissions: Omission::of_launch(dispatch, Some(outcome), &provenance),
            later_process: self.is_later(&dispatch.process),
        };
        let mut waste = 0;
        for (index, job) in self.jobs.iter().enumerate() {
            let states = readers.iter_mut().map(|reader| std::mem::take(&mut reader.jobs[index])).collect();
            waste = waste.max(job.end(&label, states, &self.summary, kernel));
        }
        lock(&self.launches).add_analysed(&outcome.kernel, &provenance, waste);
        if self.jobs.iter().any(Job::estimates) {
            lock(&self.shape_times).add_analysed(dispatch, &provenance);
        }
    }

    fn timed(&self, dispatch: &Dispatch, timing: Timing) {
        let provenance = self.take_provenance(dispatch);
        lock(&self.launches).add_timed(&dispatch.kernel, &provenance, timing);
        if self.jobs.iter().any(Job::estimates) {
            lock(&self.shape_times).add_timed(dispatch, &provenance, timing);
        }
        if let Some(log) = &self.durations {
            log.add(dispatch, timing);
        }
        if self.durations.is_none() || self.ranking.is_some() {
            lock(&self.summary).variants.add_timing(dispatch, timing);
        }
    }

    /// Variants are told apart by their arguments, which are not known of these.
    fn untimed(&self, dispatch: &Dispatch, launches: u64, nanoseconds: u64) {
        lock(&self.launches).add_unprobed(&dispatch.kernel, &Provenance::default(), launches, nanoseconds);
        if self.jobs.iter().any(Job::estimates) {
            lock(&self.shape_times).add_untimed(dispatch, launches);
        }
    }
}
