//! Decoded instructions, and the choice of decoder by encoding.

use crate::Target;
use crate::cross_lane::CrossLane;
use crate::matrix::MatrixProduct;
use crate::memory::{self, ScalarMemory, VectorMemory};
use crate::operand::Encoding;
use crate::scalar::{self, Control, ScalarAlu};
use crate::vector::{self, VectorAlu};

/// One machine instruction, ready to run.
pub struct Instruction {
    pub(crate) operation: Operation,
    mnemonic: &'static str,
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

/// What each decoder gives: the mnemonic and the operation, or nothing for an instruction that it does not know.
pub(crate) type Decoded = Option<(&'static str, Operation)>;

impl Instruction {
    /// A step of no length that shows this instruction to an observer.
    pub(crate) fn shown(self, tag: u32) -> Self {
        Self { mnemonic: self.mnemonic, bytes: 0, operation: Operation::Show(tag, Box::new(self)) }
    }

    /// What `s_setvskip` leaves of it.
    pub(crate) fn skipped_if_vector(self) -> Self {
        if self.mnemonic.starts_with("s_") { self } else { Self { operation: Operation::Nothing, ..self } }
    }

    /// LLVM's name for it, without an encoding suffix such as `_e32`.
    pub fn mnemonic(&self) -> &'static str {
        self.mnemonic
    }

    /// Its length: 4 or 8.
    pub fn bytes(&self) -> u64 {
        self.bytes.into()
    }
}

/// Decodes the instruction at the start of `code`. Gives nothing for one that is cut short, invalid or not implemented.
pub fn decode(target: Target, code: &[u8]) -> Option<Instruction> {
    let mut first = [0; 8];
    let available = code.len().min(first.len());
    first[..available].copy_from_slice(&code[..available]);
    let encoding = &Encoding::new(target, u64::from_le_bytes(first));
    let (mnemonic, operation) = match encoding.field(23, 9) {
        0x000..=0x0f7 => vector::decode_vop2(encoding),
        0x0f8..=0x0fb => vector::decode_vopc(encoding),
        0x0fc..=0x0ff => vector::decode_vop1(encoding),
        0x100..=0x15f => scalar::decode_sop2(encoding),
        0x160..=0x17c => scalar::decode_sopk(encoding),
        0x17d => scalar::decode_sop1(encoding),
        0x17e => scalar::decode_sopc(encoding),
        0x17f => scalar::decode_sopp(encoding),
        0x180..=0x187 => memory::decode_smem(encoding),
        0x1a0..=0x1a6 => vector::decode_vop3(encoding),
        0x1a7 => vector::decode_vop3p(encoding),
        0x1b0..=0x1b7 => memory::decode_ds(encoding),
        0x1b8..=0x1bf => memory::decode_flat(encoding),
        0x1c0..=0x1c7 => memory::decode_mubuf(encoding),
        _ => None,
    }?;
    if encoding.field(30, 2) == 3 {
        encoding.take_second_dword();
    }
    let bytes = encoding.bytes();
    (usize::from(bytes) <= available).then_some(Instruction { operation, mnemonic, bytes })
}

/// A mnemonic that is put together from parts. There are few of them, so each is made once and kept.
pub(crate) fn mnemonic(parts: &[&str]) -> &'static str {
    thread_local! {
        static KNOWN: std::cell::RefCell<rustc_hash::FxHashSet<&'static str>> = Default::default();
    }
    let name = parts.concat();
    KNOWN.with_borrow_mut(|known| {
        known.get(name.as_str()).copied().unwrap_or_else(|| {
            let name = &*name.leak();
            known.insert(name);
            name
        })
    })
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
            for instruction in [Target::Gfx90a, Target::Gfx942].into_iter().filter_map(|target| decode(target, code)) {
                assert!(instruction.bytes() <= code.len() as u64);
                decoded += 1;
            }
        }
        assert!(decoded > 100_000, "{decoded}");
    }
}
