//! The unscaled conversions of 8-bit floats. The same opcodes mean the FNUZ formats on some GPUs and the OCP formats on
//! others, so each has a table.

use omniprobe_arch::{Architecture, Feature};

use super::opcode::{Opcode, table};
use crate::narrow::{FNUZ_BF8, FNUZ_FP8, NarrowFormat, OCP_BF8, OCP_FP8};

#[inline(always)]
fn widen_pair(format: NarrowFormat, bytes: u32) -> u64 {
    u64::from(format.decode(bytes).to_bits()) | u64::from(format.decode(bytes >> 8).to_bits()) << 32
}

fn narrow_pair(format: NarrowFormat, low: f32, high: f32) -> u16 {
    u16::from_le_bytes([low, high].map(|value| format.encode(value.into(), None, false) as u8))
}

macro_rules! conversions {
    ($fp8:ident, $bf8:ident) => {
        table! {
            "v_cvt_f32_fp8" (a: u32) -> f32 { $fp8.decode(a) }
            "v_cvt_f32_bf8" (a: u32) -> f32 { $bf8.decode(a) }
            "v_cvt_pk_f32_fp8" (a: u16) -> u64 { widen_pair($fp8, a.into()) }
            "v_cvt_pk_f32_bf8" (a: u16) -> u64 { widen_pair($bf8, a.into()) }
            "v_cvt_pk_fp8_f32" (a: f32, b: f32) -> u16 { narrow_pair($fp8, a, b) }
            "v_cvt_pk_bf8_f32" (a: f32, b: f32) -> u16 { narrow_pair($bf8, a, b) }
            "v_cvt_sr_fp8_f32" (a: f32, noise: u32) -> u32 { $fp8.encode(a.into(), Some(noise), false) }
            "v_cvt_sr_bf8_f32" (a: f32, noise: u32) -> u32 { $bf8.encode(a.into(), Some(noise), false) }
        }
    };
}

pub(super) static FNUZ_OPCODES: &[Opcode] = conversions!(FNUZ_FP8, FNUZ_BF8);
static OCP_OPCODES: &[Opcode] = conversions!(OCP_FP8, OCP_BF8);

impl Opcode {
    /// What this opcode means on `architecture`.
    pub fn on(&'static self, architecture: &Architecture) -> &'static Self {
        let others = if architecture.has(Feature::OcpFp8) { OCP_OPCODES } else { &[] };
        others.iter().find(|opcode| opcode.name == self.name).unwrap_or(self)
    }

    /// The format of the 8-bit floats that it gives, and how many it gives.
    pub(super) fn float8_results(&self) -> Option<(NarrowFormat, usize)> {
        let is_ocp = OCP_OPCODES.as_ptr_range().contains(&std::ptr::from_ref(self));
        let [fp8, bf8] = if is_ocp { [OCP_FP8, OCP_BF8] } else { [FNUZ_FP8, FNUZ_BF8] };
        match self.name {
            "v_cvt_pk_fp8_f32" => Some((fp8, 2)),
            "v_cvt_pk_bf8_f32" => Some((bf8, 2)),
            "v_cvt_sr_fp8_f32" => Some((fp8, 1)),
            "v_cvt_sr_bf8_f32" => Some((bf8, 1)),
            _ => None,
        }
    }
}
