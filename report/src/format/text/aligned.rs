//! Rows as a table for the eye, for analyzers that have no summary of their own.

use std::sync::Arc;

use omniprobe_analyzers::{Column, ColumnKind, Value};

use crate::destination::{Closed, Destination, Framing};
use crate::error::SetupError;
use crate::format::coverage::CoverageReport;
use crate::format::grid::Grid;
use crate::format::label::Label;
use crate::format::output::{Encoder, Place, RowOutput};
use crate::format::table::values;

/// A longer table is printed in parts, so that memory stays bounded.
const PART_ROWS: usize = 1000;

pub(super) struct Aligned {
    analyzer: String,
    columns: Vec<Column>,
    destination: Arc<Destination>,
}

impl Aligned {
    pub fn open(place: &Place, analyzer: &str, columns: Vec<Column>) -> Result<Self, SetupError> {
        Ok(Self { analyzer: analyzer.into(), columns, destination: Arc::new(place.open(Framing::default())?) })
    }

    fn heading(&self, label: &Label) -> String {
        format!("\n{} of {}\n", self.analyzer, label.title())
    }
}

impl RowOutput for Aligned {
    fn encoder(&self, label: &Label) -> Box<dyn Encoder> {
        let grid = Grid::new(self.columns.iter().map(|column| (column.name.as_str(), column.kind != ColumnKind::Text)));
        Box::new(AlignedEncoder { heading: self.heading(label), grid, destination: self.destination.clone() })
    }

    fn mark(&self, label: &Label) {
        self.destination.write(self.heading(label).as_bytes());
    }

    fn close(&self, _: &CoverageReport) -> Closed {
        self.destination.close()
    }
}

struct AlignedEncoder {
    heading: String,
    grid: Grid,
    destination: Arc<Destination>,
}

impl Encoder for AlignedEncoder {
    fn push(&mut self, row: &[Value]) {
        self.grid.push(row.iter().map(|value| match value {
            Value::Text(text) => text.to_string(),
            number => {
                let mut spelled = Vec::new();
                values::csv(&mut spelled, number, true);
                String::from_utf8_lossy(&spelled).into_owned()
            }
        }));
        if self.grid.len() >= PART_ROWS {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if self.grid.len() > 0 {
            self.destination.write((self.heading.clone() + &self.grid.take()).as_bytes());
        }
    }
}
