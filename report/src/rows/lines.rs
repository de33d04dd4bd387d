//! Rows as lines of CSV or JSON. What is the same in every row of a dispatch is spelled once.

use std::sync::Arc;

use omniprobe_analyzers::Value;

use super::layout::{LANES, Layout, Source};
use super::{Encoder, RowOutput, hex, values};
use crate::destination::{Closed, Destination, Framing};
use crate::label::Label;
use crate::options::Place;
use crate::{Format, OpenError};

/// A thread gathers this much before it takes the destination's lock.
const PIECE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    Csv,
    Json,
}

pub(crate) struct Lines {
    layout: Layout,
    syntax: Syntax,
    for_eyes: bool,
    destination: Arc<Destination>,
    /// Printed on the console after each dispatch.
    pub closing_line: &'static str,
}

impl Lines {
    pub fn open(place: &Place, syntax: Syntax, layout: Layout) -> Result<Self, OpenError> {
        let header = if syntax == Syntax::Csv { csv_header(&layout, place.format) } else { Vec::new() };
        let destination = Arc::new(place.open(Framing { header, ..Framing::default() })?);
        let for_eyes = place.format == Format::Text || destination.is_terminal();
        Ok(Self { layout, syntax, for_eyes, destination, closing_line: "" })
    }

    fn line_encoder(&self, label: &Label, marker: bool) -> LineEncoder {
        let is_csv = self.syntax == Syntax::Csv;
        // AMD's CSV rows end with the last active lane, so only a marker row can carry a gap.
        let whole = marker || label.later_process || !is_csv && !label.gaps.is_empty();
        let fields = if whole { &self.layout.fields } else { &self.layout.fields[..self.layout.optional_from] };
        let (mut steps, mut text) = (Vec::new(), Vec::from(if is_csv { "" } else { "{" }));
        for (index, field) in fields.iter().enumerate() {
            text.extend((index > 0).then_some(b','));
            if !is_csv {
                values::json(&mut text, &field.name.as_str().into());
                text.push(b':');
            }
            match (field.source.constant(label, marker), field.source) {
                (None, source) => steps.push((std::mem::take(&mut text), source)),
                (Some(value), _) if !is_csv => values::json(&mut text, &value),
                (Some(Value::Text(name)), Source::DisplayName) => {
                    values::csv_text(&mut text, &name, true, self.for_eyes)
                }
                (Some(value), _) => values::csv(&mut text, &value, self.for_eyes),
            }
        }
        text.extend_from_slice(if is_csv { b"\n" } else { b"}\n" });
        let (for_eyes, destination) = (self.for_eyes, self.destination.clone());
        LineEncoder { steps, end: text, is_csv, for_eyes, pads_lanes: whole, piece: Vec::new(), destination }
    }
}

/// As text, the header is AMD's, with one name for all the lanes.
fn csv_header(layout: &Layout, format: Format) -> Vec<u8> {
    let mut header = Vec::new();
    for field in if format == Format::Text { &layout.fields[..layout.optional_from] } else { &layout.fields } {
        values::csv_text(&mut header, &field.name, false, true);
        header.push(b',');
        if matches!(field.source, Source::Lanes(_)) && format != Format::Text {
            (1..LANES).for_each(|lane| header.extend(format!("{}_{lane},", field.name).bytes()));
        }
    }
    header.pop();
    header.push(b'\n');
    header
}

impl RowOutput for Lines {
    fn encoder(&self, label: &Label) -> Box<dyn Encoder> {
        Box::new(self.line_encoder(label, false))
    }

    fn mark(&self, label: &Label) {
        let mut encoder = self.line_encoder(label, true);
        encoder.push(&vec![Value::Null; self.layout.columns]);
        encoder.flush();
    }

    fn rows_show_gaps(&self) -> bool {
        self.syntax == Syntax::Json || self.layout.optional_from == self.layout.fields.len()
    }

    fn end_dispatch(&self) {
        if !self.closing_line.is_empty() && self.destination.is_console() {
            self.destination.write(self.closing_line.as_bytes());
        }
    }

    fn close(&self, _: &str) -> Closed {
        self.destination.close()
    }
}

struct LineEncoder {
    /// Fixed text, and the value that follows it.
    steps: Vec<(Vec<u8>, Source)>,
    end: Vec<u8>,
    is_csv: bool,
    for_eyes: bool,
    pads_lanes: bool,
    piece: Vec<u8>,
    destination: Arc<Destination>,
}

impl Encoder for LineEncoder {
    fn push(&mut self, row: &[Value]) {
        let out = &mut self.piece;
        let spell = |out: &mut Vec<u8>, value: &Value| match self.is_csv {
            true => values::csv(out, value, self.for_eyes),
            false => values::json(out, value),
        };
        for (text, source) in &self.steps {
            out.extend_from_slice(text);
            match *source {
                Source::Column(column) => spell(out, &row[column]),
                Source::Mapped(column, convert) => spell(out, &convert(&row[column])),
                Source::Hex(column) => {
                    if let Value::Unsigned(number) = row[column] {
                        hex::list(out, &[number]);
                    }
                }
                Source::Lanes(column) => {
                    let addresses = if let Value::List(addresses) = row[column] { addresses } else { &[] };
                    hex::list(out, addresses);
                    if self.pads_lanes {
                        out.resize(out.len() + LANES - addresses.len().max(1), b',');
                    }
                }
                _ => {}
            }
        }
        out.extend_from_slice(&self.end);
        if out.len() >= PIECE_BYTES {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if !self.piece.is_empty() {
            self.destination.write(&self.piece);
            self.piece.clear();
        }
    }
}
