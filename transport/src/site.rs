//! Sites: the instructions and blocks of a kernel that are probed.
//!
//! Compiled clones and traces store these types by field name, so fields may be added, with a default, but not renamed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A kernel's sites, those of the functions that it calls included. A site's id is its index.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SiteTable {
    pub sites: Vec<Site>,
    /// What touches memory in this kernel and is not probed, such as `wgmma.mma_async`, and how often it stands there.
    pub uncovered: BTreeMap<String, u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Site {
    /// The innermost place in the source.
    pub location: Location,
    /// The calls through which it was inlined, from the inside out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inlined_at: Vec<Location>,
    pub kind: SiteKind,
}

impl Site {
    #[inline]
    pub fn access(&self) -> Option<&AccessSite> {
        if let SiteKind::Access(access) = &self.kind { Some(access) } else { None }
    }

    #[inline]
    pub fn block(&self) -> Option<&BlockSite> {
        if let SiteKind::Block(block) = &self.kind { Some(block) } else { None }
    }
}

/// A place in the source. Without line information, `line` is 0 and `file` is empty or reads `symbol+0xOFFSET`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Location {
    /// As [`crate::text::from_bytes`] spells it.
    pub file: String,
    pub line: u32,
    pub column: u32,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub function: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SiteKind {
    Access(AccessSite),
    Block(BlockSite),
}

impl Default for SiteKind {
    fn default() -> Self {
        Self::Access(AccessSite::default())
    }
}

/// A memory access. Its space is in each record, since a flat pointer can reach any.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AccessSite {
    pub kind: AccessKind,
    /// Bytes per lane, for which lines and conflicts are counted.
    pub bytes: u32,
    /// The width in the IR, where the compiler merges or splits the access and so it differs from `bytes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ir_bytes: Option<u32>,
    /// The machine instruction, if one was matched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub isa: Option<IsaAccess>,
    /// The LDS variable that is accessed, if the compiler can tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub array: Option<SharedArray>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[repr(u8)]
pub enum AccessKind {
    /// Only in AMD's messages.
    #[default]
    Unspecified = 0,
    Read = 1,
    Write = 2,
    /// An atomic.
    ReadWrite = 3,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct IsaAccess {
    pub mnemonic: String,
    pub bytes: u32,
}

impl IsaAccess {
    /// NVIDIA's shared atomic that adds 1, and serves the lanes on one word together.
    pub const INCREMENT: &str = "ATOMS.POPC.INC";
}

/// A variable in LDS. Sizes that are not known are 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct SharedArray {
    /// The symbol, which may be mangled.
    pub name: String,
    pub bytes: u32,
    pub element_bytes: u32,
    /// The size of the innermost dimension, for an array of arrays.
    pub row_bytes: u32,
}

/// A basic block. The site's location is that of its first instruction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BlockSite {
    /// The block's number within its function, from 0.
    pub index: u32,
    pub end_line: u32,
    /// How often each operation stands in the block.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub instructions: BTreeMap<String, u32>,
}
