//! An analyzer and its summary with their types hidden, so that a session can run any mixture of analyzers.

mod table_summary;

use std::any::Any;
use std::collections::BTreeMap;
use std::ops::Deref;

use omniprobe_events::{Batch, Dispatch, Kernel, Needs, Provenance};

use crate::model::Figures;
use crate::section::{Sections, Subject, Summarize};
use crate::{Analyzer, Column, Rows, Table};

/// What a run asks of its analyzers. They may skip the work for whatever its output does not show.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The size of a page of memory, a power of two.
    pub page_bytes: u64,
    /// Whether the output explains findings.
    pub findings: bool,
    /// Whether the output draws pictures.
    pub pictures: bool,
    /// Whether the output shows the first rows of an analyzer that has only a table.
    pub first_rows: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { page_bytes: 1 << 20, findings: false, pictures: false, first_rows: false }
    }
}

/// One analyzer, ready for one run.
#[non_exhaustive]
pub struct Instance {
    /// Makes a table of each dispatch.
    pub analyzer: Box<dyn AnyAnalyzer>,
    /// Sums those tables. A log has none.
    pub summary: Option<AnalyzerSummary>,
    /// How many of the analyzer's last columns are newer than its table. They follow the process's columns, so that
    /// scripts find the older ones where they were.
    pub added_columns: usize,
    /// For an analyzer that estimates time. Its tables wait for the end of the run, when the other launches have been
    /// timed, and this lets them cross threads until then.
    pub hold: Option<Hold>,
}

/// Gives an analyzer's table back as one that can be sent to another thread.
pub type Hold = fn(Box<dyn AnyTable>) -> Box<dyn AnyTable + Send>;

impl Instance {
    /// An analyzer that estimates time, with a summary that has [`Sections::forecasts`].
    pub fn estimating<A: Analyzer<Table: Send>>(analyzer: A, summary: impl Summarize<Table = A::Table>) -> Self {
        let hold: Hold = |table| (table as Box<dyn Any>).downcast::<A::Table>().expect("the table is this analyzer's");
        Self { hold: Some(hold), ..Self::new(analyzer, summary) }
    }

    /// An analyzer with a summary of its own.
    pub fn new<A: Analyzer>(analyzer: A, summary: impl Summarize<Table = A::Table>) -> Self {
        let summary = AnalyzerSummary::new(analyzer.name(), summary, true);
        Self { analyzer: Box::new(Hidden(analyzer)), summary: Some(summary), added_columns: 0, hold: None }
    }

    /// An analyzer that has only a table. Its summary is a section with the first rows of each kernel.
    pub fn of_table(analyzer: impl Analyzer, settings: &Settings) -> Self {
        let (analyzer, summary) = table_summary::wrap(analyzer, settings.first_rows);
        let summary = AnalyzerSummary::new(analyzer.name(), summary, false);
        Self { analyzer: Box::new(Hidden(analyzer)), summary: Some(summary), added_columns: 0, hold: None }
    }

    /// An analyzer that gives a row for each record, which no summary could hold.
    pub fn of_log(analyzer: impl Analyzer) -> Self {
        Self { analyzer: Box::new(Hidden(analyzer)), summary: None, added_columns: 0, hold: None }
    }

    /// Whether its summary can have findings.
    pub fn has_rules(&self) -> bool {
        self.summary.as_ref().is_some_and(|summary| !summary.rules().is_empty())
    }

    /// Whether its summary has pictures of the run.
    pub fn draws(&self) -> bool {
        self.summary.as_ref().is_some_and(|summary| summary.draws())
    }
}

/// Any analyzer's [`Analyzer::State`].
pub type AnyState = Box<dyn Any + Send>;

/// Any analyzer's [`Analyzer::Table`].
pub trait AnyTable: Table + Any {}

impl<T: Table> AnyTable for T {}

/// An [`Analyzer`] whose states and tables are boxed. Each method does what that trait's method does.
pub trait AnyAnalyzer: Send + Sync {
    /// See [`Analyzer::name`].
    fn name(&self) -> &str;
    /// See [`Analyzer::columns`].
    fn columns(&self) -> Vec<Column>;
    /// See [`Analyzer::needs`].
    fn needs(&self) -> Needs;
    /// See [`Analyzer::begin`].
    fn begin(&self, dispatch: &Dispatch) -> AnyState;
    /// See [`Analyzer::read`]. It panics if `state` is another analyzer's.
    fn read(&self, state: &mut AnyState, batch: Batch, rows: &mut Rows);
    /// See [`Analyzer::end`]. It panics if a state is another analyzer's.
    fn end(&self, dispatch: &Dispatch, kernel: &Kernel, states: Vec<AnyState>) -> Box<dyn AnyTable>;
    /// See [`Analyzer::begin_launch`].
    fn begin_launch(&self, dispatch: &Dispatch, _provenance: &Provenance) -> AnyState {
        self.begin(dispatch)
    }
    /// See [`Analyzer::end_launch`].
    fn end_launch(
        &self,
        dispatch: &Dispatch,
        kernel: &Kernel,
        _provenance: &Provenance,
        states: Vec<AnyState>,
    ) -> Box<dyn AnyTable> {
        self.end(dispatch, kernel, states)
    }
}

