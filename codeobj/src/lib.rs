//! Reads what GPU compilers produce: code objects, their kernel metadata and line tables, and fatbins.

mod code_object;
pub mod cubin;
pub mod cubin_code;
pub mod cubin_names;
mod demangle;
pub mod fatbin;
mod kernel_descriptor;
mod lines;
mod metadata;
pub mod sass;
pub mod sass_work;

pub use code_object::{CodeObject, Symbol};
pub use demangle::{base_name, demangle};
pub use kernel_descriptor::KernelDescriptor;
pub use lines::{CompilationUnit, Frame, LineTable, ParameterNames};
pub use metadata::{KernelArgument, KernelMetadata, Metadata};

/// Why an AMD code object could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("not a 64-bit ELF code object: {0}")]
    Elf(#[from] object::Error),
    #[error("the code object has no kernel metadata (version 3 or later is needed)")]
    NoMetadata,
    #[error("the kernel metadata is damaged: {0}")]
    Metadata(#[from] rmp_serde::decode::Error),
    #[error("the debug information is damaged: {0}")]
    Dwarf(#[from] gimli::Error),
}
