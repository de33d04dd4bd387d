//! The bytes of bulk and tensor copies. Their addresses are the copy engine's, which no probe sees.

use omniprobe_transport::AccessKind;

use super::statement::{Guard, Instruction, Statement};
use super::token::{Token, constant};

/// An instruction that says how many bytes of global memory are copied.
#[derive(Clone, Copy, Debug)]
pub struct BulkCopy<'a> {
    pub name: &'static str,
    pub kind: AccessKind,
    /// A register or a number.
    pub size: Token<'a>,
    pub guard: Option<Guard<'a>>,
}

/// What a copy does to global memory. The first state space is its destination's.
fn kind(instruction: &Instruction) -> Option<AccessKind> {
    let spaces = instruction.qualifiers().filter(|word| *word == "global" || word.starts_with("shared"));
    match spaces.collect::<Vec<_>>()[..] {
        _ if instruction.operation() != "cp" || !instruction.has("bulk") => None,
        ["global", _] if instruction.has("reduce") => Some(AccessKind::ReadWrite),
        ["global", _] => Some(AccessKind::Write),
        [_, "global"] => Some(AccessKind::Read),
        _ => None,
    }
}

pub fn loads_tensors(body: &[Statement]) -> bool {
    let loads = |it: &Instruction| it.has("tensor") && kind(it) == Some(AccessKind::Read);
    body.iter().any(|statement| matches!(statement, Statement::Instruction(instruction) if loads(instruction)))
}

/// A tensor copy's size is in its descriptor. But the barrier that waits for a load is told how many bytes to expect,
/// so in a kernel that `loads_tensors`, that stands for all the bulk loads.
pub fn find<'a>(instruction: &Instruction<'a>, loads_tensors: bool) -> Option<BulkCopy<'a>> {
    let (name, kind, size) = match kind(instruction) {
        None if loads_tensors && instruction.operation() == "mbarrier" && instruction.has("expect_tx") => {
            ("mbarrier.expect_tx", AccessKind::Read, instruction.operands().pop()?)
        }
        Some(AccessKind::Read) if loads_tensors => return None,
        Some(kind) if !instruction.has("tensor") => ("cp.async.bulk", kind, *instruction.operands().get(2)?),
        _ => return None,
    };
    let &[size] = size else { return None };
    (size.is_register() || constant(&[size]).is_some()).then_some(BulkCopy {
        name,
        kind,
        size,
        guard: instruction.guard,
    })
}
