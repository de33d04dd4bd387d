//! Lines up cells in columns.

use omniprobe_transport::text::printable;

pub(crate) struct Grid {
    right_aligned: Vec<bool>,
    /// The first row is the heading.
    rows: Vec<Vec<String>>,
}

impl Grid {
    /// Takes each column's name, and whether it is aligned to the right.
    pub fn new<'a>(columns: impl IntoIterator<Item = (&'a str, bool)>) -> Self {
        let (names, right_aligned) =
            columns.into_iter().map(|(name, right)| (printable(name).into_owned(), right)).unzip();
        Self { right_aligned, rows: vec![names] }
    }

    pub fn push(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().map(|cell| printable(&cell).into_owned()).collect());
    }

    pub fn len(&self) -> usize {
        self.rows.len() - 1
    }

    /// The table as text. Only the heading stays.
    pub fn take(&mut self) -> String {
        let width = |column: usize| self.rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<_> = (0..self.right_aligned.len()).map(width).collect();
        let mut text = String::new();
        for row in &self.rows {
            for ((cell, width), &right) in row.iter().zip(&widths).zip(&self.right_aligned) {
                let padding = " ".repeat(width - cell.chars().count());
                text.extend(if right { ["  ", &padding, cell] } else { ["  ", cell, &padding] });
            }
            text.truncate(text.trim_end_matches(' ').len());
            text.push('\n');
        }
        self.rows.truncate(1);
        text
    }
}
