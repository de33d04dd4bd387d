//! The whole dispatch, as the probed workgroups show it: each place's part in the load on each resource.

use std::collections::BTreeMap;

use omniprobe_events::{
    AccessKind, AccessSite, Dispatch, Kernel, Location, Probing, Provenance, Site, Space, Stretch, WorkgroupFilter,
};
use rustc_hash::FxHashMap;

use super::hardware::Hardware;
use super::instructions::{self, Clocks};
use super::load::Resource::*;
use super::load::{Load, Spread};
use super::reading::{Reading, Tally, probed_workgroups};
use super::region::Region;
use super::reuse::{Flow, Reuse};
use crate::memory::{LanePattern, MemoryRow, MemoryTable};
use crate::model::{Model, Operation};

/// The instructions that are taken to go with each access, where nothing tells of the others.
pub(super) const INSTRUCTIONS_PER_ACCESS: f64 = 4.0;
/// A thread can have this much scratch memory for rare paths alone, such as those of `printf` and `sin`.
const LARGEST_STACK: u32 = 96;
/// A wave that runs alone issues an instruction only once in so many clocks.
const LONE_ISSUE_CLOCKS: f64 = 4.0;

/// The sites that have one place in the source and do the same thing, as those of an unrolled loop do.
pub(super) struct Place<'a> {
    pub site: &'a Site,
    pub ids: Vec<u32>,
    pub space: Space,
    pub kind: AccessKind,
    pub bytes: u32,
    /// For the whole dispatch.
    pub tally: Tally,
    pub row: Option<&'a MemoryRow>,
    /// What its wasteful executions mostly look like.
    pub pattern: Option<LanePattern>,
    /// Its part of the regions that it reaches.
    pub flow: Flow,
    pub load: Load,
    /// What it would not ask for if its lanes used adjacent bytes, or different banks.
    pub excess: Load,
}

/// One basic block, in the whole dispatch.
pub(super) struct Block<'a> {
    pub site: &'a Site,
    pub issue_clocks: f64,
    /// The mean number of its active lanes.
    pub lanes: f64,
}

pub(super) struct Profile<'a> {
    pub dispatch: &'a Dispatch,
    pub kernel: &'a Kernel,
    pub provenance: &'a Provenance,
    pub reading: &'a Reading,
    pub patterns: &'a MemoryTable,
    pub hardware: Hardware,
    /// How many workgroups each probed one stands for.
    pub scale: f64,
    pub reuse: Reuse,
    pub places: Vec<Place<'a>>,
    pub blocks: Vec<Block<'a>>,
    pub load: Load,
    /// The bytes that L1 reads from L2 and writes to it, without those of atomics.
    pub l2_bytes: f64,
    /// Whether the executions of its accesses to scratch are guessed from the machine code.
    pub guesses_spills: bool,
    /// Whether it is known how often its instructions run.
    pub knows_instructions: bool,
}

type PlaceKey<'a> = (&'a Location, &'a [Location], Space, AccessKind, u32);

fn key<'a>(site: &'a Site, access: &AccessSite, space: Space) -> PlaceKey<'a> {
    (&site.location, &site.inlined_at, space, access.kind, access.bytes)
}

impl<'a> Profile<'a> {
    pub fn new(
        dispatch: &'a Dispatch,
        kernel: &'a Kernel,
        provenance: &'a Provenance,
        reading: &'a Reading,
        patterns: &'a MemoryTable,
    ) -> Self {
        let hardware = reading.hardware;
        let scale = hardware.workgroups / probed_workgroups(dispatch);
        let is_spread = WorkgroupFilter { sample_every: 1, ..dispatch.filter } == WorkgroupFilter::ALL;
        let mut profile = Self {
            dispatch,
            kernel,
            provenance,
            reading,
            patterns,
            hardware,
            scale,
            reuse: Reuse::new(reading, &kernel.sites, scale, is_spread),
            places: Vec::new(),
            blocks: Vec::new(),
            load: Load::of(&[(Starts, hardware.workgroups)]),
            l2_bytes: 0.0,
            guesses_spills: false,
            knows_instructions: false,
        };
        profile.add_places();
        profile.add_spills();
        profile.charge_global();
        profile.charge_lds();
        profile.charge_scratch();
        profile.load = profile.places.iter().fold(profile.load, |load, place| load.plus(place.load));
        profile.load[Atomics] = profile.reuse.hot_line.turns;
        profile.add_instructions();
        profile
    }

