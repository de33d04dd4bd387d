//! Spells values for CSV and JSON, without allocating.

use omniprobe_analyzers::Value;
use omniprobe_transport::text::printable;

/// A spreadsheet would run a cell that starts with one of these. The apostrophe is here so that ours can be undone.
const FORMULA_STARTS: [char; 7] = ['=', '+', '-', '@', '\t', '\r', '\''];

#[inline]
pub(crate) fn integer(out: &mut Vec<u8>, number: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

/// The eight hexadecimal digits of `half`, all made at once in the bytes of one word.
#[inline(always)]
fn hex_digits(half: u32) -> [u8; 8] {
    let mut nibbles = u64::from(half);
    nibbles = (nibbles | nibbles << 16) & 0x0000_ffff_0000_ffff;
    nibbles = (nibbles | nibbles << 8) & 0x00ff_00ff_00ff_00ff;
    nibbles = (nibbles | nibbles << 4) & 0x0f0f_0f0f_0f0f_0f0f;
    let letters = (nibbles + 0x0606_0606_0606_0606) >> 4 & 0x0101_0101_0101_0101;
    (nibbles + 0x3030_3030_3030_3030 + letters * u64::from(b'a' - b'9' - 1)).to_be_bytes()
}

/// Each number as `0x` and 16 digits, with commas between them.
pub(crate) fn hex_list(out: &mut Vec<u8>, numbers: &[u64]) {
    let Some(&first) = numbers.first() else { return };
    let start = out.len();
    out.resize(start + numbers.len() * 19, 0);
    let mut high = (first >> 32, hex_digits((first >> 32) as u32));
    for (cell, &number) in out[start..].as_chunks_mut::<19>().0.iter_mut().zip(numbers) {
        if number >> 32 != high.0 {
            high = (number >> 32, hex_digits((number >> 32) as u32));
        }
        cell[..2].copy_from_slice(b"0x");
        cell[2..10].copy_from_slice(&high.1);
        cell[10..18].copy_from_slice(&hex_digits(number as u32));
        cell[18] = b',';
    }
    out.pop();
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

fn list(out: &mut Vec<u8>, numbers: &[u64], separator: u8) {
    for (index, &number) in numbers.iter().enumerate() {
        out.extend((index > 0).then_some(separator));
        integer(out, number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hexadecimal_agrees_with_the_standard_library() {
        let mut random = fastrand::Rng::with_seed(1);
        let numbers: Vec<u64> = (0..500).map(|_| random.u64(..) >> random.u32(..64)).collect();
        let mut out = Vec::new();
        hex_list(&mut out, &numbers);
        let expected: Vec<_> = numbers.iter().map(|number| format!("{number:#018x}")).collect();
        assert_eq!(String::from_utf8(out).unwrap(), expected.join(","));
    }
}
