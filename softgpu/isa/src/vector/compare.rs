//! Comparisons. One row serves each type, and is told which relations count as true.

use super::opcode::{Opcode, table};
use crate::math::Float;
use crate::narrow::Half;

/// The bits of a predicate's index say whether it holds for less, equal, greater and unordered.
const FLOAT_PREDICATES: [&str; 16] =
    ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"];
const INTEGER_PREDICATES: [&str; 8] = ["f", "lt", "eq", "le", "gt", "ne", "ge", "t"];
const SMALLEST_NORMAL_HALF: f32 = 1.0 / 16384.0;

type Verdict = ((), bool);

static OPCODES: &[Opcode] = table! {
    "class_f32" (a: f32, classes: u32) -> Verdict { ((), classes >> a.class(f32::MIN_POSITIVE) & 1 != 0) }
    "class_f64" (a: f64, classes: u32) -> Verdict { ((), classes >> a.class(f64::MIN_POSITIVE) & 1 != 0) }
    "class_f16" (a: Half, classes: u16) -> Verdict { ((), classes >> a.0.class(SMALLEST_NORMAL_HALF) & 1 != 0) }
    "f16" (a: Half, b: Half, relations: u32) -> Verdict { holds(a.0, b.0, relations) }
    "f32" (a: f32, b: f32, relations: u32) -> Verdict { holds(a, b, relations) }
    "f64" (a: f64, b: f64, relations: u32) -> Verdict { holds(a, b, relations) }
    "i16" (a: i16, b: i16, relations: u32) -> Verdict { holds(a, b, relations) }
    "u16" (a: u16, b: u16, relations: u32) -> Verdict { holds(a, b, relations) }
    "i32" (a: i32, b: i32, relations: u32) -> Verdict { holds(a, b, relations) }
    "u32" (a: u32, b: u32, relations: u32) -> Verdict { holds(a, b, relations) }
    "i64" (a: i64, b: i64, relations: u32) -> Verdict { holds(a, b, relations) }
    "u64" (a: u64, b: u64, relations: u32) -> Verdict { holds(a, b, relations) }
};

#[inline(always)]
fn holds<T: PartialOrd>(a: T, b: T, relations: u32) -> Verdict {
    let ordered = u32::from(a < b) | u32::from(a == b) << 1 | u32::from(a > b) << 2;
    ((), if ordered == 0 { 8 } else { ordered } & relations != 0)
}

pub(crate) struct Comparison {
    pub opcode: &'static Opcode,
    /// The third source.
    pub relations: u32,
    pub writes_exec: bool,
}

impl Comparison {
    /// Reads a name such as `v_cmp_lt_f32` or `v_cmpx_class_f16`.
    pub fn named(name: &str) -> Option<Self> {
        let (stem, test) = name.strip_prefix("v_cmp")?.split_once('_')?;
        let (predicate, kind) = test.split_once('_')?;
        let predicates: &[&str] = if kind.starts_with('f') { &FLOAT_PREDICATES } else { &INTEGER_PREDICATES };
        let (row, relations) = match predicate {
            "class" => (test, 0),
            // Radeon has this name for floats too.
            "t" => (kind, predicates.len() as u32 - 1),
            _ => (kind, predicates.iter().position(|&known| known == predicate)? as u32),
        };
        let opcode = OPCODES.iter().find(|opcode| opcode.name == row)?;
        Some(Self { opcode, relations, writes_exec: stem == "x" })
    }
}
