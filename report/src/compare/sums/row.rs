//! One row of a stored table, whatever its format, and how it adds to the sums.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use omniprobe_analyzers::model::Figures;
use omniprobe_analyzers::summary::{Omission, code_hash_in};
use omniprobe_analyzers::{kind_name, space_name};
use omniprobe_transport::{AccessKind, Location, Process, Space};
use rustc_hash::{FxHashMap, FxHashSet};

use super::number::{self, Marks};
use super::problem::Problem;
use super::{CostFinding, DispatchCost, KernelKey, SiteKey, SiteSums, Sums, Wanted};

/// The columns that are read. MemoryAnalysis's table must have the first [`REQUIRED`].
pub(super) const COLUMNS: [&str; 31] = [
    "kernel",
    "file",
    "line",
    "column",
    "space",
    "kind",
    "bytes",
    "executions",
    "lines_needed",
    "lines_used",
    "bank_conflicts",
    "dispatch",
    "dispatches",
    "function",
    "inlined_at",
    "variant",
    "coverage",
    "host",
    "rank",
    "pid",
    "source",
    "active_lanes",
    "code_hash",
    "probing",
    "cause",
    "kernel_ns",
    "saved_ns",
    "timing",
    "model_ns",
    "launches",
    "reason",
];
const REQUIRED: usize = 11;
const REQUIRED_FOR_COSTS: [&str; 5] = ["kernel", "dispatch", "cause", "kernel_ns", "saved_ns"];

#[derive(Clone, Debug, Default)]
pub(super) enum Cell<'a> {
    #[default]
    Empty,
    Text(Cow<'a, str>),
    Number(u64),
}

/// A cell for each of [`COLUMNS`].
#[derive(Clone, Default)]
pub(super) struct Row<'a>(pub [Cell<'a>; COLUMNS.len()]);

/// Where each of [`COLUMNS`] stands in a file.
pub(super) struct Header(pub [Option<usize>; COLUMNS.len()]);

impl Header {
    /// Names match whatever their case, with spaces or hyphens for underscores.
    pub fn find(names: impl Iterator<Item = impl AsRef<str>>) -> Self {
        let mut places = [None; COLUMNS.len()];
        for (place, name) in names.enumerate() {
            let name =
                name.as_ref().trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase().replace([' ', '-'], "_");
            if let Some(column) = COLUMNS.iter().position(|known| *known == name) {
                places[column].get_or_insert(place);
            }
        }
        Self(places)
    }

    pub fn place(&self, column: &str) -> Option<usize> {
        self.0[index(column)]
    }

    pub fn known(&self) -> usize {
        self.0.iter().flatten().count()
    }

    fn check(&self, wanted: Wanted) -> Result<(), Problem> {
        let required = if wanted == Wanted::Costs { &REQUIRED_FOR_COSTS[..] } else { &COLUMNS[..REQUIRED] };
        let missing: Vec<_> = required.iter().copied().filter(|column| self.place(column).is_none()).collect();
        match missing.len() {
            0 => Ok(()),
            count @ 1..=3 if 2 * count < required.len() => {
                Err(Problem::Broken(format!("it has no column {}; restore it", missing.join(", and no column "))))
            }
            _ => Err(Problem::Foreign(format!("it does not have {}'s columns", wanted.name()))),
        }
    }
}

fn index(column: &str) -> usize {
    COLUMNS.iter().position(|known| *known == column).expect("only known columns are asked for")
}

impl<'a> Row<'a> {
    pub fn set(&mut self, column: &str, cell: Cell<'a>) {
        self.0[index(column)] = cell;
    }

    pub fn text(&self, column: &str) -> Cow<'_, str> {
        match &self.0[index(column)] {
            Cell::Empty => "".into(),
            Cell::Text(text) => text.as_ref().into(),
            Cell::Number(number) => number.to_string().into(),
        }
    }
}

/// Sums the rows of one file.
#[derive(Default)]
pub(super) struct Rows {
    pub sums: Sums,
    pub marks: Marks,
    /// What the folders `host=...` and `rank=...` say of a file in a dataset.
    partition: Process,
    /// Rows may have been sorted, so those of one dispatch need not be together.
    dispatches: BTreeMap<KernelKey, FxHashSet<(Process, u64)>>,
    /// For a hash of what tells a row from all others, a hash of its figures. Only a table with a header has this.
    seen: Option<FxHashMap<u64, u64>>,
    hasher: RandomState,
    wanted: Wanted,
    costs: FxHashMap<(Process, u64), (KernelKey, DispatchCost)>,
}

impl Rows {
    pub fn for_file(path: &Path, wanted: Wanted) -> Self {
        let value = |key| path.iter().rev().find_map(|part| part.to_str()?.strip_prefix(key));
        let (host, rank) = (value("host=").unwrap_or_default().into(), value("rank=").and_then(|it| it.parse().ok()));
        Self { partition: Process { host, rank, ..Process::default() }, wanted, ..Self::default() }
    }

