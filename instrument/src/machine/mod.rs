//! What AMD's machine code tells about a kernel.
//!
//! `code` lists the instructions that a kernel can reach. From that list [`survey`] makes the sites of a kernel that has
//! no clone, and `matching` names the instruction behind each site of a kernel that has one.

mod code;
mod disassembly;
mod matching;
mod spills;
mod survey;

pub use code::Code;
pub use disassembly::{disassembly, floats};
pub(crate) use matching::match_sites;
pub use spills::spills;
pub use survey::{Survey, survey};
