//! Keeps the records of some workgroups and some sites.

use std::sync::Arc;

use omniprobe_arch::Vendor;
use omniprobe_instrument::scope::Scope;
use omniprobe_transport::record::{Frame, Header, Kind, Wave};
use omniprobe_transport::{Gpu, Site, SiteTable, WorkgroupFilter};

/// A site table as a scope would have left it.
pub struct ScopedSites {
    pub table: Arc<SiteTable>,
    /// For each site of the whole table, its id in this one.
    pub ids: Vec<Option<u32>>,
}

impl ScopedSites {
    pub fn new(whole: &SiteTable, scope: &Scope, gpu: &Gpu) -> Self {
        // As when kernels are instrumented: only on NVIDIA does a scope take in what its lines call.
        let follows_calls = Vendor::of(&gpu.architecture) == Some(Vendor::Nvidia);
        let is_in_scope = |site: &Site| {
            let calls = site.inlined_at.iter().filter(|_| follows_calls);
            calls.chain([&site.location]).any(|place| scope.contains(&place.file, place.line))
        };
        let mut table = SiteTable { sites: Vec::new(), uncovered: whole.uncovered.clone() };
        let mut ids = Vec::with_capacity(whole.sites.len());
        for site in &whole.sites {
            let id = is_in_scope(site).then_some(table.sites.len() as u32);
            table.sites.extend(id.map(|_| site.clone()));
            ids.push(id);
        }
        table.leave_out_of_scope(&scope.to_string(), (whole.sites.len() - table.sites.len()) as u32);
        Self { table: Arc::new(table), ids }
    }
}

/// The filter that keeps what both keep.
pub fn both(first: WorkgroupFilter, second: WorkgroupFilter) -> WorkgroupFilter {
    let (every_first, every_second) = (first.sample_every.max(1), second.sample_every.max(1));
    let divisor = num_integer::gcd(every_first, every_second);
    let start = std::array::from_fn(|axis| first.start[axis].max(second.start[axis]));
    WorkgroupFilter {
        start,
        end: std::array::from_fn(|axis| first.end[axis].min(second.end[axis]).max(start[axis])),
        sample_every: (every_first / divisor).saturating_mul(every_second),
    }
}

/// Appends to `kept` the records of the workgroups that `filter` keeps in `grid`, with the site ids of `sites`.
pub fn keep(
    mut words: &[u64],
    filter: &WorkgroupFilter,
    grid: [u32; 3],
    sites: Option<&ScopedSites>,
    kept: &mut Vec<u64>,
) {
    while let Some(frame) = words.first().and_then(|&word| Frame::decode(word))
        && let Some((record, rest)) = words.split_at_checked(frame.words())
    {
        words = rest;
        let is_totals = Header::decode(frame.encode()).is_some_and(|header| header.kind == Kind::Totals);
        let wave = record[1..].first_chunk().filter(|_| !is_totals).map(|&wave| Wave::decode(wave));
        if frame.is_padding() || wave.is_some_and(|wave| !filter.keeps(wave.workgroup, grid)) {
            continue;
        }
        if let Some(site) = sites.map_or(Some(frame.site()), |sites| *sites.ids.get(frame.site() as usize)?) {
            kept.push(frame.encode() & u64::from(u32::MAX) | u64::from(site) << 32);
            kept.extend_from_slice(&record[1..]);
        }
    }
}
