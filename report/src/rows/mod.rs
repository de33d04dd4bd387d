//! The formats that any analyzer's rows can be written in.

mod aligned;
pub(crate) mod amd;
mod hex;
mod layout;
mod lines;
mod parquet;
pub(crate) mod values;

use omniprobe_analyzers::{Analyzer, Value};

use self::aligned::Aligned;
pub(crate) use self::layout::Layout;
pub(crate) use self::lines::{Lines, Syntax};
use self::parquet::Parquet;
pub(crate) use self::parquet::ParquetFile;
use crate::destination::Closed;
use crate::label::Label;
use crate::options::Place;
use crate::{Format, OpenError};

/// One file of rows.
pub(crate) trait RowOutput: Send + Sync {
    /// What one thread writes one dispatch's rows with.
    fn encoder(&self, label: &Label) -> Box<dyn Encoder>;

    /// Writes a row without figures, for a gap that no other row shows.
    fn mark(&self, label: &Label);

    fn rows_show_gaps(&self) -> bool {
        true
    }

    fn end_dispatch(&self) {}

    /// `coverage` describes the run, for formats that have a place for it.
    fn close(&self, coverage: &str) -> Closed;
}

pub(crate) trait Encoder: Send {
    fn push(&mut self, row: &[Value]);
    fn flush(&mut self);
}

/// An output in [`Layout::plain`].
pub(crate) fn plain(place: &Place, analyzer: &impl Analyzer) -> Result<Box<dyn RowOutput>, OpenError> {
    let layout = Layout::plain(analyzer.columns());
    Ok(match place.format {
        Format::Csv => Box::new(Lines::open(place, Syntax::Csv, layout)?),
        Format::Json => Box::new(Lines::open(place, Syntax::Json, layout)?),
        Format::Parquet => Box::new(Parquet::open(place, layout)?),
        Format::Text => Box::new(Aligned::open(place, analyzer.name(), analyzer.columns())?),
        format => return Err(OpenError::NoSuchFormat { analyzer: analyzer.name().into(), format, hint: "" }),
    })
}
