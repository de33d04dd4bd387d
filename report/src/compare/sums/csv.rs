//! Reads a table as CSV, as we write it and as spreadsheets save it again.

use std::borrow::Cow;
use std::io::Read;

use csv::{ByteRecord, Reader, ReaderBuilder};
use encoding_rs::WINDOWS_1252;
use omniprobe_analyzers::summary::Omission;

use super::damage;
use super::lines::Lines;
use super::number::Marks;
use super::problem::Problem;
use super::row::{Cell, Header, Row, Rows};
use crate::format::table::values::FORMULA_STARTS;

/// `head` is the start of the file, and holds the header.
pub(super) fn read(head: &[u8], rest: impl Read, rows: &mut Rows) -> Result<(), Problem> {
    let (delimiter, start, header) = find_header(head).ok_or(Problem::Foreign("it has no header".into()))?;
    damage::check_for_conflict(if rows.check(&header).is_ok() { &head[..start] } else { head })?;
    let lines_before = head[..start].iter().filter(|&&byte| byte == b'\n').count() as u64;
    rows.check(&header).map_err(|problem| problem.at(format_args!("line {}", lines_before + 1)))?;
    rows.take_header(&header);
    rows.marks = Marks::with_delimiter(delimiter);

    let mut reader = reader(Lines::new(head[start..].chain(rest)), delimiter);
    let (mut names, mut record) = (ByteRecord::new(), ByteRecord::new());
    let unreadable = |error: csv::Error| Problem::Io(error.into());
    reader.read_byte_record(&mut names).map_err(unreadable)?;
    // Some programs leave out empty cells at the end of a row, but `coverage` is never empty.
    let fewest = header.place("coverage").map_or(0, |place| place + 1);
    // A remark may stand under the table. With rows after it, or without a line's end, it is what is left of a row.
    let mut stray_line = None;
    let stray = |line| {
        let what = "it is not a row of the table, or is cut short; remove it, or write the table again";
        Problem::Broken(what.into()).at(format_args!("line {line}"))
    };
    let mut last_cut = None;
    while reader.read_byte_record(&mut record).map_err(unreadable)? {
        let line = lines_before + reader.get_mut().line_from(record.position().map_or(0, csv::Position::byte));
        let row = Row(header.0.map(|place| place.and_then(|place| record.get(place)).map_or(Cell::Empty, cell)));
        // Files that were joined with `cat` have the header again.
        if ["executions", "kernel_ns"].iter().any(|column| row.text(column).eq_ignore_ascii_case(column)) {
            rows.start_again();
            stray_line = None;
            continue;
        }
        let is_site = !row.text("file").is_empty() || !row.text("dispatch").is_empty();
        let is_blank = record.iter().all(|bytes| matches!(cell(bytes), Cell::Empty));
        let is_short = record.len() < names.len();
        let added = if record.get(0).is_some_and(damage::is_conflict_marker) && is_short {
            Err(damage::conflict())
        } else if is_site && record.len() < fewest {
            Err(Problem::Broken("the row is cut short; copy or write the table again".into()))
        } else if record.iter().skip(names.len()).any(|extra| !extra.trim_ascii().is_empty()) {
            Err(Problem::Broken("the row has more cells than the header; quote cells that hold the delimiter".into()))
        } else {
            rows.add(&row)
        };
        added.map_err(|problem| problem.at(format_args!("line {line}")))?;
        match stray_line {
            Some(line) if is_site => return Err(stray(line)),
            None if !is_site && !is_blank && is_short && record.len() < fewest.max(2) => stray_line = Some(line),
            _ => {}
        }
        let is_ours = is_site && Omission::from_cell(&row.text("coverage")).is_some();
        last_cut = (is_short && !is_blank && !is_ours).then_some(line);
    }
    match last_cut {
        Some(line) if !reader.get_ref().ends_with_line_end() => Err(stray(line)),
        _ => Ok(()),
    }
}

fn reader<R: Read>(source: R, delimiter: u8) -> Reader<R> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(source)
}

/// The delimiter and the offset of the line that has most of our columns' names. Titles may stand above it.
fn find_header(head: &[u8]) -> Option<(u8, usize, Header)> {
    const MOST_LINES: usize = 100;
    let ends = head.iter().enumerate().filter(|(_, byte)| matches!(byte, b'\n' | b'\r')).map(|(end, _)| end + 1);
    let starts = [0].into_iter().chain(ends).filter(|&start| !matches!(head.get(start), Some(b'\n' | b'\r')));
    let candidates = starts.take(MOST_LINES).flat_map(|start| {
        b",;\t|".iter().filter_map(move |&delimiter| {
            let names = reader(&head[start..], delimiter).into_byte_records().next()?.ok()?;
            Some((delimiter, start, Header::find(names.iter().map(decode))))
        })
    });
    candidates.min_by_key(|(_, _, header)| std::cmp::Reverse(header.known()))
}

fn cell(bytes: &[u8]) -> Cell<'_> {
    // We write an apostrophe before what would run as a formula. A spreadsheet may keep it or drop it.
    fn bare(text: &str) -> &str {
        let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\0');
        text.strip_prefix('\'').filter(|rest| rest.starts_with(FORMULA_STARTS)).unwrap_or(text)
    }
    match decode(bytes) {
        text if bare(&text).is_empty() => Cell::Empty,
        Cow::Borrowed(text) => Cell::Text(bare(text).into()),
        Cow::Owned(text) => Cell::Text(bare(&text).to_owned().into()),
    }
}

/// We write only UTF-8, so anything else has been through Excel's "CSV" on Windows.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| WINDOWS_1252.decode_without_bom_handling(bytes).0, Cow::Borrowed)
}
