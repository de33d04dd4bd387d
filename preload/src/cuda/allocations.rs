//! Tells the daemon of the memory that kernels can reach, so that reports can name buffers.

use std::collections::BTreeMap;

use omniprobe_transport::Allocation;
use omniprobe_transport::control::Message;

use super::Session;
use super::driver::get;
use super::sys::Handle;
use crate::guard::lock;

pub const HOST: &str = "pinned host memory";

/// The context of each allocation, by its start.
pub type Allocations = BTreeMap<u64, Handle>;

pub fn add(session: &Session, start: u64, bytes: u64, label: Option<&str>) -> Option<()> {
    session.instruments().then_some(())?;
    let context = get(|context| session.driver.current_context(context)).unwrap_or_default();
    let mut allocations = lock(&session.allocations);
    if allocations.insert(start, context).is_some() {
        session.client.send(&Message::Freed { start });
    }
    let number = session.client.next_allocation_number();
    session.client.send(&Message::Allocated(Allocation { start, bytes, number, label: label.map(String::from) }));
    Some(())
}

/// Adds a `__device__` or `__constant__` variable, unless it is known.
pub fn add_variable(session: &Session, start: u64, bytes: u64, symbol: &str) {
    if !lock(&session.allocations).contains_key(&start) {
        add(session, start, bytes, Some(&omniprobe_codeobj::demangle(symbol)));
    }
}

/// Forgets the allocations that start in a range. This comes before the driver frees them, since another thread may
/// be given their addresses at once.
pub fn remove(session: &Session, start: u64, bytes: u64) -> Option<()> {
    for (start, _) in lock(&session.allocations).extract_if(start..start.checked_add(bytes)?, |_, _| true) {
        session.client.send(&Message::Freed { start });
    }
    Some(())
}

pub fn remove_context(session: &Session, context: Handle) {
    for (start, _) in lock(&session.allocations).extract_if(.., |_, owner| *owner == context) {
        session.client.send(&Message::Freed { start });
    }
}
