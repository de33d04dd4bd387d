//! Sessions fed with made-up dispatches, and their files read back.

mod files;
mod gaps;
mod layouts;
mod snapshots;
mod summaries;
mod text;
mod wording;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use omniprobe_transport::record::{Access, Lanes, RecordBuffer, Span, Wave};
use omniprobe_transport::{
    AccessKind, AccessSite, BlockSite, Coverage, Dispatch, Gpu, Kernel, Location, Outcome, Probes, Process, Record,
    Sink, Site, SiteKind, SiteTable, Sources, Space,
};

use crate::{Builtin, Ending, Options, Session};

/// A kernel with an LDS read, a global read and a block, on lines 70000 to 70002 of `file`.
pub(crate) fn kernel(name: &str, file: &str) -> Kernel {
    let read = || SiteKind::Access(AccessSite { kind: AccessKind::Read, bytes: 4, ..AccessSite::default() });
    let block = SiteKind::Block(BlockSite { index: 70_000, end_line: 70_009, ..BlockSite::default() });
    let site = |(line, kind)| Site {
        location: Location { file: file.into(), line, column: 6, ..Location::default() },
        kind,
        ..Site::default()
    };
    let sites =
        SiteTable { sites: (70_000..).zip([read(), read(), block]).map(site).collect(), ..SiteTable::default() };
    Kernel {
        symbol: "_Z6symbol".into(),
        name: name.into(),
        gpu: Gpu { architecture: "gfx942".into(), wave_size: 64, ..Gpu::default() },
        sites: Arc::new(sites),
        sources: Sources(BTreeMap::from([(file.into(), BTreeMap::from([(70_001, "\tx = in[i]; // \x1b[2J".into())]))])),
        ..Kernel::default()
    }
}

pub(crate) fn dispatch_of(kernel: Kernel, id: u64, pid: u32) -> Dispatch {
    let process = Arc::new(Process { pid, host: "node".into(), ..Process::default() });
    Dispatch { id, probes: Probes::ACCESSES | Probes::BLOCKS, kernel: Arc::new(kernel), process, ..Dispatch::default() }
}

fn dispatch(id: u64) -> Dispatch {
    dispatch_of(kernel("copy(float*, int)", "k.hip"), id, 100)
}

/// One execution of each of [`kernel`]'s sites, with lanes `stride` apart, and a time interval.
fn records(stride: i64) -> RecordBuffer {
    let mut records = RecordBuffer::default();
    let wave = Wave { mask: !0, time: 5, xcc: 1, shader_engine: 2, compute_unit: 3, ..Wave::default() };
    for (site, space, base) in [(0, Space::Lds, 0), (1, Space::Global, 0x7f << 40)] {
        records.push(&Record::Access(Access { site, space, wave, lanes: Lanes::Strided { base, stride } }));
    }
    records.push(&Record::Block(Span { site: 2, wave, ticks: 40 }));
    records.push(&Record::Interval(Span { site: 2, wave, ticks: 40 }));
    records
}

pub(crate) fn deliver(session: &Session, dispatch: Dispatch, records: &RecordBuffer, incomplete: Option<&str>) {
    let dispatch = Arc::new(dispatch);
    let mut reader = session.reader(&dispatch);
    session.read(&mut reader, records.batch(&dispatch.kernel.sites));
    let outcome = Outcome { kernel: dispatch.kernel.clone(), incomplete: incomplete.map(Into::into) };
    session.end(&dispatch, vec![reader], &outcome);
}

/// Delivers a whole dispatch that wastes lines and has conflicts.
fn run(session: &Session, dispatch: Dispatch) {
    deliver(session, dispatch, &records(128), None);
}

fn options(path: &Path) -> Options {
    Options { location: Some(path.into()), ..Options::default() }
}

/// How a session ends, and the file that it leaves, whose ending is `ending`.
fn outcome(analyzers: &[Builtin], ending: &str, feed: impl FnOnce(&Session)) -> (Ending, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(format!("out.{ending}"));
    let session = Session::open(&options(&path), analyzers.iter().map(|&it| it.into()).collect()).unwrap();
    feed(&session);
    (session.finish(&Coverage::default()), String::from_utf8_lossy(&std::fs::read(path).unwrap()).into())
}

pub(crate) fn written(analyzer: Builtin, ending: &str, feed: impl FnOnce(&Session)) -> String {
    let (ending, text) = outcome(&[analyzer], ending, feed);
    assert_eq!(ending, Ending::Complete);
    text
}

fn csv_rows(text: &str) -> Vec<BTreeMap<String, String>> {
    let mut reader = csv::ReaderBuilder::new().flexible(true).from_reader(text.as_bytes());
    let header = reader.headers().unwrap().clone();
    let row = |record: csv::StringRecord| {
        assert!(record.len() <= header.len());
        header.iter().map(Into::into).zip(record.iter().map(Into::into)).collect()
    };
    reader.records().map(|record| row(record.unwrap())).collect()
}

fn json_values(text: &str) -> Vec<serde_json::Value> {
    serde_json::Deserializer::from_str(text).into_iter().map(Result::unwrap).collect()
}
