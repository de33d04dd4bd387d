//! LLVM's name for every opcode, and which GPUs have it.

mod graphics;
mod matrix;
mod memory;
mod scalar;
mod vector;

use std::sync::LazyLock;

use omniprobe_arch::{Architecture, Feature};
use rustc_hash::FxHashMap;

use crate::Format;
use crate::format::carries_constant;

/// Opcodes of one format, on the GPUs that meet all the conditions. In the text, a number is the opcode of the name
/// after it, and each further name has the next opcode.
struct Group(Format, &'static [Condition], &'static str);

enum Condition {
    Has(Feature),
    Lacks(Feature),
}

/// Where VOP2's and VOP1's opcodes lie among VOP3's, under which they are listed. VOPC's start at zero.
const VOP2_IN_VOP3: u32 = 0x100;
const VOP1_IN_VOP3: u32 = 0x140;
const VOP1_OPCODES: u32 = 0x80;
/// These have no VOP3 form.
const ONLY_VOP1: [&str; 3] = ["v_readfirstlane_b32", "v_swap_b32", "v_accvgpr_mov_b32"];

/// What one opcode means on different GPUs.
type Meanings = Vec<(&'static [Condition], &'static str)>;

static MEANINGS: LazyLock<FxHashMap<(Format, u32), Meanings>> = LazyLock::new(|| {
    let mut meanings = FxHashMap::<_, Meanings>::default();
    let groups = [scalar::GROUPS, vector::GROUPS, matrix::GROUPS, memory::GROUPS, graphics::GROUPS];
    for &Group(format, conditions, text) in groups.into_iter().flatten() {
        let mut opcode = 0;
        for word in text.split_ascii_whitespace() {
            if let Some(digits) = word.strip_prefix("0x") {
                opcode = u32::from_str_radix(digits, 16).expect("the tables' opcodes are hexadecimal");
            } else {
                meanings.entry((format, opcode)).or_default().push((conditions, word));
                opcode += 1;
            }
        }
    }
    meanings
});

/// The name of an opcode, or `None` if the GPU has no such instruction.
pub(crate) fn mnemonic(architecture: &Architecture, format: Format, opcode: u32) -> Option<&'static str> {
    let listed_as = match format {
        Format::Vopc => (Format::Vop3, opcode),
        Format::Vop2 => (Format::Vop3, VOP2_IN_VOP3 + opcode),
        Format::Vop1 if opcode < VOP1_OPCODES => (Format::Vop3, VOP1_IN_VOP3 + opcode),
        _ => (format, opcode),
    };
    let is_met = |condition: &Condition| match *condition {
        Condition::Has(feature) => architecture.has(feature),
        Condition::Lacks(feature) => !architecture.has(feature),
    };
    let &(_, name) = MEANINGS.get(&listed_as)?.iter().find(|(conditions, _)| conditions.iter().all(is_met))?;
    let has_no_such_form = format == Format::Vop3 && (ONLY_VOP1.contains(&name) || carries_constant(name));
    (!has_no_such_form).then_some(name)
}
