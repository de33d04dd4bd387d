//! What the compiler leaves in a code object about each clone, and the symbols under which it does.
//!
//! Each manifest is a constant with a dynamic symbol, so that it survives `strip` and is found without reading the
//! others. It holds [`DEVICE_ABI`] and the unpacked size as 32-bit words, then MessagePack compressed with LZ4.

use std::collections::BTreeSet;

use omniprobe_transport::{DEVICE_ABI, Probes, SiteTable};
use serde::{Deserialize, Serialize};

pub(super) use crate::symbols::PREFIX;
pub use crate::symbols::is_clone;

const MAX_BYTES: usize = 256 << 20;
const FIRST_ABI_WITH_REAL_TIME: u32 = 2;

/// The kinds of symbol. Each is the prefix, a letter for its role, its probes as a digit, `_` and a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Role {
    /// A kernel's clone.
    Kernel,
    /// The manifest of a kernel's clone. With no probes, it says why there is no clone.
    Manifest,
    /// The manifest of the functions that a translation unit offers to others.
    Library,
    /// An array with one byte for each site of a library. The linker puts the rulers of all libraries into one section,
    /// one after another. A ruler's offset in that section is thus the number of sites in the libraries before it, which
    /// gives each site an id that no other library uses.
    Ruler,
    /// A library's copy of a function. After its own arguments it takes the orders and the first library site's id.
    Export,
}

impl Role {
    const ALL: [Self; 5] = [Self::Kernel, Self::Manifest, Self::Library, Self::Ruler, Self::Export];

    fn letter(self) -> char {
        match self {
            Self::Kernel => 'k',
            Self::Manifest => 'm',
            Self::Library => 'l',
            Self::Ruler => 'r',
            Self::Export => 'x',
        }
    }

    pub fn symbol(self, probes: Probes, name: &str) -> String {
        format!("{PREFIX}{}{}_{name}", self.letter(), probes.0)
    }

    /// Undoes [`Role::symbol`].
    pub fn of(symbol: &str) -> Option<(Self, Probes, &str)> {
        let (code, name) = symbol.strip_prefix(PREFIX)?.split_once('_')?;
        let role = Self::ALL.into_iter().find(|role| code.starts_with(role.letter()))?;
        Some((role, Probes(code[1..].parse().ok()?), name))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Manifest {
    pub table: SiteTable,
    /// The sites whose instructions can reach only LDS. Earlier releases did not list them.
    pub lds_sites: BTreeSet<u32>,
    /// Functions of other translation units that are called.
    pub imports: Vec<String>,
    /// A library's functions.
    pub exports: Vec<String>,
    /// Why the kernel was left as it is.
    pub refusal: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unreadable {
    Version(u32),
    Damaged,
}

impl Manifest {
    pub fn encode(&self) -> Vec<u8> {
        let plain = rmp_serde::to_vec_named(self).expect("a manifest holds only strings, numbers and lists");
        [&DEVICE_ABI.to_le_bytes()[..], &lz4_flex::block::compress_prepend_size(&plain)].concat()
    }

    /// Whether the code that an encoded manifest describes can read the real-time clock.
    pub fn has_real_time(bytes: &[u8]) -> bool {
        bytes.first_chunk().is_some_and(|&version| u32::from_le_bytes(version) >= FIRST_ABI_WITH_REAL_TIME)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Unreadable> {
        let (&version, rest) = bytes.split_first_chunk().ok_or(Unreadable::Damaged)?;
        let (&size, packed) = rest.split_first_chunk().ok_or(Unreadable::Damaged)?;
        let (version, size) = (u32::from_le_bytes(version), u32::from_le_bytes(size) as usize);
        if !(1..=DEVICE_ABI).contains(&version) {
            return Err(Unreadable::Version(version));
        }
        // LZ4 cannot grow by more than this, so a small manifest cannot ask for much memory.
        if size > MAX_BYTES.min(packed.len().saturating_mul(256)) {
            return Err(Unreadable::Damaged);
        }
        let plain = lz4_flex::block::decompress(packed, size).map_err(|_| Unreadable::Damaged)?;
        rmp_serde::from_slice(&plain).map_err(|_| Unreadable::Damaged)
    }
}
