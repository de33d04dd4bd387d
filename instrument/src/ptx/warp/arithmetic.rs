//! What one lane gets from an instruction that touches no memory.

use super::{Values, ballot, lanes};
use crate::ptx::statement::Instruction;
use crate::ptx::token::type_bytes;

/// The caller cuts it to the size of its register.
pub fn result(instruction: &Instruction, sources: &[Values], active: u32, lane: usize) -> u64 {
    let has = |word| instruction.has(word);
    // Where there are two types, the last is that of the sources.
    let kind = instruction.qualifiers().last().unwrap_or_default();
    let spare = 64 - type_bytes(kind).map_or(1, |bytes| 8 * bytes);
    let typed = |value: u64| match kind.starts_with('s') {
        true => i128::from(((value << spare) as i64) >> spare),
        false => i128::from(value << spare >> spare),
    };
    let raw = |index: usize| sources.get(index).map_or(0, |values| values[lane]);
    let [a, b, c] = [0, 1, 2].map(|index| typed(raw(index)));
    let of_lane = |other: usize| typed(sources[0][other]);
    let votes = || ballot(active, |other| sources[0][other] != 0);
    let holds = || match instruction.qualifiers().next().unwrap() {
        "eq" => a == b,
        "ne" => a != b,
        "lt" => a < b,
        "gt" => a > b,
        "ge" => a >= b,
        other => panic!("no comparison is called {other}"),
    };
    let value: i128 = match instruction.operation() {
        "mov" if sources.len() == 2 => (raw(0) | raw(1) << 32).into(),
        "mov" | "cvt" | "cvta" => a,
        "add" => a + b,
        "sub" => a - b,
        "neg" => -a,
        "mul" => a * b,
        "mad" => a * b + i128::from(raw(2)),
        "rem" => a.checked_rem(b).unwrap_or(0),
        "min" => a.min(b),
        "max" => a.max(b),
        "and" => a & b,
        "or" => a | b,
        "xor" => a ^ b,
        "not" => !a,
        "lop3" => (0..32)
            .map(|bit| (typed(raw(3)) >> (4 * (a >> bit & 1) + 2 * (b >> bit & 1) + (c >> bit & 1)) & 1) << bit)
            .sum(),
        "shl" => a << b.min(64),
        "shr" => a >> b.min(64),
        "bfe" => a >> b.min(64) & ((1 << c.min(64)) - 1),
        "brev" => (a as u32).reverse_bits().into(),
        "bfind" if has("shiftamt") => (a as u32).leading_zeros().into(),
        "bfind" => a.checked_ilog2().map_or(-1, i128::from),
        "popc" => a.count_ones().into(),
        "selp" => [b, a][usize::from(raw(2) != 0)],
        "set" => -i128::from(holds()),
        "setp" if has("and") => (holds() && raw(2) != 0).into(),
        "setp" if has("or") => (holds() || raw(2) != 0).into(),
        "setp" => holds().into(),
        "activemask" => active.into(),
        "vote" if has("ballot") => votes().into(),
        "vote" if has("any") => (votes() != 0).into(),
        "match" if has("any") => ballot(active, |other| of_lane(other) == a).into(),
        "redux" if has("or") => lanes(active).fold(0, |all, other| all | of_lane(other)),
        "shfl" => {
            let from = match b as usize % 32 {
                step if has("up") => lane.checked_sub(step).unwrap_or(lane),
                bits if has("bfly") => lane ^ bits,
                other => other,
            };
            // A lane that is not there gives anything.
            if active >> from & 1 == 1 { of_lane(from) } else { 0xdead_beef }
        }
        _ => panic!("{} is not known", instruction.opcode),
    };
    value as u64
}
