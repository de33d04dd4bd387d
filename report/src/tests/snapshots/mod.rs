//! Every analyzer in every format, and `diff` and `merge`, against the files in `report/snapshots`.
//!
//! Users' scripts read these outputs, so a snapshot changes only when a result is corrected. To accept such a change,
//! run the tests with `INSTA_UPDATE=always` and read the difference.

mod readable;
mod runs;

use std::path::{Path, PathBuf};

use self::runs::Run;
use crate::Builtin::{BasicBlockAnalysis, Heatmap, MemoryAnalysis};
use crate::{Builtin, Diff, Format, Leniency, Options, Session, Single, Sums};

fn check(name: &str, content: &str) {
    insta::with_settings!({ snapshot_path => "../../../snapshots", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, content);
    });
}

/// Writes `out.FORMAT` and its companions in `folder`, and tells how the session ended. `None` if it was refused.
fn write(run: Run, analyzers: &[Builtin], format: Format, options: Options, folder: &Path) -> Option<String> {
    let options = Options { format: Some(format), location: Some(folder.join(format!("out.{format}"))), ..options };
    let session = Session::open(&options, analyzers.iter().map(|&analyzer| analyzer.into()).collect()).ok()?;
    let coverage = run(&session);
    Some(format!("{:?}", session.finish(&coverage)))
}

/// How a session ends, and every file that it writes.
fn report(run: Run, analyzers: &[Builtin], format: Format, options: Options) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    let ending = write(run, analyzers, format, options, folder.path())?;
    Some(format!("{ending}\n{}", readable::folder(folder.path())))
}

/// The formats that an analyzer is refused in have no snapshot, so the list of the others is compared too.
fn check_each_format(analyzer: Builtin, expected_formats: &str) {
    let (mut formats, mut empty) = (Vec::new(), String::new());
    for format in Format::ALL {
        let Some(content) = report(runs::with_gaps, &[analyzer], format, Options::default()) else { continue };
        check(&format!("gaps.{}.{format}", analyzer.name()), &content);
        empty += &report(runs::empty, &[analyzer], format, Options::default()).unwrap();
        formats.push(format.name());
    }
    check(&format!("empty.{}", analyzer.name()), &empty);
    assert_eq!(formats.join(" "), expected_formats);
}

#[test]
fn memory_analysis() {
    check_each_format(MemoryAnalysis, "text csv json parquet html sarif");
}

#[test]
fn heatmap() {
    check_each_format(Heatmap, "text csv json parquet png html");
}

#[test]
fn address_logger() {
    check_each_format(Builtin::AddressLogger, "text csv json parquet");
}

#[test]
fn block_analysis() {
    check_each_format(BasicBlockAnalysis, "text csv json parquet png html perfetto");
}

#[test]
fn block_logger() {
    check_each_format(Builtin::BasicBlockLogger, "text csv json parquet perfetto");
}

#[test]
fn one_page_of_three_analyzers() {
    let analyzers = [BasicBlockAnalysis, Heatmap, MemoryAnalysis];
    check("gaps.all.html", &report(runs::with_gaps, &analyzers, Format::Html, Options::default()).unwrap());
}

#[test]
fn a_recorded_program() {
    for format in [Format::Text, Format::Png, Format::Html] {
        let analyzers = [MemoryAnalysis, Heatmap, BasicBlockAnalysis];
        // Beside pictures, MemoryAnalysis would report on the console.
        let analyzers = if format == Format::Png { &analyzers[1..] } else { &analyzers };
        check(&format!("patterns.{format}"), &report(runs::recorded, analyzers, format, Options::default()).unwrap());
    }
    check("patterns.sarif", &report(runs::recorded, &[MemoryAnalysis], Format::Sarif, Options::default()).unwrap());
}

#[test]
fn text_for_each_dispatch_and_of_the_worst_only() {
    let analyzers = [MemoryAnalysis, Heatmap, BasicBlockAnalysis];
    let per_dispatch = Options { per_dispatch: true, ..Options::default() };
    check("gaps.per-dispatch", &report(runs::with_gaps, &analyzers, Format::Text, per_dispatch).unwrap());
    let top = Options { top: Some(1), page_bytes: 4096, ..Options::default() };
    check("gaps.top", &report(runs::with_gaps, &analyzers, Format::Text, top).unwrap());
}

#[test]
fn sarif_with_limits() {
    let limits = ["line-ratio=8", "bank-conflicts=100"].map(|limit| limit.parse().unwrap()).into();
    let options = Options { limits, ..Options::default() };
    check("gaps.limits.sarif", &report(runs::with_gaps, &[MemoryAnalysis], Format::Sarif, options).unwrap());
}

#[test]
fn duration_log() {
    let formats = [Format::Text, Format::Csv, Format::Json, Format::Parquet];
    let logs = formats.map(|format| report(runs::timed, &[], format, Options::default()).unwrap());
    check("durations", &logs.concat());
}

#[test]
fn variants() {
    let (reports, rankings) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for name in ["variants.text", "variants.json"] {
        let options = Options { variants: Some(rankings.path().join(name)), ..Options::default() };
        write(runs::with_gaps, &[MemoryAnalysis], Format::Csv, options, reports.path()).unwrap();
    }
    check("variants", &readable::folder(rankings.path()));
}

fn stored(run: Run, format: Format) -> Sums {
    let folder = tempfile::tempdir().unwrap();
    write(run, &[MemoryAnalysis], format, Options::default(), folder.path()).unwrap();
    Sums::read(&[folder.path().join(format!("out.{format}"))]).unwrap()
}

/// What `write` puts in a file of each of the formats.
fn in_formats(formats: &[Format], write: impl Fn(Single)) -> String {
    let folder = tempfile::tempdir().unwrap();
    for format in formats {
        let path: PathBuf = folder.path().join(format!("out.{format}"));
        write(Single::open(Some(*format), Some(&path), formats).unwrap());
    }
    readable::folder(folder.path())
}

#[test]
fn merge() {
    for format in [Format::Csv, Format::Json, Format::Parquet] {
        let sums = stored(runs::with_gaps, format);
        let files = in_formats(&Sums::FORMATS, |output| drop(sums.write(output).unwrap()));
        let (notes, losses) = (sums.notes(), sums.losses());
        check(&format!("merge.from-{format}"), &format!("notes: {notes:#?}\nlosses: {losses:#?}\n{files}"));
    }
}

#[test]
fn diff() {
    let (old, new) = (stored(runs::earlier, Format::Json), stored(runs::with_gaps, Format::Parquet));
    for (name, old, new) in [("diff.worse", &old, &new), ("diff.better", &new, &old)] {
        let diff = Diff::new(old, new, Leniency::default());
        check(name, &in_formats(&Diff::FORMATS, |output| drop(diff.write(output).unwrap())));
    }
}
