//! Tokens, bracketed groups, comma-separated lists and statements.

use std::borrow::Cow;
use std::fmt::Write;

use omniprobe_transport::text;

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-' | b'+' | b'\\') || !byte.is_ascii()
}

/// The tokens of some text, line ends included. A token's first character tells its kind.
#[derive(Clone)]
pub struct Tokens<'a>(pub &'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        loop {
            let rest = self.0.trim_start_matches([' ', '\t', '\r']);
            let bytes = rest.as_bytes();
            let past = |from: usize, end: &str| rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len());
            let length = match *bytes {
                [] => return None,
                [b';', ..] => {
                    self.0 = &rest[rest.find('\n').unwrap_or(rest.len())..];
                    continue;
                }
                [b'/', b'*', ..] => {
                    self.0 = &rest[past(2, "*/")..];
                    continue;
                }
                [b'"', ..] => past(1, "\""),
                [b'%' | b'@' | b'$' | b'!' | b'c', b'"', ..] => past(2, "\""),
                [first, ..] if is_word(first) || b"%@!#^".contains(&first) => {
                    1 + bytes[1..].iter().take_while(|&&byte| is_word(byte)).count()
                }
                _ => 1,
            };
            let (token, rest) = rest.split_at(length);
            self.0 = rest;
            return Some(token);
        }
    }
}

/// How a token changes the depth of brackets.
pub(super) fn nesting(token: &str) -> isize {
    match token.as_bytes()[0] {
        b'(' | b'[' | b'{' | b'<' => 1,
        b')' | b']' | b'}' | b'>' => -1,
        _ => 0,
    }
}

/// Like [`Tokens`], but without line ends, and a whole bracketed group is one item.
#[derive(Clone)]
pub struct Items<'a>(pub &'a str);

impl<'a> Items<'a> {
    pub fn peek(&self) -> Option<&'a str> {
        self.clone().next()
    }

    /// Takes the next item if `wanted` likes it.
    pub fn take_if(&mut self, wanted: impl FnOnce(&str) -> bool) -> Option<&'a str> {
        self.peek().filter(|item| wanted(item)).and_then(|_| self.next())
    }

    /// What was taken since `first`, which is included.
    pub fn since(&self, text: &'a str, first: &str) -> &'a str {
        &text[offset(text, first)..offset(text, self.0)]
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let mut tokens = Tokens(self.0);
        let first = tokens.find(|&token| token != "\n")?;
        let mut depth = nesting(first);
        while depth > 0 {
            depth = tokens.next().map_or(0, |token| depth + nesting(token));
        }
        let item = &self.0[offset(self.0, first)..offset(self.0, tokens.0)];
        self.0 = tokens.0;
        Some(item)
    }
}

/// Where `part`, a slice of `text`, starts in it.
pub fn offset(text: &str, part: &str) -> usize {
    part.as_ptr() as usize - text.as_ptr() as usize
}

/// A group without its brackets.
pub fn inside(group: &str) -> &str {
    group.get(1..group.len().saturating_sub(1)).unwrap_or(group.split_at(0).0)
}

/// The parts between the commas that are in no brackets.
pub fn list(text: &str) -> Vec<&str> {
    let (mut parts, mut items, mut part) = (Vec::new(), Items(text), None::<&str>);
    while let Some(item) = items.next() {
        if item == "," {
            parts.extend(part.take());
        } else {
            part = Some(items.since(text, part.unwrap_or(item)));
        }
    }
    parts.extend(part);
    parts
}

/// The lines of a module or of a function's body, joined where a statement goes on, and without comments around them.
/// A label is a statement of its own.
pub fn statements(text: &str) -> Vec<&str> {
    let mut statements: Vec<&str> = Vec::new();
    let (mut depth, mut open) = (0, false);
    for token in Tokens(text) {
        if token == "\n" {
            open &= depth > 0;
            continue;
        }
        let goes_on = open || matches!(token, "{" | "to" | "cleanup" | "catch" | "filter");
        match statements.last_mut().filter(|_| goes_on) {
            Some(last) => *last = &text[offset(text, last)..offset(text, token) + token.len()],
            None => statements.push(token),
        }
        depth = (depth + nesting(token)).max(0);
        open = depth > 0 || token != ":";
    }
    statements
}

/// The bytes of a name or string, without its sigil, quotes and escapes.
pub fn unquote(token: &str) -> Vec<u8> {
    let token = token.strip_prefix(['@', '%', '$', '!']).unwrap_or(token);
    let mut rest = if token.starts_with('"') { inside(token) } else { token }.as_bytes();
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    let mut bytes = Vec::with_capacity(rest.len());
    loop {
        let (byte, length) = match *rest {
            [] => return bytes,
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] => {
                digit(high).zip(digit(low)).map_or((b'\\', 1), |(high, low)| (high << 4 | low, 3))
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

/// [`unquote`], spelled as text.
pub fn name(token: &str) -> String {
    text::from_bytes(&unquote(token))
}

/// A string that holds `bytes`.
pub fn quote(bytes: &[u8]) -> String {
    let mut quoted = String::from('"');
    for &byte in bytes {
        if (b' '..=b'~').contains(&byte) && byte != b'"' && byte != b'\\' {
            quoted.push(byte.into());
        } else {
            let _ = write!(quoted, "\\{byte:02X}");
        }
    }
    quoted + "\""
}

/// IR as text. Bytes that are not UTF-8 can stand only in strings and comments, where an escape means the same.
pub fn ir_text(bytes: &[u8]) -> Cow<'_, str> {
    let escape = |chunk: std::str::Utf8Chunk| chunk.valid().to_owned() + inside(&quote(chunk.invalid()));
    str::from_utf8(bytes).map_or_else(|_| bytes.utf8_chunks().map(escape).collect(), Cow::Borrowed)
}

/// Undoes [`name`], for a global.
pub fn global(name: &str) -> String {
    format!("@{}", quote(&text::to_bytes(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_and_semicolons_in_strings_are_text() {
        let line = r#"call void asm "a, (b; c", "v"(<2 x i8> %"x y") ; no, ("#;
        assert_eq!(list(line), [r#"call void asm "a, (b; c""#, r#""v"(<2 x i8> %"x y")"#]);
    }

    #[test]
    fn statements_span_lines() {
        let body = "a: ; preds\n switch i8 0, label %a [\n i8 1, label %a\n ]\n b: callbr void @f()\n to label %a []\n";
        let switch = "switch i8 0, label %a [\n i8 1, label %a\n ]";
        assert_eq!(statements(body), ["a:", switch, "b:", "callbr void @f()\n to label %a []"]);
    }

    #[test]
    fn every_byte_survives_quoting() {
        let bytes: Vec<u8> = (0..=255).collect();
        assert_eq!(unquote(&quote(&bytes)), bytes);
        assert_eq!(unquote(r#"@"a\\5C\22""#), br#"a\5C""#);
    }
}
