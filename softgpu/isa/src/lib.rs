//! An interpreter for the gfx90a and gfx942 instruction sets.
//!
//! `omniprobe-decoder` names an instruction. `scalar`, `vector`, `matrix` and `memory` find what that name does, read
//! its operands, and so make an [`Instruction`] that is ready to run. An [`Interpreter`] keeps those and runs one
//! [`Wave`] at a time until it must [`Pause`]. GPU addresses are this process's addresses, and an [`AddressSpace`] says
//! which of them a wave may touch.

mod address_space;
mod compat;
mod cross_lane;
mod instruction;
mod interpreter;
mod matrix;
mod memory;
mod mode;
mod observer;
mod operand;
mod scalar;
mod vector;
mod wave;

pub use address_space::AddressSpace;
pub use compat::*;
pub use instruction::Instruction;
pub use interpreter::{Cause, Fault, Interpreter, Pause};
pub use memory::{LDS_APERTURE, Lds, SCRATCH_APERTURE, SCRATCH_DESCRIPTOR};
pub use observer::{Footprint, Observer};
pub use wave::{LANES, Wave};
