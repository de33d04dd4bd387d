use std::sync::Mutex;

use omniprobe_transport::control::DispatchChoice;
use omniprobe_transport::record::{RecordBuffer, Span, Totals, Wave};
use omniprobe_transport::{
    Batch, Coverage, Kernel, Location, Needs, Outcome, Provenance, Record, Sink, Site, SiteTable, Timing, Tuning,
};

use super::*;

/// The line and workgroup of each record.
type Places = Vec<(u32, u32)>;

/// The id and the records of each dispatch that ends.
#[derive(Default)]
struct Log(Mutex<Vec<(u64, Places)>>);

impl Sink for Log {
    type Reader = Places;

    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn reader(&self, _: &Arc<Dispatch>) -> Self::Reader {
        Vec::new()
    }

    fn read(&self, reader: &mut Self::Reader, batch: Batch) {
        reader.extend(batch.records().map(|record| match record {
            Record::Block(Span { site, wave, .. }) => {
                (batch.sites.sites[site as usize].location.line, wave.workgroup[0])
            }
            _ => (0, 0),
        }));
    }

    fn end(&self, dispatch: &Arc<Dispatch>, readers: Vec<Self::Reader>, _: &Outcome) {
        self.0.lock().unwrap().push((dispatch.id, readers.concat()));
    }

    fn timed(&self, _: &Dispatch, _: Timing) {}
}

/// It has sites on lines 1 and 2.
fn kernel(name: &str) -> Arc<Kernel> {
    let site =
        |line| Site { location: Location { file: "k.hip".into(), line, ..Location::default() }, ..Site::default() };
    let sites = Arc::new(SiteTable { sites: vec![site(1), site(2)], ..SiteTable::default() });
    Arc::new(Kernel { symbol: name.into(), name: name.into(), sites, ..Kernel::default() })
}

#[derive(Clone, Default)]
struct Stored {
    dispatch: Dispatch,
    provenance: Provenance,
    is_only_timed: bool,
}

fn stored(id: u64, kernel: &Arc<Kernel>) -> Stored {
    Stored {
        dispatch: Dispatch { id, grid: [4, 1, 1], kernel: kernel.clone(), ..Dispatch::default() },
        ..Stored::default()
    }
}

fn replay(file: &[Stored], sink: &impl Sink) {
    for Stored { dispatch, provenance, is_only_timed } in file {
        sink.launched(dispatch, provenance);
        if *is_only_timed {
            sink.timed(dispatch, Timing::default());
            continue;
        }
        let mut records = RecordBuffer::default();
        for (x, site) in (0..4).flat_map(|x| [(x, 0), (x, 1)]) {
            records.push(&Record::Block(Span {
                site,
                wave: Wave { workgroup: [x, 0, 0], ..Wave::default() },
                ticks: 1,
            }));
        }
        if dispatch.counted {
            records.push(&Record::Totals(Totals { lines_used: 9, ..Totals::default() }));
        }
        let dispatch = Arc::new(dispatch.clone());
        let mut reader = sink.reader(&dispatch);
        sink.read(&mut reader, records.batch(&dispatch.kernel.sites));
        sink.end(&dispatch, vec![reader], &Outcome { kernel: dispatch.kernel.clone(), incomplete: None });
    }
}

struct Analysed {
    ids: Vec<u64>,
    records: Vec<(u32, u32)>,
    coverage: Coverage,
    notices: Vec<String>,
}

fn analyse(file: &[Stored], mut coverage: Coverage, settings: Settings, choices: Choices) -> Analysed {
    let scope = Scope::parse(settings.scope.as_deref().unwrap_or_default()).unwrap();
    let (filters, log) = (Filters::new(&settings, &choices, scope).unwrap(), Log::default());
    let census = Census::new(&filters);
    replay(file, &census);
    let filtered = Filtered::new(&log, &filters, Some(census.choose()));
    replay(file, &filtered);
    let notices = filtered.finish(&mut coverage);
    let (ids, records): (_, Vec<_>) = log.0.into_inner().unwrap().into_iter().unzip();
    Analysed { ids, records: records.concat(), coverage, notices }
}

fn with(file: &[Stored], settings: Settings) -> Analysed {
    analyse(file, Coverage::default(), settings, Choices::default())
}

fn nth(number: u64) -> Settings {
    Settings { dispatches: DispatchChoice::Range { start: number, end: number + 1 }, ..Settings::default() }
}

