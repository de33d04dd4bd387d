//! Clones of AMD kernels: making them from LLVM IR, and finding them again in a code object.

mod clones;
pub mod counters;
mod manifest;

pub use clones::{Clones, KernelClone, NoClone, is_clone};
