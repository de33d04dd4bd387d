//! The top level of one PTX file: its header, functions, variables and source files. Bodies are read on demand.

use std::ops::Range;

use omniprobe_transport::text;
use rustc_hash::FxHashMap;

use super::token::{Token, Tokens, has_word, type_bytes, vector_length, words};
use super::{Error, MAX_PTX_BYTES};

#[derive(Debug, Default)]
pub struct Unit {
    pub(super) text: String,
    pub(super) version: (u32, u32),
    /// Such as `sm_90a`.
    pub(super) target: String,
    pub(super) symbols: FxHashMap<String, Symbol>,
    pub(super) files: FxHashMap<i64, String>,
    /// The strings of the debug sections, by label.
    pub(super) strings: FxHashMap<String, String>,
}

#[derive(Debug)]
pub(super) struct Symbol {
    /// The declaration, up to its body or its semicolon.
    pub head: Range<usize>,
    /// Whether other units can see it.
    pub exported: bool,
    pub kind: SymbolKind,
}

#[derive(Debug)]
pub(super) enum SymbolKind {
    /// `body` lies between the braces, and is `None` for a prototype.
    Function {
        is_kernel: bool,
        body: Option<Range<usize>>,
    },
    /// In global or constant memory.
    Variable {
        defined: bool,
    },
    Shared,
    Alias(String),
    /// A texture, surface or sampler reference.
    Opaque,
}

impl Symbol {
    pub fn is_defined(&self) -> bool {
        !matches!(self.kind, SymbolKind::Function { body: None, .. } | SymbolKind::Variable { defined: false })
    }
}

/// One declared variable.
#[derive(Clone, Copy, Debug)]
pub(super) struct Variable<'a> {
    pub name: &'a str,
    /// 0 for an array of no stated size.
    pub bytes: u32,
    pub alignment: u32,
}

/// The variables or registers of a declaration such as `.shared .align 4 .b8 tile[4096], other[16]`.
pub(super) fn declared<'a>(tokens: &[Token<'a>]) -> Vec<Variable<'a>> {
    let element = words(tokens).find_map(type_bytes).unwrap_or(0) * words(tokens).find_map(vector_length).unwrap_or(1);
    let stated = tokens.windows(2).find(|pair| pair[0].text.ends_with(".align")).and_then(|pair| pair[1].integer());
    let alignment = stated.map_or(element, |bytes| bytes as u32).clamp(1, 1 << 16);
    let mut variables: Vec<Variable> = Vec::new();
    let (mut depth, mut wants_name) = (0i32, true);
    for (index, token) in tokens.iter().enumerate() {
        match token.text {
            "{" | "(" => depth += 1,
            "}" | ")" => depth -= 1,
            "," if depth == 0 => wants_name = true,
            "[" if depth == 0 => {
                let length = tokens.get(index + 1).and_then(Token::integer).unwrap_or(0) as u32;
                if let Some(last) = variables.last_mut() {
                    last.bytes = last.bytes.saturating_mul(length);
                }
            }
            name if wants_name && depth == 0 && token.is_identifier() => {
                variables.push(Variable { name, bytes: element, alignment });
                wants_name = false;
            }
            _ => {}
        }
    }
    variables
}

/// The index of a function's name among the tokens of its head.
pub(super) fn function_name(head: &[Token]) -> Option<usize> {
    let mut depth = 0;
    head.iter().position(|token| {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        depth == 0 && token.is_identifier()
    })
}

