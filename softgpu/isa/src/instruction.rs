//! Instructions that are ready to run, and the choice of who reads their operands.

use omniprobe_arch::{Architecture, Feature};
use omniprobe_decoder::{self as decoder, Format};

use crate::cross_lane::CrossLane;
use crate::matrix::MatrixProduct;
use crate::memory::{self, ScalarMemory, VectorMemory};
use crate::operand::Encoding;
use crate::scalar::{self, Control, ScalarAlu};
use crate::vector::{self, VectorAlu};

/// One machine instruction, ready to run.
pub struct Instruction {
    pub(crate) operation: Operation,
    pub(crate) decoded: decoder::Instruction,
    /// How far it moves the program counter.
    bytes: u8,
}

pub(crate) enum Operation {
    Nothing,
    /// A cache operation. The host's caches are coherent, so it only orders this thread's accesses.
    Fence,
    Scalar(ScalarAlu),
    Control(Control),
    Vector(VectorAlu),
    /// The low and the high half of a packed instruction.
    Packed(Box<[VectorAlu; 2]>),
    Matrix(Box<MatrixProduct>),
    CrossLane(CrossLane),
    ScalarMemory(ScalarMemory),
    VectorMemory(VectorMemory),
    /// Not machine code: shows the instruction that follows to an observer, with a tag.
    Show(u32, Box<Instruction>),
}

impl Instruction {
    /// The instruction at the start of `code`, or `None` if that is cut short, invalid or not implemented.
    pub fn decode(architecture: &Architecture, code: &[u8]) -> Option<Self> {
        let decoded = decoder::decode(architecture, code)?;
        let encoding = &Encoding::new(architecture, &decoded);
        let operation = match decoded.format() {
            // Only the FNUZ formats of 8-bit floats are implemented.
            _ if architecture.has(Feature::OcpFp8) && ["fp8", "bf8"].iter().any(|it| encoding.name.contains(it)) => {
                None
            }
            format @ (Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk | Format::Sopp) => {
                scalar::decode(format, encoding)
            }
            Format::Vop1 | Format::Vop2 | Format::Vopc => vector::decode_short(encoding),
            Format::Vop3 => vector::decode_vop3(encoding),
            Format::Vop3p => vector::decode_vop3p(encoding),
            Format::Smem => memory::decode_smem(decoded.access(), encoding),
            Format::Ds => memory::decode_ds(decoded.access(), encoding),
            Format::Flat | Format::Scratch | Format::Global => memory::decode_flat(decoded.access()?, encoding),
            Format::Mubuf => memory::decode_mubuf(decoded.access(), encoding),
            _ => None,
        }?;
        Some(Self { operation, decoded, bytes: decoded.bytes() as u8 })
    }

    /// A step of no length that shows this instruction to an observer.
    pub(crate) fn shown(self, tag: u32) -> Self {
        Self { decoded: self.decoded, bytes: 0, operation: Operation::Show(tag, Box::new(self)) }
    }

    /// What `s_setvskip` leaves of it.
    pub(crate) fn skipped_if_vector(self) -> Self {
        if self.mnemonic().starts_with("s_") { self } else { Self { operation: Operation::Nothing, ..self } }
    }

    /// LLVM's name for it, without an encoding suffix such as `_e32`.
    pub fn mnemonic(&self) -> &'static str {
        self.decoded.mnemonic()
    }

    /// Its length: 4 or 8.
    pub fn bytes(&self) -> u64 {
        self.bytes.into()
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
            let code = &(random.u64(..) & (random.u64(..) | 0xffff_0000)).to_le_bytes()[..random.usize(3..=8)];
            for instruction in Architecture::emulated().filter_map(|row| Instruction::decode(row, code)) {
                assert!(instruction.bytes() <= code.len() as u64);
                decoded += 1;
            }
        }
        assert!(decoded > 100_000, "{decoded}");
    }
}
