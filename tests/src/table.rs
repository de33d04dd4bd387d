//! Reads the CSV that omniprobe writes.

use std::collections::BTreeMap;
use std::path::Path;

/// One row, by column name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row(pub BTreeMap<String, String>);

impl Row {
    #[track_caller]
    pub fn text(&self, column: &str) -> &str {
        self.0.get(column).unwrap_or_else(|| panic!("there is no {column} in {self:?}"))
    }

    #[track_caller]
    pub fn number(&self, column: &str) -> u64 {
        self.text(column).parse().unwrap_or_else(|_| panic!("{column} is no number in {self:?}"))
    }

    /// The kernel's name without its return type and parameters.
    pub fn kernel(&self) -> &str {
        self.text("kernel").trim_start_matches("void ").split('(').next().unwrap()
    }
}

#[track_caller]
pub fn read_csv(path: &Path) -> Vec<Row> {
    let reader = csv::ReaderBuilder::new().flexible(true).from_path(path);
    let mut reader = reader.unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let header = reader.headers().unwrap().clone();
    let row =
        |record: csv::StringRecord| Row(header.iter().map(Into::into).zip(record.iter().map(Into::into)).collect());
    reader.records().map(|record| row(record.unwrap())).collect()
}

#[track_caller]
pub fn sum<'a>(rows: impl IntoIterator<Item = &'a Row>, column: &str) -> u64 {
    rows.into_iter().map(|row| row.number(column)).sum()
}
