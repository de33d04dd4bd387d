//! Splits PTX into words, strings and punctuation.

/// What stood before a token. Comments count as space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    None,
    Space,
    Line,
}

/// What a word names, where a declaration in the function says so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Binding {
    /// Nothing in the function: a number, a special register, a label or one of the module's symbols.
    #[default]
    Free,
    /// A register of this many bits, declared in the numbered pair of braces.
    Register { bits: u8, scope: u32 },
    /// A parameter, or a variable of the function.
    Variable,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    pub start: usize,
    pub gap: Gap,
    pub binding: Binding,
}

/// Tells apart registers of one name in different braces.
pub type Name<'a> = (&'a str, Binding);

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn name(&self) -> Name<'a> {
        (self.text, self.binding)
    }

    pub fn is_identifier(&self) -> bool {
        self.text.starts_with(|first: char| first.is_ascii_alphabetic() || matches!(first, '_' | '$' | '%'))
    }

    pub fn is_register(&self) -> bool {
        matches!(self.binding, Binding::Register { .. })
    }

    pub fn integer(&self) -> Option<i64> {
        let digits = self.text.trim_end_matches('U');
        let (digits, radix) = match digits.as_bytes() {
            [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
            [b'0', b'b' | b'B', ..] => (&digits[2..], 2),
            [b'0', _, ..] => (digits, 8),
            _ => (digits, 10),
        };
        u64::from_str_radix(digits, radix).ok().map(|value| value as i64)
    }
}

/// The value of a sum of signed literals, such as `+-8`. No tokens give 0.
pub fn constant(tokens: &[Token]) -> Option<i64> {
    let (mut sum, mut sign) = (0i64, 1);
    for token in tokens {
        match token.text {
            "+" => {}
            "-" => sign = -sign,
            _ => (sum, sign) = (sum.wrapping_add(token.integer()?.wrapping_mul(sign)), 1),
        }
    }
    Some(sum)
}

/// Whether a directive or type such as `.shared` is among the tokens, alone or joined to others.
pub fn has_word(tokens: &[Token], word: &str) -> bool {
    words(tokens).any(|part| part == word)
}

/// The dotted words among the tokens, without their dots.
pub fn words<'a>(tokens: &[Token<'a>]) -> impl Iterator<Item = &'a str> {
    tokens.iter().filter_map(|token| token.text.strip_prefix('.')).flat_map(|text| text.split('.'))
}

/// The size of a type such as `f32` or `bf16x2`.
pub fn type_bytes(name: &str) -> Option<u32> {
    let size = name.strip_prefix("bf").or_else(|| name.strip_prefix(['b', 'u', 's', 'f']))?;
    let (bits, count) = size.strip_suffix("x2").map_or((size, 1), |bits| (bits, 2));
    bits.parse::<u32>().ok().filter(|bits| matches!(bits, 8 | 16 | 32 | 64 | 128)).map(|bits| bits / 8 * count)
}

/// The length of a vector type such as `v4`.
pub fn vector_length(name: &str) -> Option<u32> {
    name.strip_prefix('v')?.parse().ok().filter(|length| matches!(length, 2 | 4 | 8))
}

#[derive(Clone)]
pub struct Tokens<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    pub fn peek(&self) -> Option<Token<'a>> {
        self.clone().next()
    }

    /// The rest of a directive that ends with its line.
    pub fn line(&mut self) -> Vec<Token<'a>> {
        std::iter::from_fn(|| self.peek().filter(|next| next.gap != Gap::Line).and_then(|_| self.next())).collect()
    }

    /// The comment that ends this line, if nothing else is left of it.
    pub fn comment(&self) -> &'a str {
        let line = self.text[self.at..].split(['\n', '\0']).next().unwrap_or_default();
        line.trim().strip_prefix("//").unwrap_or_default()
    }

    fn skip_gap(&mut self) -> Gap {
        let mut gap = Gap::None;
        loop {
            let rest = &self.text[self.at..];
            let (length, kind) = match rest.as_bytes() {
                [b'\n' | 0, ..] => (1, Gap::Line),
                [b' ' | b'\t' | b'\r', ..] => (1, Gap::Space),
                [b'/', b'/', ..] => (rest.find(['\n', '\0']).unwrap_or(rest.len()), Gap::Space),
                [b'/', b'*', ..] => (rest[2..].find("*/").map_or(rest.len(), |end| end + 4), Gap::Space),
                _ => return gap,
            };
            self.at += length;
            gap = gap.max(kind);
        }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let gap = self.skip_gap();
        let rest = &self.text[self.at..];
        let first = rest.chars().next()?;
        let length = if first == '"' { string_length(rest) } else { word_length(rest).max(first.len_utf8()) };
        let token = Token { text: &rest[..length], start: self.at, gap, binding: Binding::Free };
        self.at += length;
        Some(token)
    }
}

fn word_length(text: &str) -> usize {
    let mut rest = text.as_bytes();
    loop {
        rest = match rest {
            [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'%' | b'.', rest @ ..] => rest,
            [b':', b':', rest @ ..] => rest,
            _ => return text.len() - rest.len(),
        }
    }
}

fn string_length(text: &str) -> usize {
    let mut escaped = false;
    let closes = |character: char| {
        let closes = character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
        closes
    };
    text[1..].find(closes).map_or(text.len(), |end| end + 2)
}
