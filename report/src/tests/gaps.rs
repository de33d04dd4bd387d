//! What a report lacks is said in every format.

use omniprobe_analyzers::{Analyzer, Column, ColumnKind, Rows, Value};
use omniprobe_transport::{Batch, Clock, Needs, Skipped, WorkgroupFilter};

use super::*;
use crate::Selected;

fn endings(analyzer: Builtin) -> impl Iterator<Item = &'static str> {
    ["txt", "csv", "json", "parquet"].into_iter().chain(analyzer.registration().sample().draws().then_some("png"))
}

#[test]
fn filtered_sampled_and_incomplete_dispatches_are_marked() {
    let filter = WorkgroupFilter { start: [2, 0, 0], end: [4, u32::MAX, u32::MAX], sample_every: 8 };
    for (analyzer, ending) in Builtin::ALL.into_iter().flat_map(|it| endings(it).map(move |ending| (it, ending))) {
        let text = written(analyzer, ending, |session| run(session, Dispatch { filter, ..dispatch(1) }));
        assert!(text.contains("filtered: workgroups x=2:4") && text.contains("sampled: 1 workgroup in 8"), "{text}");
        for records in [records(128), RecordBuffer::default()] {
            let (end, text) = outcome(&[analyzer], ending, |it| deliver(it, dispatch(1), &records, Some("it died")));
            assert_eq!(end, Ending::Failed);
            assert!(text.contains("incomplete: it died"), "{analyzer:?} as {ending}: {text}");
        }
    }
}

#[test]
fn a_kernel_without_the_probes_is_not_clean() {
    for (analyzer, ending) in Builtin::ALL.into_iter().flat_map(|it| endings(it).map(move |ending| (it, ending))) {
        let probes = if analyzer.name().contains("Block") { Probes::ACCESSES } else { Probes::BLOCKS };
        let text = written(analyzer, ending, |session| run(session, Dispatch { probes, ..dispatch(1) }));
        assert!(text.contains(&format!("the kernel has no probes for {}", analyzer.name())), "{text}");
        assert!(!text.contains("No bank conflicts found"));
    }
}

fn memory_text(coverage: &Coverage, feed: impl FnOnce(&Session)) -> (Ending, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let session = Session::open(&options(file.path()), vec![Builtin::MemoryAnalysis.into()]).unwrap();
    feed(&session);
    (session.finish(coverage), std::fs::read_to_string(file.path()).unwrap())
}

#[test]
fn only_a_whole_run_reads_as_clean() {
    let clean = |session: &Session| deliver(session, dispatch(1), &records(4), None);
    assert!(memory_text(&Coverage::default(), clean).1.contains("No bank conflicts found"));

    let (_, unseen) = memory_text(&Coverage::default(), |_| {});
    assert!(unseen.contains("no kernel dispatch was seen"));
    let skipped = vec![Skipped { kernel: "k()".into(), reason: "it has no clone".into(), dispatches: 3 }];
    let (_, unchanged) = memory_text(&Coverage { seen: 3, skipped, ..Coverage::default() }, |_| {});
    assert!(unchanged.contains("none of 3 dispatches") && unchanged.contains("3 dispatches of k(): it has no clone"));
    let (_, cut) = memory_text(&Coverage::default(), |it| deliver(it, dispatch(1), &records(4), Some("it died")));
    let (ending, lossy) =
        memory_text(&Coverage { losses: vec!["the trace is cut short".into()], ..Coverage::default() }, clean);
    assert!(ending == Ending::Failed && lossy.contains("incomplete: the trace is cut short"));
    for text in [unseen, unchanged, cut, lossy] {
        assert!(!text.contains("No bank conflicts found") && !text.contains("No excess cache lines"), "{text}");
    }
}

#[test]
fn the_limits_of_the_figures_are_said() {
    let mut kernel = kernel("k()", "");
    kernel.gpu = Gpu { architecture: "gfx803".into(), clock: Clock::Instructions, ..Gpu::default() };
    let sites = Arc::make_mut(&mut kernel.sites);
    sites.sites.iter_mut().for_each(|site| site.location.line = 0);
    sites.uncovered.insert("wgmma.mma_async".into(), 2);
    let (_, text) = memory_text(&Coverage::default(), |session| run(session, dispatch_of(kernel, 1, 100)));
    for said in
        ["64 cache lines used", "-gline-tables-only", "counts instructions", "no memory model for gfx803", "wgmma"]
    {
        assert!(text.contains(said), "{said}: {text}");
    }
}

/// Panics in the second dispatch.
struct Fragile;

impl Analyzer for Fragile {
    type State = u64;
    type Table = Vec<Vec<Value<'static>>>;

    fn name(&self) -> &str {
        "Fragile"
    }

    fn columns(&self) -> Vec<Column> {
        vec![Column::new("signed", ColumnKind::Signed)]
    }

    fn needs(&self) -> Needs {
        Needs { probes: Probes::ACCESSES, ..Needs::default() }
    }

    fn begin(&self, dispatch: &Dispatch) -> u64 {
        dispatch.id
    }

    fn read(&self, id: &mut u64, _: Batch, _: &mut Rows) {
        assert_ne!(*id, 2);
    }

    fn end(&self, _: &Dispatch, _: &Kernel, _: Vec<u64>) -> Self::Table {
        vec![vec![Value::Signed(-1)]]
    }
}

#[test]
fn a_panic_stops_only_its_analyzer() {
    let folder = tempfile::tempdir().unwrap();
    let analyzers = vec![Selected::custom(Fragile), Builtin::Heatmap.into()];
    let session = Session::open(&options(&folder.path().join("out.csv")), analyzers).unwrap();
    (1..=3).for_each(|id| run(&session, dispatch(id)));
    assert_eq!(session.finish(&Coverage::default()), Ending::Failed);
    let column = |file: &str, name: &str| -> Vec<String> {
        csv_rows(&std::fs::read_to_string(folder.path().join(file)).unwrap())
            .iter()
            .map(|row| row[name].clone())
            .collect()
    };
    assert_eq!(column("out.Fragile.csv", "signed"), ["-1", "", ""]);
    assert_eq!(column("out.Fragile.csv", "coverage")[1], "incomplete: Fragile failed");
    assert_eq!(column("out.Heatmap.csv", "coverage"), ["complete"; 3]);
}
