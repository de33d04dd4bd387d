//! Finds what a named instruction does and reads its operands, which makes it ready to run.

mod conversion;
mod lds;
mod matrix;
mod memory;
mod packed;
mod radeon;
mod scalar;
mod vector;

use omniprobe_arch::Architecture;
use omniprobe_arch::Encoding::Gfx10;
use omniprobe_decoder::{self as decoder, Format};

use crate::instruction::Instruction;
use crate::operand::Encoding;

impl Instruction {
    /// The instruction at the start of `code`, or `None` if that is cut short, invalid or not implemented.
    pub fn decode(architecture: &Architecture, code: &[u8]) -> Option<Self> {
        // RDNA2's instructions can be named, but nothing here knows where their operands lie.
        let decoded = decoder::decode(architecture, code).filter(|_| architecture.encoding != Gfx10)?;
        let encoding = &Encoding::new(architecture, &decoded);
        let operation = match decoded.format() {
            _ if encoding.is_radeon() => radeon::decode(&decoded, encoding),
            _ if encoding.name.starts_with(conversion::PREFIX) => conversion::decode(encoding),
            format @ (Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk | Format::Sopp) => {
                scalar::decode(format, encoding)
            }
            Format::Vop1 | Format::Vop2 | Format::Vopc => vector::decode_short(encoding),
            Format::Vop3 => vector::decode_vop3(encoding),
            Format::Vop3p => packed::decode_vop3p(encoding.field(32, 9), encoding),
            Format::Smem => scalar::decode_smem(decoded.access(), encoding),
            Format::Ds => lds::decode_ds(decoded.access(), encoding),
            Format::Flat | Format::Scratch | Format::Global => memory::decode_flat(decoded.access()?, encoding),
            Format::Mubuf => memory::decode_mubuf(decoded.access(), encoding),
            _ => None,
        }?;
        Some(Self { operation, decoded, bytes: decoded.bytes() as u8 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arbitrary_bytes_never_panic_and_no_instruction_is_longer_than_its_bytes() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut decoded = 0;
        for _ in 0..200_000 {
            let code = &(random.u128(..) & (random.u128(..) | 0xffff_0000)).to_le_bytes()[..random.usize(3..=16)];
            for instruction in Architecture::emulated().filter_map(|row| Instruction::decode(row, code)) {
                assert!(instruction.bytes() <= code.len() as u64);
                decoded += 1;
            }
        }
        assert!(decoded > 100_000, "{decoded}");
    }
}
