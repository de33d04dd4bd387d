//! A decoder and interpreter for the gfx90a and gfx942 instruction sets.
//!
//! [`decode`] turns machine code into an [`Instruction`] by way of the opcode tables in `scalar`, `vector` and
//! `memory`. An [`Interpreter`] keeps decoded code and runs one [`Wave`] at a time until it must [`Pause`]. GPU
//! addresses are this process's addresses, and an [`AddressSpace`] says which of them a wave may touch.

mod address_space;
mod cross_lane;
mod inspect;
mod instruction;
mod interpreter;
mod matrix;
mod memory;
mod mode;
mod operand;
mod scalar;
mod vector;
mod wave;

pub use address_space::AddressSpace;
pub use inspect::{Access, AccessKind, Flow, Footprint, Observer, Space};
pub use instruction::{Instruction, decode};
pub use interpreter::{Cause, Fault, Interpreter, Pause};
pub use memory::{LDS_APERTURE, Lds, SCRATCH_APERTURE, SCRATCH_DESCRIPTOR};
pub use wave::{LANES, Wave};

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Gfx90a,
    Gfx942,
}

impl Target {
    /// The target that compilers call `name`.
    pub fn named(name: &str) -> Option<Self> {
        [Self::Gfx90a, Self::Gfx942].into_iter().find(|target| target.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Gfx90a => "gfx90a",
            Self::Gfx942 => "gfx942",
        }
    }
}
