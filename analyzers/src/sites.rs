//! A site that outlives its batch, and the words that reports use for spaces and kinds.

use std::ops::Deref;
use std::sync::Arc;

use omniprobe_events::{AccessKind, Site, SiteTable, Space};

/// One site of a shared table.
#[derive(Clone, Debug)]
pub struct SiteRef {
    table: Arc<SiteTable>,
    id: u32,
}

impl SiteRef {
    /// `None` if the table has no such site.
    pub fn new(table: &Arc<SiteTable>, id: u32) -> Option<Self> {
        ((id as usize) < table.sites.len()).then(|| Self { table: table.clone(), id })
    }
}

impl Deref for SiteRef {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.table.sites[self.id as usize]
    }
}

/// The word for a space in tables: `global`, `lds` or `scratch`.
pub fn space_name(space: Space) -> &'static str {
    match space {
        Space::Global => "global",
        Space::Lds => "lds",
        Space::Scratch => "scratch",
    }
}

/// AMD's word for a kind of access, such as `read/write`.
pub fn kind_name(kind: AccessKind) -> &'static str {
    match kind {
        AccessKind::Unspecified => "unspecified memory operation",
        AccessKind::Read => "read",
        AccessKind::Write => "write",
        AccessKind::ReadWrite => "read/write",
    }
}
