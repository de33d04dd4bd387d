//! Spells values for CSV and JSON, without allocating.

use omniprobe_analyzers::Value;
use omniprobe_transport::Process;
use omniprobe_transport::text::printable;

/// A spreadsheet would run a cell that starts with one of these. The apostrophe is here so that ours can be undone.
pub(crate) const FORMULA_STARTS: [char; 7] = ['=', '+', '-', '@', '\t', '\r', '\''];

#[inline]
pub(crate) fn integer(out: &mut Vec<u8>, number: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

/// `for_eyes` spells out what a terminal would obey.
pub(crate) fn csv_text(out: &mut Vec<u8>, text: &str, always_quoted: bool, for_eyes: bool) {
    let text = if for_eyes { printable(text) } else { text.into() };
    let quoted = always_quoted || text.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r'));
    out.extend(quoted.then_some(b'"'));
    out.extend(text.starts_with(FORMULA_STARTS).then_some(b'\''));
    for part in text.split_inclusive('"') {
        out.extend_from_slice(part.as_bytes());
        out.extend(part.ends_with('"').then_some(b'"'));
    }
    out.extend(quoted.then_some(b'"'));
}

#[inline]
pub(crate) fn csv(out: &mut Vec<u8>, value: &Value, for_eyes: bool) {
    match value {
        Value::Null => {}
        Value::Text(text) => csv_text(out, text, false, for_eyes),
        Value::Float(number) if !number.is_finite() => {}
        Value::List(numbers) => list(out, numbers, b' '),
        number => json(out, number),
    }
}

#[inline]
pub(crate) fn json(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Null => out.extend_from_slice(b"null"),
        Value::Unsigned(number) => integer(out, *number),
        Value::Signed(number) => integer(out, *number),
        Value::Text(text) => serde_json::to_writer(out, text).expect("writing to memory succeeds"),
        Value::Float(number) => serde_json::to_writer(out, number).expect("writing to memory succeeds"),
        Value::List(numbers) => {
            out.push(b'[');
            list(out, numbers, b',');
            out.push(b']');
        }
    }
}

/// A process, as every JSON layout names it.
pub(crate) fn process(process: &Process) -> serde_json::Value {
    serde_json::json!({ "host": process.host, "rank": process.rank, "pid": process.pid })
}

fn list(out: &mut Vec<u8>, numbers: &[u64], separator: u8) {
    for (index, &number) in numbers.iter().enumerate() {
        out.extend((index > 0).then_some(separator));
        integer(out, number);
    }
}
