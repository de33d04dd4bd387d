//! Decodes AMD machine code, and runs nothing.
//!
//! [`decode`] knows every instruction of the gfx9 family, which is Vega and CDNA, and of Radeon from RDNA2 on. It gives
//! an instruction's name, its length, where a wave goes after it and how it touches memory.
//!
//! ```
//! use omniprobe_decoder::{Flow, Space, decode};
//!
//! let code = [0x00, 0x80, 0x54, 0xdc, 0x02, 0x00, 0x7f, 0x00];
//! let instruction = decode(&omniprobe_arch::GFX942, &code).unwrap();
//! assert_eq!((instruction.mnemonic(), instruction.bytes()), ("global_load_dwordx2", 8));
//! assert_eq!(instruction.flow(), Flow::Next);
//! assert_eq!(instruction.access().map(|access| (access.space, access.bytes)), Some((Space::Global, 8)));
//! ```

#![deny(missing_docs)]

mod access;
mod format;
mod gfx9;
mod identity;
mod instruction;
mod opcodes;
mod radeon;

pub use access::{Access, AccessKind, Space};
pub use format::{Fields, Format};
pub use instruction::{Flow, Instruction, decode};
