//! An interpreter for the instruction sets of AMD's CDNA2 to CDNA4, RDNA3 and RDNA4.
//!
//! `omniprobe-decoder` names an instruction. `decode` reads its operands, and so makes an [`Instruction`] that is ready
//! for `scalar`, `vector`, `matrix` or `memory` to run. An [`Interpreter`] keeps those and runs one
//! [`Wave`] at a time until it must [`Pause`]. GPU addresses are this process's addresses, and an [`AddressSpace`] says
//! which of them a wave may touch.

mod address_space;
mod compat;
mod conversion;
mod cross_lane;
mod decode;
mod element;
mod instruction;
mod interpreter;
mod lanes;
mod local;
mod math;
mod matrix;
mod memory;
mod mode;
mod narrow;
mod observer;
mod operand;
mod scalar;
mod stop;
mod vector;
mod wave;

pub use address_space::AddressSpace;
pub use compat::*;
pub use instruction::Instruction;
pub use interpreter::Interpreter;
pub use lanes::LANES;
pub use local::{LDS_APERTURE, Lds, SCRATCH_APERTURE, SCRATCH_DESCRIPTOR};
pub use memory::Footprint;
pub use memory::watch::{Effect, Watcher};
pub use observer::Observer;
pub use stop::{Cause, Fault, Pause};
pub use wave::Wave;
