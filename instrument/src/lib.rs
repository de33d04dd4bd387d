//! LLVM IR and PTX in, instrumented clones and site tables out.

pub mod amd;
mod ir;
pub mod scope;

pub use ir::syntax::ir_text;
pub mod ptx;