    /// The model's time for `load`, without that of the launch.
    pub fn nanoseconds(&self, load: Load) -> f64 {
        load.durations(&self.hardware, Spread::of(&self.hardware)).combined(&self.hardware)
    }

    pub fn places_in(&self, space: Space) -> impl Iterator<Item = &Place<'a>> + Clone {
        self.places.iter().filter(move |place| place.space == space)
    }

    /// The executions of a site in the whole dispatch.
    fn executions(&self, site: u32) -> f64 {
        let tally = |space| self.reading.tallies.get(&(site, space)).map_or(0.0, |tally| tally.executions);
        (tally(Space::Global) + tally(Space::Lds) + tally(Space::Scratch)) * self.scale
    }

    fn add_places(&mut self) {
        let model = Model::of(&self.kernel.gpu.architecture);
        let rows = self.patterns.rows.iter().map(|row| (key(&row.site, row.operation(), row.space), row));
        let (rows, mut places) = (rows.collect::<FxHashMap<_, _>>(), BTreeMap::new());
        for (&(id, space), tally) in BTreeMap::from_iter(&self.reading.tallies) {
            let Some(site) = self.kernel.sites.sites.get(id as usize) else { continue };
            // ptxas may have moved a local array into registers.
            let is_real = space != Space::Scratch || self.hardware.scratch_bytes != Some(0);
            let Some(access) = site.access().filter(|_| is_real) else { continue };
            let place = places.entry(key(site, access, space)).or_insert_with_key(|key| {
                let row = rows.get(key).copied();
                let pattern = row.and_then(|row| Some(LanePattern::of_row(model, row)?.0));
                Place { row, pattern, ..Place::new(site, access, space) }
            });
            place.ids.push(id);
            place.tally.add(tally, self.scale);
        }
        self.places = places.into_values().collect();
    }

    /// See [`Stretch::anchors`]. `None` if there are none.
    fn executions_at(&self, anchors: &[Vec<u32>]) -> Option<f64> {
        anchors.iter().map(|group| group.iter().map(|&id| self.executions(id)).fold(0.0, f64::max)).reduce(f64::min)
    }

    /// The executions of the busiest site on this line, or else of the busiest of all.
    fn executions_near(&self, at: &Location) -> f64 {
        let covers = |site: &Site| {
            let last = site.block().map_or(0, |block| block.end_line).max(site.location.line);
            at.line > 0 && (site.location.line..=last).contains(&at.line) && site.location.file == at.file
        };
        let busiest = |test: &dyn Fn(&Site) -> bool| {
            let chosen = (0..).zip(&self.kernel.sites.sites).filter(|(_, site)| test(site));
            chosen.map(|(id, _)| self.executions(id)).reduce(f64::max)
        };
        busiest(&covers).or_else(|| busiest(&|_| true)).unwrap_or(0.0)
    }

    /// Guesses the accesses to scratch memory, where no probe has seen any.
    fn add_spills(&mut self) {
        let Some(resources) = self.provenance.resources.as_deref() else { return };
        if matches!(self.provenance.probing, Probing::Interpreter | Probing::Shadow)
            || self.places_in(Space::Scratch).next().is_some()
        {
            return;
        }
        let waves = self.hardware.waves();
        let place = |site: &'a Site, access: &AccessSite, executions: f64| {
            let moved = executions * f64::from(self.hardware.lanes) * f64::from(access.bytes.max(4));
            let tally = Tally { executions, moved, passes: moved / 128.0, ..Tally::default() };
            Place { tally, ..Place::new(site, access, Space::Scratch) }
        };
        let listed = resources.spills.iter().filter_map(|spill| {
            let guess = || if spill.is_in_loop { self.executions_near(&spill.site.location) } else { waves };
            Some(place(&spill.site, spill.site.access()?, self.executions_at(&spill.anchors).unwrap_or_else(guess)))
        });
        let mut places: Vec<_> = listed.collect();
        // Flat pointers and called functions reach scratch unseen. Each word is then stored and loaded at least once.
        if places.is_empty()
            && resources.scratch_bytes > LARGEST_STACK
            && let Some(site) = self.kernel.sites.sites.first()
        {
            let word = |kind| AccessSite { kind, bytes: 4, ..AccessSite::default() };
            let executions = waves * f64::from(resources.scratch_bytes / 4);
            places.extend([AccessKind::Write, AccessKind::Read].map(|kind| place(site, &word(kind), executions)));
        }
        places.retain(|place| place.tally.executions > 0.0);
        self.guesses_spills = !places.is_empty();
        self.places.append(&mut places);
    }

    /// Shares out each region's traffic among the places that reach it.
    fn charge_global(&mut self) {
        let footprint: f64 = self.reuse.regions.iter().flatten().map(|flow| flow.footprint).sum();
        let mut members = BTreeMap::<_, Vec<(usize, Tally)>>::new();
        for (index, place) in self.places.iter().enumerate().filter(|(_, place)| place.space == Space::Global) {
            for id in &place.ids {
                let Some(&region) = self.reuse.region_of.get(id) else { continue };
                let mut tally = Tally::default();
                tally.add(&self.reading.tallies[&(*id, Space::Global)], self.scale);
                members.entry((region, place.is_write())).or_default().push((index, tally));
            }
        }
        let mut longest_wait = 0.0f64;
        for ((region, is_write), members) in members {
            let flow = self.reuse.regions[region][usize::from(is_write)];
            let mut sum = Tally::default();
            members.iter().for_each(|(_, tally)| sum.add(tally, 1.0));
            let any = |test: fn(&Place) -> bool| members.iter().any(|(index, _)| test(&self.places[*index]));
            let region = Region {
                hardware: &self.hardware,
                flow,
                sum,
                is_scattered: any(|place| place.pattern == Some(LanePattern::Scattered)),
                is_atomic: any(|place| place.kind == AccessKind::ReadWrite),
                overflows_cache: footprint > self.hardware.card.cache_bytes as f64,
            };
            let (mut load, ideal) = if is_write { region.writes() } else { region.reads() };
            load[ScatteredDram] = if region.is_scattered { load.minus(ideal)[Dram] } else { 0.0 };
            self.l2_bytes += load[L2Reads];
            for (index, tally) in &members {
                longest_wait = longest_wait.max(if is_write { 0.0 } else { region.wait(tally, load) });
                let share = tally.moved / sum.moved;
                let blame = (tally.moved - tally.ideal_moved) / (sum.moved - sum.ideal_moved).max(1.0);
                let place = &mut self.places[*index];
                place.load = place.load.plus(load.times(share));
                place.excess = place.excess.plus(load.minus(ideal).times(blame));
                self.l2_bytes += if place.kind == AccessKind::Write { tally.moved } else { 0.0 };
                place.load[L1] += tally.passes;
                place.excess[L1] += tally.passes - tally.ideal_passes;
                place.flow.used += flow.used * share;
                place.flow.sectors += flow.sectors * share;
                place.flow.footprint += flow.footprint * share;
            }
        }
        // The loads of one loop are issued together, so a wave waits about as long as for its busiest one.
        self.load[Latency] += longest_wait;
    }

    fn charge_lds(&mut self) {
        let model = Model::of(&self.kernel.gpu.architecture);
        for place in self.places.iter_mut().filter(|place| place.space == Space::Lds) {
            let Some((row, example)) = place.row.and_then(|row| Some((row, row.examples.first()?))) else { continue };
            let instructions = model.passes(Operation::of(example.operation()), &example.access());
            let needed = instructions.iter().map(|it| {
                let passes: usize = it.groups.iter().map(|group| group.passes.len()).sum();
                f64::from(it.times) * (passes as f64 - it.conflicts as f64)
            });
            place.excess[Lds] = row.figures.bank_conflicts as f64 * self.scale;
            place.load[Lds] = needed.sum::<f64>() * place.tally.executions + place.excess[Lds];
        }
    }

    /// Stores go through to L2. What the resident waves hold together decides how much of it the caches keep.
    fn charge_scratch(&mut self) {
        let hardware = &self.hardware;
        let wave_bytes = f64::from(hardware.scratch_bytes.unwrap_or(0)) * f64::from(hardware.lanes);
        let past_l1 = (1.0 - hardware.l1_bytes() / (wave_bytes * hardware.resident_waves())).max(0.0);
        let held = wave_bytes * hardware.concurrent_waves() / hardware.card.cache_bytes as f64;
        let is_store = |place: &&Place| place.is_write();
        let stored: f64 = self.places_in(Space::Scratch).filter(is_store).map(|place| place.tally.moved).sum();
        // A word that is stored again and again is written back once, until the waves no longer fit.
        let distinct = (wave_bytes * hardware.waves() / stored.max(1.0)).min(1.0);
        let past_l2 = (1.0 - 1.0 / held).max(0.0);
        for place in self.places.iter_mut().filter(|place| place.space == Space::Scratch) {
            let Tally { moved, partial, passes, .. } = place.tally;
            place.load = match place.is_write() {
                true => Load::of(&[(L2Writes, moved + partial), (Dram, moved * past_l2.max(distinct * held.min(1.0)))]),
                false => Load::of(&[(L2Reads, moved * past_l1), (Dram, moved * past_l1 * past_l2)]),
            };
            place.load[L1] = if hardware.card.has_unified_l1 { passes } else { passes.max(moved / 64.0) };
            place.excess = place.load;
            self.l2_bytes += if place.is_write() { moved } else { place.load[L2Reads] };
        }
    }

    fn add_instructions(&mut self) {
        let card = &self.hardware.card;
        let stretches = self.provenance.resources.as_ref().map_or(&[][..], |resources| &resources.stretches);
        let of_blocks = (0..).zip(&self.kernel.sites.sites).filter(|_| stretches.is_empty());
        let of_blocks = of_blocks.filter_map(|(id, site)| Some((vec![vec![id]], &site.block()?.instructions)));
        let mut sum = Clocks::default();
        for (anchors, instructions) in
            stretches.iter().map(|it| (it.anchors.clone(), &it.instructions)).chain(of_blocks)
        {
            let executions = self.executions_at(&anchors).unwrap_or(self.hardware.waves());
            let clocks = instructions::clocks(card, instructions);
            sum = Clocks {
                issue: sum.issue + clocks.issue * executions,
                matrix: sum.matrix + clocks.matrix * executions,
            };
            if let Some(&id) = anchors.first().and_then(|group| group.first())
                && let Some(site) = self.kernel.sites.sites.get(id as usize).filter(|site| site.block().is_some())
                && let Some(tally) = self.reading.tallies.get(&(id, Space::Global))
            {
                let (issue_clocks, lanes) = (clocks.issue * executions, tally.lanes / tally.executions);
                self.blocks.push(Block { site, issue_clocks, lanes });
            }
        }
        let is_hidden = |it: &Stretch| it.is_in_unprobed_loop && self.executions_at(&it.anchors) != Some(0.0);
        self.knows_instructions = sum.issue > 0.0 && !stretches.iter().any(is_hidden);
        if sum.issue == 0.0 {
            let accesses: f64 = self.places.iter().map(|place| place.tally.executions).sum();
            sum.issue = accesses * INSTRUCTIONS_PER_ACCESS / card.issue_rate;
        }
        let alone = sum.issue * LONE_ISSUE_CLOCKS;
        self.load = self.load.plus(Load::of(&[(Issue, sum.issue), (Matrix, sum.matrix), (Latency, alone)]));
    }
}

impl<'a> Place<'a> {
    fn new(site: &'a Site, access: &AccessSite, space: Space) -> Self {
        Self {
            site,
            ids: Vec::new(),
            space,
            kind: access.kind,
            bytes: access.bytes.max(1),
            tally: Tally::default(),
            row: None,
            pattern: None,
            flow: Flow::default(),
            load: Load::default(),
            excess: Load::default(),
        }
    }

    /// Whether its lanes mostly have addresses of their own, and do not share a few.
    pub fn has_own_addresses(&self) -> bool {
        self.tally.used >= self.tally.lanes * f64::from(self.bytes) / 2.0
    }

    /// Whether each workgroup uses most of every sector that it reaches here, sooner or later.
    pub fn is_used_whole(&self) -> bool {
        self.flow.used > 0.75 * self.flow.sectors
    }

    pub fn is_write(&self) -> bool {
        matches!(self.kind, AccessKind::Write | AccessKind::ReadWrite)
    }
}
