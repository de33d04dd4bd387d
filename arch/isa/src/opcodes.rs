//! Tables of LLVM's name for every opcode, and of which GPUs have it.

use omniprobe_arch::{Architecture, Feature};
use rustc_hash::FxHashMap;

use crate::Format;
use crate::format::carries_constant;

/// Opcodes of one format, on the GPUs that meet all the conditions. In the text, a number is the opcode of the name
/// after it, and each further name has the next opcode.
pub(crate) struct Group(pub Format, pub &'static [Condition], pub &'static str);

pub(crate) enum Condition {
    Has(Feature),
    Lacks(Feature),
}

/// The short vector formats are listed under their VOP3 opcodes. VOPC's start at zero there.
const VOP2_IN_VOP3: u32 = 0x100;
const VOP1_OPCODES: u32 = 0x80;

/// What one opcode means on different GPUs.
type Meanings = Vec<(&'static [Condition], &'static str)>;

/// The opcodes of one family.
pub(crate) struct Opcodes {
    meanings: FxHashMap<(Format, u32), Meanings>,
    vop1_in_vop3: u32,
    /// These have no VOP3 form, and neither have those that carry a constant.
    only_short: &'static [&'static str],
}

impl Opcodes {
    pub fn new(groups: &[&[Group]], vop1_in_vop3: u32, only_short: &'static [&'static str]) -> Self {
        let mut meanings = FxHashMap::<_, Meanings>::default();
        for &Group(format, conditions, text) in groups.iter().copied().flatten() {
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
        Self { meanings, vop1_in_vop3, only_short }
    }

    /// The name of an opcode, or `None` if the GPU has no such instruction.
    pub fn mnemonic(&self, architecture: &Architecture, format: Format, opcode: u32) -> Option<&'static str> {
        let listed_as = match format {
            Format::Vopc => (Format::Vop3, opcode),
            Format::Vop2 => (Format::Vop3, VOP2_IN_VOP3 + opcode),
            Format::Vop1 if opcode < VOP1_OPCODES => (Format::Vop3, self.vop1_in_vop3 + opcode),
            _ => (format, opcode),
        };
        let is_met = |condition: &Condition| match *condition {
            Condition::Has(feature) => architecture.has(feature),
            Condition::Lacks(feature) => !architecture.has(feature),
        };
        let &(_, name) = self.meanings.get(&listed_as)?.iter().find(|(conditions, _)| conditions.iter().all(is_met))?;
        let has_no_such_form = format == Format::Vop3 && (self.only_short.contains(&name) || carries_constant(name));
        (!has_no_such_form).then_some(name)
    }
}
