use std::sync::Mutex;

use omniprobe_events::record::{Extension, RecordBuffer, Span, Totals, Wave};
use omniprobe_events::{Batch, Needs, Outcome, Record, Sink, Site, Space};

use super::*;

/// Spells out all that it is given, with addresses lane by lane, so that two runs can be compared.
#[derive(Default)]
struct Transcript(Mutex<Vec<String>>);

impl Sink for Transcript {
    type Reader = Vec<String>;

    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn launched(&self, dispatch: &Dispatch, provenance: &Provenance) {
        self.0.lock().unwrap().push(format!("{} {provenance:?}", dispatch.id));
    }

    fn reader(&self, _: &Arc<Dispatch>) -> Vec<String> {
        Vec::new()
    }

    fn read(&self, lines: &mut Vec<String>, batch: Batch) {
        lines.extend(batch.records().map(|record| match record {
            Record::Access(it) => {
                format!("{} {:?} {:?} {:?}", it.site, it.space, it.wave, it.active().collect::<Vec<_>>())
            }
            other => format!("{other:?}"),
        }));
    }

    fn end(&self, dispatch: &Arc<Dispatch>, readers: Vec<Vec<String>>, outcome: &Outcome) {
        let mut lines = readers.concat();
        lines.sort();
        lines.push(format!("{dispatch:?} {outcome:?}"));
        self.0.lock().unwrap().append(&mut lines);
    }

    fn timed(&self, dispatch: &Dispatch, timing: Timing) {
        self.0.lock().unwrap().push(format!("{dispatch:?} {timing:?}"));
    }
}

fn random_records(rng: &mut fastrand::Rng, count: usize, sites: u32) -> RecordBuffer {
    let mut buffer = RecordBuffer::default();
    for _ in 0..count {
        let (site, space) = (rng.u32(..sites), [Space::Global, Space::Lds, Space::Scratch][rng.usize(..3)]);
        let wave = Wave::decode([rng.u64(1..) >> rng.u32(..60) | 1, rng.u64(..), rng.u64(..), rng.u64(..)]);
        let (base, stride, spread) = (rng.u64(..), rng.u64(..), rng.u32(..64));
        match rng.u8(..7) {
            0 => buffer.push(&Record::Block(Span { site, wave, ticks: base })),
            1 => buffer.push(&Record::Interval(Span { site, wave, ticks: base })),
            2 => buffer.push(&Record::BlockEntry { site, wave }),
            3 => buffer.push(&Record::Totals(Totals {
                site,
                space,
                executions: base,
                lines_used: stride,
                ..Totals::default()
            })),
            4 => buffer.push_lanes(
                site,
                space,
                wave,
                &Vec::from_iter((0..64).map(|lane| base.wrapping_add(lane * (stride >> 40)))),
            ),
            5 => buffer.push(&Record::Extension(Extension::new(site, wave, base, &vec![stride; spread as usize]))),
            _ => buffer.push_lanes(site, space, wave, &Vec::from_iter((0..64).map(|_| base ^ rng.u64(..) >> spread))),
        }
    }
    buffer
}

