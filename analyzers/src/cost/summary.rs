//! CostAnalysis of a whole run: each kernel's forecasts, and what the estimates rest on.

use std::collections::{BTreeMap, BTreeSet};

use omniprobe_arch::Card;
use omniprobe_events::{Clock, Dispatch};

use super::roofline;
use super::table::CostTable;
use crate::section::{
    self, Advice, Cell, Evidence, Explanation, Finding, Forecast, Heading, Measure, Note, Part, Picture, Rule, Saving,
    Section, Sections, Subject, Summarize, Tile, Tone,
};
use crate::words::{byte_size, count, duration, kernel_names, percent};

/// The one rule of CostAnalysis. A finding's operation names its cause.
pub static RULE: Rule = Rule {
    id: "wasted-time",
    meaning: "A change to this line, or to the launch, would shorten the kernel.",
    cure: "Make the change that the finding names, and time the kernel again.",
    noun: "nanoseconds to save",
    short_noun: "ns to save",
    rate_unit: "percent of the kernel's time",
    clean_rate: 0.0,
    amount_limit: Some("saved-ns"),
    rate_limit: Some("saved-percent"),
    has_advice: true,
    tone: Tone::Global,
};

const UNTIMED: &str = "kernels that never ran without probes have the model's time; --rehearse measures most of those";
const TOO_SHORT: &str =
    "most of the time is the overhead of launches; fuse the kernels, or try an input of the real size";

/// CostAnalysis's tables, by kernel.
#[derive(Debug, Default)]
pub struct CostSummary {
    kernels: BTreeMap<usize, Vec<CostTable>>,
}

impl CostSummary {
    fn tables(&self, kernel: &Subject) -> &[CostTable] {
        self.kernels.get(&kernel.index).map_or(&[], Vec::as_slice)
    }

    /// The sum of `figure` over all the launches of these kernels.
    fn total(&self, kernels: &[Subject], figure: fn(&Forecast) -> f64) -> f64 {
        kernels.iter().flat_map(|kernel| self.forecasts(kernel)).map(|it| figure(it) * it.launches).sum()
    }

    fn names_where(&self, kernels: &[Subject], test: impl Fn(&CostTable) -> bool) -> Option<String> {
        let chosen = kernels.iter().filter(|kernel| self.tables(kernel).iter().any(&test));
        let names = Vec::from_iter(chosen.map(|kernel| kernel.kernel.name.as_str()).collect::<BTreeSet<_>>());
        match names.len() {
            0 => None,
            1 => Some(kernel_names(&names)),
            many => Some(count(many as u64, "kernel")),
        }
    }
}

impl Summarize for CostSummary {
    type Table = CostTable;

    fn add(&mut self, kernel: usize, _: &Dispatch, table: &CostTable) {
        self.kernels.entry(kernel).or_default().push(table.clone());
    }

    fn pooled(&self, groups: &[Vec<usize>]) -> Option<Self> {
        let tables =
            |group: &Vec<usize>| group.iter().filter_map(|it| self.kernels.get(it)).flatten().cloned().collect();
        Some(Self { kernels: groups.iter().map(|group| (group[0], tables(group))).collect() })
    }
}

impl Evidence for &Saving {
    fn explain(&self) -> Explanation {
        Explanation { cause: Some(self.reason.clone()), ..Explanation::default() }
    }

    fn advise(&self) -> Option<Advice> {
        Some(Advice { changes: vec![self.change.clone()], caveat: Some("the saving is an estimate".into()) })
    }
}

