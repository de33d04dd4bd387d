//! Runs each version of a job: loads it, restores the memory before each pass, and has its results judged.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Context;
use omniprobe_arch::Vendor;
use omniprobe_capture::{Capture, Extent, Mark, Page, Writes};

use crate::addresses::{self, AddressTaken};
use crate::amd::{Amd, Idle};
use crate::code::Code;
use crate::compare::Judge;
use crate::cuda::{Cuda, Layout};
use crate::device::{Device, Fault, Unsaved};
use crate::hsa::Card;
use crate::job::{Job, Outcome, Run, Version};
use crate::loaded;
use crate::outputs;
use crate::software::Software;
use crate::state::{Memory, State};

/// Does `job`, once in a process. The memory that it takes is never given back.
pub fn play(job: &Job) -> Outcome {
    play_with_sequel(job, |_| None)
}

/// If the results of `job` are right, `sequel` gets its outcome, and may give one more version to play on the same device.
pub fn play_with_sequel(job: &Job, sequel: impl FnOnce(&Outcome) -> Option<Version>) -> Outcome {
    let (capture, memory, mut device) = match set_up(job) {
        Ok(ready) => ready,
        Err(error) if error.is::<AddressTaken>() => return Outcome::AddressTaken(format!("{error:#}")),
        Err(error) => return Outcome::Impossible(format!("{error:#}")),
    };
    let mut player = Player { job, capture: &capture, memory, device: &mut *device };
    let first = outcome(player.play_all());
    let is_right = matches!(&first, Outcome::Ran(run) if run.differences.is_empty());
    is_right.then(|| sequel(&first)).flatten().map_or(first, |version| outcome(player.play(&version)))
}

fn outcome(played: anyhow::Result<Run>) -> Outcome {
    match played {
        Ok(run) => Outcome::Ran(run),
        Err(error) if error.is::<Fault>() => Outcome::Faulted(error.to_string()),
        Err(error) => Outcome::Unfit(format!("{error:#}")),
    }
}

fn set_up(job: &Job) -> anyhow::Result<(Capture, Memory, Box<dyn Device>)> {
    let cannot_read = || format!("cannot read {}", job.capture.display());
    let capture = Capture::open(Path::new(&job.capture)).with_context(cannot_read)?;
    // Before the pages are read and the runtime is loaded, either of which might take these addresses.
    let description = &capture.description;
    if let Some(library) =
        job.runtime.as_ref().filter(|_| Vendor::of(&description.architecture) == Some(Vendor::Nvidia))
    {
        let layout = Layout::take(description)?;
        let memory = read_memory(&capture).with_context(cannot_read)?;
        let device = Box::new(Cuda::new(library, description, layout, &memory.start)?);
        return Ok((capture, memory, device));
    }
    let regions = addresses::regions(description);
    regions.iter().try_for_each(|region| addresses::take(region.range.clone()))?;
    let memory = read_memory(&capture).with_context(cannot_read)?;
    let device: Box<dyn Device> = match &job.runtime {
        Some(library) => Box::new(Amd::new(Card::new(library, description, regions, &memory.start)?)),
        None => Box::new(Amd::new(Software::new(job, description, regions, &memory.start)?)),
    };
    Ok((capture, memory, device))
}

fn read_memory(capture: &Capture) -> anyhow::Result<Memory> {
    let before = capture.before()?;
    let results = capture.results(&before)?;
    Ok(Memory::new(before, results))
}

/// Does all that [`play`] does with a capture's contents, but takes no addresses and runs no kernel. It is for fuzzing.
pub fn rehearse(capture: &Capture) -> anyhow::Result<Run> {
    let version = Version { launch: capture.description.launch, ..Version::default() };
    let job = Job { passes: 1, versions: vec![version], ..Job::default() };
    Player { job: &job, capture, memory: read_memory(capture)?, device: &mut Amd::new(Idle::default()) }.play_all()
}

struct Player<'a> {
    job: &'a Job,
    capture: &'a Capture,
    memory: Memory,
    device: &'a mut dyn Device,
}

