//! Joins global accesses that the back end joins once they are machine instructions.
//!
//! The vectoriser merges only elements of one size. A `double` and the `int` after it become one `dwordx3` later.

use omniprobe_transport::{AccessKind, Space};

use super::origin::{Base, Values, space};
use super::step::Step;
use crate::ir::address_space;
use crate::ir::syntax::Tokens;

/// Parts of the names of intrinsics that no access is moved across.
const BARRIERS: [&str; 4] = ["barrier", "waitcnt", "sleep", "sched."];

/// One access of a block, by its step and its index there.
#[derive(Clone, Copy)]
struct Member {
    position: (usize, usize),
    /// From the run's base.
    start: i64,
    bytes: u32,
}

/// Accesses from one base with nothing between them that would keep them apart.
struct Run<'a> {
    base: Base<'a>,
    kind: AccessKind,
    members: Vec<Member>,
}

pub(super) fn join<'a>(steps: &mut [Step<'a>], values: &Values<'_, 'a>) {
    let (mut open, mut closed): (Vec<Run>, Vec<Run>) = (Vec::new(), Vec::new());
    for (number, step) in steps.iter().enumerate() {
        if is_barrier(step) {
            closed.append(&mut open);
            continue;
        }
        let Some(kind) = step.accesses.iter().rfind(|access| access.space == Space::Global).map(|access| access.kind)
        else {
            continue;
        };
        let is_plain = matches!(step.instruction.opcode, "load" | "store");
        let pointer = step.instruction.operand(1).filter(|_| is_plain);
        let pointer = pointer.filter(|it| matches!(address_space(it.of_type), Some(space::GLOBAL | space::CONSTANT)));
        let place = pointer.map(|pointer| values.base_and_offset(pointer.value));
        let may_clash = |run: &mut Run<'a>| {
            let apart = place.as_ref().is_some_and(|(base, _)| *base == run.base || values.are_apart(base, &run.base));
            !apart && (kind != AccessKind::Read || run.kind != AccessKind::Read)
        };
        closed.extend(open.extract_if(.., may_clash));

        let Some((base, offset)) = place else { continue };
        let dwords = step.accesses.iter().enumerate().filter(|(_, access)| access.bytes.is_multiple_of(4));
        let members = dwords.map(|(index, access)| Member {
            position: (number, index),
            start: offset.wrapping_add(access.offset),
            bytes: access.bytes,
        });
        match open.iter_mut().find(|run| run.kind == kind && run.base == base) {
            Some(run) => run.members.extend(members),
            None => open.push(Run { base, kind, members: members.collect() }),
        }
    }
    for run in closed.into_iter().chain(open) {
        join_run(run.members, steps);
    }
    steps.iter_mut().for_each(|step| step.accesses.retain(|access| access.bytes > 0));
}

fn is_barrier(step: &Step) -> bool {
    let instruction = &step.instruction;
    match instruction.opcode {
        "fence" | "atomicrmw" | "cmpxchg" => true,
        "load" | "store" => Tokens(instruction.text).any(|token| matches!(token, "volatile" | "atomic")),
        _ => instruction.call().is_some_and(|call| {
            !call.callee.starts_with("@llvm.") || BARRIERS.iter().any(|part| call.callee.contains(part))
        }),
    }
}

/// Joins pairs, from the lowest address up, until none is left. The earlier of the two takes over the other's bytes.
fn join_run(mut members: Vec<Member>, steps: &mut [Step]) {
    members.sort_by_key(|member| member.start);
    loop {
        let (mut joined, mut rest) = (Vec::new(), members.iter().copied().peekable());
        while let Some(low) = rest.next() {
            let follows = |high: &Member| low.start.wrapping_add(low.bytes.into()) == high.start;
            let Some(high) = rest.next_if(|high| follows(high) && low.bytes + high.bytes <= 16) else {
                joined.push(low);
                continue;
            };
            let (kept, dropped) = if low.position < high.position { (low, high) } else { (high, low) };
            steps[dropped.position.0].accesses[dropped.position.1].bytes = 0;
            let access = &mut steps[kept.position.0].accesses[kept.position.1];
            access.offset += low.start.wrapping_sub(kept.start);
            access.bytes = low.bytes + high.bytes;
            joined.push(Member { position: kept.position, start: low.start, bytes: access.bytes });
        }
        if joined.len() == members.len() {
            return;
        }
        members = joined;
    }
}
