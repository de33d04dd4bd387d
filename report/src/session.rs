//! The sink that runs the chosen analyzers and writes their outputs.

use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use omniprobe_analyzers::summary::{Gap, Summary};
use omniprobe_transport::{Batch, Coverage, Dispatch, Needs, Outcome, Process, Sink, Timing};

use crate::coverage::CoverageReport;
use crate::destination::{Destination, Framing, is_stream};
use crate::durations::DurationLog;
use crate::job::{Job, JobReader, Run};
use crate::label::Label;
use crate::options::Place;
use crate::text::{self, Page};
use crate::{Format, Limit, OpenError, Options, Selected, gate, json};

/// Takes a lock even if an analyzer panicked while holding it: the rest of the run must still be written.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn say(message: &str) {
    let line = format!("omniprobe: {message}\n");
    // The test harness captures only the macro, which would panic if stderr were closed.
    if cfg!(test) { eprint!("{line}") } else { drop(std::io::stderr().write_all(line.as_bytes())) }
}

/// How a session ended. The user has been told why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Ending {
    Complete,
    /// A limit that the user set was passed.
    GateFailed,
    /// An output could not be written, an analyzer failed, or data was lost.
    Failed,
}

impl Ending {
    /// The exit status, when the program itself succeeded.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Complete => 0,
            Self::GateFailed => 3,
            Self::Failed => 125,
        }
    }
}

/// One run's analyzers and outputs. Dropped without [`Session::finish`], it leaves every file as it was.
pub struct Session {
    jobs: Vec<Box<dyn Job>>,
    durations: Option<DurationLog>,
    variants: Option<(Destination, Format)>,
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
    /// Checks the options and opens every output. With no analyzers, the output is the duration log.
    pub fn open(options: &Options, analyzers: Vec<Selected>) -> Result<Self, OpenError> {
        if !options.page_bytes.is_power_of_two() {
            return Err(OpenError::PageSize(options.page_bytes));
        }
        if let Some(path) =
            options.variants.clone().filter(|path| options.location.as_ref() == Some(path) && !is_stream(path))
        {
            return Err(OpenError::Unwritable { path, cause: std::io::Error::other("two outputs have this name") });
        }
        let durations = match analyzers.is_empty() {
            true => Some(DurationLog::open(&Place::plan(options, &[("the duration log", false)])?[0])?),
            false => None,
        };
        let names: Vec<_> = analyzers.iter().map(|analyzer| (analyzer.name.as_str(), analyzer.draws)).collect();
        let places = Place::plan(options, &names)?;
        let jobs = analyzers.into_iter().zip(&places).map(|(analyzer, place)| (analyzer.open)(place));
        let jobs = jobs.collect::<Result<_, _>>()?;
        let variants = options.variants.as_ref().map(|path| {
            let destination = Destination::open(Some(path), Framing::default(), false, false);
            Ok((
                destination.map_err(|cause| OpenError::Unwritable { path: path.clone(), cause })?,
                Format::of_path(path),
            ))
        });
        Ok(Self {
            jobs,
            durations,
            variants: variants.transpose()?,
            limits: options.limits.clone(),
            summary: Mutex::default(),
            first_process: OnceLock::new(),
        })
    }

    fn is_later(&self, process: &Arc<Process>) -> bool {
        self.first_process.get_or_init(|| process.clone()) != process
    }

    /// Writes what is left to write, puts the files in place, and says on stderr what was written and what is missing.
    pub fn finish(self, coverage: &Coverage) -> Ending {
        let mut summary = self.summary.into_inner().unwrap_or_else(PoisonError::into_inner);
        summary.has_losses = !coverage.losses.is_empty();
        let report = match &self.durations {
            Some(log) => CoverageReport::of_durations(coverage, log.rows(), log.counts_instructions()),
            None => CoverageReport::new(coverage, &summary, self.jobs.iter().map(|job| job.status())),
        };
        let last_on_console = self.jobs.iter().rposition(|job| job.is_text_on_console());
        let mut closed = Vec::from_iter(self.durations.map(|log| log.close(&report.text())));
        for (index, job) in self.jobs.iter().enumerate() {
            let run = Run { summary: &summary, coverage: &report, console_coverage: last_on_console == Some(index) };
            closed.extend(job.close(&run));
        }

        if let Some((destination, format)) = &self.variants {
            let ranking = match format {
                Format::Json => json::variants::document(&summary.variants, &report.text()),
                _ => text::variants::all(&Page::new(&summary, destination, None)),
            };
            destination.write(ranking.as_bytes());
            closed.push(destination.close());
        }

        let breaches = gate::judge(&self.limits, &summary, coverage, report.failed);
        let failed = report.failed || closed.iter().any(Result::is_err);
        let files = closed.into_iter().filter_map(|closed| closed.unwrap_or_else(Some));
        for message in report.messages(last_on_console.is_some()).map(String::from).chain(files).chain(breaches.clone())
        {
            say(&message);
        }
        match (breaches.is_empty(), failed) {
            (false, _) => Ending::GateFailed,
            (true, true) => Ending::Failed,
            (true, false) => Ending::Complete,
        }
    }
}

impl Sink for Session {
    type Reader = Reader;

    fn needs(&self) -> Needs {
        self.jobs.iter().fold(Needs::default(), |needs, job| needs.with(job.needs()))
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
        if self.durations.is_none() || self.variants.is_some() {
            lock(&self.summary).variants.add_timing(dispatch, timing);
        }
    }
}
