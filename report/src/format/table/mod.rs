//! Tables as CSV, JSON lines and Parquet: any analyzer's rows, the duration log, and merged results.

mod hex;
mod layout;
mod lines;
mod parquet;
pub(crate) mod values;

use std::sync::Arc;

use omniprobe_analyzers::Rows;
use omniprobe_analyzers::instance::Instance;

pub(crate) use self::layout::{Layout, Source};
pub(crate) use self::lines::{Dialect, Lines};
use self::parquet::Parquet;
pub(crate) use self::parquet::{CHECKSUM_KEY, COVERAGE_KEY, REMARKS_KEY, WRITER};
use super::coverage::CoverageReport;
use super::output::{Definition, Encoder, Output, Place, RowOutput};
use crate::destination::{Closed, Destination, Framing};
use crate::error::SetupError;

pub(super) const CSV: Definition = Definition::new("csv", |place, instance| open_lines(place, instance, Dialect::CSV));

pub(super) const JSON: Definition = Definition {
    other_endings: &["jsonl", "ndjson"],
    ..Definition::new("json", |place, instance| open_lines(place, instance, Dialect::JSON))
};

pub(super) const PARQUET: Definition = Definition { is_binary: true, ..Definition::new("parquet", open_parquet) };

fn open_lines(place: &Place, instance: &Instance, dialect: Dialect) -> Result<Output, SetupError> {
    Ok(Output::Rows(Box::new(Lines::open(place, dialect, Layout::plain(instance))?)))
}

fn open_parquet(place: &Place, instance: &Instance) -> Result<Output, SetupError> {
    let destination = Arc::new(place.open(Framing::default())?);
    Ok(Output::Rows(Box::new(Parquet::new(destination, Layout::plain(instance)))))
}

/// How a table is spelled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    Lines(Dialect),
    Parquet,
}

impl Syntax {
    /// `None` for a format that is not one of the three.
    pub(super) fn of(format: &Definition) -> Option<Self> {
        let all = [(CSV, Self::Lines(Dialect::CSV)), (JSON, Self::Lines(Dialect::JSON)), (PARQUET, Self::Parquet)];
        all.into_iter().find(|(table, _)| table.name == format.name).map(|(_, syntax)| syntax)
    }
}

/// Writes and closes a table whose rows belong to no one dispatch. `fill` hands over the rows.
///
/// It gets a header unless its destination was opened with one, as one for appending must be.
pub(crate) fn write(
    destination: Arc<Destination>,
    syntax: Syntax,
    layout: Layout,
    coverage: &CoverageReport,
    fill: impl FnOnce(&mut Rows),
) -> Closed {
    let (mut encoder, output): (Box<dyn Encoder>, Box<dyn RowOutput>) = match syntax {
        Syntax::Parquet => {
            let file = Parquet::new(destination, layout);
            (file.encoder_for(None), Box::new(file))
        }
        Syntax::Lines(dialect) => {
            if !destination.has_header() {
                destination.write(&dialect.header(&layout));
            }
            let file = Lines::new(destination, dialect, layout);
            (file.encoder_for(None, false), Box::new(file))
        }
    };
    fill(&mut |row| encoder.push(row));
    encoder.flush();
    output.close(coverage)
}
