//! Reads MemoryAnalysis's JSON array, one dispatch at a time, or JSON lines of flat rows.

use std::cell::Cell as Shared;
use std::io::{self, BufReader, Read};

use serde::de::{Deserializer as _, Error, SeqAccess, Visitor};
use serde_json::{Deserializer, Value};

use super::damage;
use super::problem::Problem;
use super::row::{COLUMNS, Cell, Header, Row, Rows};

pub(super) fn read(source: impl Read, is_array: bool, rows: &mut Rows) -> Result<(), Problem> {
    let position = Position::default();
    let mut deserializer = Deserializer::from_reader(Followed(BufReader::new(source), &position));
    let mut elements = Elements { rows, position: &position, count: 0, problem: None };
    let read = match is_array {
        true => deserializer.deserialize_seq(&mut elements).and_then(|()| deserializer.end()),
        false => deserializer.into_iter().try_for_each(|element| elements.take(&element?)),
    };
    let broken = |error: serde_json::Error| match (position.last_byte.get(), error.column()) {
        (b'<', 1) if error.is_syntax() => damage::conflict().at(format_args!("line {}", error.line())),
        _ => Problem::Broken(format!("its JSON is damaged or cut short: {error}")),
    };
    read.map_err(|error| elements.problem.unwrap_or_else(|| broken(error)))
}

/// How far the parser has read. It takes one byte at a time.
#[derive(Default)]
struct Position {
    line_ends: Shared<u64>,
    last_byte: Shared<u8>,
}

struct Followed<'a, R>(R, &'a Position);

impl<R: Read> Read for Followed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        for &byte in &buffer[..length] {
            self.1.line_ends.update(|lines| lines + u64::from(byte == b'\n'));
            self.1.last_byte.set(byte);
        }
        Ok(length)
    }
}

struct Elements<'a> {
    rows: &'a mut Rows,
    position: &'a Position,
    count: u64,
    problem: Option<Problem>,
}

impl Elements<'_> {
    fn take<E: Error>(&mut self, element: &Value) -> Result<(), E> {
        self.count += 1;
        let added = match element.get("kernel_analysis") {
            Some(analysis) => add_dispatch(analysis, &element["metadata"], self.rows),
            None => add_flat(element, self.rows),
        };
        let place = || format!("line {}, element {}", self.position.line_ends.get() + 1, self.count);
        self.problem = added.err().map(|problem| match problem {
            // After an element of ours, one of another kind is damage.
            Problem::Foreign(what) if self.count > 1 => Problem::Broken(what).at(place()),
            problem => problem.at(place()),
        });
        if self.problem.is_some() { Err(E::custom("stopped")) } else { Ok(()) }
    }
}

impl<'de> Visitor<'de> for &mut Elements<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        while let Some(element) = elements.next_element()? {
            self.take(&element)?;
        }
        Ok(())
    }
}

fn cell(value: &Value) -> Cell<'_> {
    match value {
        Value::Null => Cell::Empty,
        Value::String(text) => Cell::Text(text.into()),
        Value::Number(number) => {
            number.as_u64().map_or_else(|| Cell::of_float(number.as_f64().unwrap_or(f64::NAN)), Cell::Number)
        }
        other => Cell::Text(other.to_string().into()),
    }
}

fn add_flat(element: &Value, rows: &mut Rows) -> Result<(), Problem> {
    let header = Header::find(element.as_object().into_iter().flat_map(|fields| fields.keys()));
    rows.check(&header)?;
    rows.take_header(&header);
    rows.add(&Row(COLUMNS.map(|column| cell(&element[column]))))
}

/// Files from AMD's tool lack the fields that we added, for which theirs stand in.
fn add_dispatch(analysis: &Value, metadata: &Value, rows: &mut Rows) -> Result<(), Problem> {
    let mut dispatch = Row::default();
    dispatch.set("kernel", cell(metadata.get("kernel").unwrap_or(&analysis["kernel_info"]["name"])));
    dispatch.set("dispatch", cell(&analysis["kernel_info"]["dispatch_id"]));
    dispatch.set("variant", cell(&metadata["variant"]));
    dispatch.set("coverage", metadata.get("coverage").map_or(Cell::Text("complete".into()), cell));
    dispatch.set("code_hash", cell(&metadata["code_hash"]));
    dispatch.set("probing", cell(&metadata["probing"]));
    rows.sums.hides_unprobed_code |= metadata.get("probing").is_none();
    for column in ["host", "rank", "pid"] {
        dispatch.set(column, cell(&metadata["process"][column]));
    }
    rows.add(&dispatch)?;

    for (part, space) in [("cache_analysis", "global"), ("bank_conflicts", "lds")] {
        let accesses = analysis[part]["accesses"].as_array();
        for access in accesses.ok_or_else(|| Problem::Broken(format!("it has no {part}.accesses")))? {
            let (mut row, info) = (dispatch.clone(), &access["access_info"]);
            for column in ["file", "line", "column"] {
                row.set(column, cell(&access["source_location"][column]));
            }
            if row.text("file") == "<unknown source file>" {
                row.set("file", Cell::Empty);
            }
            let call = |at: &Value| format!("{}:{}:{}", at["file"].as_str().unwrap_or(""), at["line"], at["column"]);
            let calls: Vec<_> = access["inlined_at"].as_array().into_iter().flatten().map(call).collect();
            row.set("inlined_at", Cell::Text(calls.join(";").into()));
            row.set("function", cell(&access["function"]));
            row.set("source", cell(&access["code_context"]));
            row.set("space", Cell::Text(space.into()));
            row.set("kind", cell(&info["type"]));
            row.set("bytes", cell(access.get("bytes").unwrap_or(&info["ir_bytes"])));
            row.set("executions", cell(&info["execution_count"]));
            row.set("lines_needed", cell(&info["cache_lines"]["needed"]));
            row.set("lines_used", cell(&info["cache_lines"]["used"]));
            row.set("bank_conflicts", cell(&info["total_conflicts"]));
            row.set("active_lanes", cell(&access["active_lanes"]));
            rows.add(&row)?;
        }
    }
    Ok(())
}
