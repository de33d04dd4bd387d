//! Works out, from a sample of workgroups, how many bytes the whole dispatch touches.
//!
//! Sites whose addresses overlap form a *region*, which is usually one array. Two estimates bound a region's footprint:
//! the span of its addresses, which is right for dense data, and a count of its sectors, which is right for sparse data.
//! In that count, a sector that only one workgroup of the sample met stands for those of the workgroups left out, and
//! one that several met is taken to be shared by all.

use omniprobe_events::{SiteTable, Space};
use rustc_hash::FxHashMap;

use super::lines::{quarters, size};
use super::reading::Reading;

/// The reads of a region, or its writes, in bytes of the whole dispatch.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Flow {
    /// The distinct bytes that each workgroup uses, summed over workgroups.
    pub used: f64,
    /// The same in whole sectors of L2.
    pub sectors: f64,
    /// The same in the pieces that DRAM moves.
    pub requested: f64,
    /// The distinct pieces of the whole dispatch.
    pub footprint: f64,
}

impl Flow {
    /// The part of the footprint that any workgroup uses.
    pub fn useful(&self) -> f64 {
        self.used.min(self.footprint)
    }
}

/// The line on which atomics take the most turns.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct HotLine {
    pub turns: f64,
    /// The workgroups that update it.
    pub workgroups: f64,
    pub site: u32,
}

pub(super) struct Reuse {
    /// For each site that reached global memory, the index of its region.
    pub region_of: FxHashMap<u32, usize>,
    /// The reads and then the writes of each region.
    pub regions: Vec<[Flow; 2]>,
    pub hot_line: HotLine,
}

impl Reuse {
    /// Each probed workgroup stands for `scale` of them. `is_spread` says whether they come from all over the grid.
    pub fn new(reading: &Reading, sites: &SiteTable, scale: f64, is_spread: bool) -> Self {
        let is_access = |site: u32| sites.sites.get(site as usize).is_some_and(|site| site.access().is_some());
        let global = || reading.tallies.iter().filter(|((site, space), _)| *space == Space::Global && is_access(*site));
        let executions: f64 = global().map(|(_, tally)| tally.executions).sum();
        let scale = scale * executions / global().map(|(_, tally)| tally.followed).sum::<f64>().max(1.0);
        let (region_of, spans) =
            regions(global().filter_map(|(&(site, _), tally)| Some((tally.extent?, site))).collect());

        let (card, mut regions) = (&reading.hardware.card, vec![[Flow::default(); 2]; spans.len()]);
        let mut touched = Vec::new();
        for (&(number, is_write), line) in reading.workgroups.values().flat_map(|workgroup| &workgroup.lines) {
            let Some(&region) = region_of.get(&line.site) else { continue };
            let (sector, piece) = match is_write {
                true => (card.write_sector_bytes, card.write_sector_bytes),
                false => (card.read_sector_bytes, card.fetch_bytes),
            };
            let flow = &mut regions[region][usize::from(is_write)];
            flow.used += f64::from(line.bytes.count_ones()) * scale;
            flow.sectors += size(quarters(line.bytes, sector)) * scale;
            flow.requested += size(quarters(line.bytes, piece)) * scale;
            touched.push((number, is_write, region as u32, quarters(line.bytes, piece)));
        }

        touched.sort_unstable();
        for same in touched.chunk_by(|first, second| (first.0, first.1) == (second.0, second.1)) {
            let (any, shared) = same.iter().fold((0, 0), |(any, shared), line| (any | line.3, shared | any & line.3));
            regions[same[0].2 as usize][usize::from(same[0].1)].footprint += size(shared) + size(any & !shared) * scale;
        }
        // A sample of N ends about one part in N before the data does.
        let reach = if is_spread { 1.0 + (1.0 - 1.0 / scale) / reading.workgroups.len() as f64 } else { f64::INFINITY };
        for (flows, span) in regions.iter_mut().zip(spans) {
            flows.iter_mut().for_each(|flow| flow.footprint = flow.footprint.min(span * reach));
        }
        Self { region_of, regions, hot_line: hot_line(reading, scale) }
    }
}

/// Each site's region, and each region's span in bytes.
fn regions(mut extents: Vec<((u64, u64), u32)>) -> (FxHashMap<u32, usize>, Vec<f64>) {
    extents.sort_unstable();
    let (mut region_of, mut bounds) = (FxHashMap::default(), Vec::<(u64, u64)>::new());
    for ((start, end), site) in extents {
        match bounds.last_mut() {
            Some(last) if start < last.1 => last.1 = last.1.max(end),
            _ => bounds.push((start, end)),
        }
        region_of.insert(site, bounds.len() - 1);
    }
    (region_of, bounds.into_iter().map(|(start, end)| end.saturating_sub(start) as f64).collect())
}

fn hot_line(reading: &Reading, scale: f64) -> HotLine {
    let mut lines = FxHashMap::<u64, HotLine>::default();
    for (&number, &(turns, site)) in reading.workgroups.values().flat_map(|workgroup| &workgroup.atomics) {
        let line = lines.entry(number).or_insert(HotLine { site, ..HotLine::default() });
        *line = HotLine { turns: line.turns + turns, workgroups: line.workgroups + 1.0, site: line.site.min(site) };
    }
    // A line that only one workgroup of the sample updates may be that workgroup's own.
    let scaled = |line: HotLine| match line.workgroups > 1.0 {
        true => HotLine { turns: line.turns * scale, workgroups: line.workgroups * scale, ..line },
        false => line,
    };
    let order =
        |first: &HotLine, second: &HotLine| first.turns.total_cmp(&second.turns).then(first.site.cmp(&second.site));
    lines.into_values().map(scaled).max_by(order).unwrap_or_default()
}
