//! Clones of AMD kernels: making them from LLVM IR, and finding them again in a code object.
//!
//! [`rewrite`] surveys each function once (`survey`, with `access` for what an instruction touches and `pieces` and
//! `neighbours` for how the back end cuts and joins accesses). For each kernel and set of probes it then writes a
//! `unit`: copies of the kernel and of its callees, which call the `probe` for their `processor`, in the GPU's
//! `dialect`. A `manifest` beside each clone lists its sites. [`Clones`] reads it back, and [`crate::machine`] adds the original's instructions.

mod access;
mod attributes;
mod back_end;
mod buffer;
mod clones;
mod code;
pub mod counters;
mod descriptor;
mod dialect;
mod manifest;
mod neighbours;
mod origin;
mod pieces;
mod probe;
mod processor;
mod rewrite;
mod step;
mod survey;
mod unit;

pub use back_end::BackEnd;
pub use clones::{Clones, KernelClone, NoClone};
pub use descriptor::AmdDescriptor;
pub use manifest::is_clone;
pub use rewrite::{EVERY_CLONE, Options, Rewritten, merging_passes, rewrite, rewrite_for};

pub use crate::ir::ParseError;

#[cfg(test)]
mod tests;