    /// Whether a file with this header can be read. The first header decides whose figures are wanted.
    pub fn check(&mut self, header: &Header) -> Result<(), Problem> {
        if self.wanted == Wanted::Either {
            let has_times = ["kernel_ns", "saved_ns"].iter().any(|column| header.place(column).is_some());
            self.wanted =
                if has_times && header.place("executions").is_none() { Wanted::Costs } else { Wanted::Memory };
        }
        header.check(self.wanted)
    }

    pub fn take_header(&mut self, header: &Header) {
        self.sums.hides_unprobed_code |= header.place("probing").is_none();
        self.seen.get_or_insert_default();
    }

    /// Another table follows in the same file, which may repeat the rows of this one.
    pub fn start_again(&mut self) {
        self.seen.iter_mut().for_each(FxHashMap::clear);
    }

    pub fn add(&mut self, row: &Row) -> Result<(), Problem> {
        let (name, coverage) = (row.text("kernel"), row.text("coverage"));
        if self.wanted == Wanted::Costs
            && ["kernel_ns", "cause"].iter().any(|it| !row.text(it).is_empty())
            && !name.is_empty()
        {
            return self.add_cost(row);
        }
        let has_site = !row.text("space").is_empty() || !row.text("kind").is_empty() || !row.text("file").is_empty();
        if !has_site && coverage.is_empty() {
            let first = row.0.iter().find_map(|cell| if let Cell::Text(text) = cell { Some(text) } else { None });
            // Such as a row of totals or a remark under the table.
            if let Some(text) = first {
                self.sums.note(format!("a row that names no access is left out: {text}"));
            }
            return Ok(());
        }
        if name.is_empty() && !has_site {
            self.sums.losses.insert(coverage.into());
            return Ok(());
        }

        let key = KernelKey::new(&name, &row.text("variant"));
        let site = has_site.then(|| self.site(row)).transpose()?;
        let (summed, dispatch) = (self.number(row, "dispatches")?, self.number(row, "dispatch")?);
        let is_skipped =
            !has_site && matches!(Omission::from_cell(&coverage).as_deref(), Some([Omission::NotInstrumented(_)]));
        if summed.is_none() && !is_skipped {
            let process = self.process(row)?;
            self.sums.add_process(&process);
            self.dispatches.entry(key.clone()).or_default().extend(dispatch.map(|id| (process, id)));
        }
        let kernel = self.sums.kernels.entry(key).or_default();
        kernel.dispatches = kernel.dispatches.max(summed.unwrap_or(0));
        kernel.add_gaps(&coverage);
        let (hashes, variant) = (row.text("code_hash"), row.text("variant"));
        let hash = |text: &str| u64::from_str_radix(text.strip_prefix("0x")?, 16).ok();
        kernel.code_hashes.extend(hashes.split_whitespace().filter_map(hash).chain(code_hash_in(&variant)));
        kernel.probings.extend(row.text("probing").split_whitespace().map(str::to_lowercase));
        if let Some((site, sums)) = site {
            kernel.add(site, sums);
        }
        Ok(())
    }

    fn add_cost(&mut self, row: &Row) -> Result<(), Problem> {
        let (key, process) = (KernelKey::new(&row.text("kernel"), &row.text("variant")), self.process(row)?);
        self.sums.kernels.entry(key.clone()).or_default().add_gaps(&row.text("coverage"));
        let mut needed = |column| {
            let empty = || Problem::Broken(format!("{column} is empty; fill it in, or write the table again"));
            self.number(row, column)?.ok_or_else(empty)
        };
        let (dispatch, nanoseconds, saved) =
            (needed("dispatch")?, needed("kernel_ns")? as f64, needed("saved_ns")? as f64);
        let cost = DispatchCost {
            nanoseconds,
            is_measured: row.text("timing").eq_ignore_ascii_case("measured"),
            modelled: self.number(row, "model_ns")?.map(|time| time as f64),
            launches: self.number(row, "launches")?.unwrap_or(1).max(1) as f64,
            findings: Vec::new(),
        };
        let [line, column] = [self.number(row, "line")?, self.number(row, "column")?].map(|it| it.unwrap_or(0) as u32);
        let (known_key, known) = self.costs.entry((process, dispatch)).or_insert((key.clone(), cost));
        if *known_key != key || known.nanoseconds != nanoseconds {
            return Err(Problem::Broken(
                "an earlier row has another time for the same dispatch; remove the wrong one".into(),
            ));
        }
        if !row.text("cause").is_empty() {
            let location = Location { file: row.text("file").into(), line, column, function: String::new() };
            known.findings.push(CostFinding {
                location,
                cause: row.text("cause").into(),
                reason: row.text("reason").into(),
                saved,
            });
        }
        Ok(())
    }