/// Two dispatches that overlap, of which one learns sites as it runs, and a timed one.
fn run(sink: &impl Sink, records: usize) {
    let mut rng = fastrand::Rng::with_seed(7);
    let with_sites = |count| {
        let sites = Arc::new(SiteTable { sites: vec![Site::default(); count], ..SiteTable::default() });
        Arc::new(Kernel { name: "k\"\n".into(), sites, ..Kernel::default() })
    };
    let (small, large) = (with_sites(3), with_sites(300));
    let [first, second] = [1, 2].map(|id| {
        let allocations = Arc::new(vec![Allocation { start: id, ..Allocation::default() }]);
        let process = Arc::new(Process { pid: id as u32, ..Process::default() });
        Arc::new(Dispatch { id, kernel: small.clone(), allocations, process, ..Dispatch::default() })
    });
    let mut provenance = Provenance::default();
    provenance.ranges = vec!["step".into()];
    sink.launched(&second, &provenance);
    let mut readers = [sink.reader(&first), sink.reader(&second), sink.reader(&second)];
    for (reader, kernel) in readers.iter_mut().zip([&small, &small, &large]) {
        for _ in 0..10 {
            sink.read(
                reader,
                random_records(&mut rng, records / 10, kernel.sites.sites.len() as u32).batch(&kernel.sites),
            );
        }
    }
    let [a, b, c] = readers;
    sink.end(&second, vec![b, c], &Outcome { kernel: large, incomplete: Some("a reason".into()) });
    sink.launched(&first, &provenance);
    sink.timed(&first, Timing { launched: 1, start: 2, end: 3 });
    sink.end(&first, vec![a], &Outcome { kernel: small, incomplete: None });
}

fn record(records: usize) -> (Vec<u8>, Coverage) {
    let (recorder, coverage) = (Recorder::new(Vec::new()), Coverage { seen: 3, deselected: 1, ..Coverage::default() });
    run(&recorder, records);
    (recorder.finish(&coverage).unwrap(), coverage)
}

fn replay(file: &[u8], threads: usize) -> Result<(Vec<String>, Coverage), Error> {
    let transcript = Transcript::default();
    let coverage = Trace::open(file)?.replay(&transcript, threads);
    Ok((transcript.0.into_inner().unwrap(), coverage))
}

#[test]
fn a_replay_gives_what_the_live_run_gave() {
    let (live, (file, coverage)) = (Transcript::default(), record(10_000));
    run(&live, 10_000);
    let live = (live.0.into_inner().unwrap(), coverage);
    assert!(replay(&file, 1).unwrap() == live);
    assert!(replay(&file, 3).unwrap() == live);
}

#[test]
fn a_trace_cut_short_is_read_up_to_the_cut() {
    let (file, _) = record(10_000);
    let whole = replay(&file, 1).unwrap().0.len();
    let counts = [12, file.len() / 3, file.len() * 2 / 3, file.len() - 1].map(|length| {
        let (lines, coverage) = replay(&file[..length], 2).unwrap();
        assert_eq!(coverage.losses, ["the trace is cut short, and was read up to there"]);
        lines.len()
    });
    // The last chunk may hold nothing but the coverage, so the last cut need not lose a record.
    assert!(counts[0] == 0 && counts.is_sorted_by(|a, b| a < b) && counts[3] <= whole, "{counts:?} of {whole}");
}

#[test]
fn no_flipped_bit_goes_unnoticed() {
    let (file, mut rng) = (record(10).0, fastrand::Rng::with_seed(1));
    for at in 0..file.len() {
        let mut damaged = file.clone();
        damaged[at] ^= 1 << rng.u8(..8);
        assert!(!replay(&damaged, 1).is_ok_and(|(_, coverage)| coverage.losses.is_empty()), "byte {at}");
    }
}

#[test]
fn damage_under_a_right_checksum_is_survived() {
    let (file, mut rng) = (record(20).0, fastrand::Rng::with_seed(2));
    let entries = chunk::unpack(&mut &file[12..]).unwrap().unwrap();
    let refused = (0..1000).filter(|_| {
        let mut damaged = entries.clone();
        (0..3).for_each(|_| damaged[rng.usize(..entries.len())] = rng.u8(..));
        !replay(&[&file[..12], &chunk::pack(&damaged).unwrap()].concat(), 1).unwrap().1.losses.is_empty()
    });
    assert!(refused.count() > 100);
}

#[test]
fn other_files_and_later_versions_are_refused() {
    assert!(matches!(replay(b"kernel,dispatch\n", 1), Err(Error::NotATrace)));
    assert!(matches!(replay(b"OMNITRC\n\x09\0\0\0", 1), Err(Error::Version(9))));
}
