//! One plot of a [`Picture`](super::Picture): two axes, and what lies between them.

/// A plot. The format decides its size and colours, and places the ticks that its axes leave open.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plot {
    /// A few words above it.
    pub title: String,
    /// From left to right.
    pub across: Axis,
    /// From the top down for a [`Grid`], as a matrix is printed, and from the bottom up for points.
    pub upright: Axis,
    /// What is drawn.
    pub content: Content,
    /// Whether it would mislead if it were stretched, as a matrix would.
    pub keeps_shape: bool,
}

impl Plot {
    /// A plot with these fields.
    pub fn new(title: impl Into<String>, across: Axis, upright: Axis, content: Content) -> Self {
        Self { title: title.into(), across, upright, content, keeps_shape: false }
    }
}

/// One axis of a [`Plot`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Axis {
    /// The words beside it.
    pub title: String,
    /// The value at its start.
    pub from: f64,
    /// The value at its end.
    pub to: f64,
    /// How its values are spaced and spelled.
    pub scale: Scale,
    /// Each tick's value and label. Without any, the ticks are at round numbers.
    pub ticks: Vec<(f64, String)>,
    /// The values at which a line parts the plot.
    pub borders: Vec<f64>,
}

impl Axis {
    /// An axis with ticks at round numbers.
    pub fn new(title: impl Into<String>, scale: Scale, from: f64, to: f64) -> Self {
        Self { title: title.into(), from, to, scale, ..Self::default() }
    }
}

/// What an [`Axis`] measures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scale {
    /// Whole numbers.
    #[default]
    Count,
    /// Bytes, with ticks at multiples of a power of two.
    Bytes,
    /// A time in nanoseconds.
    Nanoseconds,
    /// Positive numbers, with equal steps for equal factors.
    Logarithmic,
}

/// What a [`Plot`] shows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Content {
    /// An amount in each cell, on a scale of colours with this title. A cell with 0 stays empty.
    Amounts(Grid<f32>, &'static str),
    /// Which of a few sets each cell belongs to: bit N stands for the Nth name. The last set is outlined over the others.
    Sets(Grid<u8>, Vec<String>),
    /// Points among lines.
    Points(Vec<Point>, Vec<Line>),
}

/// A value on each axis.
pub type Position = (f64, f64);

/// One point of a [`Plot`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Point {
    /// A few characters beside it.
    pub label: String,
    /// Where it is.
    pub position: Position,
    /// From 0 to 1, which decides its size.
    pub weight: f64,
    /// The value on the upright axis to which an arrow leads from it.
    pub goal: Option<f64>,
}

/// A straight line in a [`Plot`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Line {
    /// The words at its right end if it is level, and otherwise at its middle.
    pub label: String,
    /// Its left end and its right end.
    pub ends: [Position; 2],
}

/// Equal cells that fill a plot.
#[derive(Clone, Debug)]
pub struct Grid<T> {
    columns: usize,
    cells: Vec<T>,
}

impl<T: Copy + Default + PartialEq> Grid<T> {
    /// An empty grid, with at least one cell.
    pub fn new(columns: usize, rows: usize) -> Self {
        Self { columns: columns.max(1), cells: vec![T::default(); columns.max(1) * rows.max(1)] }
    }

    /// The number of its columns, and of its rows.
    pub fn size(&self) -> (usize, usize) {
        (self.columns, self.cells.len() / self.columns)
    }

    /// The cell at this place, or the nearest one at the grid's edge.
    pub fn at(&mut self, column: usize, row: usize) -> &mut T {
        let (columns, rows) = self.size();
        &mut self.cells[row.min(rows - 1) * columns + column.min(columns - 1)]
    }

    /// `None` outside the grid.
    pub fn get(&self, column: usize, row: usize) -> Option<T> {
        (column < self.columns && row < self.size().1).then(|| self.cells[row * self.columns + column])
    }

    /// The column, row and value of each cell that is not empty.
    pub fn filled(&self) -> impl Iterator<Item = (usize, usize, T)> {
        let filled = self.cells.iter().enumerate().filter(|(_, value)| **value != T::default());
        filled.map(|(index, &value)| (index % self.columns, index / self.columns, value))
    }
}
