//! The types of the numbers that matrix products and scaled conversions find packed in registers.

use omniprobe_arch::{Architecture, Feature};

use crate::narrow::{self, Bfloat, NarrowFormat, half_to_float};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Element {
    F64,
    F32,
    /// A float of which only 10 bits of the mantissa count.
    Xf32,
    F16,
    Bf16,
    /// A float of 8 bits or fewer.
    Small(NarrowFormat),
    I8,
}

impl Element {
    /// Reads a word of an instruction's name, such as `bf16`.
    pub fn named(name: &str, architecture: &Architecture) -> Option<Self> {
        let is_ocp = architecture.has(Feature::OcpFp8);
        Some(match name {
            "f64" => Self::F64,
            "f32" => Self::F32,
            "xf32" => Self::Xf32,
            "f16" => Self::F16,
            "bf16" => Self::Bf16,
            "fp8" => Self::Small(if is_ocp { narrow::OCP_FP8 } else { narrow::FNUZ_FP8 }),
            "bf8" => Self::Small(if is_ocp { narrow::OCP_BF8 } else { narrow::FNUZ_BF8 }),
            "fp6" => Self::Small(narrow::FP6),
            "bf6" => Self::Small(narrow::BF6),
            "fp4" => Self::Small(narrow::FP4),
            "i8" => Self::I8,
            _ => return None,
        })
    }

    #[inline(always)]
    pub fn bits(self) -> usize {
        match self {
            Self::F64 => 64,
            Self::F32 | Self::Xf32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::Small(format) => format.bits(),
            Self::I8 => 8,
        }
    }

    /// The value of the element in the low `bits`. It must be no wider than a float.
    #[inline(always)]
    pub fn to_float(self, bits: u32) -> f32 {
        match self {
            Self::F64 | Self::F32 => f32::from_bits(bits),
            Self::Xf32 => f32::from_bits(bits & !0x1fff),
            Self::F16 => half_to_float(bits),
            Self::Bf16 => Bfloat::low(bits).0,
            Self::Small(format) => format.decode(bits),
            Self::I8 => (bits as i8).into(),
        }
    }
}
