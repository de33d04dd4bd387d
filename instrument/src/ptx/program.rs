//! The PTX files of one module, and what a kernel reaches in them.

use rustc_hash::FxHashMap;

use super::Error;
use super::statement::{self, Statement};
use super::token::{Binding, Token};
use super::unit::{Symbol, SymbolKind, Unit};

/// One unit, or several that were linked together.
#[derive(Debug)]
pub struct Program {
    pub(super) units: Vec<Unit>,
    /// The architecture that it is assembled for, such as 90.
    pub(super) machine: u32,
}

/// A symbol's definition, or its declaration if no unit defines it.
#[derive(Clone, Copy)]
pub(super) struct Resolved<'a> {
    pub unit: usize,
    pub name: &'a str,
    pub symbol: &'a Symbol,
}

pub(super) struct Function<'a> {
    pub definition: Resolved<'a>,
    pub head: Vec<Token<'a>>,
    pub body: Vec<Statement<'a>>,
}

impl Function<'_> {
    pub fn is_kernel(&self) -> bool {
        matches!(self.definition.symbol.kind, SymbolKind::Function { is_kernel: true, .. })
    }
}

/// A kernel and all that it needs.
#[derive(Default)]
pub(super) struct Reach<'a> {
    /// The kernel comes first.
    pub functions: Vec<Function<'a>>,
    /// Everything that the functions name, in the order of first use.
    pub symbols: Vec<Resolved<'a>>,
    /// The index in `symbols` of what a name means in a unit.
    pub meanings: FxHashMap<(usize, &'a str), usize>,
}

impl Program {
    pub fn new(units: Vec<Unit>) -> Self {
        Self { machine: units.iter().map(Unit::architecture).max().unwrap_or(0), units }
    }

    /// For PTX that is assembled for a later architecture than its own.
    pub fn assembled_for(self, machine: u32) -> Self {
        Self { machine, ..self }
    }

    /// Each kernel's name and the length of its own PTX.
    pub fn kernels(&self) -> impl Iterator<Item = (&str, usize)> {
        self.units.iter().flat_map(|unit| &unit.symbols).filter_map(|(name, symbol)| match &symbol.kind {
            SymbolKind::Function { is_kernel: true, body: Some(body) } => Some((name.as_str(), body.len())),
            _ => None,
        })
    }

    fn find(&self, unit: usize, name: &str) -> Option<Resolved<'_>> {
        let (name, symbol) = self.units[unit].symbols.get_key_value(name)?;
        Some(Resolved { unit, name, symbol })
    }

    fn resolve(&self, unit: usize, name: &str) -> Option<Resolved<'_>> {
        let own = self.find(unit, name)?;
        let mut everywhere = (0..self.units.len()).filter_map(|other| self.find(other, name));
        // Every unit may define a template's instance; all uses must agree on one.
        let shared = everywhere.find(|other| own.symbol.exported && other.symbol.exported && other.symbol.is_defined());
        let found = shared.unwrap_or(own);
        match &found.symbol.kind {
            SymbolKind::Alias(target) => self.find(found.unit, target),
            _ => Some(found),
        }
    }

    pub(super) fn reach(&self, kernel: &str) -> Result<Reach<'_>, Error> {
        let is_kernel =
            |found: &Resolved| matches!(found.symbol.kind, SymbolKind::Function { is_kernel: true, body: Some(_) });
        let mut definitions = (0..self.units.len()).filter_map(|unit| self.find(unit, kernel));
        let kernel = definitions.find(is_kernel).ok_or(Error::NoSuchKernel)?;
        let mut reach = Reach { symbols: vec![kernel], ..Reach::default() };
        let mut next = 0;
        while let Some(&definition) = reach.symbols.get(next) {
            next += 1;
            if let SymbolKind::Function { body: Some(body), .. } = &definition.symbol.kind {
                let unit = &self.units[definition.unit];
                let head: Vec<_> = unit.tokens(&definition.symbol.head).collect();
                let body = statement::parse(&head, unit.tokens(body))?;
                self.note_symbols(definition.unit, &body, &mut reach)?;
                reach.functions.push(Function { definition, head, body });
            }
        }
        Ok(reach)
    }

    fn note_symbols<'a>(&'a self, unit: usize, body: &[Statement<'a>], reach: &mut Reach<'a>) -> Result<(), Error> {
        for statement in body {
            let Statement::Instruction(instruction) = statement else { continue };
            let callee = instruction.callee();
            for (index, token) in instruction.tokens.iter().enumerate().filter(|_| !instruction.ends_block()) {
                let is_free = token.binding == Binding::Free && token.is_identifier();
                let found = is_free.then(|| self.resolve(unit, token.text)).flatten();
                let is_called = callee == Some(index);
                let Some(found) = found else {
                    if is_called {
                        return Err(Error::IndirectCall);
                    }
                    continue;
                };
                match found.symbol.kind {
                    SymbolKind::Function { is_kernel, .. } if is_kernel || !is_called => {
                        return Err(Error::FunctionAddress(found.name.into()));
                    }
                    SymbolKind::Opaque | SymbolKind::Alias(_) => return Err(Error::ForeignSymbol(found.name.into())),
                    _ => {}
                }
                reach.meanings.entry((unit, token.text)).or_insert_with(|| {
                    let known =
                        reach.symbols.iter().position(|other| (other.unit, other.name) == (found.unit, found.name));
                    known.unwrap_or_else(|| {
                        reach.symbols.push(found);
                        reach.symbols.len() - 1
                    })
                });
            }
        }
        Ok(())
    }
}
