//! What must be done before the driver unloads an image or destroys a context.

use std::sync::Arc;

use super::driver::get;
use super::images::{self, Owner};
use super::original::OriginalCall;
use super::session::Session;
use super::sys::{self, Handle};
use super::{contexts, pending, routines, subscription};

/// Forgets an image and its kernels, since their handles may be given out again at once, and unloads their clones.
pub fn unload(session: &Session, owner: Owner) -> Option<()> {
    let image = images::remove(owner)?;
    routines::forget();
    for context in contexts::all() {
        for kernel in context.remove_kernels(|own| Arc::ptr_eq(own, &image)) {
            let clones = kernel.clones.iter().filter_map(|slot| slot.get()?.as_ref().ok());
            clones.for_each(|clone| clone.unload(session, context.handle));
        }
    }
    Some(())
}

pub fn release_primary(session: &Session, device: i32, original: &OriginalCall) -> Option<()> {
    let handle = contexts::release_primary(device)?;
    // The runtime may hold a reference that we have not seen.
    let is_gone =
        || matches!(get(|(flags, active): &mut _| session.driver.primary_state(device, flags, active)), Ok((_, 0)));
    close(session, handle, || original.run() == sys::SUCCESS && is_gone())
}

pub fn reset_primary(session: &Session, device: i32, original: &OriginalCall) -> Option<()> {
    destroy(session, contexts::primary(device)?, original)
}

pub fn destroy(session: &Session, handle: Handle, original: &OriginalCall) -> Option<()> {
    close(session, handle, || original.run() == sys::SUCCESS)
}

/// Reports what ran in a context before `destroy` takes its events and memory away.
fn close(session: &Session, handle: Handle, destroy: impl FnOnce() -> bool) -> Option<()> {
    let id = get(|id| session.driver.context_id(handle, id)).ok()?;
    if let Some(context) = contexts::find(id) {
        pending::finish(session, Some(&context), "its context was destroyed while it ran");
    }
    routines::forget();
    if destroy() {
        session.allocations.remove_owner(handle.0 as u64);
        contexts::remove(id);
        images::forget_functions();
        subscription::forget(handle);
    }
    Some(())
}
