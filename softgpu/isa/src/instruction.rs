//! Instructions that are ready to run.

use omniprobe_decoder as decoder;

use crate::conversion::ScaledConversion;
use crate::cross_lane::CrossLane;
use crate::matrix::{MatrixProduct, WaveProduct};
use crate::memory::{ScalarMemory, VectorMemory};
use crate::scalar::{Control, ScalarAlu};
use crate::vector::VectorAlu;

/// One machine instruction, ready to run.
pub struct Instruction {
    pub(crate) operation: Operation,
    pub(crate) decoded: decoder::Instruction,
    /// How far it moves the program counter.
    pub(crate) bytes: u8,
}

pub(crate) enum Operation {
    Nothing,
    /// A cache operation. The host's caches are coherent, so it only orders this thread's accesses.
    Fence,
    Scalar(ScalarAlu),
    Control(Control),
    Vector(VectorAlu),
    /// Arithmetic of the vector tables, done once for the whole wave.
    Uniform(VectorAlu),
    /// The two halves of a packed or a dual instruction.
    Packed(Box<[VectorAlu; 2]>),
    Matrix(Box<MatrixProduct>),
    WaveProduct(Box<WaveProduct>),
    Conversion(Box<ScaledConversion>),
    CrossLane(CrossLane),
    ScalarMemory(ScalarMemory),
    VectorMemory(VectorMemory),
    /// Not machine code: shows the instruction that follows to an observer, with a tag.
    Show(u32, Box<Instruction>),
}

impl Instruction {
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

    /// Its length: 4 to 16.
    pub fn bytes(&self) -> u64 {
        self.bytes.into()
    }
}
