//! Turns a dispatch's load and problems into time, and shares the saving out among the problems.

use std::collections::BTreeMap;

use super::causes::Problem;
use super::hardware::Hardware;
use super::load::{Load, RESOURCES, Resource, Spread};
use super::profile::Profile;
use crate::section::{Forecast, Saving};
use crate::{Measured, Rows, Table, Value};

/// A change that saves less than this share of a dispatch is lost in the model's error.
const LEAST_SAVING: f64 = 0.05;
/// A model that explains this share of the measured time is taken to explain it all. Below that, something that it
/// cannot see limits the kernel, and less and less of a saving is promised.
const TRUSTED_SHARE: f64 = 0.6;
/// Below this share, the model does not name the limit.
const KNOWN_SHARE: f64 = 0.4;

/// CostAnalysis's result for one dispatch.
#[derive(Clone, Debug)]
pub struct CostTable {
    pub(super) hardware: Hardware,
    pub(super) load: Load,
    l2_bytes: f64,
    problems: Vec<Problem>,
    /// Whether it does work that the load lacks.
    has_unprobed_code: bool,
    pub(super) guesses_spills: bool,
    pub(super) knows_instructions: bool,
    forecast: Forecast,
}

/// The problems that one change mends.
type Group<'a> = Vec<&'a Problem>;

impl CostTable {
    pub(super) fn new(profile: &Profile, problems: Vec<Problem>) -> Self {
        let mut table = Self {
            hardware: profile.hardware,
            load: profile.load,
            l2_bytes: profile.l2_bytes,
            problems: merged(problems, profile),
            has_unprobed_code: !profile.knows_instructions
                || profile.kernel.sites.unprobed().any(|(operation, _)| operation != "mbarrier"),
            guesses_spills: profile.guesses_spills,
            knows_instructions: profile.knows_instructions,
            forecast: Forecast { grid: profile.dispatch.grid, ..Forecast::default() },
        };
        table.take_time(Measured::new(None, 1.0));
        table
    }

    /// The dispatch's time, its limit and its savings.
    pub fn forecast(&self) -> &Forecast {
        &self.forecast
    }

    /// The time of the dispatch by the model alone.
    pub fn model_nanoseconds(&self) -> f64 {
        Clock::new(self, None).after(&[])
    }

    /// The bytes that loads and stores move between L1 and L2.
    pub fn l2_bytes(&self) -> f64 {
        self.l2_bytes
    }

    /// The bytes that reach DRAM, read and written.
    pub fn dram_bytes(&self) -> f64 {
        self.load[Resource::Dram]
    }

    fn limit(&self, clock: &Clock) -> &'static str {
        let durations = clock.durations(self.load, Spread::of(&self.hardware));
        match clock.after(&[]) / clock.time() {
            _ if clock.time() < 1.5 * self.hardware.card.launch_nanoseconds => "launch overhead",
            ..KNOWN_SHARE if self.has_unprobed_code => "work that no probe sees",
            ..KNOWN_SHARE => "not known",
            _ => durations.largest().name(&self.hardware),
        }
    }
}

/// One problem for each cause and line, in the words of its largest part. Code without lines counts as one line.
fn merged(problems: Vec<Problem>, profile: &Profile) -> Vec<Problem> {
    let mut problems: Vec<_> =
        problems.into_iter().map(|it| (profile.nanoseconds(it.relief.map(|_, it| it.max(0.0))), it)).collect();
    problems.sort_by(|first, second| second.0.total_cmp(&first.0));
    let mut merged = BTreeMap::<_, Problem>::new();
    for (_, problem) in problems {
        let Saving { cause, site, change, .. } = &problem.saving;
        let line = (site.location.line > 0).then(|| (site.location.file.clone(), site.location.line));
        let calls: Vec<_> = site.inlined_at.iter().map(|call| (call.file.clone(), call.line)).collect();
        let known = merged.entry((*cause, line, calls, change.clone()));
        known.and_modify(|known| known.relief = known.relief.plus(problem.relief)).or_insert(problem);
    }
    merged.into_values().collect()
}

/// The model, fitted to a dispatch's measured time if it has one.
struct Clock<'a> {
    table: &'a CostTable,
    measured: Option<f64>,
    /// No resource can be busy for longer than the dispatch took, so one that seems to be is faster than we think.
    speeds: Load,
}

impl<'a> Clock<'a> {
    fn new(table: &'a CostTable, measured: Option<f64>) -> Self {
        let longest =
            measured.map_or(f64::INFINITY, |time| (time - table.hardware.card.launch_nanoseconds).max(time / 4.0));
        let durations = table.load.durations(&table.hardware, Spread::of(&table.hardware));
        // Compilers overlap loads and merge atomics in ways that we do not see. If either seems to take too long, and
        // another resource explains the time, then that other one is the limit.
        let is_doubtful = |resource| matches!(resource, Resource::Latency | Resource::Atomics);
        let is_explained = RESOURCES.into_iter().any(|it| !is_doubtful(it) && durations[it] > TRUSTED_SHARE * longest);
        let speeds = durations.map(|resource, duration| match duration / longest {
            excess @ 1.0.. if is_doubtful(resource) && is_explained => 2.0 * excess,
            excess => excess.max(1.0),
        });
        Self { table, measured, speeds }
    }

    fn durations(&self, load: Load, spread: Spread) -> Load {
        load.durations(&self.table.hardware, spread).map(|resource, duration| duration / self.speeds[resource])
    }

