//! What one drain thread pays for each record and for each dispatch: `cargo bench -p omniprobe --bench analysis_records`.
//!
//! The records are those of 32-lane waves over 256 MiB buffers, handed to a session as the daemon hands them over.

use std::sync::Arc;

use omniprobe_report::{Builtin, Format, Options, Session};
use omniprobe_transport::record::{RecordBuffer, Wave};
use omniprobe_transport::{
    AccessKind, AccessSite, Allocation, Argument, Dispatch, Gpu, Kernel, Location, Outcome, Probes, Sink, Site,
    SiteKind, SiteTable, Space,
};
use rustix::time::{ClockId, clock_gettime};
use xxhash_rust::xxh3::xxh3_64;

const HEAP: u64 = 0x7f00_0000_0000;
const BUFFER_BYTES: u64 = 256 << 20;
const SITES: u64 = 3;
const RECORDS: u64 = 300_000;
const TINY_DISPATCHES: u64 = 10_000;

fn dispatch() -> Arc<Dispatch> {
    let site = |number: u64| Site {
        location: Location { file: "kernel.cu".into(), line: number as u32 + 1, ..Location::default() },
        kind: SiteKind::Access(AccessSite { kind: AccessKind::Read, bytes: 4, ..AccessSite::default() }),
        ..Site::default()
    };
    let sites = Arc::new(SiteTable { sites: (0..SITES).map(site).collect(), ..SiteTable::default() });
    let gpu = Gpu { architecture: "sm_90".into(), wave_size: 32, ..Gpu::default() };
    let start = |number: u64| HEAP + number * BUFFER_BYTES;
    let allocation = |number| Allocation { start: start(number), bytes: BUFFER_BYTES, number, label: None };
    Arc::new(Dispatch {
        probes: Probes::ACCESSES,
        kernel: Arc::new(Kernel { name: "kernel(float*, float*, float*)".into(), gpu, sites, ..Kernel::default() }),
        allocations: Arc::new((0..SITES).map(allocation).collect()),
        arguments: (0..SITES).map(|it| Argument { index: it as u32, name: None, bytes: 8, value: start(it) }).collect(),
        ..Dispatch::default()
    })
}

/// `element` gives the float that a thread reads. The waves are spread over the whole buffer, as one ring's are.
fn records(count: u64, element: impl Fn(u64) -> u64) -> RecordBuffer {
    let mut records = RecordBuffer::default();
    for number in 0..count {
        let (first_thread, site) = (number / SITES * 16 * 32, number % SITES);
        let address = |lane: usize| HEAP + site * BUFFER_BYTES + element(first_thread + lane as u64) * 4 % BUFFER_BYTES;
        let wave = Wave { mask: u32::MAX.into(), time: number, ..Wave::default() };
        records.push_lanes(site as u32, Space::Global, wave, &std::array::from_fn::<_, 32, _>(address));
    }
    records
}

fn cpu_nanoseconds() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

/// The CPU time of one dispatch, from its first record to its written table, at best.
fn measure(analyzer: Builtin, format: Format, records: &RecordBuffer, dispatches: u64) -> f64 {
    let options = Options { format: Some(format), location: Some("/dev/null".into()), ..Options::default() };
    let dispatch = dispatch();
    let outcome = Outcome { kernel: dispatch.kernel.clone(), incomplete: None };
    let run = |_| {
        let session = Session::open(&options, vec![analyzer.into()]).expect("/dev/null can be written");
        let start = cpu_nanoseconds();
        for _ in 0..dispatches {
            let mut reader = session.reader(&dispatch);
            session.read(&mut reader, records.batch(&dispatch.kernel.sites));
            session.end(&dispatch, vec![reader], &outcome);
        }
        (cpu_nanoseconds() - start) / dispatches as f64
    };
    (0..5).map(run).fold(f64::INFINITY, f64::min)
}

fn main() {
    let strided = records(RECORDS, |thread| thread);
    let tiled = records(RECORDS, |thread| thread / 32 * 16 + thread % 16 + thread / 16 % 2 * 4096);
    let gather = records(RECORDS, |thread| xxh3_64(&thread.to_le_bytes()) >> 8);
    let tiny = records(8 * SITES, |thread| thread);
    println!("{:<24}{:>14}{:>14}{:>14}{:>18}", "ns of CPU for each", "strided", "tiled", "gather", "tiny dispatch");
    let (heatmap, memory) = (Builtin::Heatmap, Builtin::MemoryAnalysis);
    for (analyzer, format) in
        [(heatmap, Format::Csv), (heatmap, Format::Png), (memory, Format::Csv), (memory, Format::Text)]
    {
        let [strided, tiled, gather] =
            [&strided, &tiled, &gather].map(|it| measure(analyzer, format, it, 1) / RECORDS as f64);
        let (name, tiny) =
            (format!("{} as {format}", analyzer.name()), measure(analyzer, format, &tiny, TINY_DISPATCHES));
        println!("{name:<24}{strided:>14.1}{tiled:>14.1}{gather:>14.1}{tiny:>18.0}");
    }
}
