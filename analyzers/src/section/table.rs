//! A table for the eye. The tables for programs are an analyzer's rows.

/// Cells under headings.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Table {
    /// What one row is, such as `block`, for saying how many are left out.
    pub noun: &'static str,
    /// One for each column.
    pub headings: Vec<Heading>,
    /// Each has a cell for every heading.
    pub rows: Vec<Vec<Cell>>,
    /// The number of further rows that the summary did not keep.
    pub omitted: u64,
}

impl Table {
    /// A table that has all its rows.
    pub fn new(noun: &'static str, headings: Vec<Heading>, rows: Vec<Vec<Cell>>) -> Self {
        Self { noun, headings, rows, omitted: 0 }
    }
}

/// The head of a column.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Heading {
    /// What the column holds.
    pub name: String,
    /// Numbers are aligned to the right.
    pub is_number: bool,
}

impl Heading {
    /// The heading of a column of text.
    pub fn text(name: impl Into<String>) -> Self {
        Self { name: name.into(), is_number: false }
    }

    /// The heading of a column of numbers.
    pub fn number(name: impl Into<String>) -> Self {
        Self { name: name.into(), is_number: true }
    }
}

/// One value of a [`Table`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Cell {
    /// A number that is not known.
    Missing,
    /// Any text.
    Text(String),
    /// A count, which a format may group into thousands.
    Count(u64),
    /// A number that is already spelled.
    Figure(String),
    /// A share of the time from 0 to 1, which a format may draw as a bar.
    TimeShare(f64),
    /// A place in the source, and the code that stands there.
    Source {
        /// Such as `k.hip:10-14`.
        place: String,
        /// The line, without its indentation.
        code: String,
    },
}
