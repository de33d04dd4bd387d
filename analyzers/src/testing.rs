//! Builds dispatches for the analyzers' tests.

use std::sync::Arc;

use omniprobe_events::record::{RecordBuffer, Wave};
use omniprobe_events::{AccessKind, AccessSite, Dispatch, Gpu, Kernel, Location, Site, SiteKind, SiteTable};

use crate::Analyzer;

pub fn site(line: u32, kind: SiteKind) -> Site {
    Site { location: Location { file: "k.hip".into(), line, ..Location::default() }, kind, ..Site::default() }
}

pub fn access_site(line: u32, kind: AccessKind, bytes: u32) -> Site {
    site(line, SiteKind::Access(AccessSite { kind, bytes, ..AccessSite::default() }))
}

pub fn dispatch(architecture: &str, sites: Vec<Site>) -> Dispatch {
    let gpu = Gpu { architecture: architecture.into(), wave_size: 64, ..Gpu::default() };
    let sites = Arc::new(SiteTable { sites, ..SiteTable::default() });
    Dispatch { kernel: Arc::new(Kernel { gpu, sites, ..Kernel::default() }), ..Dispatch::default() }
}

pub fn wave(mask: u64) -> Wave {
    Wave { mask, ..Wave::default() }
}

/// Analyses a dispatch of which each thread has met one buffer of records.
pub fn analyse<A: Analyzer>(analyzer: &A, dispatch: &Dispatch, threads: &[RecordBuffer]) -> A::Table {
    let read = |records: &RecordBuffer| {
        let mut state = analyzer.begin(dispatch);
        analyzer.read(&mut state, records.batch(&dispatch.kernel.sites), &mut |_| {});
        state
    };
    analyzer.end(dispatch, &dispatch.kernel, threads.iter().map(read).collect())
}