    /// Two rows for one site of one dispatch are what a merge leaves if both sides of a conflict are kept.
    fn check_is_single(&mut self, row: &Row, site: &SiteKey, figures: Figures) -> Result<(), Problem> {
        let owner =
            ["kernel", "variant", "dispatch", "dispatches", "host", "rank", "pid"].map(|column| row.text(column));
        let is_numbered = !owner[2].is_empty() || !owner[3].is_empty();
        // Calls from different functions can have the same places, and so give two rows that look like one site's.
        let Some(seen) = self.seen.as_mut().filter(|_| is_numbered && site.inlined_at.is_empty()) else {
            return Ok(());
        };
        let key = self.hasher.hash_one((owner, &site.location, site.space as u8, site.kind, site.bytes));
        let Figures { executions, lines_needed, lines_used, bank_conflicts } = figures;
        let value = self.hasher.hash_one([executions, lines_needed, lines_used, bank_conflicts]);
        match seen.insert(key, value) {
            None => {}
            Some(earlier) if earlier == value => self.sums.note("some rows are there twice, and count twice".into()),
            Some(_) => {
                let what = "an earlier row has other figures for the same site and dispatch; remove the wrong one";
                return Err(Problem::Broken(what.into()));
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Sums {
        self.costs.into_values().for_each(|(key, cost)| self.sums.kernels.entry(key).or_default().costs.push(cost));
        for (key, dispatches) in self.dispatches {
            let kernel = self.sums.kernels.entry(key).or_default();
            kernel.dispatches = kernel.dispatches.saturating_add(dispatches.len().max(1) as u64);
        }
        self.sums
    }

    fn process(&mut self, row: &Row) -> Result<Process, Problem> {
        let mut process = self.partition.clone();
        if !row.text("host").is_empty() {
            process.host = row.text("host").into();
        }
        process.rank = self.number(row, "rank")?.map(|rank| rank as u32).or(process.rank);
        process.pid = self.number(row, "pid")?.unwrap_or(0) as u32;
        Ok(process)
    }

    fn site(&mut self, row: &Row) -> Result<(SiteKey, SiteSums), Problem> {
        use AccessKind::{Read, ReadWrite, Unspecified, Write};
        let space = word(row, "space", &[Space::Global, Space::Lds], space_name)?;
        let kind = word(row, "kind", &[Read, Write, ReadWrite, Unspecified], kind_name)?;
        let mut number = |column, needed: bool| match self.number(row, column)? {
            None if needed => Err(Problem::Broken(format!("{column} is empty; fill it in, or write the table again"))),
            number => Ok(number.unwrap_or(0)),
        };
        let is_global = space == Space::Global;
        let figures = Figures {
            executions: number("executions", true)?,
            lines_needed: number("lines_needed", is_global)?,
            lines_used: number("lines_used", is_global)?,
            bank_conflicts: number("bank_conflicts", !is_global)?,
        };
        if figures.lines_used < figures.lines_needed {
            return Err(Problem::Broken(
                "lines_used is below lines_needed, which cannot be; write the table again".into(),
            ));
        }
        if figures.executions == 0 && figures.waste() > 0 || figures.lines_needed == 0 && figures.lines_used > 0 {
            let what =
                "the row has waste, but no executions or no lines_needed, which cannot be; write the table again";
            return Err(Problem::Broken(what.into()));
        }
        let (line, column) = (number("line", false)? as u32, number("column", false)? as u32);
        let location = Location { file: row.text("file").into(), line, column, function: row.text("function").into() };
        let bytes = number("bytes", true)? as u32;
        let site = SiteKey { location, inlined_at: calls(&row.text("inlined_at")), space, kind, bytes };
        self.check_is_single(row, &site, figures)?;
        Ok((
            site,
            SiteSums { figures, lanes: self.number(row, "active_lanes")?, source: row.text("source").trim().into() },
        ))
    }

    fn number(&mut self, row: &Row, column: &str) -> Result<Option<u64>, Problem> {
        match &row.0[index(column)] {
            Cell::Empty => Ok(None),
            Cell::Number(number) => Ok(Some(*number)),
            Cell::Text(text) => {
                let wrong = |cure| Problem::Broken(format!("{column} is {text:?}, {cure}"));
                let number = number::parse(text, self.marks, &row.text("bytes")).map_err(wrong)?;
                self.sums.rounded |= number.is_some_and(|number| number.rounded);
                Ok(number.map(|number| number.value))
            }
        }
    }
}

fn word<T: Copy>(row: &Row, column: &str, choices: &[T], name: fn(T) -> &'static str) -> Result<T, Problem> {
    let text = row.text(column);
    choices.iter().copied().find(|&choice| name(choice).eq_ignore_ascii_case(&text)).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|&choice| name(choice)).collect();
        Problem::Broken(format!("{column} is {text:?}, and must be one of: {}", names.join(", ")))
    })
}

/// Reads `FILE:LINE:COLUMN;...`, in which a file's name may itself hold `;` or `:`.
fn calls(text: &str) -> Vec<Location> {
    let call = |text: &str| {
        let mut parts = text.rsplitn(3, ':');
        let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some(Location { file: parts.next()?.into(), line, column, function: String::new() })
    };
    let (mut calls, mut start) = (Vec::new(), 0);
    for end in text.match_indices(';').map(|(end, _)| end).chain([text.len()]) {
        if let Some(call) = text.get(start..end).and_then(call) {
            calls.push(call);
            start = end + 1;
        }
    }
    calls
}

impl Cell<'_> {
    pub fn of_float(value: f64) -> Self {
        // Four decimals cannot be taken for thousands.
        Self::Text(format!("{value:.4}").into())
    }
}