/// With a blanket implementation instead, every call of an analyzer's method would be ambiguous.
struct Hidden<A>(A);

impl<A: Analyzer> AnyAnalyzer for Hidden<A> {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn columns(&self) -> Vec<Column> {
        self.0.columns()
    }

    fn needs(&self) -> Needs {
        self.0.needs()
    }

    fn begin(&self, dispatch: &Dispatch) -> AnyState {
        Box::new(self.0.begin(dispatch))
    }

    fn read(&self, state: &mut AnyState, batch: Batch, rows: &mut Rows) {
        self.0.read(state.downcast_mut().expect("the state is this analyzer's"), batch, rows);
    }

    fn end(&self, dispatch: &Dispatch, kernel: &Kernel, states: Vec<AnyState>) -> Box<dyn AnyTable> {
        Box::new(self.0.end(dispatch, kernel, unboxed(states)))
    }

    fn begin_launch(&self, dispatch: &Dispatch, provenance: &Provenance) -> AnyState {
        Box::new(self.0.begin_launch(dispatch, provenance))
    }

    fn end_launch(
        &self,
        dispatch: &Dispatch,
        kernel: &Kernel,
        provenance: &Provenance,
        states: Vec<AnyState>,
    ) -> Box<dyn AnyTable> {
        Box::new(self.0.end_launch(dispatch, kernel, provenance, unboxed(states)))
    }
}

fn unboxed<S: 'static>(states: Vec<AnyState>) -> Vec<S> {
    states.into_iter().map(|state| *state.downcast().expect("the state is this analyzer's")).collect()
}

trait AnySummarize: Sections {
    fn add_any(&mut self, kernel: usize, dispatch: &Dispatch, table: &dyn Any);
    fn figures(&self, table: &dyn Any) -> Option<Figures>;
    fn pooled_any(&self, groups: &[Vec<usize>]) -> Option<Box<dyn AnySummarize>>;
}

impl<S: Summarize> AnySummarize for S {
    fn add_any(&mut self, kernel: usize, dispatch: &Dispatch, table: &dyn Any) {
        self.add(kernel, dispatch, table.downcast_ref().expect("the table is from this summary's analyzer"));
    }

    fn figures(&self, table: &dyn Any) -> Option<Figures> {
        S::variant_figures(table.downcast_ref()?)
    }

    fn pooled_any(&self, groups: &[Vec<usize>]) -> Option<Box<dyn AnySummarize>> {
        Some(Box::new(self.pooled(groups)?))
    }
}

/// One analyzer's sums of a run. It derefs to the [`Sections`] that describe them.
pub struct AnalyzerSummary {
    name: String,
    sums: Box<dyn AnySummarize>,
    is_own: bool,
    /// For each kernel that the analyzer saw, whether any of its tables had a row.
    has_rows: BTreeMap<usize, bool>,
}

impl AnalyzerSummary {
    fn new(name: &str, sums: impl Summarize, is_own: bool) -> Self {
        Self { name: name.into(), sums: Box::new(sums), is_own, has_rows: BTreeMap::new() }
    }

    /// Adds a dispatch's table.
    pub fn add(&mut self, kernel: usize, dispatch: &Dispatch, table: &dyn AnyTable) {
        let has_rows = self.has_rows.entry(kernel).or_default();
        if !*has_rows {
            table.rows(&mut |_| *has_rows = true);
        }
        self.sums.add_any(kernel, dispatch, table);
    }

    /// See [`Summarize::variant_figures`].
    pub fn variant_figures(&self, table: &dyn AnyTable) -> Option<Figures> {
        self.sums.figures(table)
    }

    /// See [`Summarize::pooled`].
    pub fn pooled(&self, groups: &[Vec<usize>]) -> Option<Self> {
        let sums = self.sums.pooled_any(groups)?;
        let has_rows = |group: &Vec<usize>| {
            let seen = group.iter().filter_map(|member| self.has_rows.get(member).copied());
            Some((group[0], seen.reduce(|any, has_rows| any || has_rows)?))
        };
        let has_rows = groups.iter().filter_map(has_rows).collect();
        Some(Self { name: self.name.clone(), sums, is_own: self.is_own, has_rows })
    }

    /// The analyzer's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the analyzer has a summary of its own, and not only a table.
    pub fn is_own(&self) -> bool {
        self.is_own
    }

    /// Whether the analyzer saw any dispatch of the kernel. It sees none if the kernel lacks its probes.
    pub fn saw(&self, kernel: &Subject) -> bool {
        self.has_rows.contains_key(&kernel.index)
    }

    /// Whether any of the kernel's tables had a row.
    pub fn has_rows(&self, kernel: &Subject) -> bool {
        self.has_rows.get(&kernel.index) == Some(&true)
    }

    /// Whether no table of the whole run had a row.
    pub fn is_empty(&self) -> bool {
        !self.has_rows.values().any(|&has_rows| has_rows)
    }

    /// The sums themselves, if they are of this type.
    pub fn downcast<S: Sections>(&self) -> Option<&S> {
        (self.sums.as_ref() as &dyn Any).downcast_ref()
    }
}

impl Deref for AnalyzerSummary {
    type Target = dyn Sections;

    fn deref(&self) -> &dyn Sections {
        self.sums.as_ref()
    }
}
