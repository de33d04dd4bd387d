//! The sink that runs the chosen analyzers and writes their outputs.

use std::sync::{Arc, Mutex, OnceLock};

use omniprobe_analyzers::instance::AnalyzerSummary;
use omniprobe_analyzers::summary::{Gap, Summary};
use omniprobe_transport::{Batch, Coverage, Dispatch, Needs, Outcome, Process, Sink, Timing};

use super::durations::DurationLog;
use super::gate::{self, Limit};
use super::job::{EndedJob, Job, JobReader};
use super::options::{Options, Selected};
use super::{coverage, plan};
use crate::destination::is_stream;
use crate::error::SetupError;
use crate::format::variants::Ranking;
use crate::format::{Format, Label, OutputFormat, Run};
use crate::lock::{into_inner, lock};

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
    first_process: OnceLock<Arc<Process>>,
}

/// One thread's state for one dispatch.
pub struct Reader {
    dispatch: Arc<Dispatch>,
    later_process: bool,
    jobs: Vec<JobReader>,
}

impl Session {
    /// Checks the options and opens every output in `format`. With no analyzers, the output is the duration log.
    pub fn open_as(format: OutputFormat, options: &Options, analyzers: Vec<Selected>) -> Result<Self, SetupError> {
        if !options.page_bytes.is_power_of_two() {
            return Err(SetupError::PageSize(options.page_bytes));
        }
        if let Some(path) = options.variants.clone()
            && options.location.as_ref() == Some(&path)
            && !is_stream(&path)
        {
            return Err(SetupError::Unwritable { path, cause: std::io::Error::other("two outputs have this name") });
        }
        let ranking = |path| Ranking::open(path, Format::of_path(path) == Format::Json);
        Ok(Self {
            durations: analyzers.is_empty().then(|| DurationLog::open(format, options)).transpose()?,
            jobs: plan::jobs(format, options, analyzers)?,
            ranking: options.variants.as_deref().map(ranking).transpose()?,
            limits: options.limits.clone(),
            summary: Mutex::default(),
            first_process: OnceLock::new(),
        })
    }

    /// Writes what is left to write, and puts the files in place. `coverage` is what the source knows at its end.
    pub fn conclude(self, coverage: &Coverage) -> Conclusion {
        let summary = into_inner(self.summary);
        let kernels = summary.subjects();
        let jobs: Vec<_> = self.jobs.into_iter().map(Job::into_ended).collect();
        let report = match &self.durations {
            Some(log) => coverage::of_durations(coverage, log),
            None => coverage::of_analyzers(coverage, &summary, &kernels, &jobs),
        };
        let verdict = gate::judge(&self.limits, &summaries(jobs.iter()), &kernels, coverage, report.has_failed());
        let run = Run {
            kernels: &kernels,
            summaries: &[],
            variants: &summary.variants,
            coverage: &report,
            has_losses: !coverage.losses.is_empty(),
            over_limit: &verdict.over_limit,
        };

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
        let mut messages = coverage::messages(&report, last_on_console.is_some());
        messages.extend(closed.into_iter().filter_map(|closed| closed.unwrap_or_else(Some)));
        messages.extend(verdict.breaches);
        Conclusion { ending, messages }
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

    fn reader(&self, dispatch: &Arc<Dispatch>) -> Reader {
        let jobs = self.jobs.iter().map(|_| JobReader::default()).collect();
        Reader { dispatch: dispatch.clone(), later_process: self.is_later(&dispatch.process), jobs }
    }

    fn read(&self, reader: &mut Reader, batch: Batch) {
        for (job, state) in self.jobs.iter().zip(&mut reader.jobs) {
            job.read(state, &reader.dispatch, reader.later_process, batch);
        }
    }

    fn end(&self, dispatch: &Arc<Dispatch>, mut readers: Vec<Reader>, outcome: &Outcome) {
        let gaps = Gap::of(dispatch, Some(outcome));
        let kernel = lock(&self.summary).count(dispatch, &outcome.kernel, &gaps);
        let label = Label { dispatch, kernel: &outcome.kernel, gaps, later_process: self.is_later(&dispatch.process) };
        for (index, job) in self.jobs.iter().enumerate() {
            let states = readers.iter_mut().map(|reader| std::mem::take(&mut reader.jobs[index])).collect();
            job.end(&label, states, &self.summary, kernel);
        }
    }

    fn timed(&self, dispatch: &Dispatch, timing: Timing) {
        if let Some(log) = &self.durations {
            log.add(dispatch, timing);
        }
        if self.durations.is_none() || self.ranking.is_some() {
            lock(&self.summary).variants.add_timing(dispatch, timing);
        }
    }
}
