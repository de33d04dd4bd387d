//! LLVM IR and PTX in, instrumented clones and site tables out.

pub mod amd;
pub mod scope;
