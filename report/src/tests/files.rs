//! What becomes of files.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use omniprobe_transport::record::Totals;

use super::*;
use crate::Builtin::{Heatmap, MemoryAnalysis};
use crate::Format;

fn listing(folder: &Path) -> Vec<String> {
    let mut names: Vec<String> =
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn whole_run(options: &Options) -> Ending {
    let session = Session::open(options, vec![Heatmap.into()]).unwrap();
    run(&session, dispatch(1));
    session.finish(&Coverage::default())
}

#[test]
fn nothing_changes_on_disk_before_the_end() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("old.csv"), "earlier").unwrap();
    for name in ["old.csv", "new/deeper/out.parquet"] {
        let session = Session::open(&options(&folder.path().join(name)), vec![Heatmap.into()]).unwrap();
        (1..5000).for_each(|id| run(&session, dispatch(id)));
        assert_eq!(listing(folder.path()), ["old.csv"]);
    }
    assert_eq!(fs::read_to_string(folder.path().join("old.csv")).unwrap(), "earlier");
    assert_eq!(whole_run(&options(&folder.path().join("new/deeper/out.csv"))), Ending::Complete);
    assert_eq!(listing(&folder.path().join("new/deeper")), ["out.csv"]);
}

#[test]
fn links_and_permissions_survive() {
    let folder = tempfile::tempdir().unwrap();
    let [link, target, twin] = ["link.csv", "target", "twin"].map(|name| folder.path().join(name));
    symlink("target", &link).unwrap();
    assert_eq!(whole_run(&options(&link)), Ending::Complete);
    fs::set_permissions(&target, PermissionsExt::from_mode(0o600)).unwrap();
    assert_eq!(whole_run(&options(&link)), Ending::Complete);
    assert!(link.is_symlink() && target.metadata().unwrap().permissions().mode() & 0o777 == 0o600);

    fs::hard_link(&target, &twin).unwrap();
    fs::write(&twin, "earlier").unwrap();
    assert_eq!(whole_run(&options(&link)), Ending::Complete);
    assert_eq!(csv_rows(&fs::read_to_string(twin).unwrap()).len(), 1);
    assert_eq!(listing(folder.path()), ["link.csv", "target", "twin"]);
}

#[test]
fn appending_keeps_one_header() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.csv");
    let appending = Options { append: true, ..options(&path) };
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| whole_run(&appending)))));
    let rows = csv_rows(&fs::read_to_string(&path).unwrap());
    assert_eq!(rows.iter().map(|row| &row["accesses"]).collect::<Vec<_>>(), ["64"; 4]);
    let other_table = Session::open(&appending, vec![MemoryAnalysis.into()]).err().unwrap();
    assert!(other_table.to_string().contains("it has other columns"));
}

#[test]
fn a_full_disk_fails_the_run() {
    let session = Session::open(&options(Path::new("/dev/full")), vec![Builtin::AddressLogger.into()]).unwrap();
    (1..=3).for_each(|id| run(&session, dispatch(id)));
    assert_eq!(session.finish(&Coverage::default()), Ending::Failed);
}

#[test]
fn bad_choices_are_refused_at_the_start() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("file"), "").unwrap();
    let at = |name: &str| options(&folder.path().join(name));
    for (options, complaint) in [
        (at("out.png"), "MemoryAnalysis cannot be written as png"),
        (at(""), "it names a folder"),
        (at("file/out.csv"), "Not a directory"),
        (Options { append: true, ..at("out.json") }, "--append needs a line-based format"),
        (Options { append: true, ..at("out.parquet") }, "--append needs a line-based format"),
        (Options { format: Some(Format::Parquet), ..Options::default() }, "name a file with -l"),
        (Options { page_bytes: 1000, ..Options::default() }, "power of two"),
        (Options { variants: Some(folder.path().join("out.csv")), ..at("out.csv") }, "both --variants and"),
    ] {
        let error = Session::open(&options, vec![MemoryAnalysis.into()]).err().unwrap().to_string();
        assert!(error.contains(complaint), "{error}");
    }
    assert_eq!(listing(folder.path()), ["file"]);
}

#[test]
fn each_kernel_gets_a_picture_beside_that_of_the_run() {
    let folder = tempfile::tempdir().unwrap();
    let session = Session::open(&options(&folder.path().join("heat.png")), vec![Heatmap.into()]).unwrap();
    run(&session, dispatch(1));
    run(&session, dispatch_of(kernel("void ns::a/../b<4>(int)", "k.hip"), 2, 100));
    assert_eq!(session.finish(&Coverage::default()), Ending::Complete);
    assert_eq!(listing(folder.path()), ["heat.1-copy.png", "heat.2-a____b.png", "heat.png"]);
}

#[test]
fn wild_records_spoil_no_output() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut wild =
        move || [0, 1, u64::MAX, u64::MAX - 300, random.u64(..), random.u64(..) >> random.u32(..64)][random.usize(..6)];
    for analyzer in Builtin::ALL {
        for ending in
            ["txt", "csv", "json"].into_iter().chain(analyzer.registration().sample().draws().then_some("png"))
        {
            written(analyzer, ending, |session| {
                for id in 1..20 {
                    let mut records = RecordBuffer::default();
                    for site in (0..3).cycle().take(12) {
                        let wave = Wave::decode([wild(), wild(), wild(), wild()]);
                        let lanes = Lanes::Strided { base: wild(), stride: wild() as i64 };
                        let space = if wild() % 2 == 0 { Space::Lds } else { Space::Global };
                        records.push(&Record::Access(Access { site, space, wave, lanes }));
                        records.push(&Record::Block(Span { site, wave, ticks: wild() }));
                        records.push(&Record::Interval(Span { site, wave, ticks: wild() }));
                        let [executions, lines_needed, lines_used, bank_conflicts] = [wild(), wild(), wild(), wild()];
                        let totals = Totals { site, space, executions, lines_needed, lines_used, bank_conflicts };
                        records.push(&Record::Totals(totals));
                    }
                    deliver(session, dispatch(id), &records, None);
                }
            });
        }
    }
}
