//! Rows as Parquet, in row groups of bounded size.

use std::io;
use std::sync::{Arc, Mutex};

use arrow_array::builder::{Float64Builder, Int64Builder, ListBuilder, StringBuilder, UInt64Builder};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema};
use omniprobe_analyzers::{ColumnKind, Value};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding};
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::schema::types::ColumnPath;
use xxhash_rust::xxh3::Xxh3;

use super::layout::{Layout, Source};
use crate::destination::{Closed, Destination};
use crate::format::coverage::CoverageReport;
use crate::format::label::Label;
use crate::format::output::{Encoder, RowOutput};
use crate::lock::lock;

/// The metadata key of the run's coverage as lines of text.
pub(crate) const COVERAGE_KEY: &str = "omniprobe.coverage";
/// The metadata key of the same lines as a JSON array, each with its kind.
pub(crate) const REMARKS_KEY: &str = "omniprobe.remarks";
/// The metadata key of `LENGTH:HASH`, the XXH3 of the file's first bytes. Snappy has no checksum of its own.
pub(crate) const CHECKSUM_KEY: &str = "omniprobe.checksum";
/// Starts a file's `created_by`. Another program that rewrites the file may keep our keys, but puts its own name here.
pub(crate) const WRITER: &str = "omniprobe version ";

const BATCH_ROWS: usize = 2048;
const ROW_GROUP_BYTES: usize = 32 << 20;

pub(super) struct Parquet {
    layout: Layout,
    file: Arc<ParquetFile>,
}

/// A Parquet file that takes one row at a time.
struct ParquetFile {
    destination: Arc<Destination>,
    /// For each column given, whether the file has it.
    kept: Vec<bool>,
    state: Mutex<State>,
}

struct State {
    schema: Arc<Schema>,
    builders: Vec<Builder>,
    rows: usize,
    /// Made with the first batch, as making it writes to the destination.
    writer: Option<ArrowWriter<Bytes>>,
}

struct Bytes {
    destination: Arc<Destination>,
    length: usize,
    hash: Box<Xxh3>,
}

impl io::Write for Bytes {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.destination.write(bytes);
        self.length += bytes.len();
        self.hash.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

enum Builder {
    Text(StringBuilder),
    Unsigned(UInt64Builder),
    Signed(Int64Builder),
    Float(Float64Builder),
    List(ListBuilder<UInt64Builder>),
}

impl Builder {
    fn new(kind: ColumnKind) -> (Self, DataType) {
        match kind {
            ColumnKind::Text => (Self::Text(StringBuilder::new()), DataType::Utf8),
            ColumnKind::Unsigned => (Self::Unsigned(UInt64Builder::new()), DataType::UInt64),
            ColumnKind::Signed => (Self::Signed(Int64Builder::new()), DataType::Int64),
            ColumnKind::Float => (Self::Float(Float64Builder::new()), DataType::Float64),
            ColumnKind::List => (Self::List(ListBuilder::default()), DataType::new_list(DataType::UInt64, true)),
        }
    }

    fn push(&mut self, value: &Value) {
        match (self, value) {
            (Self::Text(builder), Value::Text(text)) => builder.append_value(text),
            (Self::Unsigned(builder), Value::Unsigned(number)) => builder.append_value(*number),
            (Self::Signed(builder), Value::Signed(number)) => builder.append_value(*number),
            (Self::Float(builder), Value::Float(number)) => builder.append_value(*number),
            (Self::List(builder), Value::List(numbers)) => {
                builder.values().append_slice(numbers);
                builder.append(true);
            }
            (Self::Text(builder), _) => builder.append_null(),
            (Self::Unsigned(builder), _) => builder.append_null(),
            (Self::Signed(builder), _) => builder.append_null(),
            (Self::Float(builder), _) => builder.append_null(),
            (Self::List(builder), _) => builder.append_null(),
        }
    }

    fn take(&mut self) -> ArrayRef {
        match self {
            Self::Text(builder) => Arc::new(builder.finish()),
            Self::Unsigned(builder) => Arc::new(builder.finish()),
            Self::Signed(builder) => Arc::new(builder.finish()),
            Self::Float(builder) => Arc::new(builder.finish()),
            Self::List(builder) => Arc::new(builder.finish()),
        }
    }
}

impl ParquetFile {
    fn new(destination: Arc<Destination>, layout: &Layout) -> Self {
        let column = |(name, kind)| {
            let (builder, data_type) = Builder::new(kind);
            (builder, Field::new(name, data_type, true))
        };
        let kept: Vec<_> = layout.fields.iter().map(|field| !destination.is_partitioned_by(&field.name)).collect();
        let columns = layout.fields.iter().zip(&kept).filter(|(_, kept)| **kept);
        let (builders, fields): (_, Vec<_>) = columns.map(|(field, _)| column((&field.name, field.kind))).unzip();
        let state = State { schema: Arc::new(Schema::new(fields)), builders, rows: 0, writer: None };
        Self { destination, kept, state: Mutex::new(state) }
    }