impl Sections for CostSummary {
    fn rules(&self) -> &'static [Rule] {
        std::slice::from_ref(&RULE)
    }

    fn forecasts<'a>(&'a self, kernel: &Subject) -> Vec<&'a Forecast> {
        self.tables(kernel).iter().map(CostTable::forecast).collect()
    }

    fn findings<'a>(&'a self, kernel: &'a Subject) -> Vec<Finding<'a>> {
        let forecasts = self.forecasts(kernel);
        let time: f64 = forecasts.iter().map(|forecast| forecast.nanoseconds).sum();
        let mut sums = BTreeMap::new();
        for saving in forecasts.iter().flat_map(|forecast| &forecast.savings) {
            let key = (&saving.site.location, &saving.site.inlined_at, saving.cause);
            sums.entry(key).or_insert((saving, 0.0)).1 += saving.nanoseconds;
        }
        let finding = |(saving, saved): (&'a Saving, f64)| Finding {
            figures: vec![("kernel_ns", time as u64), ("saved_ns", saved as u64)],
            evidence: Box::new(saving),
            ..Finding::new(&RULE, &saving.site, saving.cause.into(), saved as u64, 100.0 * saved / time)
        };
        sums.into_values().map(finding).collect()
    }

    fn tiles(&self, kernels: &[Subject]) -> Vec<Tile> {
        let (time, saved) = (self.total(kernels, |it| it.nanoseconds), self.total(kernels, Forecast::saved));
        let tone = if saved > 0.0 { RULE.tone } else { Tone::Clean };
        let tiles = [
            Tile::new(duration(time), "in kernels", None),
            Tile::new(duration(saved), "could be saved, by estimate", Some(tone)),
        ];
        if time > 0.0 { tiles.into() } else { Vec::new() }
    }

    fn measures(&self, kernel: &Subject) -> Vec<Measure> {
        let total = |figure| self.total(std::slice::from_ref(kernel), figure) as u64;
        let measures = [
            Measure::new("Nanoseconds", None, total(|it| it.nanoseconds)),
            Measure::new("To save", Some(RULE.tone), total(Forecast::saved)),
        ];
        if self.tables(kernel).is_empty() { Vec::new() } else { measures.into() }
    }

    fn sections<'a>(&'a self, kernel: &'a Subject) -> Vec<Section<'a>> {
        let row = |table: &CostTable| {
            let forecast = table.forecast();
            let mark = if forecast.is_measured { "" } else { "~" };
            vec![
                Cell::Text(forecast.grid.map(|size| size.to_string()).join("x")),
                Cell::Count(forecast.launches.round() as u64),
                Cell::Figure(format!("{mark}{}", duration(forecast.nanoseconds))),
                Cell::Text(forecast.limit.into()),
                Cell::Figure(byte_size(table.l2_bytes() as u64)),
                Cell::Figure(byte_size(table.dram_bytes() as u64)),
                Cell::Figure(percent(table.hardware.occupancy())),
                Cell::Figure(duration(forecast.saved())),
            ]
        };
        let mut headings =
            ["Grid", "Launches", "Time", "Limit", "L2", "DRAM", "Occupancy", "To save"].map(Heading::number);
        (headings[0].is_number, headings[3].is_number) = (false, false);
        let rows: Vec<_> = self.tables(kernel).iter().map(row).collect();
        if rows.is_empty() {
            return Vec::new();
        }
        let remark = Part::Remark("The figures are those of one launch. A time with ~ is the model's.".into());
        vec![Section::new("Time", vec![remark, Part::Table(section::Table::new("dispatch", headings.into(), rows))])]
    }

    fn draws(&self) -> bool {
        true
    }

    fn pictures<'a>(&'a self, kernels: &'a [Subject]) -> Vec<Picture<'a>> {
        vec![roofline::picture(kernels.iter().map(|kernel| (kernel, self.tables(kernel))))]
    }

    fn omissions(&self, kernels: &[Subject]) -> Vec<Note> {
        let gap =
            |test: fn(&CostTable) -> bool, what: &str| Some(format!("{what}, in {}", self.names_where(kernels, test)?));
        let gaps = [
            gap(|it| it.hardware.scratch_bytes.is_none(), "registers and spills are not known"),
            gap(|it| it.guesses_spills, "scratch memory is not probed, so its traffic is a guess"),
            gap(
                |it| !it.knows_instructions && it.l2_bytes() > 0.0,
                "some arithmetic is not counted, and may hide the waste",
            ),
        ];
        gaps.into_iter().flatten().map(Note::new).collect()
    }

    fn notes(&self, kernels: &[Subject]) -> Vec<Note> {
        let architectures: BTreeSet<_> = kernels.iter().map(|kernel| kernel.kernel.gpu.architecture.as_str()).collect();
        let note = |architecture: &str| {
            let name = Card::of(architecture).name;
            match Card::find(architecture) {
                Some(card) if card.is_checked => {
                    Note::new("savings are estimates; time the kernel again after a change")
                }
                Some(_) => Note::new(format!("savings are estimates from a model of the {name}, unchecked on a card")),
                None => Note::warning(format!("there is no model of this GPU's speed; the estimates are the {name}'s")),
            }
        };
        let launching = |table: &CostTable| table.hardware.card.launch_nanoseconds * table.forecast().launches;
        let overhead: f64 = kernels.iter().flat_map(|kernel| self.tables(kernel)).map(launching).sum();
        let too_short = (overhead > self.total(kernels, |it| it.nanoseconds) / 2.0).then(|| Note::new(TOO_SHORT));
        let on_cards = Vec::from_iter(kernels.iter().filter(|kernel| kernel.kernel.gpu.clock != Clock::Instructions));
        let is_untimed = on_cards.iter().flat_map(|kernel| self.tables(kernel)).any(|it| !it.forecast().is_measured);
        let untimed = is_untimed.then(|| Note::new(UNTIMED));
        too_short.into_iter().chain(untimed).chain(architectures.into_iter().map(note)).collect()
    }
}
