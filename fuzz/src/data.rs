//! Targets for the records that kernels send, and for the files that users store. Records go on through the analyzers, into a report.

use std::hint::black_box;
use std::io::{Seek, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use omniprobe_report::{Builtin, Diff, Format, Leniency, Options, Session, Sums};
use omniprobe_transport::dh_comms::{FileOptions, read_file};
use omniprobe_transport::ring::{Drained, Geometry, RingReader, RingSet, Verdict};
use omniprobe_transport::trace::Trace;
use omniprobe_transport::{
    AccessKind, AccessSite, Allocation, Batch, BlockSite, Coverage, Dispatch, Gpu, Kernel, Location, Outcome, Probes,
    SharedArray, Sink, Site, SiteKind, SiteTable,
};
use tempfile::NamedTempFile;

const ARCHITECTURES: [(&str, u32); 4] = [("gfx942", 64), ("gfx950", 64), ("gfx1100", 32), ("sm_90", 32)];
const RING: Geometry = Geometry { count: 1, bytes: 4096 };

/// Feeds one analyzer in one format, both of which `choice` picks.
fn report(choice: usize, feed: impl FnOnce(&Session) -> Option<Coverage>) {
    let analyzer = Builtin::ALL[choice % Builtin::ALL.len()];
    let choice = choice / Builtin::ALL.len();
    // A picture takes as long as a thousand other reports.
    let format =
        Some(Format::ALL[choice % Format::ALL.len()]).filter(|&it| it != Format::Png || choice.is_multiple_of(61));
    let open = |format, per_dispatch| {
        let options = Options { format, per_dispatch, location: Some("/dev/null".into()), ..Options::default() };
        Session::open(&options, vec![analyzer.into()])
    };
    let session = open(format, false).or_else(|_| open(None, true)).expect("every analyzer writes text");
    if let Some(coverage) = feed(&session) {
        let _ = session.finish(&coverage);
    }
}

fn saved(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().expect("there is a folder for temporary files");
    file.write_all(bytes).and_then(|()| file.rewind()).expect("a temporary file can be written");
    file
}

/// A dispatch with a block, an access of every kind and width, and two buffers.
fn dispatch((architecture, wave_size): (&str, u32)) -> Dispatch {
    let array = SharedArray { name: "tile".into(), bytes: 4096, element_bytes: 4, row_bytes: 128 };
    let access = |kind, bytes| {
        SiteKind::Access(AccessSite { kind, bytes, array: (bytes == 4).then(|| array.clone()), ..Default::default() })
    };
    let kinds = [AccessKind::Read, AccessKind::Write, AccessKind::ReadWrite];
    let accesses = kinds.into_iter().flat_map(|kind| [4, 1, 2, 8, 12, 16].map(|bytes| access(kind, bytes)));
    let site = |(line, kind)| Site { location: Location { line, ..Location::default() }, kind, ..Site::default() };
    let sites = (1..).zip(accesses.chain([SiteKind::Block(BlockSite::default())])).map(site).collect();
    let kernel = Kernel {
        gpu: Gpu { architecture: architecture.into(), wave_size, ..Gpu::default() },
        sites: Arc::new(SiteTable { sites, ..SiteTable::default() }),
        ..Kernel::default()
    };
    let buffer = |(start, bytes)| Allocation { start, bytes, ..Allocation::default() };
    Dispatch {
        probes: Probes::ACCESSES | Probes::BLOCKS | Probes::INTERVALS,
        kernel: Arc::new(kernel),
        allocations: Arc::new([(256, 1000), (1 << 32, 1 << 33)].map(buffer).into()),
        ..Dispatch::default()
    }
}

/// A ring into which a wild kernel has written. The first word chooses the GPU and the report.
pub fn records(bytes: &[u8]) {
    let Some((&[gpu, low, high, ..], words)) = bytes.as_chunks::<8>().0.split_first() else { return };
    let rings = Arc::new(RingSet::create(RING).expect("there is memory for a ring"));
    rings.ring(0).0.iter().zip(words).for_each(|(to, &word)| to.store(u64::from_le_bytes(word), Ordering::Relaxed));
    let dispatch = Arc::new(dispatch(ARCHITECTURES[usize::from(gpu) % ARCHITECTURES.len()]));
    let sites = &dispatch.kernel.sites;

    report(u16::from_le_bytes([low, high]).into(), |session| {
        let (mut ring, mut readers) = (RingReader::new(rings, 0), [(); 2].map(|()| session.reader(&dispatch)));
        while ring.position() < size_of_val(words) as u64 {
            match ring.next_run(|_| Verdict::Sites(sites.sites.len())) {
                Ok(run) => {
                    let reader = &mut readers[usize::from(run.tag % 2)];
                    ring.consume(run, |words| session.read(reader, Batch { words, sites }));
                }
                Err(Drained::Batch) => {}
                Err(_) => ring.skip_word(),
            }
        }
        session.end(&dispatch, readers.into(), &Outcome { kernel: dispatch.kernel.clone(), incomplete: None });
        Some(Coverage::default())
    });
}

pub fn trace(bytes: &[u8]) {
    report(bytes.len(), |session| Some(Trace::open(bytes).ok()?.replay(session, 1)));
}

pub fn dh_comms(bytes: &[u8]) {
    let progress = &AtomicU64::new(0);
    let options = FileOptions { name: "stream".into(), architecture: None, files: Vec::new(), threads: 1, progress };
    report(bytes.len(), |session| Some(read_file(saved(bytes).as_file(), session, options).ok()?.coverage));
}

/// A baseline, as `omniprobe diff` and `merge` read it.
pub fn table(bytes: &[u8]) {
    let file = saved(bytes);
    let read = |times| Sums::read(&vec![file.path().to_owned(); times]).ok();
    if let Some((once, twice)) = read(1).and_then(|once| Some((once, read(2)?))) {
        black_box((Diff::new(&once, &twice, Leniency::default()).passes(), twice.notes(), twice.extent()));
    }
}
