//! The table of GPU architectures.
//!
//! Each [`Architecture`] is one row of [`ARCHITECTURES`]. Other crates look a row up by name or by ELF machine number,
//! and then read its fields or ask for a [`Feature`]. They never compare names, so a new GPU needs only a new row.
//!
//! ```
//! use omniprobe_arch::{Architecture, Direction, Feature};
//!
//! let mi300 = Architecture::find("gfx942:sramecc+:xnack-").unwrap();
//! assert!(mi300.has(Feature::SeveralDies));
//! assert_eq!(mi300.memory.unwrap().line_bytes(Direction::Read), 128);
//! ```

#![deny(missing_docs)]

mod architecture;
mod card;
mod feature;
mod memory;
mod table;

pub use architecture::{Architecture, Cache, Emulation, Encoding, Vendor};
pub use card::Card;
pub use feature::Feature;
pub use memory::{BANK_BYTES, ConflictRule, Direction, LaneGroups, Memory};
pub use table::{ARCHITECTURES, DEFAULT_MEMORY, GFX90A, GFX942, NVIDIA};

#[cfg(test)]
mod tests;
