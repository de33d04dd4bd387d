//! Which fields a row has in a file, in which order and under which names.

use omniprobe_analyzers::{Column, ColumnKind, Value};

use crate::format::label::Label;

/// The most lanes that a wave has.
pub(crate) const LANES: usize = 64;

/// Where a field's value comes from.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    /// The demangled name.
    Kernel,
    /// AMD's form of the name. CSV always quotes it.
    DisplayName,
    Dispatch,
    Variant,
    Coverage,
    Host,
    Rank,
    Pid,
    /// A fixed word, which reads `COVERAGE` in a row that only marks a gap.
    Tag(&'static str),
    /// The analyzer's column of this index.
    Column(usize),
    /// A column of text that CSV always quotes.
    Quoted(usize),
    /// A column, converted.
    Mapped(usize, fn(&Value) -> Value<'static>),
    /// A number, as `0x` and 16 digits.
    Hex(usize),
    /// A list, as one such number in each of as many CSV columns as it needs.
    Lanes(usize),
}

#[derive(Clone)]
pub(crate) struct Field {
    pub name: String,
    pub kind: ColumnKind,
    pub source: Source,
}

#[derive(Clone)]
pub(crate) struct Layout {
    pub fields: Vec<Field>,
    /// The fields from here on are written only where they say something: for a later process, or for a gap.
    pub optional_from: usize,
    /// How many columns the analyzer has.
    pub columns: usize,
}

impl Layout {
    /// The kernel and the dispatch, the analyzer's columns, then the variant, the coverage and the process.
    pub fn plain(columns: Vec<Column>) -> Self {
        let count = columns.len();
        let own = columns.into_iter().enumerate();
        let own = own.map(|(index, Column { name, kind })| Field { name, kind, source: Source::Column(index) });
        let before = [("kernel", Source::Kernel), ("dispatch", Source::Dispatch)].map(Field::of_label);
        let variant = Field::of_label(("variant", Source::Variant));
        let fields: Vec<_> = before.into_iter().chain(own).chain([variant]).chain(trailer()).collect();
        Self { optional_from: fields.len(), fields, columns: count }
    }

    /// These columns and no others.
    pub fn of_columns(columns: &[(&str, ColumnKind)]) -> Self {
        let field = |(index, &(name, kind)): (usize, &(&str, _))| Field {
            name: name.into(),
            kind,
            source: Source::Column(index),
        };
        Self {
            fields: columns.iter().enumerate().map(field).collect(),
            optional_from: columns.len(),
            columns: columns.len(),
        }
    }

    /// One of AMD's layouts, for CSV or JSON. The coverage and the process are optional.
    pub fn fixed(fields: &[(&str, Source)], columns: &[Column]) -> Self {
        let all = fields.iter().copied().map(Field::of_label).chain(trailer()).collect();
        Self { fields: all, optional_from: fields.len(), columns: columns.len() }
    }
}

fn trailer() -> [Field; 4] {
    [("coverage", Source::Coverage), ("host", Source::Host), ("rank", Source::Rank), ("pid", Source::Pid)]
        .map(Field::of_label)
}

impl Field {
    fn of_label((name, source): (&str, Source)) -> Self {
        let is_number = matches!(source, Source::Dispatch | Source::Rank | Source::Pid);
        Self { name: name.into(), kind: if is_number { ColumnKind::Unsigned } else { ColumnKind::Text }, source }
    }
}

impl Source {
    /// The value, if it is the same in every row of a dispatch.
    pub fn constant(self, label: &Label, marker: bool) -> Option<Value<'static>> {
        let process = &label.dispatch.process;
        Some(match self {
            Self::Kernel => label.kernel.name.clone().into(),
            Self::DisplayName => label.kernel.display_name().into(),
            Self::Dispatch => label.dispatch.id.into(),
            Self::Variant => label.variant().into(),
            Self::Coverage => label.coverage().into(),
            Self::Host => process.host.clone().into(),
            Self::Rank => process.rank.into(),
            Self::Pid => process.pid.into(),
            Self::Tag(tag) => if marker { "COVERAGE" } else { tag }.into(),
            Self::Column(_) | Self::Quoted(_) | Self::Mapped(..) | Self::Hex(_) | Self::Lanes(_) => return None,
        })
    }
}
