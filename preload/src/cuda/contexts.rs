//! The contexts that are known, from their first launch until they are destroyed.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Once};

use super::context::Context;
use super::driver::{Failure, get};
use super::session::Session;
use super::sys::Handle;
use super::{routines, tails};
use crate::core::guard::lock;

/// By id, since a primary context keeps its handle through a reset.
static CONTEXTS: Mutex<BTreeMap<u64, Arc<Context>>> = Mutex::new(BTreeMap::new());
/// Each device's primary context, and how often it is retained.
static PRIMARIES: Mutex<BTreeMap<i32, (Handle, u32)>> = Mutex::new(BTreeMap::new());

/// What is known of `handle`, which must be current.
pub fn current(session: &Session, handle: Handle) -> Result<Arc<Context>, Failure> {
    let id = get(|id| session.driver.context_id(handle, id))?;
    let mut contexts = lock(&CONTEXTS);
    if let Some(context) = contexts.get(&id) {
        return Ok(context.clone());
    }
    // Another may have ended unseen, and left its functions' handles to this one.
    routines::forget();
    let context = Arc::new(Context::new(&session.driver, handle, id)?);
    contexts.insert(id, context.clone());
    Ok(context)
}

#[inline(always)]
pub fn current_id(session: &Session) -> Option<u64> {
    get(|id| session.driver.context_id(Handle::NULL, id)).ok()
}

pub fn find(id: u64) -> Option<Arc<Context>> {
    lock(&CONTEXTS).get(&id).cloned()
}

pub fn all() -> Vec<Arc<Context>> {
    lock(&CONTEXTS).values().cloned().collect()
}

/// The program is about to capture a stream. Another thread that does so too waits until all is ready.
pub fn before_capture(session: &Session) {
    static FIRST: Once = Once::new();
    FIRST.call_once(|| {
        tails::note_capture();
        for context in all() {
            if let Ok(_entered) = session.driver.enter(context.handle) {
                context.tails.mark_legacy_stream(&session.driver);
            }
        }
    });
}

/// Forgets a context that has been destroyed.
pub fn remove(id: u64) {
    let context = lock(&CONTEXTS).remove(&id);
    if let Some(rings) = context.as_ref().and_then(|context| context.rings().ok()) {
        rings.retire();
    }
}

pub fn primary(device: i32) -> Option<Handle> {
    lock(&PRIMARIES).get(&device).map(|&(handle, _)| handle)
}

pub fn retain_primary(device: i32, handle: Handle) {
    let mut primaries = lock(&PRIMARIES);
    let (known, retains) = primaries.entry(device).or_default();
    *known = handle;
    *retains += 1;
}

/// Gives the context if this was the last reference to it that we know of.
pub fn release_primary(device: i32) -> Option<Handle> {
    let mut primaries = lock(&PRIMARIES);
    let (handle, retains) = primaries.get_mut(&device)?;
    *retains = retains.saturating_sub(1);
    (*retains == 0).then_some(*handle)
}