impl Player<'_> {
    fn play_all(&mut self) -> anyhow::Result<Run> {
        let Job { comparison, is_analysed, versions, .. } = self.job;
        let has_pages =
            self.capture.description.writes != Writes::Bytes && self.capture.description.unfinished.is_none();
        if has_pages && !is_analysed && !comparison.keeps_outputs {
            outputs::find(self.capture, comparison, &mut self.memory, self.device)
                .map_err(|error| self.explain(error))?;
        }
        versions.iter().try_fold(Run::default(), |_, version| self.play(version))
    }

    fn play(&mut self, version: &Version) -> anyhow::Result<Run> {
        let code = match &version.code {
            Some(path) => Code::in_file(self.capture, &std::fs::read(path)?, version.kernel.as_deref())?,
            None => Code::original(self.capture)?,
        };
        let mut state = loaded::load(self.capture, &self.memory, code, &version.launch, self.device)?;
        if !self.job.comparison.keeps_outputs {
            state.memory.scramble_outputs();
        }
        let is_compared = self.capture.description.unfinished.is_none() && !self.job.is_analysed;
        // The pages that were not as expected after the first pass, although the results were right.
        let (mut run, mut strayed) = (Run::default(), None::<BTreeSet<u64>>);
        for pass in 1..=self.job.passes {
            let is_written = |page| state.memory.marks.get(page).is_some() || state.module.contains(&page);
            let is_stale = |page| is_written(page) || strayed.as_ref().is_none_or(|strayed| strayed.contains(&page));
            run.nanoseconds.push(loaded::run(&state, self.device, is_stale).map_err(|error| self.explain(error))?);
            if is_compared && (pass == 1 || pass == self.job.passes) {
                strayed = Some(self.compare(&state, &mut run)?);
            }
            if !run.differences.is_empty() {
                break;
            }
        }
        run.notes.extend(self.device.notes());
        Ok(run)
    }

    fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let description = &self.capture.description;
        let may_lack_memory = description.extent != Extent::All && description.unfinished.is_none();
        match error.downcast_ref() {
            Some(Fault(text)) if may_lack_memory && text.contains("outside the memory") => {
                Fault(format!("{text}; if the program has memory there, capture again with --memory all")).into()
            }
            _ => error,
        }
    }

    /// Gives the pages that are not as expected.
    fn compare(&mut self, state: &State, run: &mut Run) -> anyhow::Result<BTreeSet<u64>> {
        let description = &self.capture.description;
        let mut judge = Judge::new(description, &self.job.comparison, state);
        let device = self.device.memory();
        judge.look_at_saved(device)?;
        let unsaved = device.unsaved();
        let (Unsaved::Touched(pages) | Unsaved::All(pages), mut only_read) = (&unsaved, Vec::new());
        device.read(pages, &mut |address, page| only_read.extend(judge.look_at(address, page).then_some(address)))?;

        let verdict = judge.verdict();
        (run.differences, run.tolerated, run.notes) = (verdict.differences, verdict.tolerated, Vec::new());
        let written =
            |(_, marks): (_, &Page)| marks.iter().filter(|&&mark| mark != Mark::Unwritten as u8).count() as u64;
        run.compared_bytes = Some(self.memory.marks.iter().map(written).sum());
        let cure = "capture again with --memory reachable";
        match (&unsaved, only_read.first()) {
            (Unsaved::Touched(_), Some(&first)) => {
                let place = judge.label(first).map_or(format!("at {first:#x}"), |label| format!("in {label}"));
                let pages = if only_read.len() == 1 { "1 page".into() } else { format!("{} pages", only_read.len()) };
                run.notes.push(format!(
                    "it read {pages} that the capture does not hold, the first {place}, and found filler; if it needs \
                     them, {cure}"
                ));
            }
            (Unsaved::All(_), Some(_)) if !run.differences.is_empty() => {
                run.notes
                    .push(format!("a card does not tell whether it read pages that were not saved; if it may, {cure}"));
            }
            _ => {}
        }
        if run.compared_bytes == Some(0) {
            run.notes.push(match description.writes {
                Writes::Bytes => "the program's dispatch wrote nothing, so there are no results to check".into(),
                _ => {
                    "the program's dispatch changed no memory, so a version that writes nothing passes too; capture a \
                      dispatch whose outputs do not hold their results already"
                        .into()
                }
            });
        }
        Ok(judge.changed_pages().collect())
    }
}
