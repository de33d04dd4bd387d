//! Finds the shared atomics that ptxas turns into `ATOMS.POPC.INC`, which serves all the lanes on one word at once.
//!
//! They add an unsigned 32-bit 1 and have no use for the old value, as a histogram's do.

use omniprobe_transport::IsaAccess;
use rustc_hash::FxHashSet;

use super::addresses::Facts;
use super::statement::{Instruction, Statement};
use super::token::{Name, constant};

const OLDEST_ARCHITECTURE: u32 = 80;

pub struct Increments<'a> {
    /// The registers that stand anywhere but as the result of an atomic; `None` if the GPU has no such instruction.
    read: Option<FxHashSet<Name<'a>>>,
}

impl<'a> Increments<'a> {
    pub fn new(body: &[Statement<'a>], architecture: u32) -> Self {
        let sources = body.iter().flat_map(|statement| match statement {
            Statement::Instruction(instruction) => {
                instruction.tokens.get(usize::from(instruction.operation() == "atom")..).unwrap_or_default()
            }
            _ => &[],
        });
        let read = || sources.filter(|token| token.is_register()).map(|token| token.name()).collect();
        Self { read: (architecture >= OLDEST_ARCHITECTURE).then(read) }
    }

    /// The machine instruction, if this access to shared memory becomes one.
    pub fn instruction(&self, instruction: &Instruction<'a>, facts: &Facts<'a>) -> Option<IsaAccess> {
        let read = self.read.as_ref()?;
        let operand = match *instruction.operands().last()? {
            [register] if register.is_register() => facts.of(Some(*register)).value(),
            literal => constant(literal).map(|value| value as u32),
        };
        let adds_one =
            instruction.has("add") && operand == Some(1) || instruction.has("inc") && operand == Some(u32::MAX);
        let is_unused = instruction.results().all(|result| !read.contains(&result.name()));
        (adds_one && instruction.has("u32") && is_unused)
            .then(|| IsaAccess { mnemonic: "ATOMS.POPC.INC".into(), bytes: 4 })
    }
}