impl Unit {
    /// Reads PTX whose lines end with a newline or, as in a cubin's debug section, with a NUL.
    pub fn parse(ptx: &[u8]) -> Result<Self, Error> {
        if ptx.len() > MAX_PTX_BYTES {
            return Err(Error::TooLarge);
        }
        let text = text::from_bytes(ptx);
        let mut unit = Self::default();
        let mut tokens = Tokens::new(&text);
        while let Some(first) = tokens.next() {
            match first.text {
                ".version" => {
                    let number = tokens.next().and_then(|number| number.text.split_once('.'));
                    let version = number.and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()));
                    unit.version = version.ok_or(Error::Syntax("the version is not a number"))?;
                }
                ".target" => unit.target = tokens.line().first().map_or("", |target| target.text).into(),
                ".address_size" if tokens.next().is_some_and(|size| size.text == "64") => {}
                ".address_size" => return Err(Error::Syntax("addresses are not 64 bits wide")),
                ".file" => unit.read_file(&tokens.line()),
                ".section" => unit.read_section(&mut tokens),
                ".loc" | "@" => drop(tokens.line()),
                _ => unit.read_declaration(first, &mut tokens)?,
            }
        }
        if unit.version.0 == 0 || unit.architecture() == 0 {
            return Err(Error::Syntax("it has no .version or no .target"));
        }
        unit.text = text;
        Ok(unit)
    }

    /// The number in the target: 90 for `sm_90a`.
    pub fn architecture(&self) -> u32 {
        self.target.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().unwrap_or(0)
    }

    pub(super) fn tokens(&self, range: &Range<usize>) -> Tokens<'_> {
        Tokens::new(&self.text[range.clone()])
    }

    fn read_file(&mut self, line: &[Token]) {
        let mut parts = line.iter().filter_map(|token| token.text.strip_prefix('"')?.strip_suffix('"')).map(unescape);
        if let (Some(number), Some(first)) = (line.first().and_then(Token::integer), parts.next()) {
            let path = parts.fold(std::path::PathBuf::from(first), |folder, name| folder.join(name));
            self.files.insert(number, path.to_string_lossy().into());
        }
    }

    fn read_section(&mut self, tokens: &mut Tokens) {
        let holds_strings = tokens.next().is_some_and(|name| name.text == ".debug_str");
        let (mut label, mut bytes) = ("", Vec::new());
        for token in tokens.take_while(|token| token.text != "}").filter(|_| holds_strings) {
            match token.integer() {
                Some(0) => drop(self.strings.insert(label.into(), text::from_bytes(&std::mem::take(&mut bytes)))),
                Some(byte) => bytes.push(byte as u8),
                None if token.is_identifier() => label = token.text,
                None => {}
            }
        }
    }

    fn read_declaration<'a>(&mut self, first: Token<'a>, tokens: &mut Tokens<'a>) -> Result<(), Error> {
        const CUT_SHORT: Error = Error::Syntax("it ends within a declaration");
        let (mut head, mut end, mut in_pragma) = (vec![first], first.end(), false);
        let body = loop {
            let token = tokens.next().ok_or(CUT_SHORT)?;
            match token.text {
                ";" if !in_pragma => break None,
                "{" => {
                    let close = closing_brace(tokens).ok_or(CUT_SHORT)?;
                    if head.last().is_none_or(|last| last.text != "=") {
                        break Some(token.end()..close.start);
                    }
                    end = close.end();
                }
                text => {
                    in_pragma = text == ".pragma" || in_pragma && text != ";";
                    end = token.end();
                    head.push(token);
                }
            }
        };

        let exported = ["visible", "weak", "common", "extern"].iter().any(|word| has_word(&head[..1], word));
        let mut add = |name: &str, kind| {
            if self.symbols.get(name).is_none_or(|earlier| !earlier.is_defined()) {
                self.symbols.insert(name.into(), Symbol { head: first.start..end, exported, kind });
            }
        };
        let is_kernel = has_word(&head, "entry");
        if is_kernel || has_word(&head, "func") {
            let name = function_name(&head).ok_or(Error::Syntax("a function has no name"))?;
            add(head[name].text, SymbolKind::Function { is_kernel, body });
        } else if let (".alias", [_, alias, _, target]) = (first.text, &head[..]) {
            add(alias.text, SymbolKind::Alias(target.text.into()));
        } else {
            for variable in declared(&head) {
                let kind = match words(&head).any(|word| word.ends_with("ref")) {
                    true => SymbolKind::Opaque,
                    false if has_word(&head, "shared") => SymbolKind::Shared,
                    false => SymbolKind::Variable { defined: !has_word(&head, "extern") },
                };
                add(variable.name, kind);
            }
        }
        Ok(())
    }
}

fn closing_brace<'a>(tokens: &mut Tokens<'a>) -> Option<Token<'a>> {
    let mut depth = 1;
    tokens.find(|token| {
        depth += i32::from(token.text == "{") - i32::from(token.text == "}");
        depth == 0
    })
}

/// Undoes the escapes in a path: a backslash before three octal digits, or before the character itself.
fn unescape(path: &str) -> String {
    let bytes = text::to_bytes(path);
    let (mut rest, mut plain) = (&bytes[..], Vec::new());
    loop {
        let (byte, length) = match *rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4),
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
            [] => return text::from_bytes(&plain),
        };
        plain.push(byte);
        rest = &rest[length..];
    }
}
