//! Uses everything that `omniprobe-report` made public in release 0.1. This file is frozen.

use std::fmt::Debug;
use std::fmt::Display;
use std::io;
use std::path::Path;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use omniprobe_analyzers as analyzers;
use omniprobe_report as report;
use omniprobe_transport as transport;

use crate::AllAutoTraits;

mod builtin {
    use super::*;
    use report::Builtin as It;
    fn exhaustive(it: report::Builtin) { match it { It::MemoryAnalysis | It::Heatmap | It::AddressLogger | It::BasicBlockAnalysis | It::BasicBlockLogger => {} } }
    const _: () = assert!(It::MemoryAnalysis as u32 == 0 && It::Heatmap as u32 == 1 && It::AddressLogger as u32 == 2 && It::BasicBlockAnalysis as u32 == 3 && It::BasicBlockLogger as u32 == 4);
    const _: [report::Builtin; 5] = report::Builtin::ALL;
    fn name(this: report::Builtin) -> &'static str { report::Builtin::name(this) }
    fn find(name: &str) -> Option<report::Builtin> { report::Builtin::find(name) }
    fn traits() { implements!(report::Builtin: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
    fn traits_1() { implements!(report::Selected: From<report::Builtin>); }
}

mod diff {
    use super::*;
    const _: [report::Format; 3] = report::Diff::FORMATS;
    fn write<'i>(this: &report::Diff<'i>, output: report::Single) -> Result<Option<String>, report::WriteError> { report::Diff::write(this, output) }
    fn new<'a>(old: &'a report::Sums, new: &'a report::Sums, leniency: report::Leniency) -> report::Diff<'a> { report::Diff::new(old, new, leniency) }
    fn passes<'a>(this: &report::Diff<'a>) -> bool { report::Diff::passes(this) }
    fn warnings<'s, 'a>(this: &'s report::Diff<'a>) -> &'s [String] { report::Diff::warnings(this) }
    fn traits<'a>() { implements!(report::Diff<'a>: AllAutoTraits); }
}

mod leniency {
    use super::*;
    fn literal(tolerance: f64, incomplete: bool) -> report::Leniency { report::Leniency { tolerance, incomplete } }
    fn traits() { implements!(report::Leniency: Clone + Copy + Debug + Default + AllAutoTraits); }
}

mod format {
    use super::*;
    use report::Format as It;
    fn exhaustive(it: report::Format) { match it { It::Text | It::Csv | It::Json | It::Parquet | It::Png | It::Html | It::Sarif | It::Perfetto => {} } }
    const _: () = assert!(It::Text as u32 == 0 && It::Csv as u32 == 1 && It::Json as u32 == 2 && It::Parquet as u32 == 3 && It::Png as u32 == 4 && It::Html as u32 == 5 && It::Sarif as u32 == 6 && It::Perfetto as u32 == 7);
    const _: [report::Format; 8] = report::Format::ALL;
    fn name(this: report::Format) -> &'static str { report::Format::name(this) }
    fn of_path(path: &Path) -> report::Format { report::Format::of_path(path) }
    fn is_document(this: report::Format) -> bool { report::Format::is_document(this) }
    fn traits() { implements!(report::Format: Clone + Copy + Debug + PartialEq + Eq + FromStr<Err = String> + Display + AllAutoTraits); }
}

mod limit {
    use super::*;
    fn traits() { implements!(report::Limit: Clone + Debug + PartialEq + FromStr<Err = String> + AllAutoTraits); }
}

