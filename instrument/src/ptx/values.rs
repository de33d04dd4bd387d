//! Which registers are a constant apart, or a constant and two of the kernel's parameters.
//!
//! Compilers give most accesses an address register of their own. This finds those that still cost the same.

use std::fmt;

use rustc_hash::FxHashMap;

use super::program::Function;
use super::statement::{Instruction, Statement};
use super::token::{Binding, Name, Token, constant};

/// The 8 bytes at an offset in one of the kernel's parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parameter<'a> {
    pub name: &'a str,
    pub offset: i64,
}

impl fmt::Display for Parameter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "[{}+{}]", self.name, self.offset)
    }
}

/// The sum of its three parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Value<'a> {
    /// Numbers the part that may differ between lanes. 0 stands for none.
    pub unknown: u32,
    pub parameter: Option<Parameter<'a>>,
    pub constant: i64,
}

/// What the registers hold, while a function is read from top to bottom.
pub struct Values<'a> {
    /// None unless the function is a kernel, since a called function's may differ between lanes.
    parameters: Vec<&'a str>,
    /// How many instructions write each register.
    writers: FxHashMap<Name<'a>, u32>,
    registers: FxHashMap<Name<'a>, Value<'a>>,
    /// The registers that are written once, before the first label, and so hold one value throughout.
    lasting: Option<FxHashMap<Name<'a>, Value<'a>>>,
    /// The number of each result, by its opcode and its operands.
    results: FxHashMap<(&'a str, [Value<'a>; 2]), u32>,
    last_number: u32,
}

impl<'a> Values<'a> {
    pub fn new(function: &Function<'a>) -> Self {
        let mut writers = FxHashMap::default();
        for statement in &function.body {
            let Statement::Instruction(instruction) = statement else { continue };
            instruction.results().for_each(|result| *writers.entry(result.name()).or_default() += 1);
        }
        let head = function.head.iter().filter(|_| function.is_kernel());
        Self {
            parameters: head.filter(|token| token.is_identifier()).map(|token| token.text).collect(),
            writers,
            registers: FxHashMap::default(),
            lasting: None,
            results: FxHashMap::default(),
            last_number: 0,
        }
    }

    /// Other paths join here, on which the registers may have been written.
    pub fn pass_label(&mut self) {
        if self.lasting.is_none() {
            let is_written_once = |name: &Name| self.writers.get(name).is_none_or(|&count| count == 1);
            self.lasting = Some(self.registers.extract_if(|name, _| is_written_once(name)).collect());
        }
        self.registers.clear();
    }

    pub fn read(&mut self, instruction: &Instruction<'a>) {
        let known = instruction.guard.is_none().then(|| self.evaluate(instruction)).flatten();
        for result in instruction.results() {
            let value = known.unwrap_or_else(|| self.fresh());
            self.registers.insert(result.name(), value);
        }
    }

    /// A register's value, or a variable's address.
    pub fn of(&mut self, token: Token<'a>) -> Value<'a> {
        let name = token.name();
        if let Some(&value) = self.registers.get(&name).or_else(|| self.lasting.as_ref()?.get(&name)) {
            return value;
        }
        let value = self.fresh();
        self.registers.insert(name, value);
        value
    }

    fn fresh(&mut self) -> Value<'a> {
        self.last_number += 1;
        Value { unknown: self.last_number, ..Value::default() }
    }

    fn evaluate(&mut self, instruction: &Instruction<'a>) -> Option<Value<'a>> {
        let operands = instruction.operands();
        let [[_], sources @ ..] = &operands[..] else { return None };
        let value = match (instruction.opcode, sources) {
            ("ld.param.u64" | "ld.param.b64", [[_, name, offset @ .., _]]) if self.parameters.contains(&name.text) => {
                let parameter = Some(Parameter { name: name.text, offset: constant(offset)? });
                Value { parameter, ..Value::default() }
            }
            ("mov.u32" | "mov.b32" | "mov.u64" | "mov.b64" | "cvta.to.global.u64", [source]) => self.source(source)?,
            ("add.s32" | "add.s64", [a, b]) => {
                let terms = [self.source(a)?, self.source(b)?];
                self.sum(instruction.opcode, terms)
            }
            ("mul.wide.s32" | "mul.wide.u32", [a, b]) => self.product(instruction, a, b)?,
            ("mad.wide.s32" | "mad.wide.u32", [a, b, c]) => {
                let terms = [self.source(c)?, self.product(instruction, a, b)?];
                self.sum("add.s64", terms)
            }
            _ => return None,
        };
        let is_narrow = matches!(operands[0][0].binding, Binding::Register { bits: 32, .. });
        Some(Value { constant: if is_narrow { (value.constant as i32).into() } else { value.constant }, ..value })
    }

    /// `None` for a special register, which may change by itself, as the clock does.
    fn source(&mut self, operand: &[Token<'a>]) -> Option<Value<'a>> {
        match *operand {
            [token] if token.is_register() || token.is_identifier() && !token.text.starts_with('%') => {
                Some(self.of(token))
            }
            _ => Some(Value { constant: constant(operand)?, ..Value::default() }),
        }
    }

    /// A factor may wrap around, so its constant is not taken out of the product.
    fn product(&mut self, instruction: &Instruction, a: &[Token<'a>], b: &[Token<'a>]) -> Option<Value<'a>> {
        let factors = [self.source(a)?, self.source(b)?];
        let opcode = if instruction.has("s32") { "mul.wide.s32" } else { "mul.wide.u32" };
        Some(Value { unknown: self.number(opcode, factors), ..Value::default() })
    }

    fn sum(&mut self, opcode: &'a str, [a, b]: [Value<'a>; 2]) -> Value<'a> {
        // Only one parameter is kept apart.
        let second_parameter = b.parameter.filter(|_| a.parameter.is_some());
        let unknown = match (a.unknown.min(b.unknown), a.unknown.max(b.unknown), second_parameter) {
            (0, only, None) => only,
            (first, second, parameter) => {
                self.number(opcode, [first, second].map(|unknown| Value { unknown, parameter, constant: 0 }))
            }
        };
        Value { unknown, parameter: a.parameter.or(b.parameter), constant: a.constant.wrapping_add(b.constant) }
    }

    fn number(&mut self, opcode: &'a str, operands: [Value<'a>; 2]) -> u32 {
        let unused = self.fresh().unknown;
        *self.results.entry((opcode, operands)).or_insert(unused)
    }
}
