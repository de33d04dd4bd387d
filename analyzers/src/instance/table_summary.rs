//! The summary of an analyzer that has only a table: the first rows of each kernel.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use omniprobe_events::{Batch, Dispatch, Kernel, Needs, Provenance};

use crate::section::{self, Cell, Heading, Part, Section, Sections, Subject, Summarize};
use crate::{Analyzer, Column, ColumnKind, Rows, Table, Value};

/// Rows that are kept for each kernel.
const KEPT_ROWS: usize = 100;

/// With `keeps_rows` off, the analyzer runs at its own speed and the summary stays empty.
pub(super) fn wrap<A: Analyzer>(analyzer: A, keeps_rows: bool) -> (Keeping<A>, TableSummary<A::Table>) {
    let (name, columns) = (analyzer.name().into(), analyzer.columns());
    let summary = TableSummary { name, columns, keeps_rows, kernels: BTreeMap::new(), table: PhantomData };
    (Keeping { analyzer, keeps_rows }, summary)
}

/// The first rows of a table, and the number of all its rows.
#[derive(Default)]
pub(super) struct FirstRows {
    rows: Vec<Vec<Cell>>,
    count: u64,
}

impl FirstRows {
    fn push(&mut self, dispatch: u64, row: &[Value]) {
        self.count += 1;
        if self.rows.len() < KEPT_ROWS {
            self.rows.push([Value::Unsigned(dispatch)].iter().chain(row).map(cell).collect());
        }
    }

    fn append(&mut self, other: &Self) {
        self.count += other.count;
        self.rows.extend(other.rows.iter().take(KEPT_ROWS - self.rows.len()).cloned());
    }
}

/// Numbers are spelled without separators, since a column may hold lines or addresses as well as counts.
fn cell(value: &Value) -> Cell {
    match value {
        Value::Null => Cell::Missing,
        Value::Text(text) => Cell::Text(text.to_string()),
        Value::Unsigned(number) => Cell::Figure(number.to_string()),
        Value::Signed(number) => Cell::Figure(number.to_string()),
        Value::Float(number) => Cell::Figure(number.to_string()),
        Value::List(numbers) => Cell::Text(numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(" ")),
    }
}

/// An analyzer that also keeps the first of the rows that it hands over while reading, which no table would hold.
pub(super) struct Keeping<A> {
    analyzer: A,
    keeps_rows: bool,
}

pub(super) struct KeepingState<S> {
    state: S,
    dispatch: u64,
    handed_over: FirstRows,
}

pub(super) struct KeepingTable<T> {
    table: T,
    handed_over: FirstRows,
}

impl<T: Table> Table for KeepingTable<T> {
    fn rows(&self, rows: &mut Rows) {
        self.table.rows(rows);
    }
}

impl<A: Analyzer> Analyzer for Keeping<A> {
    type State = KeepingState<A::State>;
    type Table = KeepingTable<A::Table>;

    fn name(&self) -> &str {
        self.analyzer.name()
    }

    fn columns(&self) -> Vec<Column> {
        self.analyzer.columns()
    }

    fn needs(&self) -> Needs {
        self.analyzer.needs()
    }

    fn begin(&self, dispatch: &Dispatch) -> Self::State {
        self.begin_launch(dispatch, &Provenance::default())
    }

    fn begin_launch(&self, dispatch: &Dispatch, provenance: &Provenance) -> Self::State {
        let state = self.analyzer.begin_launch(dispatch, provenance);
        KeepingState { state, dispatch: dispatch.id, handed_over: FirstRows::default() }
    }

    fn read(&self, KeepingState { state, dispatch, handed_over }: &mut Self::State, batch: Batch, rows: &mut Rows) {
        if !self.keeps_rows {
            return self.analyzer.read(state, batch, rows);
        }
        self.analyzer.read(state, batch, &mut |row| {
            handed_over.push(*dispatch, row);
            rows(row);
        });
    }

    fn end(&self, dispatch: &Dispatch, kernel: &Kernel, states: Vec<Self::State>) -> Self::Table {
        self.end_launch(dispatch, kernel, &Provenance::default(), states)
    }

    fn end_launch(
        &self,
        dispatch: &Dispatch,
        kernel: &Kernel,
        provenance: &Provenance,
        states: Vec<Self::State>,
    ) -> Self::Table {
        let mut handed_over = FirstRows::default();
        states.iter().for_each(|state| handed_over.append(&state.handed_over));
        let states = states.into_iter().map(|state| state.state).collect();
        KeepingTable { table: self.analyzer.end_launch(dispatch, kernel, provenance, states), handed_over }
    }
}

pub(super) struct TableSummary<T> {
    name: String,
    columns: Vec<Column>,
    keeps_rows: bool,
    kernels: BTreeMap<usize, FirstRows>,
    table: PhantomData<fn(T)>,
}

impl<T: Table> Summarize for TableSummary<T> {
    type Table = KeepingTable<T>;

    fn add(&mut self, kernel: usize, dispatch: &Dispatch, table: &Self::Table) {
        if self.keeps_rows {
            let kept = self.kernels.entry(kernel).or_default();
            kept.append(&table.handed_over);
            table.rows(&mut |row| kept.push(dispatch.id, row));
        }
    }
}

impl<T: Table> Sections for TableSummary<T> {
    fn sections<'a>(&'a self, kernel: &'a Subject) -> Vec<Section<'a>> {
        let Some(kept) = self.kernels.get(&kernel.index).filter(|kept| kept.count > 0) else { return Vec::new() };
        let heading = |column: &Column| match column.kind {
            ColumnKind::Text | ColumnKind::List => Heading::text(&column.name),
            _ => Heading::number(&column.name),
        };
        let headings = [Heading::number("dispatch")].into_iter().chain(self.columns.iter().map(heading)).collect();
        let omitted = kept.count - kept.rows.len() as u64;
        let table = section::Table { omitted, ..section::Table::new("row", headings, kept.rows.clone()) };
        vec![Section::new(&self.name, vec![Part::Table(table)])]
    }
}