    fn push<'a>(&self, row: impl Iterator<Item = &'a Value<'a>>) {
        let mut state = lock(&self.state);
        let row = row.zip(&self.kept).filter_map(|(value, kept)| kept.then_some(value));
        state.builders.iter_mut().zip(row).for_each(|(builder, value)| builder.push(value));
        state.rows += 1;
        if state.rows >= BATCH_ROWS {
            self.keep_error(state.write_batch(&self.destination).map(drop));
        }
    }

    /// `coverage` goes into the file's metadata.
    fn close(&self, coverage: &CoverageReport) -> Closed {
        self.keep_error(lock(&self.state).write_batch(&self.destination).and_then(|writer| {
            writer.append_key_value_metadata(KeyValue::new(COVERAGE_KEY.into(), coverage.text()));
            let remarks = serde_json::json!(coverage.remarks).to_string();
            writer.append_key_value_metadata(KeyValue::new(REMARKS_KEY.into(), remarks));
            writer.flush()?;
            writer.sync()?;
            let checksum = format!("{}:{:016x}", writer.inner().length, writer.inner().hash.digest());
            writer.append_key_value_metadata(KeyValue::new(CHECKSUM_KEY.into(), checksum));
            writer.finish().map(drop)
        }));
        self.destination.close()
    }

    fn keep_error(&self, result: Result<()>) {
        if let Err(error) = result {
            self.destination.fail(io::Error::other(error));
        }
    }
}

impl State {
    fn write_batch(&mut self, destination: &Arc<Destination>) -> Result<&mut ArrowWriter<Bytes>> {
        self.rows = 0;
        let batch = RecordBatch::try_new(self.schema.clone(), self.builders.iter_mut().map(Builder::take).collect())?;
        let writer = match self.writer.take() {
            Some(writer) => writer,
            None => {
                let bytes = Bytes { destination: destination.clone(), length: 0, hash: Box::default() };
                ArrowWriter::try_new(bytes, self.schema.clone(), Some(self.properties()))?
            }
        };
        let writer = self.writer.insert(writer);
        writer.write(&batch)?;
        if writer.memory_size() >= ROW_GROUP_BYTES {
            writer.flush()?;
        }
        Ok(writer)
    }

    fn properties(&self) -> WriterProperties {
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_created_by(format!("{WRITER}{}", env!("CARGO_PKG_VERSION")));
        // Addresses seldom repeat, and their differences nearly always do.
        for field in self.schema.fields().iter().filter(|field| matches!(field.data_type(), DataType::List(_))) {
            let path = ColumnPath::new(vec![field.name().clone(), "list".into(), "item".into()]);
            properties = properties
                .set_column_dictionary_enabled(path.clone(), false)
                .set_column_encoding(path, Encoding::DELTA_BINARY_PACKED);
        }
        properties.build()
    }
}

impl Parquet {
    pub fn new(destination: Arc<Destination>, layout: Layout) -> Self {
        Self { file: Arc::new(ParquetFile::new(destination, &layout)), layout }
    }

    /// There is no `label` for rows that belong to no one dispatch.
    pub fn encoder_for(&self, label: Option<&Label>) -> Box<dyn Encoder> {
        let cell = |source: Source| match source {
            Source::Column(column) | Source::Quoted(column) => Cell::Column(column),
            _ => Cell::Constant(label.and_then(|label| source.constant(label, false)).unwrap_or(Value::Null)),
        };
        let cells = self.layout.fields.iter().map(|field| cell(field.source)).collect();
        Box::new(ParquetEncoder { cells, file: self.file.clone() })
    }
}

impl RowOutput for Parquet {
    fn encoder(&self, label: &Label) -> Box<dyn Encoder> {
        self.encoder_for(Some(label))
    }

    fn mark(&self, label: &Label) {
        self.encoder(label).push(&vec![Value::Null; self.layout.columns]);
    }

    fn close(&self, coverage: &CoverageReport) -> Closed {
        self.file.close(coverage)
    }
}

enum Cell {
    Constant(Value<'static>),
    Column(usize),
}

struct ParquetEncoder {
    cells: Vec<Cell>,
    file: Arc<ParquetFile>,
}

impl Encoder for ParquetEncoder {
    fn push(&mut self, row: &[Value]) {
        self.file.push(self.cells.iter().map(|cell| match cell {
            Cell::Constant(value) => value,
            Cell::Column(column) => &row[*column],
        }));
    }

    fn flush(&mut self) {}
}
