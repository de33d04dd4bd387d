//! Sites: the instructions and blocks of a kernel that are probed.
//!
//! Compiled clones and traces store these types by field name, so fields may be added, with a default, but not renamed.

use std::collections::BTreeMap;

use omniprobe_arch::Direction;
use serde::{Deserialize, Serialize};

/// A kernel's sites, those of the functions that it calls included. A site's id is its index.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SiteTable {
    /// The sites, in the order of their ids.
    pub sites: Vec<Site>,
    /// The operations that touch memory and are not probed, such as `wgmma.mma_async`, and how often each occurs in the
    /// code. What a scope left out is one more entry.
    pub uncovered: BTreeMap<String, u32>,
}

/// Begins the key of a scope's entry in [`SiteTable::uncovered`]. Clones and traces hold it, so it must never change.
const OUT_OF_SCOPE: &str = "code outside the scope ";

impl SiteTable {
    /// The place of each site, and of each call through which one was inlined.
    pub fn locations(&self) -> impl Iterator<Item = &Location> {
        self.sites.iter().flat_map(|site| site.inlined_at.iter().chain([&site.location]))
    }

    /// Notes that this many accesses and blocks have no probes because `scope` does not name their lines.
    pub fn leave_out_of_scope(&mut self, scope: &str, sites: u32) {
        if sites > 0 {
            *self.uncovered.entry(format!("{OUT_OF_SCOPE}{scope}")).or_default() += sites;
        }
    }

    /// Each scope that left something out, and how many accesses and blocks that was.
    pub fn out_of_scope(&self) -> impl Iterator<Item = (&str, u32)> {
        self.uncovered.iter().filter_map(|(key, &sites)| Some((key.strip_prefix(OUT_OF_SCOPE)?, sites)))
    }

    /// The operations that no probe can see, and how often each occurs in the code.
    pub fn unprobed(&self) -> impl Iterator<Item = (&str, u32)> {
        self.uncovered.iter().filter(|(key, _)| !key.starts_with(OUT_OF_SCOPE)).map(|(key, &times)| (&**key, times))
    }
}

/// One probed memory access or basic block.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Site {
    /// The innermost place in the source.
    pub location: Location,
    /// The calls through which it was inlined, from the inside out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inlined_at: Vec<Location>,
    /// What is probed here.
    pub kind: SiteKind,
}

impl Site {
    /// The site's details if it is a memory access.
    #[inline]
    pub fn access(&self) -> Option<&AccessSite> {
        if let SiteKind::Access(access) = &self.kind { Some(access) } else { None }
    }

    /// The site's details if it is a basic block.
    #[inline]
    pub fn block(&self) -> Option<&BlockSite> {
        if let SiteKind::Block(block) = &self.kind { Some(block) } else { None }
    }
}

/// A place in the source. Without line information, `line` is 0 and `file` is empty or reads `symbol+0xOFFSET`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Location {
    /// The file's path, as [`crate::text::from_bytes`] spells it.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted from 1, or 0 if it is not known.
    pub column: u32,
    /// The function that the place is in, if that is known.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub function: String,
}

/// What a site is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SiteKind {
    /// A memory access.
    Access(AccessSite),
    /// A basic block.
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
    /// Whether it reads, writes or is an atomic.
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

/// What an access does to memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[repr(u8)]
pub enum AccessKind {
    /// It is not known. Only AMD's messages leave it open.
    #[default]
    Unspecified = 0,
    /// A load.
    Read = 1,
    /// A store.
    Write = 2,
    /// An atomic.
    ReadWrite = 3,
}

impl AccessKind {
    /// The direction by which a GPU's line size and lane groups are looked up.
    #[inline]
    pub fn direction(self) -> Direction {
        match self {
            Self::Unspecified | Self::Read => Direction::Read,
            Self::Write | Self::ReadWrite => Direction::Write,
        }
    }
}

/// The machine instruction that performs an access.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct IsaAccess {
    /// Its name, such as `ds_read2_b32`.
    pub mnemonic: String,
    /// The bytes that it moves for each lane.
    pub bytes: u32,
}

impl IsaAccess {
    /// NVIDIA's shared atomic that adds 1, and serves the lanes on one word together.
    pub const INCREMENT: &str = "ATOMS.POPC.INC";
    /// The reading of L1's banks by NVIDIA's asynchronous copy. Its site has only the executions that this makes slower.
    pub const CACHED_COPY: &str = "cp.async.ca";
}

/// A variable in LDS. Sizes that are not known are 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct SharedArray {
    /// The symbol, which may be mangled.
    pub name: String,
    /// The size of the whole variable.
    pub bytes: u32,
    /// The size of one element.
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
    /// The last source line of the block.
    pub end_line: u32,
    /// How often each operation occurs in the block.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub instructions: BTreeMap<String, u32>,
}
