//! Reads LLVM IR as text, in the syntax of LLVM 17 to 24.
//!
//! Nothing is copied or rebuilt: every part is a slice of the input, cut at tokens, so whatever is not understood can
//! be written out again as it was. [`syntax`] cuts, and the other modules give the parts a meaning.

mod debug;
mod instruction;
mod module;
pub mod syntax;
mod types;

pub use debug::DebugInfo;
pub use instruction::{Call, Instruction, Operand};
pub use module::{Block, Function, Module, ParseError};
pub use types::{Types, address_space, sequence};
