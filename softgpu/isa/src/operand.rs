//! Source operands: the codes that name registers, inline constants and literals.

use std::ops::Deref;

use half::f16;
use omniprobe_arch::Architecture;
use omniprobe_decoder::{Fields, Instruction};

use crate::local::{LDS_APERTURE, SCRATCH_APERTURE};
use crate::wave::{VCC, Wave};

pub(crate) const LITERAL: u32 = 255;
pub(crate) const FIRST_VGPR: u32 = 256;

/// What an instruction takes an operand for. It decides the meaning of constants and modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    None,
    /// One bit for each lane, in a pair of scalar registers.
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

    pub fn is_half(self) -> bool {
        matches!(self, Self::I16 | Self::F16 | Self::Bf16)
    }
}

/// An instruction whose operands are being read. It dereferences to its fields.
pub(crate) struct Encoding<'a> {
    pub architecture: &'a Architecture,
    pub name: &'static str,
    fields: Fields,
}

impl<'a> Encoding<'a> {
    pub fn new(architecture: &'a Architecture, instruction: &Instruction) -> Self {
        Self { architecture, name: instruction.mnemonic(), fields: instruction.fields() }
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
            0..=124 | 126 | 127 => Self::Register(code as u8),
            128..=192 => Self::Constant(u64::from(code - 128)),
            193..=208 => Self::Constant((192 - i64::from(code)) as u64),
            235 => Self::Constant(LDS_APERTURE),
            236 => Self::Constant(LDS_APERTURE + APERTURE_LIMIT),
            237 => Self::Constant(SCRATCH_APERTURE),
            238 => Self::Constant(SCRATCH_APERTURE + APERTURE_LIMIT),
            240..=248 => Self::Constant(float_constant(code as usize - 240, kind)),
            251 => Self::VccIsZero,
            252 => Self::ExecIsZero,
            253 => Self::Scc,
            LITERAL => Self::Constant(match (kind, encoding.field(32, 32)) {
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
            Self::VccIsZero => (wave.pair(VCC) == 0).into(),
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
