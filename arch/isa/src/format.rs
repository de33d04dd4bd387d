//! The layouts of instructions. The top bits of the first dword choose one.

/// The code of a source that is the dword after the instruction.
pub(crate) const LITERAL: u32 = 255;
/// Parts of the names of scalar instructions whose source is absent, or is the number of a message or a barrier.
const TAKE_NO_LITERAL: [&str; 3] = ["_getpc_", "_sendmsg_rtn_", "_barrier_"];

/// The first four dwords of an instruction. Bit 0 is the lowest bit of the first. A scaled matrix product has its prefix last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fields(pub(crate) u128);

impl Fields {
    /// The `count` bits from bit `first` up, of which there are at most 32.
    pub fn field(self, first: u32, count: u32) -> u32 {
        (self.0 >> first & ((1 << count) - 1)) as u32
    }

    /// The same bits as a number in two's complement.
    pub fn signed_field(self, first: u32, count: u32) -> i32 {
        (self.field(first, count) << (32 - count)) as i32 >> (32 - count)
    }

    /// Whether one bit is set.
    pub fn flag(self, bit: u32) -> bool {
        self.field(bit, 1) != 0
    }
}

/// A layout of fields, under the name that AMD's manuals give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Scalar, with two sources.
    Sop2,
    /// Scalar, with a register and a 16-bit constant.
    Sopk,
    /// Scalar, with one source.
    Sop1,
    /// A scalar comparison.
    Sopc,
    /// Scalar, with only a 16-bit constant.
    Sopp,
    /// Scalar memory.
    Smem,
    /// Vector, with two sources.
    Vop2,
    /// Vector, with one source.
    Vop1,
    /// A vector comparison.
    Vopc,
    /// Vector, with up to three sources and their modifiers.
    Vop3,
    /// Packed arithmetic, and the matrix cores.
    Vop3p,
    /// Interpolation, for graphics.
    Vintrp,
    /// LDS, and the global data share.
    Ds,
    /// Memory of any space, by each lane's address.
    Flat,
    /// A lane's private memory.
    Scratch,
    /// Global memory.
    Global,
    /// A buffer.
    Mubuf,
    /// A buffer whose elements are converted as the instruction says.
    Mtbuf,
    /// An image.
    Mimg,
    /// An export, for graphics.
    Exp,
    /// Two vector instructions that are issued together.
    Vopd,
    /// A load of a parameter from LDS, for graphics.
    LdsDirect,
}

/// Whether `mnemonic` is a multiply-add that has a constant in its last dword.
pub(crate) fn carries_constant(mnemonic: &str) -> bool {
    ["_madmk_", "_madak_", "_fmamk_", "_fmaak_"].iter().any(|word| mnemonic.contains(word))
}

impl Format {
    /// The scalar formats and the short vector ones, which all families have in common.
    pub(crate) fn of_common(fields: Fields) -> Option<Self> {
        Some(match fields.field(23, 9) {
            0x000..=0x0f7 => Self::Vop2,
            0x0f8..=0x0fb => Self::Vopc,
            0x0fc..=0x0ff => Self::Vop1,
            0x100..=0x15f => Self::Sop2,
            0x160..=0x17c => Self::Sopk,
            0x17d => Self::Sop1,
            0x17e => Self::Sopc,
            0x17f => Self::Sopp,
            _ => return None,
        })
    }

    /// The opcode of a scalar or a vector ALU instruction, which all families have in the same place.
    pub(crate) fn alu_opcode(self, fields: Fields) -> u32 {
        let (first, count) = match self {
            Self::Sop2 => (23, 7),
            Self::Sopk => (23, 5),
            Self::Sop1 => (8, 8),
            Self::Sopc | Self::Sopp | Self::Vop3p => (16, 7),
            Self::Vop2 => (25, 6),
            Self::Vop1 => (9, 8),
            Self::Vopc => (17, 8),
            Self::Vop3 => (16, 10),
            _ => (0, 0),
        };
        fields.field(first, count)
    }

    /// Whether a literal follows the scalar ALU instruction `mnemonic`.
    pub(crate) fn has_scalar_literal(self, mnemonic: &str, fields: Fields) -> bool {
        let is_literal = |first_bit| fields.field(first_bit, 8) == LITERAL;
        match self {
            Self::Sopk => mnemonic == "s_setreg_imm32_b32",
            Self::Sop1 => is_literal(0) && !TAKE_NO_LITERAL.iter().any(|part| mnemonic.contains(part)),
            Self::Sop2 | Self::Sopc => is_literal(0) || is_literal(8) || carries_constant(mnemonic),
            _ => false,
        }
    }
}