mod open_error {
    use super::*;
    use report::OpenError as It;
    fn exhaustive(it: report::OpenError) { match it { It::NoSuchFormat { .. } | It::NotThisCommand { .. } | It::BinaryOnConsole(..) | It::SharedStream(..) | It::NotLineBased(..) | It::SameName(..) | It::SameColumn { .. } | It::PageSize(..) | It::Unwritable { .. } => {} } }
    fn variant_no_such_format(analyzer: String, format: report::Format, hint: &'static str) -> report::OpenError { It::NoSuchFormat { analyzer, format, hint } }
    fn variant_not_this_command(format: report::Format, choices: String) -> report::OpenError { It::NotThisCommand { format, choices } }
    fn variant_binary_on_console(field0: report::Format) -> report::OpenError { It::BinaryOnConsole(field0) }
    fn variant_shared_stream(field0: report::Format) -> report::OpenError { It::SharedStream(field0) }
    fn variant_not_line_based(field0: String) -> report::OpenError { It::NotLineBased(field0) }
    fn variant_same_name(field0: String) -> report::OpenError { It::SameName(field0) }
    fn variant_same_column(analyzer: String, column: String) -> report::OpenError { It::SameColumn { analyzer, column } }
    fn variant_page_size(field0: u64) -> report::OpenError { It::PageSize(field0) }
    fn variant_unwritable(path: PathBuf, cause: io::Error) -> report::OpenError { It::Unwritable { path, cause } }
    fn traits() { implements!(report::OpenError: Send + Sync + Unpin + Debug + std::error::Error + Display); }
}

mod options {
    use super::*;
    fn literal(format: Option<report::Format>, location: Option<PathBuf>, append: bool, per_dispatch: bool, top: Option<usize>, variants: Option<PathBuf>, page_bytes: u64, limits: Vec<report::Limit>) -> report::Options { report::Options { format, location, append, per_dispatch, top, variants, page_bytes, limits } }
    fn format(this: &report::Options) -> report::Format { report::Options::format(this) }
    fn traits() { implements!(report::Options: Clone + Debug + Default + AllAutoTraits); }
}

mod selected {
    use super::*;
    fn custom(analyzer: impl analyzers::Analyzer) -> report::Selected { report::Selected::custom(analyzer) }
    fn traits() { implements!(report::Selected: Unpin + From<report::Builtin>); }
}

mod partitioned {
    use super::*;
    fn open<S: transport::Sink + Send, E: Send>(pattern: Option<report::PathPattern>, open: impl Fn(&transport::Process) -> Result<S, E> + Send + Sync + 'static) -> Result<report::Partitioned<S, E>, E> { <report::Partitioned<S, E>>::open(pattern, open) }
    fn into_parts<S: transport::Sink + Send, E: Send>(this: report::Partitioned<S, E>, coverage: &transport::Coverage) -> Vec<Result<(S, transport::Coverage), E>> { <report::Partitioned<S, E>>::into_parts(this, coverage) }
    fn traits<S, E>() where S: Send + Sync, E: Send { implements!(report::Partitioned<S, E>: Send + Sync); }
    fn traits_1<S, E>() where S: Unpin { implements!(report::Partitioned<S, E>: Unpin); }
    fn needs_2<S: transport::Sink + Send, E: Send, Checked: transport::Sink<Reader = Option<(Arc<S>, S::Reader)>>>() {}
    fn traits_2<S: transport::Sink + Send, E: Send>(_: &report::Partitioned<S, E>) { needs_2::<S, E, report::Partitioned<S, E>>() }
}

mod path_pattern {
    use super::*;
    fn literal(path: &Path) -> report::PathPattern { report::PathPattern::literal(path) }
    fn for_this_rank(path: &Path) -> report::PathPattern { report::PathPattern::for_this_rank(path) }
    fn for_parquet(path: &Path) -> report::PathPattern { report::PathPattern::for_parquet(path) }
    fn split_like(this: report::PathPattern, other: &report::PathPattern) -> report::PathPattern { report::PathPattern::split_like(this, other) }
    fn expand(this: &report::PathPattern, process: &transport::Process) -> PathBuf { report::PathPattern::expand(this, process) }
    fn traits() { implements!(report::PathPattern: Clone + Debug + PartialEq + AllAutoTraits); }
}

mod ending {
    use super::*;
    use report::Ending as It;
    fn exhaustive(it: report::Ending) { match it { It::Complete | It::GateFailed | It::Failed => {} } }
    const _: () = assert!(It::Complete as u32 == 0 && It::GateFailed as u32 == 1 && It::Failed as u32 == 2);
    fn exit_code(this: report::Ending) -> u8 { report::Ending::exit_code(this) }
    fn traits() { implements!(report::Ending: Clone + Copy + Debug + PartialEq + Eq + AllAutoTraits); }
}

mod session {
    use super::*;
    fn open(options: &report::Options, analyzers: Vec<report::Selected>) -> Result<report::Session, report::OpenError> { report::Session::open(options, analyzers) }
    fn finish(this: report::Session, coverage: &transport::Coverage) -> report::Ending { report::Session::finish(this, coverage) }
    fn traits() { implements!(report::Session: Send + Sync + Unpin + transport::Sink); }
}

mod single {
    use super::*;
    fn open(format: Option<report::Format>, path: Option<&Path>, known: &[report::Format]) -> Result<report::Single, report::OpenError> { report::Single::open(format, path, known) }
    fn is_console(this: &report::Single) -> bool { report::Single::is_console(this) }
    fn traits() { implements!(report::Single: AllAutoTraits); }
}

mod write_error {
    use super::*;
    fn traits() { implements!(report::WriteError: Debug + std::error::Error + Display + AllAutoTraits); }
}

mod read_error {
    use super::*;
    fn traits() { implements!(report::ReadError: Send + Sync + Unpin + Debug + std::error::Error + Display); }
}

mod sums {
    use super::*;
    fn read(paths: &[PathBuf]) -> Result<report::Sums, report::ReadError> { report::Sums::read(paths) }
    const _: [report::Format; 4] = report::Sums::FORMATS;
    fn write(this: &report::Sums, output: report::Single) -> Result<Option<String>, report::WriteError> { report::Sums::write(this, output) }
    fn is_empty(this: &report::Sums) -> bool { report::Sums::is_empty(this) }
    fn losses(this: &report::Sums) -> Vec<String> { report::Sums::losses(this) }
    fn notes(this: &report::Sums) -> Vec<String> { report::Sums::notes(this) }
    fn extent(this: &report::Sums) -> String { report::Sums::extent(this) }
    fn traits() { implements!(report::Sums: Debug + Default + AllAutoTraits); }
}
