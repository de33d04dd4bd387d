//! The two loggers' rows as AMD's CSV and as AMD's lines of JSON.

use omniprobe_analyzers::instance::Instance;
use omniprobe_analyzers::{Column, Value};

use crate::error::SetupError;
use crate::format::output::{Output, Place};
use crate::format::table::{Dialect, Layout, Lines, Source};

/// On the console, AMD's text says this after each dispatch.
const CLOSING_LINE: &str = "Omniprobe Message Logger complete.\n";

pub(super) fn address_text(place: &Place, instance: &Instance) -> Result<Output, SetupError> {
    text(place, Dialect::CSV, address_columns(&instance.analyzer.columns()))
}

pub(super) fn address_csv(place: &Place, instance: &Instance) -> Result<Output, SetupError> {
    table(place, Dialect::CSV, address_columns(&instance.analyzer.columns()))
}

pub(super) fn address_json(place: &Place, instance: &Instance) -> Result<Output, SetupError> {
    table(place, Dialect::JSON, address_keys(&instance.analyzer.columns()))
}

pub(super) fn block_text(place: &Place, instance: &Instance) -> Result<Output, SetupError> {
    text(place, Dialect::JSON, block_keys(&instance.analyzer.columns()))
}

pub(super) fn block_json(place: &Place, instance: &Instance) -> Result<Output, SetupError> {
    table(place, Dialect::JSON, block_keys(&instance.analyzer.columns()))
}

fn table(place: &Place, dialect: Dialect, layout: Layout) -> Result<Output, SetupError> {
    Ok(Output::Rows(Box::new(Lines::open(place, dialect, layout)?)))
}

fn text(place: &Place, dialect: Dialect, layout: Layout) -> Result<Output, SetupError> {
    let mut lines = Lines::open(place, dialect.as_text(), layout)?;
    lines.closing_line = CLOSING_LINE;
    Ok(Output::Rows(Box::new(lines)))
}

fn position(columns: &[Column], name: &str) -> usize {
    columns.iter().position(|column| column.name == name).expect("the analyzer has the column")
}

/// AMD's number for a kind.
fn kind_number(kind: &Value) -> Option<u8> {
    let Value::Text(kind) = kind else { return None };
    Some(u8::from(kind.starts_with("read")) | u8::from(kind.ends_with("write")) << 1)
}

/// The keys that both loggers' JSON starts with.
fn message_keys(columns: &[Column]) -> Vec<(&'static str, Source)> {
    let mut fields = vec![("kernel_name", Source::DisplayName), ("dispatch_id", Source::Dispatch)];
    let keys = ["exec", "timestamp", "dwarf_line", "dwarf_column", "block_idx_x", "block_idx_y", "block_idx_z"];
    for key in keys.into_iter().chain(["wave_num", "xcc_id", "se_id", "cu_id", "active_lane_count"]) {
        fields.push((key, Source::Column(position(columns, key.trim_start_matches("dwarf_")))));
    }
    fields
}

fn address_columns(columns: &[Column]) -> Layout {
    let at = |name| position(columns, name);
    let fields = [
        ("ADDRESS_MESSAGE", Source::Tag("ADDRESS_MESSAGE")),
        ("timestamp", Source::Column(at("timestamp"))),
        ("kernel", Source::DisplayName),
        ("src_line", Source::Column(at("line"))),
        ("dispatch", Source::Dispatch),
        ("exec_mask", Source::Hex(at("exec"))),
        ("xcc_id", Source::Column(at("xcc_id"))),
        ("se_id", Source::Column(at("se_id"))),
        ("cu_id", Source::Column(at("cu_id"))),
        ("kind", Source::Mapped(at("kind"), |kind| kind_number(kind).into())),
        ("address", Source::Lanes(at("addresses"))),
    ];
    Layout::fixed(&fields, columns)
}

fn address_keys(columns: &[Column]) -> Layout {
    let at = |name| position(columns, name);
    let op_type = |kind: &Value| {
        kind_number(kind).map(|number| ["undefined", "read", "write", "readwrite"][usize::from(number)]).into()
    };
    let mut fields = message_keys(columns);
    fields.push(("user_type", Source::Mapped(0, |_| 0u8.into())));
    fields.push(("op_type", Source::Mapped(at("kind"), op_type)));
    fields.push(("addresses", Source::Column(at("addresses"))));
    Layout::fixed(&fields, columns)
}

fn block_keys(columns: &[Column]) -> Layout {
    let mut fields = message_keys(columns);
    fields.push(("user_type", Source::Mapped(0, |_| 2u8.into())));
    fields.push(("user_data", Source::Column(position(columns, "block"))));
    Layout::fixed(&fields, columns)
}
