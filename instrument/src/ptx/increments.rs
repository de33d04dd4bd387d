//! Finds the shared atomics that ptxas turns into `ATOMS.POPC.INC`, which serves all the lanes on one word at once.
//!
//! They add an unsigned 32-bit 1 and have no use for the old value, as a histogram's do.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::addresses::Facts;
use super::statement::{Instruction, Statement};
use super::token::constant;

const OLDEST_ARCHITECTURE: u32 = 80;

/// The indices of the statements that become increments if they reach shared memory.
pub fn find<'a>(body: &[Statement<'a>], facts: &Facts<'a>, architecture: u32) -> FxHashSet<usize> {
    if architecture < OLDEST_ARCHITECTURE {
        return FxHashSet::default();
    }
    let instructions = body.iter().enumerate().filter_map(|(index, statement)| match statement {
        Statement::Instruction(instruction) => Some((index, instruction)),
        _ => None,
    });
    // The registers that stand anywhere but as the result of an atomic. Most functions never ask.
    let read = LazyCell::new(|| {
        let tokens = instructions.clone().flat_map(|(_, it)| it.tokens.iter().skip((it.operation() == "atom").into()));
        tokens.filter(|token| token.is_register()).map(|token| token.name()).collect::<FxHashSet<_>>()
    });
    let is_unused = |atomic: &Instruction<'a>| atomic.results().all(|result| !read.contains(&result.name()));
    instructions.clone().filter(|(_, it)| adds_one(it, facts) && is_unused(it)).map(|(index, _)| index).collect()
}

fn adds_one<'a>(instruction: &Instruction<'a>, facts: &Facts<'a>) -> bool {
    let operand = || match *instruction.operands().last()? {
        [register] if register.is_register() => facts.of(Some(*register)).value(),
        literal => constant(literal).map(|value| value as u32),
    };
    matches!(instruction.operation(), "atom" | "red")
        && instruction.has("u32")
        && (instruction.has("add") && operand() == Some(1) || instruction.has("inc") && operand() == Some(u32::MAX))
}
