//! One instruction: its name, its length and where a wave goes after it.

use omniprobe_arch::{Architecture, Encoding};

use crate::identity::Identity;
use crate::{Access, Fields, Format, access, gfx9, radeon};

/// The operand of `s_trap` that is a debugger's breakpoint. With no debugger, the wave goes on.
const BREAKPOINT: u32 = 3;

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
pub struct Instruction(Identity);

/// Decodes the instruction at the start of `code`.
///
/// Gives `None` if `code` is cut short, if the GPU has no such opcode, or if there is no decoder for its family.
pub fn decode(architecture: &Architecture, code: &[u8]) -> Option<Instruction> {
    let mut first = [0; 16];
    let available = code.len().min(first.len());
    first[..available].copy_from_slice(&code[..available]);
    let fields = Fields(u128::from_le_bytes(first));
    let found = match architecture.encoding {
        Encoding::Gfx9 => gfx9::identify(architecture, fields),
        Encoding::Gfx10 | Encoding::Gfx11 | Encoding::Gfx12 => radeon::identify(architecture, fields),
        _ => None,
    };
    found.filter(|found| usize::from(found.bytes) <= code.len()).map(Instruction)
}

impl Instruction {
    /// LLVM's name for it, without a suffix for the format such as `_e32`. Of a dual instruction, it names the first half.
    #[inline]
    pub fn mnemonic(&self) -> &'static str {
        self.0.mnemonic
    }

    /// The name of the second half of a dual instruction, which was decoded for `architecture`.
    pub fn second_mnemonic(&self, architecture: &Architecture) -> Option<&'static str> {
        radeon::second_mnemonic(architecture, self.0.fields).filter(|_| self.0.format == Format::Vopd)
    }

    /// Its length: from 4 to 20.
    #[inline]
    pub fn bytes(&self) -> u64 {
        self.0.bytes.into()
    }

    /// The layout of its [`Self::fields`].
    pub fn format(&self) -> Format {
        self.0.format
    }

    /// Its bits, for reading its operands.
    pub fn fields(&self) -> Fields {
        self.0.fields
    }

    /// How it touches memory, if it does.
    pub fn access(&self) -> Option<Access> {
        access::describe(&self.0)
    }

    /// Where a wave goes after it.
    pub fn flow(&self) -> Flow {
        match self.0.mnemonic {
            "s_call_b64" | "s_swappc_b64" => Flow::Call,
            "s_setpc_b64" | "s_rfe_b64" | "s_rfe_restore_b64" | "s_cbranch_g_fork" | "s_cbranch_join" => Flow::Jump,
            "s_trap" if self.0.fields.field(0, 16) != BREAKPOINT => Flow::End,
            name if name.starts_with("s_endpgm") => Flow::End,
            name if ["s_branch", "s_cbranch_", "s_subvector_loop_"].iter().any(|start| name.starts_with(start)) => {
                Flow::Branch(4 * self.0.fields.signed_field(0, 16))
            }
            _ => Flow::Next,
        }
    }

    /// Whether it acts on the active lanes, and not on the wave as a whole.
    pub fn is_per_lane(&self) -> bool {
        const WHOLE_WAVE: &[&str] = &[
            "v_mfma_",
            "v_smfmac_",
            "v_wmma_",
            "v_swmmac_",
            "v_readlane_",
            "v_readfirstlane_",
            "v_writelane_",
            "v_s_",
            "v_nop",
            "v_clrexcp",
            "v_pipeflush",
        ];
        if self.0.mnemonic.starts_with("v_") {
            !WHOLE_WAVE.iter().any(|prefix| self.0.mnemonic.starts_with(prefix))
        } else {
            self.0.format != Format::Smem && self.access().is_some()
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
