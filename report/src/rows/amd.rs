//! AMD's layouts of flat rows.

use omniprobe_analyzers::{AddressLogger, Analyzer, BasicBlockAnalysis, BasicBlockLogger, Column, Value};

use super::Syntax;
use super::layout::{Layout, Source};
use crate::Format;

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

/// `None` for a format in which AMD has no layout.
pub(crate) fn address_log(format: Format) -> Option<(Syntax, Layout)> {
    let columns = AddressLogger.columns();
    let at = |name| position(&columns, name);
    match format {
        Format::Text | Format::Csv => {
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
            Some((Syntax::Csv, Layout::fixed(&fields, &columns)))
        }
        Format::Json => {
            let op_type = |kind: &Value| {
                kind_number(kind).map(|number| ["undefined", "read", "write", "readwrite"][usize::from(number)]).into()
            };
            let mut fields = message_keys(&columns);
            fields.push(("user_type", Source::Mapped(0, |_| 0u8.into())));
            fields.push(("op_type", Source::Mapped(at("kind"), op_type)));
            fields.push(("addresses", Source::Column(at("addresses"))));
            Some((Syntax::Json, Layout::fixed(&fields, &columns)))
        }
        _ => None,
    }
}

pub(crate) fn block_log(format: Format) -> Option<(Syntax, Layout)> {
    let columns = BasicBlockLogger.columns();
    let mut fields = message_keys(&columns);
    fields.push(("user_type", Source::Mapped(0, |_| 2u8.into())));
    fields.push(("user_data", Source::Column(position(&columns, "block"))));
    matches!(format, Format::Text | Format::Json).then(|| (Syntax::Json, Layout::fixed(&fields, &columns)))
}

/// AMD's seven columns under their names, and then ours.
pub(crate) fn block_table() -> Layout {
    const AMD: [(&str, &str); 7] = [
        ("start_line", "Start Line"),
        ("end_line", "End Line"),
        ("duration", "Duration"),
        ("file", "FileName"),
        ("branchiness", "Branchiness"),
        ("overhead", "Overhead"),
        ("count", "Count"),
    ];
    let mut layout = Layout::plain(BasicBlockAnalysis.columns());
    layout.fields.sort_by_key(|field| AMD.iter().position(|&(ours, _)| ours == field.name).unwrap_or(AMD.len()));
    layout.fields.iter_mut().zip(AMD).for_each(|(field, (_, theirs))| field.name = theirs.into());
    layout
}