    /// The model's time once these problems are mended.
    fn after(&self, problems: &[&Problem]) -> f64 {
        let hardware = &self.table.hardware;
        let relief = problems.iter().fold(Load::default(), |sum, problem| sum.plus(problem.relief));
        let spread = problems.iter().filter_map(|problem| problem.spread).fold(Spread::of(hardware), Spread::widest);
        hardware.card.launch_nanoseconds + self.durations(self.table.load.minus(relief), spread).combined(hardware)
    }

    fn time(&self) -> f64 {
        self.measured.unwrap_or_else(|| self.after(&[]))
    }

    /// What mending these problems would save of [`Self::time`].
    fn saved(&self, problems: &[&Problem]) -> f64 {
        let (before, time) = (self.after(&[]), self.time());
        let trust = (before / time / TRUSTED_SHARE).min(1.0).powi(if self.table.has_unprobed_code { 4 } else { 2 });
        (time * (1.0 - self.after(problems) / before) * trust).max(0.0)
    }

    /// Each group's part of what mending them all would save.
    ///
    /// Two changes can save more together than apart, so a group's weight is what it saves if it comes first, plus
    /// what it saves if it comes last. A change to the launch always comes last: it is the easier to get wrong.
    fn shares(&self, groups: &[Group]) -> Vec<f64> {
        let is_of_launch = |index: usize| groups[index][0].spread.is_some();
        let saved = |is_mended: &dyn Fn(usize) -> bool| {
            self.saved(
                &(0..groups.len()).filter(|&it| is_mended(it)).flat_map(|it| groups[it].clone()).collect::<Vec<_>>(),
            )
        };
        let in_code = saved(&|index| !is_of_launch(index));
        let weight = |own: usize| match is_of_launch(own) {
            true => 0.0,
            false => {
                saved(&|index| index == own) + (in_code - saved(&|index| index != own && !is_of_launch(index))).max(0.0)
            }
        };
        let weights: Vec<_> = (0..groups.len()).map(weight).collect();
        let sum = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let share = |index: usize| {
            if is_of_launch(index) { saved(&|_| true) - in_code } else { in_code * (weights[index] / sum) }
        };
        (0..groups.len()).map(share).collect()
    }

    /// Drops the least of the changes until each of the rest is worth making, and gives their savings.
    fn savings(&self) -> Vec<Saving> {
        let mut groups = BTreeMap::<_, Group>::new();
        self.table
            .problems
            .iter()
            .for_each(|it| groups.entry((it.saving.cause, &it.saving.change)).or_default().push(it));
        let mut groups: Vec<_> = groups.into_values().collect();
        let mut shares = self.shares(&groups);
        while let Some(least) = (0..groups.len()).min_by(|&first, &second| shares[first].total_cmp(&shares[second]))
            && shares[least] < LEAST_SAVING * self.time()
        {
            groups.remove(least);
            shares = self.shares(&groups);
        }
        let mut savings = Vec::new();
        for (group, share) in groups.iter().zip(shares) {
            let weight = |problem: &Problem| self.saved(&[problem]).max(f64::EPSILON);
            let sum: f64 = group.iter().map(|problem| weight(problem)).sum();
            savings
                .extend(group.iter().map(|it| Saving { nanoseconds: share * weight(it) / sum, ..it.saving.clone() }));
        }
        savings.sort_by(|first, second| second.nanoseconds.total_cmp(&first.nanoseconds));
        savings
    }
}

impl Table for CostTable {
    fn rows(&self, rows: &mut Rows) {
        let (forecast, hardware) = (&self.forecast, &self.hardware);
        let whole = |figure: f64| Value::Unsigned(figure.round() as u64);
        let model_nanoseconds = self.model_nanoseconds();
        let without_finding = forecast.savings.is_empty().then_some(None);
        for saving in forecast.savings.iter().map(Some).chain(without_finding) {
            let location = saving.map(|saving| &saving.site.location);
            rows(&[
                location.map(|it| it.file.as_str()).into(),
                location.map(|it| it.line).into(),
                location.map(|it| it.column).into(),
                saving.map_or("", |saving| saving.cause).into(),
                whole(forecast.nanoseconds),
                whole(saving.map_or(0.0, |saving| saving.nanoseconds)),
                if forecast.is_measured { "measured" } else { "model" }.into(),
                whole(model_nanoseconds),
                whole(forecast.launches),
                forecast.limit.into(),
                whole(self.l2_bytes),
                whole(self.dram_bytes()),
                hardware.scratch_bytes.map(|_| hardware.registers).into(),
                hardware.scratch_bytes.into(),
                whole(hardware.occupancy() * 100.0),
                saving.map(|saving| saving.reason.as_str()).into(),
                saving.map(|saving| saving.change.as_str()).into(),
            ]);
        }
    }

    fn take_time(&mut self, measured: Measured) {
        let clock = Clock::new(self, measured.nanoseconds.filter(|&time| time > 0.0));
        let savings = clock.savings();
        let is_waste = |problem: &&Problem| problem.spread.is_none();
        let is_kept = |problem: &&Problem| savings.iter().any(|it| it.change == problem.saving.change);
        self.forecast = Forecast {
            grid: self.forecast.grid,
            launches: measured.launches,
            nanoseconds: clock.time(),
            is_measured: clock.measured.is_some(),
            limit: self.limit(&clock),
            harmless: self.problems.iter().filter(is_waste).filter(|it| !is_kept(it)).count() as u64,
            savings,
        };
    }
}
