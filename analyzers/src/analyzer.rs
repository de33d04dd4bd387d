//! The trait that every analyzer implements, and the tables that it returns.

use omniprobe_events::{Batch, Dispatch, Kernel, Needs, Provenance};

/// Turns the records of a dispatch into a table.
///
/// Many threads read one dispatch at once, each into a [`Analyzer::State`] of its own, and the states meet in
/// [`Analyzer::end`]. One wave's records reach one state, in order, unless they come from a file and
/// [`Needs::file_order`] is off.
pub trait Analyzer: Send + Sync + 'static {
    /// What one thread has learnt about one dispatch.
    type State: Send + 'static;
    /// The result for one dispatch.
    type Table: Table;

    /// The name in messages and in file names.
    fn name(&self) -> &str;

    /// The table's columns. Reports put the kernel and the dispatch before them, and the process after them.
    fn columns(&self) -> Vec<Column>;

    /// A dispatch is analysed if it has any of the probes named here.
    fn needs(&self) -> Needs;

    /// The state with which one thread starts on a dispatch.
    fn begin(&self, dispatch: &Dispatch) -> Self::State;

    /// Rows that are too many to keep, such as a log's, can be handed to `rows` at once.
    fn read(&self, state: &mut Self::State, batch: Batch, rows: &mut Rows);

    /// `kernel` has the sites that were learnt while the dispatch ran. `states` is empty if there were no records.
    fn end(&self, dispatch: &Dispatch, kernel: &Kernel, states: Vec<Self::State>) -> Self::Table;

    /// What a session calls in place of [`Analyzer::begin`], for an analyzer that reads the provenance too.
    fn begin_launch(&self, dispatch: &Dispatch, _provenance: &Provenance) -> Self::State {
        self.begin(dispatch)
    }

    /// The same for [`Analyzer::end`].
    fn end_launch(
        &self,
        dispatch: &Dispatch,
        kernel: &Kernel,
        _provenance: &Provenance,
        states: Vec<Self::State>,
    ) -> Self::Table {
        self.end(dispatch, kernel, states)
    }
}

/// Takes rows, each with a value for every column.
pub type Rows<'a> = dyn FnMut(&[Value]) + 'a;

/// Anything that can list its rows.
pub trait Table: 'static {
    /// Hands each row to `rows`.
    fn rows(&self, rows: &mut Rows);

    /// Called at the end of the run, before the rows are asked for, if the analyzer's
    /// [`Instance::hold`](crate::instance::Instance::hold) is set.
    fn take_time(&mut self, _measured: Measured) {}
}

/// What a run has learnt from the other launches of a dispatch's kernel and shape.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Measured {
    /// The median time of those that ran without probes, if a real GPU timed any.
    pub nanoseconds: Option<f64>,
    /// The launches that the dispatch stands for, itself included.
    pub launches: f64,
}

impl Measured {
    /// A measurement with these fields.
    pub fn new(nanoseconds: Option<f64>, launches: f64) -> Self {
        Self { nanoseconds, launches }
    }
}

/// The table of an analyzer that has handed over all its rows while reading.
impl Table for () {
    fn rows(&self, _: &mut Rows) {}
}

impl Table for Vec<Vec<Value<'static>>> {
    fn rows(&self, rows: &mut Rows) {
        self.iter().for_each(|row| rows(row));
    }
}

/// One column of an analyzer's table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    /// Its name in every format.
    pub name: String,
    /// The kind of its values.
    pub kind: ColumnKind,
}

impl Column {
    /// A column with these fields.
    pub fn new(name: impl Into<String>, kind: ColumnKind) -> Self {
        Self { name: name.into(), kind }
    }

    /// Columns from pairs of name and kind.
    pub fn list(columns: &[(&str, ColumnKind)]) -> Vec<Self> {
        columns.iter().map(|&(name, kind)| Self::new(name, kind)).collect()
    }
}

/// Which [`Value`] a column holds. Any column may also hold [`Value::Null`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnKind {
    /// [`Value::Text`].
    Text,
    /// [`Value::Unsigned`].
    Unsigned,
    /// [`Value::Signed`].
    Signed,
    /// [`Value::Float`].
    Float,
    /// [`Value::List`].
    List,
}

/// One cell of a row.
#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    /// No value.
    Null,
    /// Any text. Each format escapes it.
    Text(std::borrow::Cow<'a, str>),
    /// A whole number from 0 up.
    Unsigned(u64),
    /// A whole number.
    Signed(i64),
    /// Any number. CSV and JSON leave out one that is not finite.
    Float(f64),
    /// Whole numbers, such as the address of each lane.
    List(&'a [u64]),
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<f64> for Value<'_> {
    fn from(number: f64) -> Self {
        Self::Float(number)
    }
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

macro_rules! unsigned_values {
    ($($type:ty),*) => {$(
        impl From<$type> for Value<'_> {
            fn from(number: $type) -> Self {
                Self::Unsigned(number.into())
            }
        }
    )*};
}
unsigned_values!(u8, u16, u32, u64);
