//! Reads a table as Parquet, ours or one that another program has rewritten with other types.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal128Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type, UInt16Type, UInt32Type,
    UInt64Type,
};
use arrow_schema::DataType;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::{FileMetaData, KeyValue};
use xxhash_rust::xxh3::Xxh3;

use super::problem::Problem;
use super::row::{Cell, Header, Row, Rows};
use crate::format::coverage::{Kind, Remark};
use crate::format::table::{CHECKSUM_KEY, COVERAGE_KEY, REMARKS_KEY, WRITER};

pub(super) fn read(file: File, rows: &mut Rows) -> Result<(), Problem> {
    // The library panics on some damage.
    catch_unwind(AssertUnwindSafe(|| read_batches(file, rows))).unwrap_or_else(|_| Err(damaged("its data is invalid")))
}

fn damaged(cause: impl std::fmt::Display) -> Problem {
    Problem::Broken(format!("{cause}; the file is damaged, cut short, or compressed with other than Snappy"))
}

/// Only a file that no other program has rewritten is held to its checksum.
fn check_sum(mut file: &File, metadata: &FileMetaData) -> Result<(), Problem> {
    let pair = metadata.key_value_metadata().into_iter().flatten().find(|pair| pair.key == CHECKSUM_KEY);
    let is_ours = metadata.created_by().is_some_and(|writer| writer.starts_with(WRITER));
    let Some(stored) = pair.and_then(|pair| pair.value.as_deref()).filter(|_| is_ours) else { return Ok(()) };
    let length: u64 = stored.split(':').next().and_then(|length| length.parse().ok()).unwrap_or(0);
    file.rewind()?;
    let (mut bytes, mut hash) = (BufReader::new(file.take(length)), Xxh3::new());
    while let buffer @ [_, ..] = bytes.fill_buf()? {
        hash.update(buffer);
        let read = buffer.len();
        bytes.consume(read);
    }
    match stored == format!("{length}:{:016x}", hash.digest()) {
        true => Ok(()),
        false => Err(Problem::Broken("its checksum does not match, so it is damaged; copy or write it again".into())),
    }
}

fn read_batches(file: File, rows: &mut Rows) -> Result<(), Problem> {
    // Without the writer's own schema, dictionaries and large strings come as plain strings.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(file.try_clone()?, options).map_err(damaged)?;
    check_sum(&file, builder.metadata().file_metadata())?;
    let header = Header::find(builder.schema().fields().iter().map(|field| field.name()));
    rows.check(&header)?;
    rows.take_header(&header);

    for remark in remarks(builder.metadata().file_metadata().key_value_metadata().map_or(&[], Vec::as_slice))? {
        // A file with the `probing` column has rows for the kernels that were skipped.
        if remark.kind != Kind::Skipped || header.place("probing").is_none() {
            rows.sums.add_remark(remark);
        }
    }

    let mut number = 0u64;
    for batch in builder.build().map_err(damaged)? {
        let batch = batch.map_err(damaged)?;
        let columns = header.0.map(|place| place.and_then(|place| batch.columns().get(place)));
        for index in 0..batch.num_rows() {
            number += 1;
            let row = Row(columns.map(|column| column.map_or(Cell::Empty, |column| cell(column, index))));
            rows.add(&row).map_err(|problem| problem.at(format_args!("row {number}")))?;
        }
    }
    Ok(())
}

/// What the run said of its coverage.
fn remarks(metadata: &[KeyValue]) -> Result<Vec<Remark>, Problem> {
    let value = |key| metadata.iter().find(|pair| pair.key == key).and_then(|pair| pair.value.as_deref());
    match value(REMARKS_KEY) {
        Some(json) => serde_json::from_str(json).map_err(damaged),
        None => Ok(value(COVERAGE_KEY).unwrap_or_default().lines().map(remark_of_version_0_1).collect()),
    }
}

/// Version 0.1 stored only the sentences, so their kinds must be told from its words.
fn remark_of_version_0_1(line: &str) -> Remark {
    let kind = match line {
        _ if line.starts_with("incomplete:") => Kind::Loss,
        _ if line.starts_with("not instrumented") => Kind::Skipped,
        _ => Kind::Note,
    };
    Remark { text: line.into(), kind }
}

fn cell(column: &dyn Array, index: usize) -> Cell<'_> {
    macro_rules! whole {
        ($type:ty) => {{
            let value = i128::from(column.as_primitive::<$type>().value(index));
            u64::try_from(value).map_or_else(|_| Cell::Text(value.to_string().into()), Cell::Number)
        }};
    }
    match column.data_type() {
        DataType::Null => Cell::Empty,
        _ if column.is_null(index) => Cell::Empty,
        DataType::Utf8 => Cell::Text(column.as_string::<i32>().value(index).into()),
        DataType::UInt64 => whole!(UInt64Type),
        DataType::UInt32 => whole!(UInt32Type),
        DataType::UInt16 => whole!(UInt16Type),
        DataType::UInt8 => whole!(UInt8Type),
        DataType::Int64 => whole!(Int64Type),
        DataType::Int32 => whole!(Int32Type),
        DataType::Int16 => whole!(Int16Type),
        DataType::Int8 => whole!(Int8Type),
        DataType::Decimal128(_, 0) => whole!(Decimal128Type),
        DataType::Float64 => Cell::of_float(column.as_primitive::<Float64Type>().value(index)),
        other => Cell::Text(format!("a value of type {other}").into()),
    }
}