#[test]
fn dispatches_are_counted_in_the_order_of_their_launches_and_afresh_after_a_reload() {
    let (first, other, reloaded) = (kernel("a"), kernel("b"), kernel("a"));
    let file = [stored(3, &first), stored(2, &other), stored(1, &first), stored(4, &reloaded)];
    let analysed = with(&file, nth(1));
    assert_eq!((analysed.ids, analysed.coverage.deselected), (vec![2, 1, 4], 1));
    assert_eq!(with(&file, nth(2)).ids, [3]);
}

#[test]
fn launches_that_were_only_timed_count_unless_an_autotuner_made_them() {
    let kernel = kernel("a");
    let mut file = [1, 2, 3].map(|id| Stored { is_only_timed: id < 3, ..stored(id, &kernel) });
    file[0].provenance.tuning = Tuning::Trial;
    let (first, second) = (with(&file, nth(1)), with(&file, nth(2)));
    assert!(first.ids.is_empty() && first.notices[0].contains("record it again"), "{:?}", first.notices);
    assert_eq!((second.ids, second.notices), (vec![3], vec![]));
}

#[test]
fn a_skipped_kernel_that_the_filters_leave_out_is_no_longer_a_gap() {
    let kernel = kernel("timed");
    let file = [1, 2].map(|id| Stored { is_only_timed: true, ..stored(id, &kernel) });
    let mut coverage = Coverage::default();
    ["timed", "untimed"].iter().for_each(|name| coverage.skip(name, "no clone", 2));
    let skipped = |kernels: &str, settings| {
        let settings = Settings { kernels: Some(kernels.into()), ..settings };
        let Analysed { coverage, notices, .. } = analyse(&file, coverage.clone(), settings, Choices::default());
        assert_eq!(notices, [""; 0]);
        (Vec::from_iter(coverage.skipped.iter().map(|it| (it.kernel.clone(), it.dispatches))), coverage.deselected)
    };
    assert_eq!(skipped("^timed", nth(1)), (vec![("timed".into(), 1)], 3));
    assert_eq!(skipped("^untimed", Settings::default()), (vec![("untimed".into(), 2)], 2));
}

#[test]
fn workgroups_and_lines_narrow_what_the_run_kept() {
    let file = [stored(1, &kernel("a"))];
    let filter = WorkgroupFilter { start: [1, 0, 0], sample_every: 2, ..WorkgroupFilter::ALL };
    assert_eq!(with(&file, Settings { filter, ..Settings::default() }).records, [(1, 2), (2, 2)]);
    let scope = Some("k.hip:2".into());
    assert_eq!(with(&file, Settings { scope, ..Settings::default() }).records, [(2, 0), (2, 1), (2, 2), (2, 3)]);
    let every = |sample_every| WorkgroupFilter { sample_every, ..WorkgroupFilter::ALL };
    assert_eq!(records::both(every(4), every(6)), every(12));
}

#[test]
fn a_filter_that_cannot_apply_says_why() {
    let kernel = kernel("a");
    let mut file = [stored(1, &kernel), stored(2, &kernel)];
    (file[0].dispatch.counted, file[1].dispatch.grid) = (true, [0; 3]);
    let filter = WorkgroupFilter { sample_every: 2, ..WorkgroupFilter::ALL };
    let Analysed { ids, coverage, .. } = with(&file, Settings { filter, ..Settings::default() });
    assert!(ids.is_empty() && coverage.skipped[0].reason.contains("counted on the device"));
    assert!(coverage.skipped[1].reason.contains("use --filter-x"));

    file[0].provenance.library = Some("/lib/a.so".into());
    let analysed = with(&file, Settings { excluded_libraries: vec!["^/lib/".into()], ..Settings::default() });
    assert!(analysed.ids == [2] && analysed.notices[0].contains("give --library-filter to the run"));
}

#[test]
fn only_launches_in_a_range_are_counted() {
    let kernel = kernel("a");
    let mut file = [1, 2, 3].map(|id| stored(id, &kernel));
    file[1..].iter_mut().for_each(|stored| stored.provenance.ranges = vec!["step".into()]);
    let mut choices = Choices::default();
    choices.ranges = vec!["step".into(), "stop".into()];
    let Analysed { ids, notices, .. } = analyse(&file, Coverage::default(), nth(1), choices);
    assert!(ids == [2] && notices[0].starts_with("the range 'stop' was never entered"), "{notices:?}");
}
