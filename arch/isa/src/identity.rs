//! What the decoder of a family finds out about an instruction. All else follows from that in the same way for each.

use crate::{Fields, Format};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    pub mnemonic: &'static str,
    pub fields: Fields,
    pub format: Format,
    pub bytes: u8,
    pub route: Route,
}

/// What the flags of a memory instruction add to its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    Plain,
    /// A load's data go to LDS, and not to registers.
    IntoLds,
    /// An LDS instruction goes to the global data share.
    GlobalDataShare,
    /// A bit for each component that is moved.
    Image {
        components: u8,
    },
}
