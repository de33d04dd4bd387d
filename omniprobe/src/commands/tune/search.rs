//! Builds and tries each combination on one capture.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::thread;

use omniprobe_replay::{Outcome, Version};

use super::journal::{self, Journal};
use super::space::Settings;
use crate::commands::replay::flags::ReplayFlags;
use crate::commands::replay::rebuild::Rebuilder;
use crate::commands::replay::stage::Stage;
use crate::commands::replay::toolchain::{Hints, Refusal};
use crate::commands::replay::trial::Trial;
use crate::commands::replay::{estimate, sources};
use crate::config::cores;
use crate::progress::Progress;

/// What each compilation gave, by its key: a file, or the compiler's complaint. Captures of one kernel share them.
pub type Builds = HashMap<u64, Result<PathBuf, String>>;

pub struct Search<'a> {
    pub stage: &'a mut Stage,
    pub flags: &'a ReplayFlags,
    pub builds: &'a mut Builds,
    pub is_fresh: bool,
}

pub struct Found {
    pub original: Trial,
    /// One for each combination.
    pub trials: Vec<Trial>,
    /// How many of them are from an earlier run.
    pub resumed: usize,
}

impl Search<'_> {
    pub fn run(&mut self, combinations: &[Settings]) -> anyhow::Result<Found> {
        let is_compiled = |it: &Settings| !it.defines.is_empty() || it.hints != Hints::default();
        let rebuilds = combinations.iter().any(is_compiled)
            || self.flags.command.is_some()
            || self.flags.kernel.is_some()
            || !sources::edited(&self.stage.capture).is_empty();
        let rebuilder =
            rebuilds.then(|| Rebuilder::new(self.stage, self.flags.command.as_deref(), false)).transpose()?;
        let versions = combinations.iter().map(|it| self.version(it)).collect::<anyhow::Result<Vec<_>>>()?;

        let mut original = self.stage.try_original()?;
        self.estimate(&self.stage.original(), &mut original)?;
        let inputs = rebuilder.as_ref().map(|it| journal::key(it.inputs(&self.stage.capture)));
        let build_key = |it: &Settings| journal::key((inputs, &it.defines, &it.hints));
        let judging = (serde_json::to_string(&self.stage.job.comparison)?, self.stage.job.passes, self.flags.timeout);
        let machine = (self.stage.emulates, &self.stage.job.runtime, std::env::current_exe()?.metadata()?.modified()?);
        let circumstances = journal::key((judging, machine, &self.flags.kernel));
        let key = |it: &Settings| journal::key((circumstances, build_key(it), it));

        let (mut journal, mut progress) = (Journal::open(self.stage.capture.id, self.is_fresh)?, Progress::default());
        let mut found = Found { original, trials: Vec::new(), resumed: 0 };
        for (index, (settings, mut version)) in combinations.iter().zip(versions).enumerate() {
            if let Some(trial) = journal.get(key(settings)) {
                found.trials.push(trial.clone());
                found.resumed += 1;
                continue;
            }
            progress.show(format_args!("trying {} of {}: {}", index + 1, combinations.len(), version.label));
            let mut complaint = None;
            if let Some(rebuilder) = &rebuilder {
                if !self.builds.contains_key(&build_key(settings)) {
                    let to_come = combinations[index..].iter().filter(|it| journal.get(key(it)).is_none());
                    self.build_some(rebuilder, to_come.map(|it| (build_key(it), it)))?;
                }
                match self.builds[&build_key(settings)].clone() {
                    Ok(file) => rebuilder.fit(&mut version, &file)?,
                    Err(refusal) => complaint = Some(refusal),
                }
            }
            let mut trial = match complaint {
                Some(complaint) => Trial::new(&version, Outcome::Unfit(complaint), 0),
                None => self.stage.try_version(&version)?,
            };
            self.estimate(&version, &mut trial)?;
            journal.add(key(settings), &trial)?;
            found.trials.push(trial);
        }
        progress.hide();
        Ok(found)
    }

    fn version(&self, settings: &Settings) -> anyhow::Result<Version> {
        let mut version = self.stage.original();
        (version.label, version.kernel) = (settings.label(), self.flags.kernel.clone());
        version.launch = settings.shape.apply(&self.stage.capture.description, &settings.defines)?;
        Ok(version)
    }

    /// The software GPU's clock knows nothing of memory, so there CostAnalysis ranks.
    fn estimate(&self, version: &Version, trial: &mut Trial) -> anyhow::Result<()> {
        if self.stage.emulates
            && trial.has_ended()
            && (trial.has_passed() || version.label == self.stage.original().label)
        {
            trial.estimate = Some(estimate::of(self.stage, version)?);
        }
        Ok(())
    }

    /// Does the next compilations side by side, one for each core. None runs while a kernel is timed.
    fn build_some<'s>(
        &mut self,
        rebuilder: &Rebuilder,
        to_come: impl Iterator<Item = (u64, &'s Settings)>,
    ) -> anyhow::Result<()> {
        let mut batch = BTreeMap::new();
        for (key, settings) in to_come.filter(|(key, _)| !self.builds.contains_key(key)) {
            if batch.len() == cores() {
                break;
            }
            batch.insert(key, settings);
        }
        let stage = &*self.stage;
        let build = |key: u64, settings: &Settings| {
            let file = stage.scratch(&format!("{key:016x}.code"));
            match rebuilder.build(&stage.capture, &settings.defines, &settings.hints, &file) {
                Ok(()) => Ok((key, Ok(file))),
                Err(error) => error.downcast::<Refusal>().map(|refusal| (key, Err(refusal.to_string()))),
            }
        };
        let built = thread::scope(|scope| {
            let threads =
                Vec::from_iter(batch.into_iter().map(|(key, settings)| scope.spawn(move || build(key, settings))));
            let joined = threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            joined.collect::<anyhow::Result<Vec<_>>>()
        })?;
        self.builds.extend(built);
        Ok(())
    }
}
