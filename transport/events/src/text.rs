//! Names, paths and source lines, which need not be UTF-8 and need not be safe to print.

use std::borrow::Cow;
use std::fmt::Write;

use encoding_rs::{Encoding, UTF_8};

/// Keeps what is UTF-8, and spells each other byte as `\xNN`.
pub fn from_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    text
}

/// Undoes [`from_bytes`].
pub fn to_bytes(text: &str) -> Vec<u8> {
    let mut parts = text.split("\\x");
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        match part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) if !byte.is_ascii() => bytes.extend([byte].iter().chain(&part.as_bytes()[2..])),
            _ => bytes.extend(b"\\x".iter().chain(part.as_bytes())),
        }
    }
    bytes
}

/// A text file as editors save it: UTF-8, or UTF-16 with a byte order mark. `None` if it is not text.
pub fn from_file(bytes: &[u8]) -> Option<String> {
    let (encoding, mark_bytes) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let rest = &bytes[mark_bytes..];
    let content = match encoding == UTF_8 {
        true => from_bytes(rest),
        false => encoding.decode_without_bom_handling_and_without_replacement(rest)?.into_owned(),
    };
    (!content.contains('\0')).then_some(content)
}

/// The word as a POSIX shell must be given it: in single quotes, unless it needs none.
pub fn quoted(word: &[u8]) -> Cow<'_, [u8]> {
    if word.iter().all(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_-+=.,:/@%".contains(byte)) {
        return word.into();
    }
    let parts: Vec<_> = word.split(|&byte| byte == b'\'').collect();
    [b"'", &*parts.join(&br"'\''"[..]), b"'"].concat().into()
}

/// Undoes [`quoted`]. A shell does not do that to the words of `$(...)`, so a variable can arrive with its quotes.
pub fn unquoted(word: &[u8]) -> Cow<'_, [u8]> {
    match word {
        [b'\'', inner @ .., b'\''] => to_bytes(&from_bytes(inner).replace(r"'\''", "'")).into(),
        _ => word.into(),
    }
}

/// Spells out the characters that a terminal would obey. Tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    let obeyed =
        |c: char| c.is_control() && c != '\t' || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(obeyed) {
        return text.into();
    }
    let mut safe = String::new();
    for c in text.chars() {
        if obeyed(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_that_are_not_utf8_come_back() {
        let name = b"caf\xe9 \\x41 \xc3\xa9\\x";
        assert_eq!(from_bytes(name), "caf\\xe9 \\x41 é\\x");
        assert_eq!(to_bytes(&from_bytes(name)), name);
    }

    #[test]
    fn a_shell_and_unquoted_both_give_back_a_quoted_word() {
        for word in ["plain/a.csv", "a b", "/home/josé", "^(copy|fill<.*>)$", "it's", "a\nb;c", "`x` $HOME \\"] {
            let quoted = String::from_utf8(quoted(word.as_bytes()).into()).unwrap();
            let shell = std::process::Command::new("sh").arg("-c").arg(format!("printf %s {quoted}")).output().unwrap();
            assert_eq!((&*shell.stdout, &*unquoted(quoted.as_bytes())), (word.as_bytes(), word.as_bytes()));
        }
    }

    #[test]
    fn escape_codes_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\tb\n"), "a\\u{1b}[2J\tb\\n");
    }
}
