//! One device's rings, from the program's side.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use omniprobe_transport::control::Route;
use omniprobe_transport::ring::{RingSet, TAGS};

/// What a channel's dispatches send.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Traffic {
    Any,
    /// They count on the device.
    OnlyExamples,
}

/// The vendor's module pins the memory and supplies the tickets.
pub struct Channel {
    id: u32,
    rings: Arc<RingSet>,
    next_tag: AtomicU16,
}

impl Channel {
    pub(super) fn new(id: u32, rings: Arc<RingSet>) -> Self {
        Self { id, rings, next_tag: AtomicU16::new(0) }
    }

    pub fn rings(&self) -> &RingSet {
        &self.rings
    }

    /// A route for one dispatch, or the reason why it must run unchanged. The daemon frees the route after the
    /// dispatch's `End` or `Cancel`. This never waits, since the dispatches in flight might be waiting for this one.
    pub fn claim(&self) -> Result<Route, String> {
        if self.rings.is_aborted() {
            return Err("the rings were shut down after an earlier fault".into());
        }
        let mut tags = (0..TAGS).map(|_| self.next_tag.fetch_add(1, Ordering::Relaxed));
        let tag = tags.find(|&tag| self.rings.claim_tag(tag));
        let route = tag.map(|tag| Route { channel: self.id, tag });
        route.ok_or_else(|| format!("{TAGS} dispatches were already in flight; choose fewer with -k or -d"))
    }
}
