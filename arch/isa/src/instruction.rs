//! One instruction: its name, its length and where a wave goes after it.

use omniprobe_arch::{Architecture, Encoding, Feature};

use crate::{Access, Fields, Format, access, opcodes};

/// The operand of `s_trap` that is a debugger's breakpoint. With no debugger, the wave goes on.
const BREAKPOINT: u32 = 3;
/// This goes before a matrix product, and the two make one scaled product of 16 bytes.
const SCALE_PREFIX: &str = "v_mfma_ld_scale_b32";

/// Where a wave goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// To the instruction that follows.
    Next,
    /// Perhaps this many bytes on from the next instruction.
    Branch(i32),
    /// Somewhere else, and then back.
    Call,
    /// To an address in a register.
    Jump,
    /// Nowhere, because it has ended or trapped.
    End,
}

/// One machine instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    mnemonic: &'static str,
    fields: Fields,
    format: Format,
    bytes: u8,
    has_lds_load_opcodes: bool,
}

/// Decodes the instruction at the start of `code`.
///
/// Gives `None` if `code` is cut short, if the GPU has no such opcode, or if the GPU is not of the gfx9 family.
pub fn decode(architecture: &Architecture, code: &[u8]) -> Option<Instruction> {
    let instruction = decode_without_prefix(architecture, code)?;
    if instruction.mnemonic != SCALE_PREFIX {
        return Some(instruction);
    }
    let Some(product) = decode_without_prefix(architecture, &code[8..]) else { return Some(instruction) };
    let mnemonic = match product.mnemonic {
        "v_mfma_f32_16x16x128_f8f6f4" => "v_mfma_scale_f32_16x16x128_f8f6f4",
        "v_mfma_f32_32x32x64_f8f6f4" => "v_mfma_scale_f32_32x32x64_f8f6f4",
        _ => return Some(instruction),
    };
    let fields = Fields(u128::from(product.fields.0 as u64) | instruction.fields.0 << 64);
    Some(Instruction { mnemonic, fields, bytes: 16, ..product })
}

fn decode_without_prefix(architecture: &Architecture, code: &[u8]) -> Option<Instruction> {
    if architecture.encoding != Encoding::Gfx9 {
        return None;
    }
    let mut first = [0; 16];
    let available = code.len().min(first.len());
    first[..available].copy_from_slice(&code[..available]);
    let fields = Fields(u128::from_le_bytes(first));
    let format = Format::of(fields)?;
    let mnemonic = opcodes::mnemonic(architecture, format, format.opcode(fields))?;
    let bytes = if format.has_second_dword(mnemonic, fields) { 8 } else { 4 };
    let has_lds_load_opcodes = architecture.has(Feature::LoadToLdsOpcodes);
    (usize::from(bytes) <= available).then_some(Instruction { mnemonic, fields, format, bytes, has_lds_load_opcodes })
}

impl Instruction {
    /// LLVM's name for it, without a suffix for the format such as `_e32`.
    #[inline]
    pub fn mnemonic(&self) -> &'static str {
        self.mnemonic
    }

    /// Its length: 4, 8 or 16.
    #[inline]
    pub fn bytes(&self) -> u64 {
        self.bytes.into()
    }

    /// The layout of its [`Self::fields`].
    pub fn format(&self) -> Format {
        self.format
    }

    /// Its bits, for reading its operands.
    pub fn fields(&self) -> Fields {
        self.fields
    }

    /// How it touches memory, if it does.
    pub fn access(&self) -> Option<Access> {
        access::describe(self.format, self.mnemonic, self.fields, !self.has_lds_load_opcodes)
    }

    /// Where a wave goes after it.
    pub fn flow(&self) -> Flow {
        match self.mnemonic {
            "s_call_b64" | "s_swappc_b64" => Flow::Call,
            "s_setpc_b64" | "s_rfe_b64" | "s_rfe_restore_b64" | "s_cbranch_g_fork" | "s_cbranch_join" => Flow::Jump,
            "s_trap" if self.fields.field(0, 16) != BREAKPOINT => Flow::End,
            name if name.starts_with("s_endpgm") => Flow::End,
            name if name == "s_branch" || name.starts_with("s_cbranch_") => {
                Flow::Branch(4 * self.fields.signed_field(0, 16))
            }
            _ => Flow::Next,
        }
    }

    /// Whether it acts on the active lanes, and not on the wave as a whole.
    pub fn is_per_lane(&self) -> bool {
        const WHOLE_WAVE: [&str; 7] =
            ["v_mfma_", "v_smfmac_", "v_readlane_", "v_readfirstlane_", "v_writelane_", "v_nop", "v_clrexcp"];
        if self.mnemonic.starts_with("v_") {
            !WHOLE_WAVE.iter().any(|prefix| self.mnemonic.starts_with(prefix))
        } else {
            self.format != Format::Smem && self.access().is_some()
        }
    }
}

#[cfg(test)]
mod tests {
    use omniprobe_arch::ARCHITECTURES;

    use super::*;

    #[test]
    fn arbitrary_bytes_never_panic_and_no_instruction_is_longer_than_its_bytes() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut decoded = 0;
        for _ in 0..50_000 {
            let code = &random.u128(..).to_le_bytes()[..random.usize(0..=16)];
            for instruction in ARCHITECTURES.iter().filter_map(|architecture| decode(architecture, code)) {
                assert!(instruction.bytes() <= code.len() as u64);
                assert!(instruction.access().is_none_or(|access| access.bytes != 0), "{instruction:?}");
                assert!(instruction.flow() == Flow::Next || !instruction.is_per_lane(), "{instruction:?}");
                decoded += 1;
            }
        }
        assert!(decoded > 100_000, "{decoded}");
    }
}
