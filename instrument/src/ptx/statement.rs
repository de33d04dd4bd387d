//! Reads a function's body as statements. Instructions stay lists of tokens, so that unknown ones pass through.

use std::fmt;

use rustc_hash::FxHashMap;

use super::Error;
use super::token::{Binding, Token, Tokens, has_word, type_bytes, words};
use super::unit::declared;

const MAX_NESTING: usize = 256;

#[derive(Debug)]
pub enum Statement<'a> {
    Open,
    Close,
    Label(&'a str),
    /// What follows `.loc`, and its comment.
    Place(Vec<Token<'a>>, &'a str),
    /// A declaration or a pragma, without its semicolon.
    Directive(Vec<Token<'a>>),
    Instruction(Instruction<'a>),
}

#[derive(Clone, Copy, Debug)]
pub struct Guard<'a> {
    pub predicate: Token<'a>,
    pub negated: bool,
}

impl Guard<'_> {
    /// The guard that holds where this one does not.
    pub fn opposite(self) -> Self {
        Self { negated: !self.negated, ..self }
    }
}

impl fmt::Display for Guard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "@{}{}", if self.negated { "!" } else { "" }, self.predicate.text)
    }
}

#[derive(Debug)]
pub struct Instruction<'a> {
    pub guard: Option<Guard<'a>>,
    /// With its qualifiers: `ld.global.f32`.
    pub opcode: &'a str,
    pub tokens: Vec<Token<'a>>,
}

impl<'a> Instruction<'a> {
    /// The opcode without qualifiers: `ld`.
    pub fn operation(&self) -> &'a str {
        self.opcode.split('.').next().unwrap_or_default()
    }

    pub fn qualifiers(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.opcode.split('.').skip(1)
    }

    pub fn has(&self, qualifier: &str) -> bool {
        self.qualifiers().any(|other| other == qualifier)
    }

    pub fn operands(&self) -> Vec<&[Token<'a>]> {
        let mut depth = 0;
        let separates = |token: &Token| {
            depth +=
                i32::from(matches!(token.text, "(" | "[" | "{")) - i32::from(matches!(token.text, ")" | "]" | "}"));
            depth == 0 && token.text == ","
        };
        self.tokens.split(separates).collect()
    }

    /// The registers that the instruction may write.
    pub fn results(&self) -> impl Iterator<Item = &Token<'a>> {
        let first = self.operands().first().copied().filter(|first| first.first().is_some_and(|open| open.text != "["));
        first.unwrap_or_default().iter().filter(|token| token.is_register())
    }

    /// The index among the tokens of a call's target.
    pub fn callee(&self) -> Option<usize> {
        (self.operation() == "call").then(|| super::unit::function_name(&self.tokens)).flatten()
    }

    pub fn ends_block(&self) -> bool {
        matches!(self.operation(), "bra" | "brx" | "ret" | "exit" | "trap")
    }
}

/// The names that are declared, with the innermost braces last.
struct Scopes<'a> {
    open: Vec<(u32, FxHashMap<&'a str, Binding>)>,
    opened: u32,
}

impl<'a> Scopes<'a> {
    fn declare(&mut self, tokens: &[Token<'a>]) {
        let Some((scope, names)) = self.open.last_mut() else { return };
        let binding = if has_word(tokens, "reg") {
            let bits = words(tokens).find_map(type_bytes).map_or(1, |bytes| (bytes * 8).min(128) as u8);
            Binding::Register { bits, scope: *scope }
        } else {
            Binding::Variable
        };
        names.extend(declared(tokens).iter().map(|variable| (variable.name, binding)));
    }

    fn bind(&self, token: &mut Token) {
        if token.is_identifier() {
            // `%r<9>` declares `%r0` to `%r8`.
            let family = token.text.trim_end_matches(|digit: char| digit.is_ascii_digit());
            let in_family = |binding: &&Binding| token.text.starts_with('%') && **binding != Binding::Variable;
            let mut scopes = self.open.iter().rev().map(|(_, names)| names);
            let found = scopes.find_map(|names| names.get(token.text).or_else(|| names.get(family).filter(in_family)));
            token.binding = found.copied().unwrap_or_default();
        }
    }
}

/// Reads the body of the function that `head` declares.
pub fn parse<'a>(head: &[Token<'a>], mut body: Tokens<'a>) -> Result<Vec<Statement<'a>>, Error> {
    let mut scopes = Scopes { open: vec![Default::default()], opened: 0 };
    for parameter in head.split(|token| matches!(token.text, "(" | "," | ")")) {
        if has_word(parameter, "param") || has_word(parameter, "reg") {
            scopes.declare(parameter);
        }
    }

    let mut statements = Vec::new();
    while let Some(first) = body.next() {
        statements.push(match first.text {
            ";" => continue,
            "{" if scopes.open.len() == MAX_NESTING => return Err(Error::Syntax("braces are nested too deeply")),
            "{" => {
                scopes.opened += 1;
                scopes.open.push((scopes.opened, FxHashMap::default()));
                Statement::Open
            }
            "}" => {
                scopes.open.pop();
                Statement::Close
            }
            ".loc" => Statement::Place(body.line(), body.comment()),
            label if body.peek().is_some_and(|next| next.text == ":") => {
                body.next();
                Statement::Label(label)
            }
            _ => {
                let mut tokens = vec![first];
                tokens.extend(body.by_ref().take_while(|token| token.text != ";"));
                if first.text.starts_with('.') {
                    if ["reg", "param", "local", "shared"].iter().any(|space| has_word(&tokens[..1], space)) {
                        scopes.declare(&tokens);
                    }
                    Statement::Directive(tokens)
                } else {
                    tokens.iter_mut().for_each(|token| scopes.bind(token));
                    Statement::Instruction(instruction(tokens).ok_or(Error::Syntax("a predicate guards nothing"))?)
                }
            }
        });
    }
    Ok(statements)
}

fn instruction(mut tokens: Vec<Token>) -> Option<Instruction> {
    let negated = tokens.get(1).is_some_and(|token| token.text == "!");
    let at = if tokens[0].text == "@" { 2 + usize::from(negated) } else { 0 };
    let opcode = tokens.get(at)?.text;
    let guard = (at > 0).then(|| Guard { predicate: tokens[at - 1], negated });
    tokens.drain(..=at);
    Some(Instruction { guard, opcode, tokens })
}
