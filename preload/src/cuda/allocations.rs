//! CUDA's allocations, each of which belongs to the context that was current when it was made.

use super::driver::get;
use super::session::Session;
use crate::core::allocations::{Kind, Memory};

pub fn add(session: &Session, start: u64, bytes: u64, kind: Kind) -> Option<()> {
    if session.follows_memory() {
        let context = get(|context| session.driver.current_context(context)).unwrap_or_default();
        session.allocations.add(Memory { owner: context.0 as u64, ..Memory::new(start, bytes, kind) });
    }
    Some(())
}

/// Forgets the allocations that start in a range.
pub fn remove(session: &Session, start: u64, bytes: u64) -> Option<()> {
    session.allocations.release(start..start.checked_add(bytes)?);
    Some(())
}
