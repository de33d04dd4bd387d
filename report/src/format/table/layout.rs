//! Which fields a row has in a file, in which order and under which names.

use omniprobe_analyzers::instance::Instance;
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
    CodeHash,
    Probing,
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
    /// The fields from here on are newer than version 0.1, and a file of that version that is appended to lacks them.
    pub added_from: usize,
    /// How many columns the analyzer has.
    pub columns: usize,
}

impl Layout {
    /// The kernel and the dispatch, the analyzer's columns, the variant, the coverage, the process, and what is newer.
    pub fn plain(instance: &Instance) -> Self {
        let own = instance.analyzer.columns().into_iter().enumerate();
        let own = own.map(|(index, Column { name, kind })| Field { name, kind, source: Source::Column(index) });
        let mut own: Vec<_> = own.collect();
        let columns = own.len();
        let added = own.split_off(columns - instance.added_columns);
        let before = [("kernel", Source::Kernel), ("dispatch", Source::Dispatch)].map(Field::of_label);
        let variant = Field::of_label(("variant", Source::Variant));
        let mut fields: Vec<_> = before.into_iter().chain(own).chain([variant]).chain(trailer()).collect();
        let added_from = fields.len();
        fields.extend(added);
        for field in [("code_hash", Source::CodeHash), ("probing", Source::Probing)].map(Field::of_label) {
            // A user's analyzer may have taken the name first.
            if fields.iter().all(|known| known.name != field.name) {
                fields.push(field);
            }
        }
        Self { optional_from: fields.len(), fields, added_from, columns }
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
            added_from: columns.len(),
            columns: columns.len(),
        }
    }

    /// One of AMD's layouts, for CSV or JSON. The coverage and the process are optional.
    pub fn fixed(fields: &[(&str, Source)], columns: &[Column]) -> Self {
        let mut all: Vec<_> = fields.iter().copied().map(Field::of_label).chain(trailer()).collect();
        let added_from = all.len();
        all.push(Field::of_label(("probing", Source::Probing)));
        Self { fields: all, optional_from: fields.len(), added_from, columns: columns.len() }
    }

    /// The layout that version 0.1 wrote.
    pub fn without_added(&self) -> Self {
        let fields = self.fields[..self.added_from].to_vec();
        Self { fields, optional_from: self.optional_from.min(self.added_from), ..*self }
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
            Self::CodeHash => label.code_hash().into(),
            Self::Probing => label.probing().into(),
            Self::Tag(tag) => if marker { "COVERAGE" } else { tag }.into(),
            Self::Column(_) | Self::Quoted(_) | Self::Mapped(..) | Self::Hex(_) | Self::Lanes(_) => return None,
        })
    }
}
