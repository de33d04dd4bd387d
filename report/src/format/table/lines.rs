//! Rows as lines of CSV or JSON. What is the same in every row of a dispatch is spelled once.

use std::path::PathBuf;
use std::sync::Arc;

use omniprobe_analyzers::Value;

use super::layout::{LANES, Layout, Source};
use super::{hex, values};
use crate::destination::{Closed, Destination, Framing, starts_with};
use crate::error::SetupError;
use crate::format::coverage::CoverageReport;
use crate::format::label::{CLOSED, Label};
use crate::format::output::{Encoder, Place, RowOutput};

/// A thread gathers this much before it takes the destination's lock.
const PIECE_BYTES: usize = 256 << 10;

/// How the lines of a table are spelled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Dialect {
    /// Otherwise each line is a JSON object.
    pub is_csv: bool,
    /// Whether the user asked for text, and gets these lines because AMD's tool prints them.
    is_text: bool,
}

impl Dialect {
    pub const CSV: Self = Self { is_csv: true, is_text: false };
    pub const JSON: Self = Self { is_csv: false, is_text: false };

    pub fn as_text(self) -> Self {
        Self { is_text: true, ..self }
    }

    /// JSON has none. As text, the header is AMD's, with one name for all the lanes.
    pub fn header(self, layout: &Layout) -> Vec<u8> {
        let mut header = Vec::new();
        if !self.is_csv {
            return header;
        }
        for field in if self.is_text { &layout.fields[..layout.optional_from] } else { &layout.fields } {
            values::csv_text(&mut header, &field.name, false, true);
            header.push(b',');
            if matches!(field.source, Source::Lanes(_)) && !self.is_text {
                (1..LANES).for_each(|lane| header.extend(format!("{}_{lane},", field.name).bytes()));
            }
        }
        header.pop();
        header.push(b'\n');
        header
    }
}

pub(crate) struct Lines {
    layout: Layout,
    is_csv: bool,
    /// Whether to spell out what a terminal would obey.
    for_eyes: bool,
    destination: Arc<Destination>,
    /// Printed on the console after each dispatch.
    pub closing_line: &'static str,
}

impl Lines {
    pub fn open(place: &Place, dialect: Dialect, mut layout: Layout) -> Result<Self, SetupError> {
        let earlier = layout.without_added();
        let has_earlier_columns = |path: &PathBuf| starts_with(path, &dialect.header(&earlier));
        if place.append && dialect.is_csv && !dialect.is_text && place.path.as_ref().is_some_and(has_earlier_columns) {
            layout = earlier;
        }
        let destination = place.open(Framing { header: dialect.header(&layout), ..Framing::default() })?;
        Ok(Self::new(Arc::new(destination), dialect, layout))
    }

    pub(super) fn new(destination: Arc<Destination>, dialect: Dialect, layout: Layout) -> Self {
        let for_eyes = dialect.is_text || destination.is_terminal();
        Self { layout, is_csv: dialect.is_csv, for_eyes, destination, closing_line: "" }
    }

    /// There is no `label` for rows that belong to no one dispatch. A `marker` is a row that only shows a gap.
    pub(super) fn encoder_for(&self, label: Option<&Label>, marker: bool) -> Box<dyn Encoder> {
        let is_csv = self.is_csv;
        // AMD's CSV rows end with the last active lane, so only a marker row can carry a gap.
        let has_more = |label: &Label| !label.omissions.is_empty() || CLOSED.contains(&label.provenance.probing);
        let whole = marker || label.is_some_and(|label| label.later_process || !is_csv && has_more(label));
        let fields = if whole { &self.layout.fields } else { &self.layout.fields[..self.layout.optional_from] };
        let (mut steps, mut text) = (Vec::new(), Vec::from(if is_csv { "" } else { "{" }));
        for (index, field) in fields.iter().enumerate() {
            text.extend((index > 0).then_some(b','));
            if !is_csv {
                values::json(&mut text, &field.name.as_str().into());
                text.push(b':');
            }
            match (label.and_then(|label| field.source.constant(label, marker)), field.source) {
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
        Box::new(LineEncoder { steps, end: text, is_csv, for_eyes, pads_lanes: whole, piece: Vec::new(), destination })
    }
}

impl RowOutput for Lines {
    fn encoder(&self, label: &Label) -> Box<dyn Encoder> {
        self.encoder_for(Some(label), false)
    }

    fn mark(&self, label: &Label) {
        let mut encoder = self.encoder_for(Some(label), true);
        encoder.push(&vec![Value::Null; self.layout.columns]);
        encoder.flush();
    }

    fn rows_show_gaps(&self) -> bool {
        !self.is_csv || self.layout.optional_from == self.layout.fields.len()
    }

    fn end_dispatch(&self) {
        if !self.closing_line.is_empty() && self.destination.is_console() {
            self.destination.write(self.closing_line.as_bytes());
        }
    }

    fn close(&self, _: &CoverageReport) -> Closed {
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
                Source::Quoted(column) => match &row[column] {
                    Value::Text(text) if self.is_csv => values::csv_text(out, text, true, self.for_eyes),
                    value => spell(out, value),
                },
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
