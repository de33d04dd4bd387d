//! Comparisons. The low bits of their opcodes say which relations count as true, so one row serves each type.

use super::math::Float;
use super::narrow::Half;
use super::opcode::{Opcode, table};
use crate::instruction::mnemonic;

const FLOAT_PREDICATES: [&str; 16] =
    ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"];
const INTEGER_PREDICATES: [&str; 8] = ["f", "lt", "eq", "le", "gt", "ne", "ge", "t"];
const SMALLEST_NORMAL_HALF: f32 = 1.0 / 16384.0;

type Verdict = ((), bool);

static OPCODES: &[Opcode] = table! {
    0x10 "f32" (a: f32, classes: u32) -> Verdict { ((), classes >> a.class(f32::MIN_POSITIVE) & 1 != 0) }
    0x12 "f64" (a: f64, classes: u32) -> Verdict { ((), classes >> a.class(f64::MIN_POSITIVE) & 1 != 0) }
    0x14 "f16" (a: Half, classes: u32) -> Verdict { ((), classes >> a.0.class(SMALLEST_NORMAL_HALF) & 1 != 0) }
    0x20 "f16" (a: Half, b: Half, relations: u32) -> Verdict { holds(a.0, b.0, relations) }
    0x40 "f32" (a: f32, b: f32, relations: u32) -> Verdict { holds(a, b, relations) }
    0x60 "f64" (a: f64, b: f64, relations: u32) -> Verdict { holds(a, b, relations) }
    0xa0 "i16" (a: i16, b: i16, relations: u32) -> Verdict { holds(a, b, relations) }
    0xa8 "u16" (a: u16, b: u16, relations: u32) -> Verdict { holds(a, b, relations) }
    0xc0 "i32" (a: i32, b: i32, relations: u32) -> Verdict { holds(a, b, relations) }
    0xc8 "u32" (a: u32, b: u32, relations: u32) -> Verdict { holds(a, b, relations) }
    0xe0 "i64" (a: i64, b: i64, relations: u32) -> Verdict { holds(a, b, relations) }
    0xe8 "u64" (a: u64, b: u64, relations: u32) -> Verdict { holds(a, b, relations) }
};

#[inline(always)]
fn holds<T: PartialOrd>(a: T, b: T, relations: u32) -> Verdict {
    let ordered = u32::from(a < b) | u32::from(a == b) << 1 | u32::from(a > b) << 2;
    ((), if ordered == 0 { 8 } else { ordered } & relations != 0)
}

pub(super) struct Comparison {
    pub name: &'static str,
    pub opcode: &'static Opcode,
    /// The third source.
    pub relations: u32,
    pub writes_exec: bool,
}

impl Comparison {
    pub fn find(code: u32) -> Option<Self> {
        let (exec_bit, predicates): (u32, &[&str]) = match code {
            ..0x20 => (1, &["class"]),
            0x20..0x80 => (0x10, &FLOAT_PREDICATES),
            _ => (0x10, &INTEGER_PREDICATES),
        };
        let (relations, writes_exec) = (code % predicates.len() as u32, code & exec_bit != 0);
        let opcode = OPCODES.iter().find(|opcode| opcode.code == (code & !exec_bit) - relations)?;
        let stem = if writes_exec { "v_cmpx_" } else { "v_cmp_" };
        Some(Self {
            name: mnemonic(&[stem, predicates[relations as usize], "_", opcode.name]),
            opcode,
            relations,
            writes_exec,
        })
    }
}
