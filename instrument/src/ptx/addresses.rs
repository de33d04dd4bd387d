//! What is known of a register whatever path is taken: its low bits, and the shared array that it points into.

use rustc_hash::FxHashMap;

use super::statement::{Instruction, Statement};
use super::token::{Name, Token, constant, type_bytes};

/// Facts only ever get weaker, so this many rounds are not reached by code that a compiler wrote.
const MAX_ROUNDS: usize = 64;

/// The lowest `bits` bits are those of `low`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fact {
    low: u32,
    bits: u32,
    /// An index into the function's shared arrays.
    pub array: Option<usize>,
    /// The two smallest constants by which the indices in it were multiplied, or 0.
    strides: [u32; 2],
}

impl Fact {
    pub fn new(low: u32, bits: u32, array: Option<usize>) -> Self {
        let bits = bits.min(32);
        Self { low: low & ((1u64 << bits) - 1) as u32, bits, array, strides: [0; 2] }
    }

    /// Whether this is surely a multiple of `bytes`, a power of two.
    pub fn is_aligned(self, bytes: u32) -> bool {
        self.zeros() >= bytes.ilog2()
    }

    /// The low 32 bits, if all are known.
    pub fn value(self) -> Option<u32> {
        (self.bits == 32).then_some(self.low)
    }

    /// The size of a row, if this is the address of `array[row][column]`.
    pub fn row_bytes(self, element_bytes: u32) -> Option<u32> {
        let [column, row] = self.strides;
        (column == element_bytes && row > 0).then_some(row)
    }

    fn zeros(self) -> u32 {
        self.low.trailing_zeros().min(self.bits)
    }

    fn either(self, other: Self) -> Self {
        let bits = self.bits.min(other.bits).min((self.low ^ other.low).trailing_zeros());
        let strides = if self.strides == other.strides { self.strides } else { [0; 2] };
        Self { strides, ..Self::new(self.low, bits, self.array.filter(|_| self.array == other.array)) }
    }

    fn combine(self, other: Self, operation: fn(u32, u32) -> u32) -> Self {
        let smallest_above =
            |floor| self.strides.into_iter().chain(other.strides).filter(|&stride| stride > floor).min();
        let first = smallest_above(0).unwrap_or(0);
        let sum = Self::new(operation(self.low, other.low), self.bits.min(other.bits), self.array.xor(other.array));
        Self { strides: [first, smallest_above(first).unwrap_or(0)], ..sum }
    }

    fn times(self, other: Self) -> Self {
        let bits = (self.bits + other.zeros()).min(other.bits + self.zeros());
        let stride = if other.bits == 32 && self.bits < 32 { other.low } else { 0 };
        Self { strides: [stride, 0], ..Self::new(self.low.wrapping_mul(other.low), bits, None) }
    }

    fn and(self, other: Self) -> Self {
        let bits = self.bits.min(other.bits).max(self.zeros()).max(other.zeros());
        Self::new(self.low & other.low, bits, self.array.xor(other.array))
    }
}

pub struct Facts<'a>(FxHashMap<Name<'a>, Fact>);

impl<'a> Facts<'a> {
    /// `arrays` has the address of each shared array that the function may name.
    pub fn new(body: &[Statement<'a>], arrays: FxHashMap<Name<'a>, Fact>) -> Self {
        let mut facts = Self(arrays);
        for _ in 0..MAX_ROUNDS {
            let mut changed = false;
            for statement in body {
                let Statement::Instruction(instruction) = statement else { continue };
                let Some(fact) = facts.evaluate(instruction) else { continue };
                for result in instruction.results() {
                    let weakened = facts.0.get(&result.name()).map_or(fact, |earlier| earlier.either(fact));
                    changed |= facts.0.insert(result.name(), weakened) != Some(weakened);
                }
            }
            if !changed {
                return facts;
            }
        }
        Self(FxHashMap::default())
    }

    pub fn of(&self, base: Option<Token<'a>>) -> Fact {
        base.and_then(|base| self.0.get(&base.name()).copied()).unwrap_or_default()
    }

    /// `None` while an operand has no value yet.
    fn evaluate(&self, instruction: &Instruction<'a>) -> Option<Fact> {
        let operands = instruction.operands();
        let source = |index: usize| match operands.get(index).copied() {
            Some([token]) if token.is_register() => self.0.get(&token.name()).copied(),
            Some([token]) if token.is_identifier() => Some(self.of(Some(*token))),
            literal => {
                Some(literal.and_then(constant).map_or_else(Fact::default, |value| Fact::new(value as u32, 32, None)))
            }
        };
        let is_plain_integer = |word: &str| {
            matches!(word, "lo" | "wide" | "to" | "shared")
                || word.starts_with(['b', 'u', 's']) && !word.contains(['f', 'x']) && type_bytes(word) >= Some(4)
        };
        if !instruction.qualifiers().all(is_plain_integer) || operands.first().is_none_or(|result| result.len() != 1) {
            return Some(Fact::default());
        }
        Some(match instruction.operation() {
            "mov" | "cvt" | "cvta" => source(1)?,
            "add" => source(1)?.combine(source(2)?, u32::wrapping_add),
            "sub" => source(1)?.combine(source(2)?, u32::wrapping_sub),
            "or" => source(1)?.combine(source(2)?, |a, b| a | b),
            "xor" => source(1)?.combine(source(2)?, |a, b| a ^ b),
            "and" => source(1)?.and(source(2)?),
            "mul" => source(1)?.times(source(2)?),
            "mad" => source(1)?.times(source(2)?).combine(source(3)?, u32::wrapping_add),
            "shl" => match source(2)? {
                Fact { low: shift @ ..32, bits: 32, .. } => source(1)?.times(Fact::new(1 << shift, 32, None)),
                _ => Fact::new(0, source(1)?.zeros(), None),
            },
            "selp" => source(1)?.either(source(2)?),
            _ => Fact::default(),
        })
    }
}
