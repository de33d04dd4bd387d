//! Source operands: the codes that name registers, inline constants and literals.

use std::ops::Deref;

use half::f16;
use omniprobe_arch::Architecture;
use omniprobe_decoder::{Fields, Format, Instruction};

use crate::local::{LDS_APERTURE, SCRATCH_APERTURE};
use crate::wave::{DISCARDED, M0, VCC, Wave};

pub(crate) const RADEON_NULL: u32 = 124;
const RADEON_M0: u32 = 125;
pub(crate) const LITERAL: u32 = 255;
pub(crate) const FIRST_VGPR: u32 = 256;

/// What an instruction takes an operand for. It decides the meaning of constants and modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    None,
    /// One bit for each lane, in one or two scalar registers.
    Mask,
    I16,
    F16,
    /// Two halves in one dword.
    F16Pair,
    Bf16,
    Bf16Pair,
    I32,
    F32,
    U64,
    I64,
    F64,
}

impl Type {
    #[inline(always)]
    pub fn is_wide(self) -> bool {
        matches!(self, Self::U64 | Self::I64 | Self::F64)
    }

    pub fn is_pair(self) -> bool {
        matches!(self, Self::F16Pair | Self::Bf16Pair)
    }

    pub fn is_half(self) -> bool {
        matches!(self, Self::I16 | Self::F16 | Self::Bf16)
    }
}

/// An instruction whose operands are being read. It dereferences to its fields.
#[derive(Clone, Copy)]
pub(crate) struct Encoding<'a> {
    pub architecture: &'a Architecture,
    /// The name under which the tables list what it does.
    pub name: &'a str,
    pub format: Format,
    fields: Fields,
    /// Its last dword.
    literal: u32,
}

impl<'a> Encoding<'a> {
    pub fn new(architecture: &'a Architecture, instruction: &Instruction) -> Self {
        let (name, format, fields) = (instruction.mnemonic(), instruction.format(), instruction.fields());
        Self { architecture, name, format, fields, literal: fields.field(8 * instruction.bytes() as u32 - 32, 32) }
    }

    /// The same operands, for the operation that the tables call `name`.
    pub fn renamed(&self, name: &'a str) -> Self {
        Self { name, ..*self }
    }

    pub fn is_radeon(&self) -> bool {
        self.architecture.encoding != omniprobe_arch::Encoding::Gfx9
    }

    /// The place in a wave of the scalar register that `code` names.
    pub fn scalar_register(&self, code: u32) -> u8 {
        match code {
            RADEON_NULL if self.is_radeon() => DISCARDED,
            RADEON_M0 if self.is_radeon() => M0,
            _ => code as u8,
        }
    }
}

impl Deref for Encoding<'_> {
    type Target = Fields;

    fn deref(&self) -> &Fields {
        &self.fields
    }
}

/// An operand that is the same for every lane.
#[derive(Clone, Copy)]
pub(crate) enum Scalar {
    Register(u8),
    Constant(u64),
    VccIsZero,
    ExecIsZero,
    Scc,
}

impl Scalar {
    pub fn decode(code: u32, kind: Type, encoding: &Encoding) -> Option<Self> {
        const APERTURE_LIMIT: u64 = u32::MAX as u64;
        Some(match code {
            RADEON_NULL if encoding.is_radeon() => Self::Constant(0),
            RADEON_M0 if encoding.is_radeon() => Self::Register(M0),
            0..=124 | 126 | 127 => Self::Register(code as u8),
            128..=192 => Self::Constant(u64::from(code - 128)),
            193..=208 => Self::Constant((192 - i64::from(code)) as u64),
            235 => Self::Constant(LDS_APERTURE),
            236 => Self::Constant(LDS_APERTURE + APERTURE_LIMIT),
            237 => Self::Constant(SCRATCH_APERTURE),
            238 => Self::Constant(SCRATCH_APERTURE + APERTURE_LIMIT),
            // Only VOP3P can choose halves, so the other formats find the constant in both.
            240..=248 if kind.is_pair() && encoding.is_radeon() && encoding.format != Format::Vop3p => {
                Self::Constant(float_constant(code as usize - 240, kind) * 0x1_0001)
            }
            240..=248 => Self::Constant(float_constant(code as usize - 240, kind)),
            251 => Self::VccIsZero,
            252 => Self::ExecIsZero,
            253 => Self::Scc,
            LITERAL => Self::Constant(match (kind, encoding.literal) {
                (Type::F64, high) => u64::from(high) << 32,
                (Type::I64, literal) => literal as i32 as u64,
                (_, literal) => literal.into(),
            }),
            _ => return None,
        })
    }

    /// The value as 64 bits. An operand of 32 bits is the low half.
    #[inline(always)]
    pub fn read(self, wave: &Wave) -> u64 {
        match self {
            Self::Register(register) => wave.pair(register),
            Self::Constant(value) => value,
            Self::VccIsZero => (wave.mask(VCC) == 0).into(),
            Self::ExecIsZero => (wave.exec() == 0).into(),
            Self::Scc => wave.scc.into(),
        }
    }
}

fn float_constant(index: usize, kind: Type) -> u64 {
    // The hardware's 1 / (2 pi) is truncated, not rounded.
    let value = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, f64::from_bits(0x3fc4_5f30_6dc9_c882)][index];
    match kind {
        Type::F16 | Type::F16Pair => f16::from_f64(value).to_bits().into(),
        Type::Bf16 | Type::Bf16Pair => ((value as f32).to_bits() >> 16).into(),
        _ if kind.is_wide() => value.to_bits(),
        _ => (value as f32).to_bits().into(),
    }
}

/// An operand of a vector instruction.
#[derive(Clone, Copy)]
pub(crate) enum Operand {
    Vector(u16),
    Scalar(Scalar),
}

impl Operand {
    pub fn decode(code: u32, kind: Type, encoding: &Encoding) -> Option<Self> {
        match code.checked_sub(FIRST_VGPR) {
            Some(register) => Some(Self::Vector(register as u16)),
            None => Scalar::decode(code, kind, encoding).map(Self::Scalar),
        }
    }
}

/// Which of a move's registers have `M0` added to their numbers.
#[derive(Clone, Copy)]
pub(crate) enum Indexing {
    Source,
    Destination,
    Both,
    /// Each has ten bits of its own.
    Separate,
}

impl Indexing {
    /// Reads a name such as `s_movrels_b32`.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name.get(2..)?.rsplit_once('_')?.0 {
            "movrels" => Self::Source,
            "movreld" => Self::Destination,
            "movrelsd" => Self::Both,
            "movrelsd_2" | "swaprel" => Self::Separate,
            _ => return None,
        })
    }

    /// What is added to the source, and what to the destination.
    pub fn offsets(self, wave: &Wave) -> [u32; 2] {
        let m0 = wave.sgpr(M0);
        match self {
            Self::Source => [m0, 0],
            Self::Destination => [0, m0],
            Self::Both => [m0, m0],
            Self::Separate => [m0 & 0x3ff, m0 >> 16 & 0x3ff],
        }
    }
}
